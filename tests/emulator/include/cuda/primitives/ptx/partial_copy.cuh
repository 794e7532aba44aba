// Stands in for the header of this name in src.
#pragma once

#include "emulator/block.hpp"

namespace gamhal::cuda::ptx {

template <int Width, class T>
void copy_async_first(T* shared, const T* global, int count, bool wanted = true) {
  if (wanted) emulator::copy_async(shared, global, int{sizeof(T)} * Width, int{sizeof(T)} * count);
}

}  // namespace gamhal::cuda::ptx
