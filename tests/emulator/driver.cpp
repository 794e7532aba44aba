// The driver: which context is current on each thread, which life of the primary one this is, and where a pointer is.
#include <cuda.h>
#include <cuda_runtime_api.h>
#include <pthread.h>

#include <atomic>
#include <map>
#include <string_view>

#include "memory.hpp"

struct CUctx_st {
  std::atomic<unsigned long long> id = 0;
};

namespace {

CUctx_st& primary() {
  static CUctx_st context;
  return context;
}

/// Not a thread_local, since running a grid poisons those of this library.
pthread_key_t current_key() {
  static const pthread_key_t key = [] {
    pthread_key_t made = 0;
    pthread_key_create(&made, nullptr);
    return made;
  }();
  return key;
}

CUresult get_current(CUcontext* context) {
  *context = static_cast<CUcontext>(pthread_getspecific(current_key()));
  return CUDA_SUCCESS;
}

CUresult set_current(CUcontext context) {
  pthread_setspecific(current_key(), context);
  return CUDA_SUCCESS;
}

CUresult get_id(CUcontext context, unsigned long long* id) {
  *id = context->id;
  return CUDA_SUCCESS;
}

CUresult create(CUcontext* context, CUexecAffinityParam* /*limits*/, int /*count*/, unsigned /*flags*/,
                CUdevice /*device*/) {
  static CUctx_st own;
  *context = &own;
  return set_current(&own);
}

CUresult destroy(CUcontext /*context*/) { return set_current(nullptr); }

CUresult describe_pointer(unsigned count, const CUpointer_attribute* attributes, void* const* values,
                          const void* pointer) {
  cudaPointerAttributes found{};
  cudaPointerGetAttributes(&found, pointer);
  for (unsigned k = 0; k < count; ++k) {
    const bool wants_type = attributes[k] == CU_POINTER_ATTRIBUTE_MEMORY_TYPE;
    if (!wants_type && attributes[k] != CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL) return CUDA_ERROR_NOT_SUPPORTED;
    *static_cast<int*>(values[k]) = wants_type ? static_cast<int>(found.type) : found.device;
  }
  return CUDA_SUCCESS;
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)

cudaError_t cudaGetDriverEntryPointByVersion(const char* name, void** function, unsigned, unsigned long long,
                                             cudaDriverEntryPointQueryResult*) {
  const std::map<std::string_view, void*> known{{"cuCtxGetCurrent", reinterpret_cast<void*>(get_current)},
                                                {"cuCtxSetCurrent", reinterpret_cast<void*>(set_current)},
                                                {"cuCtxGetId", reinterpret_cast<void*>(get_id)},
                                                {"cuPointerGetAttributes", reinterpret_cast<void*>(describe_pointer)},
                                                {"cuCtxCreate", reinterpret_cast<void*>(create)},
                                                {"cuCtxDestroy", reinterpret_cast<void*>(destroy)}};
  *function = known.contains(name) ? known.at(name) : nullptr;
  return cudaSuccess;
}

cudaError_t cudaSetDevice(int ordinal) {
  if (ordinal != 0) return cudaErrorInvalidDevice;
  set_current(&primary());
  return cudaSuccess;
}

cudaError_t cudaDeviceReset() {
  ++primary().id;
  emulator::reset_runtime();
  return cudaSuccess;
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
