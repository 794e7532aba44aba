// A ring of slabs in shared memory, which every warp both fills and reads.
//
// A block-wide barrier for each slab would stop both warps of a tensor core at the same moment. Here a slot is refilled
// only two slabs after it was read, so warps drift apart, and one multiplies while the other loads.
#pragma once

#include "cuda/kernels/common/warp.cuh"
#include "cuda/kernels/ptx/memory.cuh"
#include "cuda/kernels/ptx/phases.cuh"

namespace gamhal::cuda {

/// Each thread first fills slots 0 to `ahead` − 1. Then for each slab: `acquire`, `fill` the `vacant` slot, `release`.
template <class Slab>
class SlabRing {
  static constexpr int slots = 6;
  static constexpr int lag = 2;

  struct Memory {
    Slab slabs[slots];
    ptx::PhaseBarrier full[slots];
    ptx::PhaseBarrier read[slots];
  };

 public:
  static constexpr int ahead = slots - lag;
  static constexpr std::size_t shared_bytes = sizeof(Memory);

  /// The block must synchronize before it uses the ring.
  static __device__ void prepare(int threads) {
    if (thread_id() >= slots) return;
    memory().full[thread_id()].start(threads);
    memory().read[thread_id()].start(threads);
  }

  template <class Visit>
  static __device__ void for_each_slab(const Visit& visit) {
    for (Slab& slab : memory().slabs) visit(slab);
  }

  /// `start_copies` is given the slot's slab.
  template <class Start>
  static __device__ __forceinline__ void fill(int slot, const Start& start_copies) {
    start_copies(memory().slabs[slot]);
    memory().full[slot].arrive_after_copies();
  }

  [[nodiscard]] __device__ __forceinline__ int vacant() const { return slot_ < lag ? slot_ + ahead : slot_ - lag; }

  /// Waits until the next slab has landed, and the vacant slot has been read.
  __device__ __forceinline__ const Slab& acquire() const {
    memory().read[vacant()].wait(slot_ < lag ? 1 - parity_ : parity_);
    memory().full[slot_].wait(parity_);
    return memory().slabs[slot_];
  }

  __device__ __forceinline__ void release() {
    memory().read[slot_].arrive();
    parity_ = slot_ + 1 < slots ? parity_ : 1 - parity_;
    slot_ = slot_ + 1 < slots ? slot_ + 1 : 0;
  }

  /// No copy may outlive its block.
  static __device__ void drain() {
    ptx::commit_copies();
    ptx::wait_copies<0>();
  }

 private:
  static __device__ __forceinline__ Memory& memory() { return *ptx::dynamic_shared<Memory>(); }

  int slot_ = 0;
  int parity_ = 0;
};

}  // namespace gamhal::cuda
