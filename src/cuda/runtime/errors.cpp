#include "cuda/runtime/errors.hpp"

#include <pthread.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <string>

namespace gamhal::cuda {
namespace {

std::atomic<bool>& forked() noexcept {
  static std::atomic<bool> flag{false};
  return flag;
}

Errc code_of(cudaError_t status) {
  // After these, every CUDA call fails until the process restarts. Numbers, because older toolkits lack some names.
  constexpr std::array sticky{214, 226, 700, 702, 710, 714, 715, 716, 717, 718, 719, 721, 810, 911};
  if (std::ranges::find(sticky, static_cast<int>(status)) != sticky.end()) return Errc::device_lost;
  switch (status) {
    case cudaErrorMemoryAllocation:
      return Errc::out_of_memory;
    case cudaErrorInitializationError:
    case cudaErrorCudartUnloading:
    case cudaErrorStubLibrary:
    case cudaErrorInsufficientDriver:
    case cudaErrorDevicesUnavailable:
    case cudaErrorNoDevice:
    case cudaErrorInvalidDevice:
    case cudaErrorNoKernelImageForDevice:
    case cudaErrorUnsupportedPtxVersion:
    case cudaErrorSystemDriverMismatch:
      return Errc::device_unavailable;
    default:
      return Errc::backend_failure;
  }
}

}  // namespace

Result<> checked(cudaError_t status, const char* what) {
  if (status == cudaSuccess) return ok();
  cudaGetLastError();
  return Error{.code = code_of(status),
               .detail = std::string(what) + ": " + cudaGetErrorString(status),
               .native = static_cast<int>(status)};
}

bool in_forked_child() noexcept { return forked().load(std::memory_order_relaxed); }

void watch_for_forks() noexcept {
  [[maybe_unused]] static const int registered = pthread_atfork(nullptr, nullptr, [] { forked().store(true); });
}

Error forked_child_error() {
  return {.code = Errc::device_unavailable, .detail = "this process was forked after CUDA started"};
}

}  // namespace gamhal::cuda
