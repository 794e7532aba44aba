// Stands in for the header of this name in src.
#pragma once

#include <cstdint>
#include <cstring>

#include "emulator/mma.hpp"

namespace gamhal::cuda::ptx {

inline void mma_half_pairs(float (&c)[4], const std::uint32_t (&a)[4], std::uint32_t b0, std::uint32_t b1) {
  const std::uint32_t words[6] = {a[0], a[1], a[2], a[3], b0, b1};
  _Float16 halves[12];
  std::memcpy(halves, words, sizeof(words));
  float values[12];
  for (int k = 0; k < 12; ++k) values[k] = static_cast<float>(halves[k]);
  emulator::mma<16, 16, 2>(c, values, values + 8);
}

template <bool Transposed>
void load_half_blocks(std::uint32_t (&out)[4], const void* line) {
  struct Operands {
    std::uint32_t* out;
    const std::uint16_t* line;
  } mine{out, static_cast<const std::uint16_t*>(line)};
  if (reinterpret_cast<std::uintptr_t>(line) % 16 != 0) emulator::fail("ldmatrix from a misaligned address");
  emulator::warp_collective(emulator::whole_warp, &mine, [](const emulator::WarpOperands& all) {
    const auto of = [&](int lane) { return *static_cast<const Operands*>(all[lane]); };
    for (int lane = 0; lane < emulator::lanes; ++lane) {
      const int g = lane / 4;
      for (int block = 0; block < 4; ++block) {
        const auto element = [&](int k) -> std::uint32_t {
          return Transposed ? of(8 * block + k).line[g] : of(8 * block + g).line[k];
        };
        of(lane).out[block] = element(lane % 4 * 2) | element(lane % 4 * 2 + 1) << 16U;
      }
    }
  });
}

}  // namespace gamhal::cuda::ptx
