#pragma once

#include "hal/indefinite.hpp"

namespace gamhal::reference {

hal::IndefiniteBackend& indefinite_backend() noexcept;

}  // namespace gamhal::reference
