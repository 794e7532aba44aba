// The tiles of C that the FP4 product kernels are compiled for. No CUDA header, so that routes are tested without one.
#pragma once

#include <array>

#include "cuda/primitives/sizes.hpp"

namespace gamhal::cuda::fp4 {

/// The kernels take K in stages of this many values.
inline constexpr int stage_depth = 128;

struct Tile {
  int tokens = 0;   ///< Rows of A and of C.
  int columns = 0;  ///< Rows of each B.

  [[nodiscard]] constexpr Index blocks(Index m, Index n, Index batch) const {
    return ceil_div(m, tokens) * ceil_div(n, columns) * batch;
  }
};

/// The first of each wide list also has a kernel for weights that are not aligned.
inline constexpr std::array dual_tiles{Tile{128, 64}, Tile{128, 96}, Tile{256, 64}, Tile{32, 32}};
inline constexpr std::array wide_tiles{Tile{64, 64}, Tile{128, 64}, Tile{128, 192}, Tile{256, 128}};
inline constexpr std::array skinny_tiles{Tile{8, 16}, Tile{8, 32}};

}  // namespace gamhal::cuda::fp4
