// Handing a Device from C++ to code that uses the C ABI.
#pragma once

#include "gamhal/device.hpp"
#include "gamhal/gamhal.h"

namespace gamhal {

/// Moves the Device into a new handle. A failed Result becomes the status, and the thread's last error.
GAMHAL_API gamhal_status make_handle(Result<Device> device, gamhal_device** out) noexcept;

}  // namespace gamhal
