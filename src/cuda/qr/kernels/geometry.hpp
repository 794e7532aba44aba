// The sizes that the QR kernels and the choice of route agree on. No CUDA header.
//
// A block column is 32 adjacent columns, and a tile is 32 rows of one. A panel is the part of a block column from the
// diagonal down. A cluster of thread blocks, which may be just one, holds a block column in its registers. A rank is a
// block's place in its cluster.
#pragma once

#include "cuda/primitives/sizes.hpp"

namespace gamhal::cuda::qr {

inline constexpr int tile_size = 32;
inline constexpr int tile_elements = tile_size * tile_size;
inline constexpr int tiles_per_warp = 2;
inline constexpr int max_warps = 8;   ///< In a block.
inline constexpr int max_ranks = 16;  ///< Blocks in a cluster.
inline constexpr int block_rows = tiles_per_warp * max_warps * tile_size;
inline constexpr int cluster_rows = block_rows * max_ranks;

/// The most rows of a column that one warp multiplies by Q in its registers.
inline constexpr int short_rows = 128;

/// The most rows of a member that part of a warp factors in its registers.
inline constexpr int small_rows = 64;

struct ClusterShape {
  int ranks = 1;
  int warps = 1;

  friend constexpr bool operator==(const ClusterShape&, const ClusterShape&) = default;
};

/// The fewest blocks that have at most `rows_per_block` each. They get the fewest warps, or if `spread`, as many as
/// they can use, up to `most_warps`.
constexpr ClusterShape cluster_for(Index rows, Index rows_per_block, bool spread, int most_warps = max_warps) {
  const Index tiles = ceil_div(rows, tile_size);
  int ranks = 1;
  while (ranks * rows_per_block < rows) ranks *= 2;
  const Index warps = ceil_div(tiles, spread ? ranks : ranks * tiles_per_warp);
  return {ranks, static_cast<int>(warps < most_warps ? warps : most_warps)};
}

/// The shared memory of the left-looking kernel.
constexpr Index left_looking_bytes(Index element_bytes, int warps) {
  constexpr Index reduction_elements = 672;
  return round_up((3 * tile_elements + reduction_elements) * element_bytes + 32, 128) +
         element_bytes * warps * (tiles_per_warp + 1) * tile_elements;
}

/// The fp64 kernel that works in halves has this many tiles of V for every two warps. More would only take room from
/// the L1 cache, which a block column's loads pass through.
inline constexpr int ring_slots = 4;

constexpr Index halves_bytes(bool in_clusters) {
  constexpr Index small_things = 2048;
  return Index{sizeof(double)} * tile_elements * (4 * ring_slots + 4 + (in_clusters ? 2 : 0)) + small_things;
}

/// Where the GPU has no clusters, the blocks that stand in for one share a mailbox in global memory. It has rows of 32
/// letters, each of 16 bytes: for each rank and one more, a square and the two sides of a reduction.
constexpr Index mailbox_rows(int ranks) { return Index{ranks + 1} * (tile_size + 2); }
constexpr Index mailbox_bytes(int ranks) { return mailbox_rows(ranks) * tile_size * 16; }

/// The shared memory of a blocked update, in which this many warps hold their parts of W at once: all, or half.
constexpr Index update_bytes(Index element_bytes, int parts) {
  return element_bytes * (max_warps * tiles_per_warp + parts) * tile_elements;
}

/// Where a member's packed panel starts, in elements. A panel is one copy of T for each rank, then its tiles of V.
template <class Int>
constexpr Int packed_offset(Int panel, Int tiles, int ranks) {
  return tile_elements * (panel * (ranks + tiles) - panel * (panel - 1) / 2);
}

/// The blocks into which a panel that is too tall for a cluster is cut, below its top `width` rows.
constexpr Index leaf_count(Index rows, Index width, Index leaf_rows) { return ceil_div(rows - width, leaf_rows); }

/// The most partial sums that a blocked update keeps of one product.
inline constexpr Index max_row_groups = 528;

/// Whether the partial sums would have so many terms that each must keep its rounding error too, in another's place.
constexpr bool compensates(Index rows) {
  constexpr Index most_plain_terms = 8;
  return rows > most_plain_terms * max_row_groups * block_rows;
}

constexpr Index row_groups(Index rows) {
  const Index blocks = ceil_div(rows, block_rows);
  return ceil_div(blocks, ceil_div(blocks, compensates(rows) ? max_row_groups / 2 : max_row_groups));
}

/// The elements of scratch memory, for each member, of a blocked update of at most this size.
constexpr Index update_scratch(Index rows, Index cols) {
  const Index blocks = ceil_div(rows, block_rows);
  return (ceil_div(cols, tile_size) + 1) * ((blocks < max_row_groups ? blocks : max_row_groups) + 1) * tile_elements;
}

/// Tall fp64 matrices are taken in wide panels, of this many columns.
inline constexpr int wide_size = 64;
inline constexpr int wide_elements = wide_size * wide_size;
inline constexpr Index divisor_elements = wide_elements + 8 * wide_size;

/// The elements of scratch memory, for each member, with which `blocks` blocks factor a wide panel, or apply it to at
/// most `cols` columns.
constexpr Index wide_scratch(Index blocks, Index cols) {
  return divisor_elements + (blocks + 2 * (1 + ceil_div(cols, wide_size))) * wide_elements;
}

/// The most blocks that share the residual norms of a call with few columns.
inline constexpr Index max_norm_parts = 256;

/// The doubles of scratch memory with which least squares judges the rank of one member of more than `short_rows` rows.
constexpr Index rank_scratch(Index reflectors) { return 2 * reflectors + 1; }

/// Columns are scaled so that their largest magnitude has this exponent. Their norms then stay below 2¹⁴, so that
/// everything a tensor core sees fits fp16.
constexpr int scaled_exponent(Index rows) {
  int exponent = 13;
  for (Index covered = 1; covered < rows; covered *= 4) --exponent;
  return exponent;
}

}  // namespace gamhal::cuda::qr
