// Copies between host and device.
//
// A plain copy from pageable memory runs at a ninth of the bus's speed. So threads pack the wanted elements into pinned
// buffers, two each, while the GPU carries the full ones across. Memory that the caller has pinned goes directly.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "cuda/runtime/context.hpp"
#include "cuda/transfer/packing_threads.hpp"
#include "cuda/transfer/staging_ring.hpp"

namespace gamhal::cuda {

class Transfers {
 public:
  Transfers(std::shared_ptr<Context> context, int copy_threads);

  /// As hal::Backend's upload and download.
  Result<> run(std::span<const hal::Transfer> transfers, Direction direction);
  /// As hal::Backend's.
  Result<> upload_beside(const hal::Transfer& transfer);
  /// Pinned memory that kernels can use at the same address. It lasts until the next call, so the caller must wait for
  /// the work that uses it. The GPU must be current.
  Result<std::byte*> mapped_memory(Index bytes);
  /// How many threads to use for work that is worth this many.
  [[nodiscard]] std::size_t workers_for(Index shares) const;
  PackingThreads& threads();

  /// Ends the threads and frees the pinned buffers, after the work that uses them.
  void release() noexcept;

 private:
  Result<> move(std::span<const hal::Transfer> transfers, CopyPath path);
  [[nodiscard]] Result<std::shared_ptr<std::byte>> pin(Index bytes) const;
  Result<> reserve_buffers(std::size_t count);
  Result<> move_chunks(std::span<const Chunk> chunks, CopyPath path);

  std::shared_ptr<Context> context_;
  std::size_t thread_count_;
  std::vector<PinnedBuffer> buffers_;
  std::shared_ptr<std::byte> mapped_;
  Index mapped_bytes_ = 0;
  std::shared_ptr<PackingThreads> threads_;
};

}  // namespace gamhal::cuda
