// The triangular solves with a factor of several tiles, and its log-determinant.
#pragma once

#include <cuda_runtime_api.h>

#include "cuda/primitives/report.hpp"
#include "cuda/primitives/sizes.hpp"
#include "cuda/primitives/tile/shape.hpp"
#include "hal/sweeps.hpp"

namespace gamhal::cuda {

template <class T>
struct SweepJob {
  DeviceView<const T> lower;  ///< Column-major, with 16-byte aligned columns.
  DeviceView<const T> b;
  DeviceView<T> x;
  DeviceView<double> logdet;  ///< May be empty.
  T* workspace;               ///< Zeros: `sweep_workspace_elements`, or `tile_solve_words`.
  Reporter reporter;
  hal::Sweeps sweeps;
  /// If given, the flags of the `factor_tiles` that was queued just before. The forward sweep then runs beside it, and
  /// follows it row by row.
  int* factor_flags = nullptr;
  bool short_pipeline = false;  ///< For `solve_by_tiles`.
};

/// Right-hand sides that share one pass over L. A wide pass has a slower chain, so two go side by side.
constexpr Index sweep_width(Index right_hand_sides) { return right_hand_sides <= 2 ? 1 : 4; }

/// The ticket counter has a cache line to itself.
inline constexpr Index sweep_header_elements = 32;

/// The counter, then the results of both sweeps.
constexpr Index sweep_workspace_elements(Index n, Index right_hand_sides, Index batch) {
  return sweep_header_elements +
         2 * round_up(n, tile::side) * round_up(right_hand_sides, sweep_width(right_hand_sides)) * batch;
}

/// For a few right-hand sides: one launch, which reads L once for every `sweep_width` of them.
template <class T>
cudaError_t solve_by_sweeps(cudaStream_t stream, const SweepJob<T>& job);

/// For `solve_by_tiles`, in each sweep: a ticket counter, and a counter for each member's tiles of right-hand sides.
/// Each has a cache line to itself.
constexpr Index tile_solve_words(Index right_hand_sides, Index batch) {
  return 2 * sweep_header_elements * (1 + ceil_div(right_hand_sides, tile::side) * batch);
}

/// For many: a launch for each sweep, on tensor cores.
template <class T>
cudaError_t solve_by_tiles(cudaStream_t stream, const SweepJob<T>& job);

}  // namespace gamhal::cuda
