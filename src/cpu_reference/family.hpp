#pragma once

#include "hal/family.hpp"

namespace gamhal::reference {

hal::FamilyBackend& family_backend() noexcept;

}  // namespace gamhal::reference
