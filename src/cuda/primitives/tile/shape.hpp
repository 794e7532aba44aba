// The sizes that the tile kernels and their host code share.
#pragma once

namespace gamhal::cuda::tile {

/// Rows and columns of a tile. One tile of accumulators fits the registers of four warps with room for three blocks on
/// a multiprocessor.
inline constexpr int side = 64;

/// Columns that are factored or solved at a time: the depth of one tensor-core product.
inline constexpr int block = 8;

/// The slabs in flight in a product. An fp64 kernel that keeps a tile beside them takes one fewer on a card with 99
/// KiB.
inline constexpr int full_stages = 4;
inline constexpr int short_stages = 3;

}  // namespace gamhal::cuda::tile
