// Thread-block clusters: launching them, and messages between their blocks' shared memories. Needs compute capability
// 9.0 for more than one block. A kernel that is launched in clusters finds its place and its memory through this
// header.
#pragma once

#include <cuda_runtime.h>

#include <algorithm>
#include <cstdint>

#include "cuda/primitives/launch.cuh"
#include "cuda/primitives/pack.cuh"
#include "cuda/primitives/ptx/memory.cuh"
#include "cuda/primitives/ptx/phases.cuh"

namespace gamhal::cuda::ptx {

/// Larger clusters must be asked for, and not every GPU has room for them.
inline constexpr int portable_cluster_blocks = 8;

/// The most blocks of this shape that a cluster can have, on a GPU that has clusters.
template <class Job>
cudaError_t find_largest_cluster(void (*kernel)(Job), const Launch& shape, int& blocks) {
  cudaError_t status = cudaFuncSetAttribute(kernel, cudaFuncAttributeNonPortableClusterSizeAllowed, 1);
  if (status != cudaSuccess) return status;
  status = cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                static_cast<int>(shape.most_shared_bytes));
  if (status != cudaSuccess) return status;
  const cudaLaunchConfig_t config{
      shape.grid, dim3(static_cast<unsigned>(shape.threads)), shape.shared_bytes, shape.stream, nullptr, 0};
  return cudaOccupancyMaxPotentialClusterSize(&blocks, kernel, &config);
}

/// The shape's grid counts clusters, of `blocks` each.
template <class Job>
cudaError_t launch_clusters(void (*kernel)(Job), Launch shape, int blocks, const Job& job) {
  if (blocks > portable_cluster_blocks) {
    const cudaError_t status = cudaFuncSetAttribute(kernel, cudaFuncAttributeNonPortableClusterSizeAllowed, 1);
    if (status != cudaSuccess) return status;
  }
  if (blocks > 1) {
    shape.grid.x *= static_cast<unsigned>(blocks);
    shape.attribute.id = cudaLaunchAttributeClusterDimension;
    shape.attribute.val.clusterDim = {static_cast<unsigned>(blocks), 1, 1};
  }
  return launch(kernel, shape, job);
}

/// Lowers a count of groups of `blocks` to what the GPU has room for, with one block to a multiprocessor.
inline cudaError_t limit_to_resident(unsigned& groups, int blocks) {
  int device = 0;
  int multiprocessors = 0;
  cudaError_t status = cudaGetDevice(&device);
  if (status == cudaSuccess) status = cudaDeviceGetAttribute(&multiprocessors, cudaDevAttrMultiProcessorCount, device);
  groups = std::min(groups, static_cast<unsigned>(multiprocessors / blocks));
  return status;
}

/// Without clusters: launches groups of `blocks`, which the shape's grid counts, and which all run at once.
template <class Job>
cudaError_t launch_together(void (*kernel)(Job), Launch shape, int blocks, const Job& job) {
  shape.grid = dim3(static_cast<unsigned>(blocks), shape.grid.x);
  shape.attribute.id = cudaLaunchAttributeCooperative;
  shape.attribute.val.cooperative = 1;
  return launch(kernel, shape, job);
}

/// A block's place in such a launch.
__device__ __forceinline__ int group_index() { return static_cast<int>(blockIdx.y); }
__device__ __forceinline__ int group_rank() { return static_cast<int>(blockIdx.x); }

/// Two words, each of which is accessed as by `load_relaxed`.
__device__ __forceinline__ ulonglong2 load_relaxed(const ulonglong2* source) {
  ulonglong2 words;
  asm volatile("ld.relaxed.gpu.global.v2.u64 {%0, %1}, [%2];" : "=l"(words.x), "=l"(words.y) : "l"(source) : "memory");
  return words;
}

// NOLINTNEXTLINE(readability-non-const-parameter): the instruction writes through it.
__device__ __forceinline__ void store_relaxed(ulonglong2* target, ulonglong2 words) {
  asm volatile("st.relaxed.gpu.global.v2.u64 [%0], {%1, %2};" ::"l"(target), "l"(words.x), "l"(words.y) : "memory");
}

__device__ __forceinline__ int block_thread() { return static_cast<int>(threadIdx.x); }
__device__ __forceinline__ void block_sync() { __syncthreads(); }
/// For a block of 256 threads, whose halves are at different places in the code: barriers of one half, and of both.
__device__ __forceinline__ void half_sync(int half) { asm volatile("bar.sync %0, 128;" ::"r"(2 + half) : "memory"); }
__device__ __forceinline__ void halves_meet() { asm volatile("bar.sync 1, 256;" ::: "memory"); }
template <class T>
__device__ __forceinline__ T* block_shared() {
  return dynamic_shared<T>();
}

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

/// Comes between starting a barrier and the `cluster_sync` after which other blocks may send to it.
__device__ __forceinline__ void show_barriers_to_cluster() {
  asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory");
}

/// Writes the copy of a shared variable that block `rank` has, and counts its bytes at that block's copy of `barrier`.
template <class T>
__device__ __forceinline__ void send(int rank, T* shared, T value, PhaseBarrier* barrier) {
  ::cuda::ptx::st_async(static_cast<T*>(__cvta_shared_to_generic(detail::address_in(rank, shared))), value,
                        static_cast<std::uint64_t*>(__cvta_shared_to_generic(detail::address_in(rank, barrier))));
}

template <class T>
__device__ __forceinline__ void send(int rank, Pack<T, 2>* shared, Pack<T, 2> pair, PhaseBarrier* barrier) {
  ::cuda::ptx::st_async(static_cast<T*>(__cvta_shared_to_generic(detail::address_in(rank, shared))), pair.v,
                        static_cast<std::uint64_t*>(__cvta_shared_to_generic(detail::address_in(rank, barrier))));
}

#else  // Every cluster is one block, which has nobody to talk to.

__device__ __forceinline__ int cluster_rank() { return 0; }
__device__ __forceinline__ int cluster_index() { return static_cast<int>(blockIdx.x); }
__device__ __forceinline__ void cluster_sync() { __syncthreads(); }
__device__ __forceinline__ void cluster_rendezvous() { __syncthreads(); }
__device__ __forceinline__ int load_from(int, const int* shared) { return *shared; }
__device__ __forceinline__ void show_barriers_to_cluster() {}
template <class T>
__device__ __forceinline__ void send(int, T*, T, PhaseBarrier*) {
  __trap();
}

#endif

}  // namespace gamhal::cuda::ptx
