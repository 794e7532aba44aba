// Stands in for the header of this name in src.
#pragma once

#include "emulator/block.hpp"

namespace gamhal::cuda::ptx {

template <int Width>
void copy_async_first(double* shared, const double* global, int count, bool wanted = true) {
  if (wanted) emulator::copy_async(shared, global, 8 * Width, 8 * count);
}

template <int Threads>
void meet() {
  emulator::barrier_wait(1, Threads);
}

}  // namespace gamhal::cuda::ptx
