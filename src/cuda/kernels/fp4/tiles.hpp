// The tiles of C that the FP4 product kernels are compiled for. No CUDA header, so that routes are tested without one.
#pragma once

#include <array>

#include "cuda/kernels/common/sizes.hpp"

namespace gamhal::cuda::fp4 {

/// The kernels take K in stages of this many values.
inline constexpr int stage_depth = 128;

struct Tile {
  int tokens = 0;   ///< Rows of A and of C.
  int columns = 0;  ///< Rows of each B.
  /// Nanoseconds on an H100, fitted to suite `fp4`: for a call, and for each stage of each round of blocks.
  int start_ns = 0;
  int stage_ns = 0;

  [[nodiscard]] constexpr Index blocks(Index m, Index n, Index batch) const {
    return ceil_div(m, tokens) * ceil_div(n, columns) * batch;
  }
};

/// The first of each wide list also has a kernel for weights that are not aligned.
inline constexpr std::array dual_tiles{Tile{128, 64, 7000, 790}, Tile{128, 96, 7000, 1090}, Tile{256, 64, 7000, 1250},
                                       Tile{32, 32, 7000, 570}};
inline constexpr std::array wide_tiles{Tile{64, 64, 6500, 500}, Tile{128, 64, 6500, 660}, Tile{128, 192, 6500, 1300},
                                       Tile{256, 128, 6500, 1500}};
inline constexpr std::array skinny_tiles{Tile{8, 16, 4800, 110}, Tile{8, 32, 5100, 200}};

}  // namespace gamhal::cuda::fp4
