// Shared memory, asynchronous copies, and the loads and stores through which blocks talk to each other.
#pragma once

#include <cstdint>

namespace gamhal::cuda::ptx {

/// The block's dynamic shared memory, aligned to 128 bytes.
template <class T>
__device__ __forceinline__ T* dynamic_shared() {
  extern __shared__ __align__(128) unsigned char bytes[];
  return reinterpret_cast<T*>(bytes);
}

/// How an instruction names a place in shared memory.
using SharedAddress = std::uint32_t;

__device__ __forceinline__ SharedAddress shared_address_of(const void* shared) {
  return static_cast<SharedAddress>(__cvta_generic_to_shared(shared));
}

/// Starts copying 16 aligned bytes from global to shared memory, past the L1 cache. If not `valid`, it reads nothing
/// and writes zeros.
__device__ __forceinline__ void copy_async_16(void* shared, const void* global, bool valid = true) {
  const auto target = shared_address_of(shared);
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(target), "l"(global), "r"(valid ? 16 : 0)
               : "memory");
}

/// The same for one element, through the L1 cache.
template <class T>
__device__ __forceinline__ void copy_async_element(T* shared, const T* global, bool valid) {
  const auto target = shared_address_of(shared);
  asm volatile("cp.async.ca.shared.global [%0], [%1], %2, %3;" ::"r"(target), "l"(global), "n"(sizeof(T)),
               "r"(valid ? int{sizeof(T)} : 0)
               : "memory");
}

/// Asks for a line to be brought into the L2 cache.
__device__ __forceinline__ void prefetch(const void* global) { asm volatile("prefetch.global.L2 [%0];" ::"l"(global)); }

/// Starts bringing global memory into L2, with one instruction. The address and the size are multiples of 16 bytes.
/// Below compute capability 9.0 it does nothing.
__device__ __forceinline__ void prefetch_bytes([[maybe_unused]] std::uintptr_t global, [[maybe_unused]] int bytes) {
#if __CUDA_ARCH__ >= 900
  asm volatile("cp.async.bulk.prefetch.L2.global [%0], %1;" ::"l"(global), "r"(bytes));
#endif
}

/// Closes a group of this thread's asynchronous copies.
__device__ __forceinline__ void commit_copies() { asm volatile("cp.async.commit_group;" ::: "memory"); }

/// Waits until at most `Pending` of this thread's groups are in flight.
template <int Pending>
__device__ __forceinline__ void wait_copies() {
  asm volatile("cp.async.wait_group %0;" ::"n"(Pending) : "memory");
}

// NOLINTBEGIN(readability-non-const-parameter): the instructions write through the pointers.
__device__ __forceinline__ int load_acquire(const int* flag) {
  int value = 0;
  asm volatile("ld.acquire.gpu.global.s32 %0, [%1];" : "=r"(value) : "l"(flag) : "memory");
  return value;
}

__device__ __forceinline__ void store_release(int* flag, int value) {
  asm volatile("st.release.gpu.global.s32 [%0], %1;" ::"l"(flag), "r"(value) : "memory");
}

/// Relaxed accesses are atomic across the GPU, and order nothing else.
__device__ __forceinline__ int load_relaxed(const int* source) {
  int value = 0;
  asm volatile("ld.relaxed.gpu.global.s32 %0, [%1];" : "=r"(value) : "l"(source) : "memory");
  return value;
}

__device__ __forceinline__ float load_relaxed(const float* source) {
  float value = 0;
  asm volatile("ld.relaxed.gpu.global.f32 %0, [%1];" : "=f"(value) : "l"(source) : "memory");
  return value;
}

__device__ __forceinline__ double load_relaxed(const double* source) {
  double value = 0;
  asm volatile("ld.relaxed.gpu.global.f64 %0, [%1];" : "=d"(value) : "l"(source) : "memory");
  return value;
}

__device__ __forceinline__ void store_relaxed(float* target, float value) {
  asm volatile("st.relaxed.gpu.global.f32 [%0], %1;" ::"l"(target), "f"(value) : "memory");
}

__device__ __forceinline__ void store_relaxed(double* target, double value) {
  asm volatile("st.relaxed.gpu.global.f64 [%0], %1;" ::"l"(target), "d"(value) : "memory");
}
// NOLINTEND(readability-non-const-parameter)

}  // namespace gamhal::cuda::ptx
