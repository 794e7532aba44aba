// The sizes that the pivoted QR kernels and the choice of route agree on. No CUDA header.
#pragma once

#include "cuda/primitives/sizes.hpp"

namespace gamhal::cuda::pivoted_qr {

inline constexpr int max_threads = 1024;
/// Of a block that shares a member with others: few, so that the columns spread over many multiprocessors.
inline constexpr int spread_threads = 128;
/// What fits the shared memory of every GPU.
inline constexpr Index max_cached_bytes = Index{96} << 10;

/// A block that factors a member.
struct BlockShape {
  int threads = warp_size;
  int lanes = 1;    ///< Adjacent lanes that share a column: a power of two.
  int leading = 0;  ///< Of the member's copy in shared memory, or 0 if it stays where it is.
};

}  // namespace gamhal::cuda::pivoted_qr
