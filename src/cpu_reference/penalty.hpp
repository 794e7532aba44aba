#pragma once

#include "hal/penalty.hpp"

namespace gamhal::reference {

hal::PenaltyBackend& penalty_backend() noexcept;

}  // namespace gamhal::reference
