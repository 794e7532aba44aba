// The sizes that the kernels of a Design share with the choice of their route.
#pragma once

#include "cuda/primitives/sizes.hpp"

namespace gamhal::cuda::design {

/// A warp sums a square of this side.
inline constexpr int tile_side = 32;
/// Sums over more rows than this are taken in blocks, which keeps long sums of like terms accurate.
inline constexpr int summed_rows = 512;
/// A warp spreads products to this many rows at a time.
inline constexpr int spread_rows = 16;
/// The most partial sums that one thread adds.
inline constexpr int fold_width = 32;
/// A warp gathers the weights of this many adjacent places of an order.
inline constexpr int gathered_rows = 256;

/// The weights of this many rows take 96 KiB: two blocks fit a multiprocessor of an H100, and one fits any GPU.
inline constexpr int cell_rows = 12288;
inline constexpr int most_cells = 4096;
/// A thread walks this many entries of a cell list.
inline constexpr int cell_run = 32;

/// Lookup tables of this many elements in all are copied to shared memory: three blocks fit on an H100.
inline constexpr int staged_elements = 9216;

/// Where a piece's part of a cell list begins. It has an entry for each row and for each cell, and is padded to runs.
constexpr Index list_start(Index piece, Index first_row, Index cells) {
  return round_up(first_row + piece * (cells + cell_run), cell_run);
}

/// One axis of a block of sums. A step along it moves this far in the raw Gram matrix.
struct Digit {
  Index size;
  Index row_step;
  Index col_step;
};

}  // namespace gamhal::cuda::design
