// Barriers in shared memory at which a warp arrives long before anyone waits, and that copies can arrive at too.
//
// These headers call `cuda::ptx` for the instructions that it has in CUDA 12.4. Only the waits are an exception: around
// a loop that it can see, the compiler spills registers.
#pragma once

#include <cstdint>
#include <cuda/ptx>

#include "cuda/primitives/ptx/memory.cuh"

namespace gamhal::cuda::ptx {

#define GAMHAL_WAIT(test)                                                                                            \
  asm volatile("{ .reg .pred p; again: mbarrier." test ".shared.b64 p, [%0], %1; @!p bra again; }" ::"r"(address()), \
               "r"(parity)                                                                                           \
               : "memory")

/// Its first phase is even.
class PhaseBarrier {
 public:
  /// By one thread, before the block synchronizes. Each phase ends after this many arrivals.
  __device__ __forceinline__ void start(int arrivals) {
    asm volatile("mbarrier.init.shared.b64 [%0], %1;" ::"r"(address()), "r"(arrivals) : "memory");
  }

  __device__ __forceinline__ void arrive() { ::cuda::ptx::mbarrier_arrive(&state_); }

  /// Arrives once the asynchronous copies that this thread has started have landed.
  __device__ __forceinline__ void arrive_after_copies() {
    asm volatile("cp.async.mbarrier.arrive.noinc.shared.b64 [%0];" ::"r"(address()) : "memory");
  }

  /// Comes between `start` and the first bulk copy.
  static __device__ __forceinline__ void show_to_bulk_copies() {
    asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
  }

  /// Comes between learning that another block has written global memory, and a bulk copy from there.
  static __device__ __forceinline__ void show_global_to_bulk_copies() {
    asm volatile("fence.proxy.async.global;" ::: "memory");
  }

  /// Arrives, and has the phase also wait for this many bytes of bulk copies or messages. Needs compute capability 9.0.
  // NOLINTNEXTLINE(readability-convert-member-functions-to-static): only where it traps.
  __device__ __forceinline__ void arrive_expecting([[maybe_unused]] int bytes) {
#if __CUDA_ARCH__ >= 900
    ::cuda::ptx::mbarrier_arrive_expect_tx(::cuda::ptx::sem_release, ::cuda::ptx::scope_cta, ::cuda::ptx::space_shared,
                                           &state_, static_cast<std::uint32_t>(bytes));
#else
    __trap();
#endif
  }

  /// The same for a copy that it starts. Everything is a multiple of 16 bytes.
  __device__ __forceinline__ void arrive_with_bulk_copy(void* shared, const void* global, int bytes) {
    arrive_expecting(bytes);
    asm volatile("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];" ::"r"(
                     shared_address_of(shared)),
                 "l"(global), "r"(bytes), "r"(address())
                 : "memory");
  }

  /// Waits while the current phase has this parity. Then sees what this block's threads and copies have written.
  __device__ __forceinline__ void wait(int parity) const {
#if __CUDA_ARCH__ >= 900
    GAMHAL_WAIT("try_wait.parity");
#else
    GAMHAL_WAIT("test_wait.parity");
#endif
  }

  /// The same, and also sees what the cluster's other blocks have sent.
  __device__ __forceinline__ void wait_for_cluster(int parity) const {
#if __CUDA_ARCH__ >= 900 && CUDART_VERSION >= 12080
    // Acquiring only shared memory spares the L1 cache.
    GAMHAL_WAIT("try_wait.parity.relaxed.cluster");
    asm volatile("fence.acquire.sync_restrict::shared::cluster.cluster;" ::: "memory");
#elif __CUDA_ARCH__ >= 900
    GAMHAL_WAIT("try_wait.parity.acquire.cluster");
#else
    wait(parity);
#endif
  }

 private:
  [[nodiscard]] __device__ __forceinline__ SharedAddress address() const { return shared_address_of(&state_); }

  std::uint64_t state_;
};

#undef GAMHAL_WAIT

}  // namespace gamhal::cuda::ptx
