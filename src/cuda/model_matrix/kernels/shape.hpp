// The sizes that the model matrix kernels and the choice of their route share.
#pragma once

#include <algorithm>

#include "cuda/primitives/sizes.hpp"

namespace gamhal::cuda {

/// Whether X can be copied 16 bytes at a time down its columns.
inline bool has_aligned_columns(DeviceView<const double> x) {
  return x.row_stride == 1 && x.col_stride % 2 == 0 && reinterpret_cast<std::uintptr_t>(x.data) % 16 == 0;
}

/// The most terms that tensor cores add up before their sum is carried into a total. Like terms can cost a sixth of an
/// epsilon each.
inline constexpr Index longest_run = 1024;

/// Of shared memory, for the Gram and leverage kernels; and for their forms with loader warps and with a deeper ring.
inline constexpr std::size_t least_shared_kib = 136;
inline constexpr std::size_t ample_shared_kib = 210;

namespace gram {

inline constexpr int side = 64;   ///< Of a tile of the result.
inline constexpr int depth = 16;  ///< The rows of X that are copied at a time.

constexpr Index tiles(Index p) { return ceil_div(p, side); }
/// The place of lower tile (row, col) in a partial sum.
constexpr Index tile_offset(Index row, Index col) { return (row * (row + 1) / 2 + col) * side * side; }
/// A partial sum holds the lower tiles, and then XᵀWz.
constexpr Index part_elements(Index p) { return tile_offset(tiles(p), 0) + tiles(p) * side; }

/// A block has room for four tiles' worth of columns. A narrower X fills it with this many sets of rows.
constexpr int fold(Index p) { return tiles(p) > 2 ? 1 : 4 / static_cast<int>(tiles(p)); }
/// A task is two squares of 2 × 2 tiles on the diagonal, or one below it.
constexpr Index diagonal_tasks(Index p) { return ceil_div(tiles(p), 4); }
constexpr Index tasks(Index p) {
  const Index squares = ceil_div(tiles(p), 2);
  return diagonal_tasks(p) + squares * (squares - 1) / 2;
}

/// The counters that keep a wave of blocks in step have a cache line to themselves.
inline constexpr int wave_words = 32;
constexpr Index pace_words(Index p, int splits, int multiprocessors) {
  return ceil_div(tasks(p) * splits, multiprocessors) * wave_words;
}

}  // namespace gram

namespace leverage {

inline constexpr int side = 128;  ///< The rows of X in a block, and the columns of M in one pass.
inline constexpr int depth = 16;

/// The packed M has a slab of `depth` × `side` for each place on or below the diagonal.
constexpr Index slabs_before(Index pass, Index p) {
  return pass * ceil_div(p, depth) - pass * (pass - 1) / 2 * (side / depth);
}
constexpr Index packed_elements(Index p) { return slabs_before(ceil_div(p, side), p) * depth * side; }

}  // namespace leverage

namespace thin_product {

inline constexpr int width = 4;  ///< The columns that share one pass over the matrix.
/// A product with few rows is split along its sums, into about this many pieces of at least `least_terms`.
inline constexpr Index pieces = Index{1} << 17;
inline constexpr Index least_terms = 256;

constexpr Index parts(Index rows, Index terms) {
  return std::clamp<Index>(pieces / rows, 1, ceil_div(terms, least_terms));
}
/// Enough for X and for its transpose, with any number of rows up to n.
constexpr Index workspace_elements(Index n, Index p) {
  return width * std::min(pieces, std::max(n * ceil_div(p, least_terms), p * ceil_div(n, least_terms)));
}

}  // namespace thin_product

}  // namespace gamhal::cuda
