// Thread-block clusters: launching them, and messages between their blocks' shared memories. Needs compute capability
// 9.0 for more than one block. A kernel that is launched in clusters finds its place and its memory through this
// header.
#pragma once

#include <cuda_runtime.h>

#include <cstddef>
#include <cstdint>

#include "cuda/kernels/ptx/memory.cuh"

namespace gamhal::cuda::ptx {

struct ClusterLaunch {
  cudaStream_t stream;
  unsigned clusters;
  int blocks;  ///< In each cluster.
  int threads;
  std::size_t shared_bytes;
  std::size_t most_shared_bytes;  ///< In any launch of this kernel.
};

/// Whether the code that this GPU would run has clusters. It does not if it was compiled for an older architecture.
template <class Job>
cudaError_t find_clusters(void (*kernel)(Job), bool& found) {
  cudaFuncAttributes attributes{};
  const cudaError_t status = cudaFuncGetAttributes(&attributes, kernel);
  found = attributes.ptxVersion >= 90;
  return status;
}

template <class Job>
cudaError_t launch_clusters(void (*kernel)(Job), const ClusterLaunch& shape, const Job& job) {
  if (shape.shared_bytes > std::size_t{48} * 1024) {
    const cudaError_t status = cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                                    static_cast<int>(shape.most_shared_bytes));
    if (status != cudaSuccess) return status;
  }
  cudaLaunchAttribute cluster{};
  cluster.id = cudaLaunchAttributeClusterDimension;
  cluster.val.clusterDim = {static_cast<unsigned>(shape.blocks), 1, 1};
  cudaLaunchConfig_t config{};
  config.gridDim = dim3(shape.clusters * static_cast<unsigned>(shape.blocks));
  config.blockDim = dim3(static_cast<unsigned>(shape.threads));
  config.dynamicSmemBytes = shape.shared_bytes;
  config.stream = shape.stream;
  config.attrs = &cluster;
  config.numAttrs = shape.blocks > 1 ? 1 : 0;
  return cudaLaunchKernelEx(&config, kernel, job);
}

__device__ __forceinline__ int block_thread() { return static_cast<int>(threadIdx.x); }
__device__ __forceinline__ void block_sync() { __syncthreads(); }
template <class T>
__device__ __forceinline__ T* block_shared() {
  return dynamic_shared<T>();
}

/// Counts the bytes that arrive from the cluster, in phases.
using ArrivalCounter = std::uint64_t;

#if __CUDA_ARCH__ >= 900

namespace detail {
__device__ __forceinline__ std::uint32_t address_in(int rank, const void* shared) {
  std::uint32_t address = 0;
  asm("mapa.shared::cluster.u32 %0, %1, %2;" : "=r"(address) : "r"(shared_address_of(shared)), "r"(rank));
  return address;
}
}  // namespace detail

__device__ __forceinline__ int cluster_rank() {
  int rank = 0;
  asm("mov.u32 %0, %%cluster_ctarank;" : "=r"(rank));
  return rank;
}

__device__ __forceinline__ int cluster_index() {
  int index = 0;
  asm("mov.u32 %0, %%clusterid.x;" : "=r"(index));
  return index;
}

__device__ __forceinline__ void cluster_sync() {
  asm volatile("barrier.cluster.arrive.aligned;\n barrier.cluster.wait.aligned;" ::: "memory");
}

/// Waits for all the cluster's threads, and orders no memory.
__device__ __forceinline__ void cluster_rendezvous() {
  asm volatile("barrier.cluster.arrive.relaxed.aligned;\n barrier.cluster.wait.aligned;" ::: "memory");
}

/// Reads the copy of a shared variable that block `rank` has.
__device__ __forceinline__ int load_from(int rank, const int* shared) {
  int value = 0;
  asm volatile("ld.shared::cluster.s32 %0, [%1];" : "=r"(value) : "r"(detail::address_in(rank, shared)) : "memory");
  return value;
}

/// By one thread, before a `cluster_sync`.
__device__ __forceinline__ void start_counter(ArrivalCounter* counter) {
  asm volatile(
      "mbarrier.init.shared::cta.b64 [%0], 1;\n fence.mbarrier_init.release.cluster;" ::"r"(shared_address_of(counter))
      : "memory");
}

/// Writes the copy of a shared variable that block `rank` has, and adds its bytes to that block's copy of `counter`.
__device__ __forceinline__ void send(int rank, float* shared, float value, ArrivalCounter* counter) {
  asm volatile("st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.b32 [%0], %1, [%2];" ::"r"(
                   detail::address_in(rank, shared)),
               "r"(__float_as_uint(value)), "r"(detail::address_in(rank, counter))
               : "memory");
}

__device__ __forceinline__ void send(int rank, double* shared, double value, ArrivalCounter* counter) {
  asm volatile("st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.b64 [%0], %1, [%2];" ::"r"(
                   detail::address_in(rank, shared)),
               "l"(__double_as_longlong(value)), "r"(detail::address_in(rank, counter))
               : "memory");
}

/// By one thread in each phase: the phase ends when `bytes` have arrived.
__device__ __forceinline__ void expect_bytes(ArrivalCounter* counter, int bytes) {
  asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(shared_address_of(counter)), "r"(bytes)
               : "memory");
}

/// Waits for the end of the phase whose number, counted from 0, has this parity.
__device__ __forceinline__ void await_phase(ArrivalCounter* counter, int parity) {
  int done = 0;
  while (done == 0) {
    asm volatile("{ .reg .pred p; mbarrier.try_wait.parity.shared::cta.b64 p, [%1], %2; selp.s32 %0, 1, 0, p; }"
                 : "=r"(done)
                 : "r"(shared_address_of(counter)), "r"(parity)
                 : "memory");
  }
}

#else  // Every cluster is one block, which has nobody to talk to.

__device__ __forceinline__ int cluster_rank() { return 0; }
__device__ __forceinline__ int cluster_index() { return static_cast<int>(blockIdx.x); }
__device__ __forceinline__ void cluster_sync() { __syncthreads(); }
__device__ __forceinline__ void cluster_rendezvous() { __syncthreads(); }
__device__ __forceinline__ int load_from(int, const int* shared) { return *shared; }
__device__ __forceinline__ void start_counter(ArrivalCounter*) { __trap(); }
template <class T>
__device__ __forceinline__ void send(int, T*, T, ArrivalCounter*) {
  __trap();
}
__device__ __forceinline__ void expect_bytes(ArrivalCounter*, int) { __trap(); }
__device__ __forceinline__ void await_phase(ArrivalCounter*, int) { __trap(); }

#endif

}  // namespace gamhal::cuda::ptx
