// The tile Cholesky factorization in tiles of 128 × 128, for matrices so large that tiles of 64 would wait for memory.
// Needs sm_90a.
#pragma once

#include <cuda_runtime_api.h>

#include "cuda/cholesky/kernels/fp64_source.hpp"
#include "cuda/cholesky/kernels/halves.hpp"
#include "cuda/cholesky/kernels/weak_pivots.hpp"
#include "cuda/cholesky/kernels/wide_shape.hpp"
#include "cuda/primitives/report.hpp"

namespace gamhal::cuda {

/// It factors columns [first, end) of a batch of square matrices. Successive launches with the same flags take
/// successive ranges, in whole wide tiles.
template <class T>
struct WideJob {
  /// It may be `lower` itself. The products of the columns before `first` have been taken from it already.
  DeviceView<const T> a;
  /// Column-major, with 16-byte aligned columns. Parts of it above the diagonal are overwritten.
  DeviceView<T> lower;
  int* flags;  ///< As in TileJob. In fp64 a sweep may follow them.
  Reporter reporter;
  Index first = 0;
  Index end = lower.cols;
  bool scan = true;  ///< In fp64: whether to report input that is not finite.
};

/// The diagonal must be about 1 to 4.
struct WideHalvesJob : WideJob<float> {
  /// The history is taken from these. Their views have every row, and the columns before the last wide tile. Without
  /// low halves it is one product. With scales, the diagonal tiles are those of D L until `unscale_wide_diagonal`.
  PanelHalves halves{};
  /// For one matrix, with a period of whole wide tiles. Once a look fails, or meets a bad pivot, no further tile is
  /// started, in this launch or a later one.
  WeakPivots weak{};
  /// With one product, for a preconditioner: if positive, the solves are not backward stable, and `lower` gets only the
  /// diagonal blocks of this order.
  int rough_block = 0;
  /// With one product, the input may be this. `a` then holds just the products of the halves before `first`.
  Fp64Source source{};
};

cudaError_t factor_wide_tiles(cudaStream_t stream, const WideJob<double>& job);

cudaError_t factor_wide_tiles(cudaStream_t stream, const WideHalvesJob& job);
cudaError_t unscale_wide_diagonal(cudaStream_t stream, const WideHalvesJob& job);

}  // namespace gamhal::cuda
