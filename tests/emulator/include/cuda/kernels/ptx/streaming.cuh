// Stands in for the header of this name in src.
#pragma once

#include <cstddef>
#include <cstdint>

#include "emulator/synchronization.hpp"

namespace emulator {

/// The shared address of dynamic shared memory, which has no more alignment than is promised.
inline constexpr std::uint32_t dynamic_shared_start = 1024 + 128;

template <class T>
T& at_shared(std::uint32_t address) {
  return *reinterpret_cast<T*>(static_cast<std::byte*>(dynamic_shared()) + (address - dynamic_shared_start));
}

}  // namespace emulator

namespace gamhal::cuda::ptx {

using SharedAddress = std::uint32_t;

inline SharedAddress shared_address_of(const void* shared) {
  const auto offset = static_cast<const std::byte*>(shared) - static_cast<std::byte*>(emulator::dynamic_shared());
  return emulator::dynamic_shared_start + static_cast<SharedAddress>(offset);
}

inline void copy_async_streaming(void* shared, const void* global, bool valid) {
  emulator::copy_async(shared, global, 16, valid ? 16 : 0);
}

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
