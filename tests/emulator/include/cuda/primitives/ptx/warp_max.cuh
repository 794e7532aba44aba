// Stands in for the header of this name in src.
#pragma once

#include "emulator/synchronization.hpp"

namespace gamhal::cuda::ptx {

inline unsigned warp_max(unsigned value) {
  return emulator::fold(emulator::whole_warp, value, [](unsigned a, unsigned b) { return a > b ? a : b; });
}

}  // namespace gamhal::cuda::ptx
