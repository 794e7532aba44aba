// Keeps freed blocks for later calls, since cudaMalloc and cudaFree take longer than a small solve.
#pragma once

#include <cstddef>
#include <list>
#include <memory>
#include <mutex>

#include "cuda/runtime/device_scope.hpp"

namespace gamhal::cuda {

/// A freed block is handed out again at once. That is safe on the device because all work on it is queued on one
/// stream. Blocks may be freed from any thread, and keep the pool alive.
class MemoryPool : public std::enable_shared_from_this<MemoryPool> {
 public:
  enum class Kind { device, pinned };

  MemoryPool(Kind kind, const PrimaryContext& context, std::size_t limit)
      : kind_(kind), context_(context), limit_(limit) {}
  MemoryPool(const MemoryPool&) = delete;
  MemoryPool& operator=(const MemoryPool&) = delete;
  MemoryPool(MemoryPool&&) = delete;
  MemoryPool& operator=(MemoryPool&&) = delete;
  ~MemoryPool() { trim(0); }

  /// Aligned to 256 bytes. The GPU must be current.
  Result<std::shared_ptr<void>> allocate(std::size_t bytes);
  [[nodiscard]] std::size_t cached_bytes() const noexcept;
  /// Frees the longest-unused blocks until at most `keep` bytes are cached.
  void trim(std::size_t keep) noexcept;
  /// Stops caching, for when the Device is gone.
  void close() noexcept;

 private:
  struct Block {
    void* memory = nullptr;
    std::size_t bytes = 0;
  };
  /// A block in use sits in a list of its own, so that giving it back allocates nothing.
  using Blocks = std::list<Block>;

  Blocks take_cached(std::size_t bytes) noexcept;
  void give_back(Blocks& block) noexcept;

  Kind kind_;
  PrimaryContext context_;
  mutable std::mutex mutex_;
  std::size_t limit_;
  std::size_t cached_bytes_ = 0;
  Blocks cached_;  ///< Most recently freed first.
};

}  // namespace gamhal::cuda
