// What the choice of a route may know about a GPU. No CUDA header, so that routes are tested without one.
#pragma once

#include <cstddef>

#include "gamhal/device.hpp"

namespace gamhal::cuda {

struct Tuning;

/// What the driver reports.
struct GpuProperties {
  int compute_capability = 0;
  int multiprocessors = 0;
  std::size_t shared_bytes_per_block = 0;
  int fp32_to_fp64_rate = 2;
};

struct GpuTraits {
  /// Whether the caller wants our kernels, and they have passed the tests on this architecture.
  bool own_kernels = false;
  int multiprocessors = 0;
  std::size_t shared_bytes_per_block = 0;
  bool clusters = false;
  bool early_launches = false;      ///< Programmatic dependent launch.
  bool tensor_copies = false;       ///< The tensor memory accelerator, TMA.
  bool warpgroup_products = false;  ///< wgmma and setmaxnreg.
  bool fast_fp64 = false;           ///< Whether fp64 runs at a quarter of the rate of fp32, or more.
  const Tuning* tuning = nullptr;

  /// Whether to use a kernel of ours that needs this much shared memory.
  [[nodiscard]] constexpr bool runs(std::size_t shared_kib) const {
    return own_kernels && shared_bytes_per_block >= shared_kib * 1024;
  }
};

/// The only place that knows architectures by number.
GpuTraits traits_of(const GpuProperties& gpu, Kernels kernels = Kernels::tuned);

}  // namespace gamhal::cuda
