// What nvcc gives a .cu file without being asked. The build puts this before every kernel file.
#pragma once

#define __shared__ thread_local
#define __launch_bounds__(...)

#include <cuda_runtime.h>

#include <functional>

#include "emulator/arithmetic.hpp"
#include "emulator/block.hpp"
#include "emulator/synchronization.hpp"

#undef __forceinline__
#define __forceinline__ inline

namespace emulator {

/// Checks the configuration as the runtime does, and runs the grid.
cudaError_t launch_grid(const cudaLaunchConfig_t& config, const void* kernel, const std::function<void()>& body);

template <class... Parameters, class... Arguments>
cudaError_t launch(const cudaLaunchConfig_t* config, void (*kernel)(Parameters...), const Arguments&... arguments) {
  const auto run = [&](Parameters... parameters) {
    return launch_grid(*config, reinterpret_cast<const void*>(kernel), [&] { kernel(parameters...); });
  };
  return run(arguments...);
}

}  // namespace emulator

#define cudaLaunchKernelEx ::emulator::launch

template <class... Parameters>
cudaError_t cudaFuncSetAttribute(void (*kernel)(Parameters...), cudaFuncAttribute attribute, int value) {
  return cudaFuncSetAttribute(reinterpret_cast<const void*>(kernel), attribute, value);
}

template <class... Parameters>
cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* out, void (*kernel)(Parameters...)) {
  return cudaFuncGetAttributes(out, reinterpret_cast<const void*>(kernel));
}
