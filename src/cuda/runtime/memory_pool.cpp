#include "cuda/runtime/memory_pool.hpp"

#include <algorithm>
#include <string>

namespace gamhal::cuda {
namespace {

constexpr std::size_t granule = 256;

/// Bounds the search for a block when the sizes keep changing.
constexpr std::size_t max_cached_blocks = 128;

}  // namespace

Result<std::shared_ptr<void>> MemoryPool::allocate(std::size_t bytes) {
  bytes = std::max(granule, (bytes + granule - 1) / granule * granule);

  struct Lease {
    std::shared_ptr<MemoryPool> pool;
    Blocks block;
  };
  const std::shared_ptr<Lease> lease(new Lease{shared_from_this(), {}}, [](Lease* ended) {
    const std::unique_ptr<Lease> owned(ended);
    owned->pool->give_back(owned->block);
  });

  lease->block = take_cached(bytes);
  if (lease->block.empty()) {
    Blocks fresh{{nullptr, bytes}};
    void** memory = &fresh.front().memory;
    const auto request = [&] {
      return kind_ == Kind::device ? cudaMalloc(memory, bytes) : cudaHostAlloc(memory, bytes, cudaHostAllocMapped);
    };
    cudaError_t status = request();
    if (status == cudaErrorMemoryAllocation) {
      cudaGetLastError();
      trim(0);
      status = request();
    }
    if (status != cudaSuccess) {
      const char* where = kind_ == Kind::device ? " bytes on the device" : " pinned bytes on the host";
      return checked(status, (std::to_string(bytes) + where).c_str()).error();
    }
    lease->block = std::move(fresh);
  }
  return std::shared_ptr<void>(lease, lease->block.front().memory);
}

std::size_t MemoryPool::cached_bytes() const noexcept {
  const std::lock_guard lock(mutex_);
  return cached_bytes_;
}

void MemoryPool::trim(std::size_t keep) noexcept {
  if (in_forked_child()) return;
  Blocks evicted;
  {
    const std::lock_guard lock(mutex_);
    while (cached_bytes_ > keep || cached_.size() > max_cached_blocks) {
      cached_bytes_ -= cached_.back().bytes;
      evicted.splice(evicted.end(), cached_, std::prev(cached_.end()));
    }
  }
  if (evicted.empty()) return;
  // Both calls wait for the work that may still use the block.
  release_on(context_, [&] {
    for (const Block& block : evicted) kind_ == Kind::device ? cudaFree(block.memory) : cudaFreeHost(block.memory);
  });
}

void MemoryPool::close() noexcept {
  if (in_forked_child()) return;
  {
    const std::lock_guard lock(mutex_);
    limit_ = 0;
  }
  trim(0);
}

MemoryPool::Blocks MemoryPool::take_cached(std::size_t bytes) noexcept {
  const std::lock_guard lock(mutex_);
  Blocks taken;
  // Up to an eighth is wasted, so that a problem whose size drifts still finds its blocks.
  const auto fit = std::ranges::find_if(
      cached_, [&](const Block& block) { return block.bytes >= bytes && block.bytes - bytes <= bytes / 8; });
  if (fit != cached_.end()) {
    cached_bytes_ -= fit->bytes;
    taken.splice(taken.begin(), cached_, fit);
  }
  return taken;
}

void MemoryPool::give_back(Blocks& block) noexcept {
  if (block.empty() || in_forked_child()) return;
  std::size_t limit = 0;
  {
    const std::lock_guard lock(mutex_);
    limit = limit_;
    cached_bytes_ += block.front().bytes;
    // A block that can never be kept goes last, so that it does not push out the others.
    cached_.splice(block.front().bytes > limit ? cached_.end() : cached_.begin(), block);
  }
  trim(limit);
}

}  // namespace gamhal::cuda
