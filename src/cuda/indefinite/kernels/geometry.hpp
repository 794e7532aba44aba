// The sizes that the pivoted Cholesky kernels and the choice of route agree on. No CUDA header.
#pragma once

#include <cstddef>

#include "cuda/primitives/sizes.hpp"

namespace gamhal::cuda::pivoted {

/// The most pivots between two updates. The two operands of a tile then leave room for three blocks on a
/// multiprocessor.
inline constexpr int max_width = 64;
inline constexpr int max_cluster_blocks = 16;
inline constexpr int max_block_rows = 1024;
/// The rows that a block owns when each pivot has a launch of its own.
inline constexpr int launched_block_rows = 256;

/// The blocks that keep a panel in their shared memory, a row for each thread.
struct ClusterShape {
  int blocks = 1;
  int threads = warp_size;
};

/// An odd number of pairs, so that a warp reads a pair from each of its rows without bank conflicts.
constexpr int row_stride(int width) { return width + 2; }

inline constexpr std::size_t mailbox_bytes = 18048;

constexpr std::size_t panel_shared_bytes(int threads, int width) {
  return mailbox_bytes + static_cast<std::size_t>(threads * row_stride(width)) * sizeof(double);
}

}  // namespace gamhal::cuda::pivoted
