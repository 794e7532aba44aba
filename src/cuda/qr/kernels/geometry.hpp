// The sizes that the QR kernels and the choice of route agree on. No CUDA header.
//
// A strip is 32 adjacent columns, and a tile is 32 rows of a strip. A team of warps, in one block or one cluster, holds
// a strip in its registers. A panel is the part of a strip from the diagonal down.
#pragma once

#include "cuda/primitives/sizes.hpp"

namespace gamhal::cuda::qr {

inline constexpr int tile_size = 32;
inline constexpr int tile_elements = tile_size * tile_size;
inline constexpr int tiles_per_warp = 2;
inline constexpr int max_warps = 8;  ///< In a block.
inline constexpr int max_ranks = 8;  ///< Blocks in a cluster.
inline constexpr int block_tiles = tiles_per_warp * max_warps;
inline constexpr int block_rows = block_tiles * tile_size;
inline constexpr int team_rows = block_rows * max_ranks;

/// The most rows of a column that one warp multiplies by Q in its registers.
inline constexpr int short_rows = 128;

struct TeamShape {
  int ranks = 1;
  int warps = 1;

  friend constexpr bool operator==(const TeamShape&, const TeamShape&) = default;
};

/// A team for at most `team_rows` rows: the fewest warps, or if `spread`, as many as the same blocks can use.
constexpr TeamShape team_for(Index rows, bool spread) {
  const Index tiles = ceil_div(rows, tile_size);
  int ranks = 1;
  while (Index{ranks} * block_tiles < tiles) ranks *= 2;
  const Index warps = ceil_div(tiles, spread ? ranks : ranks * tiles_per_warp);
  return {ranks, static_cast<int>(warps < max_warps ? warps : max_warps)};
}

/// Where a member's packed panel starts, in elements. A panel is one copy of T for each rank, then its tiles of V.
constexpr Index packed_offset(Index panel, Index tiles, int ranks) {
  return tile_elements * (panel * (ranks + tiles) - panel * (panel - 1) / 2);
}

/// The blocks into which a panel that is too tall for a team is cut, below its top `width` rows.
constexpr Index leaf_count(Index rows, Index width) { return ceil_div(rows - width, block_rows); }

/// The most partial sums that a blocked update keeps of one product.
inline constexpr Index max_row_groups = 528;

constexpr Index row_groups(Index rows) {
  const Index blocks = ceil_div(rows, block_rows);
  return ceil_div(blocks, ceil_div(blocks, max_row_groups));
}

/// The elements of scratch memory, for each member, of a blocked update of at most this size.
constexpr Index update_scratch(Index rows, Index cols) {
  const Index blocks = ceil_div(rows, block_rows);
  return (ceil_div(cols, tile_size) + 1) * ((blocks < max_row_groups ? blocks : max_row_groups) + 1) * tile_elements;
}

/// Columns are scaled so that their largest magnitude has this exponent. Their norms then stay below 2¹⁴, so that
/// everything a tensor core sees fits fp16.
constexpr int scaled_exponent(Index rows) {
  int exponent = 13;
  for (Index covered = 1; covered < rows; covered *= 4) --exponent;
  return exponent;
}

}  // namespace gamhal::cuda::qr
