// What the choice of a route may know about a GPU. No CUDA header, so that routes are tested without one.
#pragma once

#include <cstddef>

#include "gamhal/device.hpp"

namespace gamhal::cuda {

struct GpuTraits {
  Kernels kernels = Kernels::tuned;
  int compute_capability = 0;
  int multiprocessors = 0;
  std::size_t shared_bytes_per_block = 0;
};

/// Whether to use the tuned kernels. They are built around fp64 tensor cores and large shared memory, and are used on
/// the architecture on which they have been tested.
constexpr bool runs_tuned_kernels(const GpuTraits& gpu) {
  return gpu.kernels == Kernels::tuned && gpu.compute_capability == 90;
}

}  // namespace gamhal::cuda
