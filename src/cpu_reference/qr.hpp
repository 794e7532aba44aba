#pragma once

#include "hal/qr.hpp"

namespace gamhal::reference {

hal::QrBackend& qr_backend() noexcept;

}  // namespace gamhal::reference
