#include "cuda/runtime/gpu_traits.hpp"

#include <algorithm>

#include "cuda/primitives/profile.hpp"
#include "cuda/runtime/tuning.hpp"

namespace gamhal::cuda {
namespace {

constexpr int hopper = 90;

}  // namespace

GpuTraits traits_of(const GpuProperties& gpu, Kernels kernels) {
  constexpr double fp32_operations_per_cycle = 256;  // Of a multiprocessor, on every card with slow fp64.
  const double fp32_operations = fp32_operations_per_cycle * gpu.multiprocessors * gpu.cycles_per_second;
  GpuTraits traits{.tested = gpu.compute_capability == hopper && gpu.code_capability == hopper,
                   .multiprocessors = gpu.multiprocessors,
                   .shared_bytes_per_block = gpu.shared_bytes_per_block,
                   .clusters = gpu.code_capability >= hopper,
                   .early_launches = gpu.code_capability >= hopper,
                   .tensor_copies = gpu.compute_capability >= hopper,
                   .warpgroup_products = gpu.compute_capability == hopper,
                   .fast_fp64 = gpu.fp32_to_fp64_rate <= 4,
                   .rates = {fp32_operations, fp32_operations / gpu.fp32_to_fp64_rate, gpu.bytes_per_second},
                   .tuning = &tuning_table()};
  traits.own_kernels.fill(kernels == Kernels::tuned);
  // It has no vendor route.
  traits.own_kernels[static_cast<std::size_t>(KernelFamily::design)] = true;
  return traits;
}

GpuProperties limited_to(const Profile& profile, GpuProperties gpu) {
  // Hopper's own code runs on nothing else.
  if (profile.compute_capability != hopper) gpu.compute_capability = profile.compute_capability;
  gpu.code_capability = std::min(gpu.code_capability, profile.compute_capability);
  gpu.multiprocessors = std::min(gpu.multiprocessors, profile.multiprocessors);
  gpu.shared_bytes_per_block = std::min(gpu.shared_bytes_per_block, profile.shared_kib * 1024);
  gpu.fp32_to_fp64_rate = std::max(gpu.fp32_to_fp64_rate, profile.fp32_to_fp64_rate);
  return gpu;
}

}  // namespace gamhal::cuda
