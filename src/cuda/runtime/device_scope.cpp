#include "cuda/runtime/device_scope.hpp"

#include "cuda/primitives/driver.hpp"

namespace gamhal::cuda {
namespace {

/// The runtime knows only of ordinals, and makes a context on any GPU that it selects.
struct Driver {
  decltype(&cuCtxGetCurrent) get_current = driver_function<decltype(cuCtxGetCurrent)>("cuCtxGetCurrent");
  decltype(&cuCtxSetCurrent) set_current = driver_function<decltype(cuCtxSetCurrent)>("cuCtxSetCurrent");
  decltype(&cuCtxGetId) get_id = driver_function<decltype(cuCtxGetId)>("cuCtxGetId");
};

const Driver& driver() {
  static const Driver functions;
  return functions;
}

/// The driver and the runtime number their errors alike.
Result<> checked(CUresult status, const char* what) { return cuda::checked(static_cast<cudaError_t>(status), what); }

}  // namespace

Result<PrimaryContext> PrimaryContext::open(int ordinal) {
  if (driver().get_current == nullptr || driver().set_current == nullptr || driver().get_id == nullptr) {
    return Error{.code = Errc::device_unavailable, .detail = "the NVIDIA driver is too old for CUDA 12"};
  }
  CUcontext callers = nullptr;
  GAMHAL_TRY(checked(driver().get_current(&callers), "cuCtxGetCurrent"));
  DeviceScope restorer;
  restorer.context_ = callers;

  PrimaryContext context;
  GAMHAL_TRY(checked(cudaSetDevice(ordinal), "cudaSetDevice"));
  GAMHAL_TRY(checked(driver().get_current(&context.handle), "cuCtxGetCurrent"));
  GAMHAL_TRY(checked(driver().get_id(context.handle, &context.id), "cuCtxGetId"));
  return context;
}

bool PrimaryContext::was_reset() const noexcept {
  if (in_forked_child()) return false;
  unsigned long long now = 0;
  const CUresult status = driver().get_id(handle, &now);
  return status == CUDA_SUCCESS ? now != id
                                : status == CUDA_ERROR_CONTEXT_IS_DESTROYED || status == CUDA_ERROR_INVALID_CONTEXT;
}

Result<DeviceScope> DeviceScope::enter(const PrimaryContext& context) {
  if (in_forked_child()) return forked_child_error();
  if (context.was_reset()) {
    return Error{.code = Errc::device_unavailable, .detail = "the GPU was reset after this Device was opened"};
  }
  DeviceScope scope;
  CUcontext callers = nullptr;
  GAMHAL_TRY(checked(driver().get_current(&callers), "cuCtxGetCurrent"));
  if (callers != context.handle) {
    GAMHAL_TRY(checked(driver().set_current(context.handle), "cuCtxSetCurrent"));
    scope.context_ = callers;
  }
  GAMHAL_TRY(checked(cudaThreadExchangeStreamCaptureMode(&scope.mode_), "cudaThreadExchangeStreamCaptureMode"));
  return scope;
}

DeviceScope::~DeviceScope() {
  if (mode_ != relaxed) cudaThreadExchangeStreamCaptureMode(&mode_);
  if (context_) driver().set_current(*context_);
}

}  // namespace gamhal::cuda
