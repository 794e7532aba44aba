#include "cuda/runtime/gpu_traits.hpp"

#include "cuda/runtime/tuning.hpp"

namespace gamhal::cuda {

GpuTraits traits_of(const GpuProperties& gpu, Kernels kernels) {
  constexpr int hopper = 90;
  return {.own_kernels = kernels == Kernels::tuned && gpu.compute_capability == hopper,
          .multiprocessors = gpu.multiprocessors,
          .shared_bytes_per_block = gpu.shared_bytes_per_block,
          .clusters = gpu.compute_capability >= hopper,
          .early_launches = gpu.compute_capability >= hopper,
          .tensor_copies = gpu.compute_capability >= hopper,
          .warpgroup_products = gpu.compute_capability == hopper,
          .fast_fp64 = gpu.fp32_to_fp64_rate <= 4,
          .tuning = &tuning_table()};
}

}  // namespace gamhal::cuda
