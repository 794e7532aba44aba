// Both triangular solves with a factor of several tiles, and its log-determinant, in one launch.
#pragma once

#include <cuda_runtime_api.h>

#include "cuda/primitives/report.hpp"
#include "cuda/primitives/sizes.hpp"
#include "cuda/primitives/tile/shape.hpp"

namespace gamhal::cuda {

template <class T>
struct SweepJob {
  DeviceView<const T> lower;  ///< Column-major, with 16-byte aligned columns.
  DeviceView<const T> b;
  DeviceView<T> x;
  DeviceView<double> logdet;  ///< May be empty.
  T* workspace;               ///< `sweep_workspace_elements` zeros.
  Reporter reporter;
};

/// Right-hand sides that share one pass over L.
constexpr Index sweep_width(Index right_hand_sides) { return right_hand_sides == 1 ? 1 : 4; }

/// The ticket counter has a cache line to itself.
inline constexpr Index sweep_header_elements = 32;

/// The counter, then the results of both sweeps.
constexpr Index sweep_workspace_elements(Index n, Index right_hand_sides, Index batch) {
  return sweep_header_elements +
         2 * round_up(n, tile::side) * round_up(right_hand_sides, sweep_width(right_hand_sides)) * batch;
}

template <class T>
cudaError_t solve_by_sweeps(cudaStream_t stream, const SweepJob<T>& job);

}  // namespace gamhal::cuda
