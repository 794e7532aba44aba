// The search for GPUs, and the opening of one.
#include <memory>
#include <string>
#include <utility>

#include "cuda/runtime/backend.hpp"
#include "cuda/runtime/routes.hpp"

namespace gamhal {
namespace cuda {
namespace {

/// A failure is `device_unavailable`, with the reason.
Result<int> count_devices() {
  if (in_forked_child()) return forked_child_error();
  watch_for_forks();
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  if (status == cudaSuccess && count > 0) return count;
  cudaGetLastError();
  Error error{.code = Errc::device_unavailable, .detail = "no CUDA device", .native = static_cast<int>(status)};
  if (status == cudaErrorInsufficientDriver || status == cudaErrorStubLibrary) {
    error.detail =
        "no driver: the NVIDIA driver is missing, or too old for CUDA " + std::to_string(CUDART_VERSION / 1000);
  } else if (status != cudaSuccess && status != cudaErrorNoDevice) {
    error.detail = std::string("CUDA did not start: ") + cudaGetErrorString(status);
  }
  return error;
}

}  // namespace
}  // namespace cuda

BackendStatus hal::cuda_status() {
  const auto count = cuda::count_devices();
  if (!count) {
    const int native = count.error().native;
    const bool no_driver = native == cudaErrorInsufficientDriver || native == cudaErrorStubLibrary ||
                           native == cudaErrorSystemDriverMismatch;
    return {no_driver ? BackendState::no_driver : BackendState::no_device, count.error().detail, {}};
  }
  BackendStatus status{BackendState::ready, {}, {}};
  for (int ordinal = 0; ordinal < count.value(); ++ordinal) {
    auto info = cuda::describe_gpu(ordinal);
    if (!info) return {BackendState::no_device, info.error().detail, {}};
    status.devices.push_back(std::move(info).value());
  }
  return status;
}

Result<std::shared_ptr<hal::Backend>> hal::make_cuda_backend(const CudaOptions& options) {
  if (options.stream == cudaStreamPerThread) {
    return invalid("the stream is cudaStreamPerThread, which would be another stream on each thread");
  }
  GAMHAL_TRY(const int count, cuda::count_devices());
  if (options.ordinal >= count) {
    return Error{.code = Errc::device_unavailable,
                 .detail = "no CUDA device " + std::to_string(options.ordinal) + "; found " + std::to_string(count)};
  }
  GAMHAL_TRY(const auto context, cuda::Context::create(options));
  GAMHAL_TRY(cuda::settle_routes(*context, options.kernels));
  return std::make_shared<cuda::Backend>(context, options.copy_threads);
}

}  // namespace gamhal
