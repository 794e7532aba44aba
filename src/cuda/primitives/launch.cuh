// Launching a kernel, and the arithmetic of grids.
#pragma once

#include <cuda_runtime.h>

#include <cstddef>

#include "cuda/primitives/profile.hpp"
#include "cuda/primitives/sizes.hpp"

namespace gamhal::cuda {

struct Launch {
  cudaStream_t stream;
  dim3 grid;
  int threads;
  std::size_t shared_bytes = 0;
  /// Of any launch of the kernel, if they differ. They must all set the same limit, since other threads share it.
  std::size_t most_shared_bytes = shared_bytes;
  cudaLaunchAttribute attribute{.id = cudaLaunchAttributeIgnore, .pad = {}, .val = {}};
};

/// The most blocks that a grid-stride kernel asks for: enough to fill any GPU many times.
inline constexpr Index max_strided_blocks = Index{1} << 20;

/// The grid of a kernel whose blocks stride over `items`, taking `per_block` at a time.
inline dim3 strided_grid(Index items, Index per_block = 1) {
  const Index blocks = ceil_div(items, per_block);
  return {static_cast<unsigned>(blocks < max_strided_blocks ? blocks : max_strided_blocks)};
}

/// Fails as the card of GAMHAL_PROFILE would, if there is one.
template <class... Parameters>
cudaError_t check_profile(void (*kernel)(Parameters...), const Launch& shape) {
  const Profile* const profile = chosen_profile();
  if (profile == nullptr) return cudaSuccess;
  // The other attributes in use are clusters and early launches.
  const bool plain =
      shape.attribute.id == cudaLaunchAttributeIgnore || shape.attribute.id == cudaLaunchAttributeCooperative;
  if (!plain && profile->compute_capability < 90) return cudaErrorNotSupported;
  cudaFuncAttributes attributes{};
  const cudaError_t status = cudaFuncGetAttributes(&attributes, kernel);
  const bool fits = attributes.sharedSizeBytes + shape.most_shared_bytes <= profile->shared_kib * 1024;
  return status != cudaSuccess || fits ? status : cudaErrorLaunchOutOfResources;
}

template <class... Parameters, class... Arguments>
cudaError_t launch(void (*kernel)(Parameters...), const Launch& shape, const Arguments&... arguments) {
  if (const cudaError_t status = check_profile(kernel, shape); status != cudaSuccess) return status;
  constexpr std::size_t default_shared_limit = std::size_t{47} * 1024;  // Leaves room for static shared memory.
  if (shape.shared_bytes > default_shared_limit) {
    const cudaError_t status = cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                                    static_cast<int>(shape.most_shared_bytes));
    if (status != cudaSuccess) return status;
  }
  cudaLaunchConfig_t config{};
  config.gridDim = shape.grid;
  config.blockDim = dim3(static_cast<unsigned>(shape.threads));
  config.dynamicSmemBytes = shape.shared_bytes;
  config.stream = shape.stream;
  cudaLaunchAttribute attribute = shape.attribute;
  config.attrs = &attribute;
  config.numAttrs = attribute.id == cudaLaunchAttributeIgnore ? 0 : 1;
  return cudaLaunchKernelEx(&config, kernel, arguments...);
}

}  // namespace gamhal::cuda
