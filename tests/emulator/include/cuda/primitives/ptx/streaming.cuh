// Stands in for the header of this name in src.
#pragma once

#include <cstdint>

#include "cuda/primitives/ptx/memory.cuh"
#include "emulator/synchronization.hpp"

namespace gamhal::cuda::ptx {

inline void copy_async_streaming(void* shared, const void* global, bool valid) {
  emulator::copy_async(shared, global, 16, valid ? 16 : 0);
}

inline void store_streaming(double* global, double value) { *global = value; }

inline void store_matrices(SharedAddress row, const std::uint32_t (&pairs)[4]) {
  const int lane = emulator::lane();
  if (row % 16 != 0) emulator::fail("stmatrix to a misaligned row");
  for (int matrix = 0; matrix < 4; ++matrix) {
    const SharedAddress mine = __shfl_sync(emulator::whole_warp, row, 8 * matrix + lane / 4);
    emulator::at_shared<std::uint32_t>(mine + lane % 4 * 4) = pairs[matrix];
  }
}

inline void admit_next_kernel() {}
inline void wait_for_previous_kernel() {}

}  // namespace gamhal::cuda::ptx
