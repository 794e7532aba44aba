// What the choice of a route may know about a GPU. No CUDA header, so that routes are tested without one.
#pragma once

#include <array>
#include <cstddef>

#include "gamhal/device.hpp"
#include "hal/kernel_family.hpp"

namespace gamhal::cuda {

using hal::KernelFamily;
struct Profile;
struct Tuning;

/// What the driver reports.
struct GpuProperties {
  int compute_capability = 0;
  int multiprocessors = 0;
  std::size_t shared_bytes_per_block = 0;
  int fp32_to_fp64_rate = 2;
  /// That for which the code that it runs was written: lower, if the build has none of its own.
  int code_capability = compute_capability;
  /// These two are read only where fp64 is slow.
  double cycles_per_second = 0;
  double bytes_per_second = 0;
};

struct GpuTraits {
  /// For each family: whether the caller wants our kernels, and they have not failed their check.
  std::array<bool, hal::kernel_families> own_kernels{};
  bool tested = false;  ///< Whether the tests have passed on this architecture, with this code.
  int multiprocessors = 0;
  std::size_t shared_bytes_per_block = 0;
  bool clusters = false;
  bool early_launches = false;      ///< Programmatic dependent launch.
  bool tensor_copies = false;       ///< The tensor memory accelerator, TMA.
  bool warpgroup_products = false;  ///< wgmma and setmaxnreg.
  bool fast_fp64 = false;           ///< Whether fp64 runs at a quarter of the rate of fp32, or more.
  /// For each second, where fp64 is slow.
  struct Rates {
    double fp32_operations = 0;
    double fp64_operations = 0;
    double bytes = 0;
  } rates;
  const Tuning* tuning = nullptr;

  /// Whether to use a kernel of ours that needs this much shared memory.
  [[nodiscard]] constexpr bool runs(KernelFamily family, std::size_t shared_kib = 0) const {
    return own_kernels.at(static_cast<std::size_t>(family)) && shared_bytes_per_block >= shared_kib * 1024;
  }
};

/// The only place that knows architectures by number.
GpuTraits traits_of(const GpuProperties& gpu, Kernels kernels = Kernels::tuned);

/// The GPU as that card, but with no more of anything than it has.
GpuProperties limited_to(const Profile& profile, GpuProperties gpu);

}  // namespace gamhal::cuda
