// Stands in for the header of this name in src. A cluster runs as one emulated block, whose second dimension is the
// rank. Each rank has its own named barrier and its own part of the shared memory.
#pragma once

#include <cstddef>
#include <cstdint>

#include "emulator/block.hpp"

namespace gamhal::cuda::ptx {

struct ClusterLaunch {
  cudaStream_t stream;
  unsigned clusters;
  int blocks;
  int threads;
  std::size_t shared_bytes;
  std::size_t most_shared_bytes;
};

inline std::ptrdiff_t rank_bytes =
    0;  // NOLINT(cppcoreguidelines-avoid-non-const-global-variables): of the running grid.

template <class Job>
cudaError_t find_clusters(void (*)(Job), bool& found) {
  found = true;
  return cudaSuccess;
}

template <class Job>
cudaError_t launch_clusters(void (*kernel)(Job), const ClusterLaunch& shape, const Job& job) {
  if (shape.clusters == 0 || shape.blocks > 8 || shape.shared_bytes > shape.most_shared_bytes ||
      shape.most_shared_bytes > emulator::max_shared_bytes) {
    return cudaErrorInvalidValue;
  }
  cudaLaunchConfig_t config{};
  config.gridDim = dim3(shape.clusters);
  config.blockDim = dim3(static_cast<unsigned>(shape.threads), static_cast<unsigned>(shape.blocks));
  config.dynamicSmemBytes = shape.shared_bytes * static_cast<std::size_t>(shape.blocks);
  emulator::run_grid(config, [&] {
    rank_bytes = static_cast<std::ptrdiff_t>(shape.shared_bytes);
    kernel(job);
  });
  cudaGetLastError();  // Running a grid poisons it.
  return cudaSuccess;
}

inline int cluster_rank() { return static_cast<int>(threadIdx.y); }
inline int cluster_index() { return static_cast<int>(blockIdx.x); }
inline int block_thread() { return static_cast<int>(threadIdx.x); }
inline void block_sync() { emulator::barrier_wait(1 + cluster_rank(), static_cast<int>(blockDim.x)); }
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

struct ArrivalCounter {
  std::int32_t missing;
  std::int16_t expecting;
  std::int16_t parity;

  void add(int bytes) {
    missing += bytes;
    if (expecting != 0 && missing < 0) emulator::fail("more bytes arrive than a phase expects");
    if (expecting != 0 && missing == 0) *this = {0, 0, static_cast<std::int16_t>(1 - parity)};
    emulator::note_progress();
  }
};

inline void start_counter(ArrivalCounter* counter) { *counter = {}; }

template <class T>
void send(int rank, T* shared, T value, ArrivalCounter* counter) {
  *in_rank(rank, shared) = value;
  in_rank(rank, counter)->add(-static_cast<int>(sizeof(T)));
}

inline void expect_bytes(ArrivalCounter* counter, int bytes) {
  if (counter->expecting != 0) emulator::fail("a phase is armed twice");
  counter->expecting = 1;
  counter->add(bytes);
}

inline void await_phase(const ArrivalCounter* counter, int parity) {
  while (counter->parity == parity) emulator::poll();
}

}  // namespace gamhal::cuda::ptx
