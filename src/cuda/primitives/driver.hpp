// The driver's functions come through the runtime. Linking the driver would stop a program on a machine without one.
#pragma once

#include <cuda.h>
#include <cuda_runtime_api.h>

namespace gamhal::cuda {

/// The function as CUDA 12.0 has it, or null if the driver lacks it.
template <class Function>
Function* driver_function(const char* name) {
  void* found = nullptr;
#if CUDART_VERSION >= 12050
  constexpr unsigned version = 12000;
  cudaGetDriverEntryPointByVersion(name, &found, version, cudaEnableDefault, nullptr);
#else
  cudaGetDriverEntryPoint(name, &found, cudaEnableDefault, nullptr);
#endif
  return reinterpret_cast<Function*>(found);
}

}  // namespace gamhal::cuda
