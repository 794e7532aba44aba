// Stands in for the header of this name in src. A cluster runs as one emulated block, whose second dimension is the
// rank. Each rank has its own named barrier and its own part of the shared memory.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "cuda/primitives/launch.cuh"
#include "cuda/primitives/pack.cuh"
#include "cuda/primitives/ptx/phases.cuh"
#include "emulator/block.hpp"

namespace gamhal::cuda::ptx {

inline std::ptrdiff_t rank_bytes =
    0;  // NOLINT(cppcoreguidelines-avoid-non-const-global-variables): of the running grid.

inline constexpr int portable_cluster_blocks = 8;

template <class Job>
cudaError_t find_largest_cluster(void (*)(Job), const Launch&, int& blocks) {
  blocks = portable_cluster_blocks;
  return cudaSuccess;
}

template <class Job>
cudaError_t run_ranks(void (*kernel)(Job), const Launch& shape, int blocks, cudaLaunchAttributeID kind,
                      const Job& job) {
  if (shape.grid.x == 0 || blocks > portable_cluster_blocks || shape.shared_bytes > shape.most_shared_bytes ||
      shape.most_shared_bytes > emulator::max_shared_bytes) {
    return cudaErrorInvalidValue;
  }
  if (blocks == 1) {
    rank_bytes = 0;
    return launch(kernel, shape, job);
  }
  Launch clustered = shape;
  clustered.attribute.id = kind;
  if (const cudaError_t status = check_profile(kernel, clustered); status != cudaSuccess) return status;
  cudaLaunchConfig_t config{};
  config.gridDim = shape.grid;
  config.blockDim = dim3(static_cast<unsigned>(shape.threads), static_cast<unsigned>(blocks));
  config.dynamicSmemBytes = shape.shared_bytes * static_cast<std::size_t>(blocks);
  emulator::run_grid(config, [&] {
    rank_bytes = static_cast<std::ptrdiff_t>(shape.shared_bytes);
    kernel(job);
  });
  cudaGetLastError();  // Running a grid poisons it.
  return cudaSuccess;
}

template <class Job>
cudaError_t launch_clusters(void (*kernel)(Job), const Launch& shape, int blocks, const Job& job) {
  return run_ranks(kernel, shape, blocks, cudaLaunchAttributeClusterDimension, job);
}

/// Groups run one after another, so the first takes all the tickets.
inline cudaError_t limit_to_resident(unsigned& groups, int /*blocks*/) {
  groups = std::min(groups, 2U);
  return cudaSuccess;
}

template <class Job>
cudaError_t launch_together(void (*kernel)(Job), const Launch& shape, int blocks, const Job& job) {
  return run_ranks(kernel, shape, blocks, cudaLaunchAttributeCooperative, job);
}

inline int group_index() { return static_cast<int>(blockIdx.x); }
inline int group_rank() { return static_cast<int>(threadIdx.y); }
inline int cluster_rank() { return static_cast<int>(threadIdx.y); }
inline int cluster_index() { return static_cast<int>(blockIdx.x); }
inline int block_thread() { return static_cast<int>(threadIdx.x); }
inline void block_sync() { emulator::barrier_wait(1 + cluster_rank(), static_cast<int>(blockDim.x)); }
inline void half_sync(int half) {
  emulator::barrier_wait(1 + static_cast<int>(blockDim.y) + 2 * cluster_rank() + half, 128);
}
inline void halves_meet() { block_sync(); }
inline void cluster_sync() { emulator::barrier_wait(0, 0); }
inline void cluster_rendezvous() { cluster_sync(); }

template <class T>
T* block_shared() {
  return reinterpret_cast<T*>(static_cast<std::byte*>(emulator::dynamic_shared()) + cluster_rank() * rank_bytes);
}

template <class T>
T* in_rank(int rank, T* shared) {
  return reinterpret_cast<T*>(reinterpret_cast<std::intptr_t>(shared) +
                              (rank - cluster_rank()) * rank_bytes);  // NOLINT(performance-no-int-to-ptr)
}

inline int load_from(int rank, const int* shared) { return *in_rank(rank, shared); }

inline void show_barriers_to_cluster() {}

template <class T>
void send(int rank, T* shared, T value, PhaseBarrier* barrier) {
  *in_rank(rank, shared) = value;
  in_rank(rank, barrier)->count_bytes(sizeof(T));
}

}  // namespace gamhal::cuda::ptx
