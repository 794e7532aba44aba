#pragma once

#include "hal/refinement.hpp"

namespace gamhal::reference {

hal::RefinementBackend& refinement_backend() noexcept;

}  // namespace gamhal::reference
