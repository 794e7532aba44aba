// A ring of slabs in shared memory, with two barriers for each slot.
//
// A block-wide barrier for each slab would stop both warps of a tensor core at the same moment. Here warps drift apart,
// and one multiplies while the other loads.
#pragma once

#include <cstddef>

#include "cuda/primitives/aligned_shared.cuh"
#include "cuda/primitives/ptx/memory.cuh"
#include "cuda/primitives/ptx/phases.cuh"
#include "cuda/primitives/warp.cuh"

namespace gamhal::cuda {

/// A thread's place in the ring. There are two ways to use it:
/// - Some warps `produce` each slab, and the others `await` and `release` it.
/// - Every thread first fills slots 0 to `ahead` − 1. Then for each slab: `acquire`, `fill` the `vacant` slot,
///   `release`.
///
/// The ring has all the dynamic shared memory, and keeps an `Extra` there for the kernel.
template <class Slab, unsigned Alignment = 128, int Slots = 6, class Extra = std::byte>
class SlabRing {
  static_assert(sizeof(Slab) % Alignment == 0);
  static constexpr int slots = Slots;
  static constexpr int lag = 2;  ///< A slot is refilled this many slabs after it was read.

  struct Memory {
    Slab slabs[slots];
    Extra extra;
    ptx::PhaseBarrier full[slots];
    ptx::PhaseBarrier read[slots];
  };

 public:
  static constexpr int ahead = slots - lag;
  static constexpr std::size_t shared_bytes = sizeof(Memory) + alignment_slack(Alignment);

  /// The block must synchronize before it uses the ring.
  __device__ void prepare(int fillers, int readers) const {
    if (thread_id() >= slots) return;
    memory_->full[thread_id()].start(fillers);
    memory_->read[thread_id()].start(readers);
  }

  [[nodiscard]] __device__ Extra& extra() const { return memory_->extra; }
  /// For other uses, once the ring is idle.
  [[nodiscard]] __device__ Slab& slab(int slot) const { return memory_->slabs[slot]; }

  template <class Visit>
  __device__ void for_each_slab(const Visit& visit) const {
    for (Slab& slab : memory_->slabs) visit(slab);
  }

  /// `start_copies` is given the slot's slab, and the barrier for any bulk copies.
  template <class Start>
  __device__ __forceinline__ void fill(int slot, const Start& start_copies) const {
    start_copies(memory_->slabs[slot], memory_->full[slot]);
    memory_->full[slot].arrive_after_copies();
  }

  /// Waits until the next slot has been read, and fills it.
  template <class Start>
  __device__ __forceinline__ void produce(const Start& start_copies) {
    memory_->read[slot_].wait(1 - parity_);
    fill(slot_, start_copies);
    advance();
  }

  /// Waits until the next slab has landed.
  [[nodiscard]] __device__ __forceinline__ const Slab& await() const {
    memory_->full[slot_].wait(parity_);
    return memory_->slabs[slot_];
  }

  [[nodiscard]] __device__ __forceinline__ int vacant() const { return slot_ < lag ? slot_ + ahead : slot_ - lag; }

  /// Also waits until the vacant slot has been read.
  [[nodiscard]] __device__ __forceinline__ const Slab& acquire() const {
    memory_->read[vacant()].wait(slot_ < lag ? 1 - parity_ : parity_);
    return await();
  }

  __device__ __forceinline__ void release() {
    memory_->read[slot_].arrive();
    advance();
  }

  /// No copy may outlive its block.
  static __device__ void drain() {
    ptx::commit_copies();
    ptx::wait_copies<0>();
  }

 private:
  __device__ __forceinline__ void advance() {
    parity_ = slot_ + 1 < slots ? parity_ : 1 - parity_;
    slot_ = slot_ + 1 < slots ? slot_ + 1 : 0;
  }

  Memory* memory_ = aligned_shared<Memory, Alignment>();
  int slot_ = 0;
  int parity_ = 0;
};

}  // namespace gamhal::cuda
