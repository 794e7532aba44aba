// Matrices of at most two tiles a side: factor, solve, logdet and status in one launch.
#pragma once

#include <cuda_runtime_api.h>

#include "cuda/primitives/report.hpp"
#include "hal/sweeps.hpp"

namespace gamhal::cuda {

/// Each part is skipped if its view is empty. `a` may be `lower` itself, but then a failure may be given the wrong
/// cause.
template <class T>
struct SmallJob {
  DeviceView<const T> a;  ///< Factored into `lower`. Without it, `lower` holds the factor already.
  DeviceView<T> lower;    ///< Column-major. Parts of it above the diagonal are overwritten.
  DeviceView<const T> b;
  DeviceView<T> x;
  DeviceView<double> logdet;
  Reporter reporter;  ///< A factorization sets the members' words, so they need no clearing.
  hal::Sweeps sweeps{};
};

/// A launch that factors solves with every right-hand side in the block that holds the factor. Beyond this many, a
/// second launch that spreads them over the GPU is quicker.
inline constexpr Index fused_right_hand_sides = 16;

inline constexpr Index max_register_order = 64;

/// For n up to `max_register_order`.
template <class T>
cudaError_t cholesky_in_registers(cudaStream_t stream, const SmallJob<T>& job);

/// For n up to two tiles' sides. The columns of `lower` must be 16-byte aligned.
template <class T>
cudaError_t cholesky_in_block(cudaStream_t stream, const SmallJob<T>& job);

/// The same, sooner, for fp64 members that have a multiprocessor each. It must factor, and make both sweeps with one
/// right-hand side.
cudaError_t solve_alone(cudaStream_t stream, const SmallJob<double>& job);

/// The grid's second dimension: how many blocks share the right-hand sides of a member.
template <class T>
unsigned right_hand_side_shares(const SmallJob<T>& job) {
  constexpr Index most = 4096;
  const Index shares = job.a.empty() ? job.x.cols / fused_right_hand_sides : 1;
  return static_cast<unsigned>(shares < 1 ? 1 : (shares > most ? most : shares));
}

}  // namespace gamhal::cuda
