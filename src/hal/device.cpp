#include "hal/device.hpp"

#include <optional>
#include <string>
#include <utility>

namespace gamhal {

Result<hal::Backend*> hal::backend_of(const Device& device) {
  if (!device.backend()) return invalid("the Device has been moved from");
  return device.backend().get();
}

Result<Device*> hal::default_device() {
  thread_local std::optional<Device> device;
  if (!device || device->backend()->was_reset()) {
    GAMHAL_TRY(auto opened, open_cuda());
    device.emplace(std::move(opened));
  }
  return &*device;
}

BackendStatus backend_status() noexcept {
  try {
    return hal::cuda_status();
  } catch (const std::exception&) {
    return {.state = BackendState::no_device, .reason = "out of memory", .devices = {}};
  }
}

Result<Device> open_cuda(const CudaOptions& options) noexcept {
  return hal::public_call("open_cuda", [&]() -> Result<Device> {
    if (options.ordinal < 0) return hal::invalid("the ordinal is " + std::to_string(options.ordinal));
    if (options.copy_threads < 0) return hal::invalid("copy_threads is " + std::to_string(options.copy_threads));
    if (options.kernels != Kernels::tuned && options.kernels != Kernels::vendor) {
      return hal::invalid("kernels is neither tuned nor vendor");
    }
    GAMHAL_TRY(auto backend, hal::make_cuda_backend(options));
    return Device(std::move(backend));
  });
}

const DeviceInfo& Device::info() const noexcept {
  static const DeviceInfo none;
  return backend_ ? backend_->info() : none;
}

CUstream_st* Device::stream() const noexcept { return backend_ ? backend_->stream() : nullptr; }

std::size_t Device::cached_bytes() const noexcept { return backend_ ? backend_->cached_bytes() : 0; }

// NOLINTBEGIN(readability-make-member-function-const): they act on the device.
Result<> Device::synchronize() noexcept {
  return hal::public_call("Device::synchronize", [&]() -> Result<> {
    GAMHAL_TRY(auto* backend, hal::backend_of(*this));
    return backend->synchronize();
  });
}

Result<> Device::release_workspace() noexcept {
  return hal::public_call("Device::release_workspace", [&]() -> Result<> {
    GAMHAL_TRY(auto* backend, hal::backend_of(*this));
    return backend->release_workspace();
  });
}
// NOLINTEND(readability-make-member-function-const)

}  // namespace gamhal
