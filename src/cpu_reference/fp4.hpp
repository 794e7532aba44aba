#pragma once

#include "hal/fp4.hpp"

namespace gamhal::reference {

hal::Fp4Backend& fp4_backend() noexcept;

}  // namespace gamhal::reference
