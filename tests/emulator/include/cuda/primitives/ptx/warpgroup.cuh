// Stands in for the header of this name in src. Each warp finishes its rows of a product at once, so a missing wait
// goes unseen.
#pragma once

#include <cstdint>

#include "cuda/primitives/ptx/pairs.cuh"
#include "cuda/primitives/ptx/streaming.cuh"

namespace gamhal::cuda::ptx {

template <int Count>
void shrink_registers() {}
template <int Count>
void grow_registers() {}

inline void begin_products() {}
inline void commit_products() {}
template <int Pending>
void wait_products() {}
template <int Count>
void pin_sums(float (& /*sums*/)[Count]) {}
inline void pin_operand(std::uint32_t (& /*pairs*/)[4]) {}

template <bool Bfloat, int Count>
void start_product(float (&c)[Count], const std::uint32_t (&a)[4], std::uint32_t b) {
  const auto lane = static_cast<std::uint32_t>(emulator::lane());
  for (std::uint32_t group = 0; group < Count / 4; ++group) {
    const auto pair = [&](std::uint32_t chunk) {
      const SharedAddress address = (b + chunk) * 16 + group * 1024 + lane / 4 * 128 + lane % 4 * 4;
      return emulator::at_shared<std::uint32_t>(address ^ address / 128 % 8 * 16);
    };
    emulator::mma_pairs<Bfloat>(c + 4 * group, a, pair(0), pair(1));
  }
}

}  // namespace gamhal::cuda::ptx
