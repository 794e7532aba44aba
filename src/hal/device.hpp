// Reaching the backend of a Device, and the default Device of the calls that name none.
#pragma once

#include "gamhal/device.hpp"
#include "hal/backend.hpp"
#include "hal/call.hpp"

namespace gamhal::hal {

/// Fails for a moved-from Device.
Result<Backend*> backend_of(const Device& device);

/// This thread's Device on CUDA device 0, opened on first use, and again after a reset of the GPU.
Result<Device*> default_device();

template <class Body>
auto on_default_device(const char* operation, const Body& body) noexcept {
  return public_call(operation, [&]() -> std::invoke_result_t<Body, Device&> {
    GAMHAL_TRY(Device * device, default_device());
    return body(*device);
  });
}

}  // namespace gamhal::hal
