// The kernels behind inputs.hpp. Matrices are column-major with no padding.
#pragma once

#include <cuda_runtime.h>

#include <cstdint>

#include "gamhal/view.hpp"

namespace gamhal::bench {

/// A cubic spline overlaps this many neighbours on each side.
inline constexpr Index spline_reach = 3;
inline constexpr Index stencil_width = 2 * spline_reach + 1;

/// The place, in a basis function's stencil, of the one that is `dx` and `dy` steps away.
constexpr Index stencil_slot(Index dx, Index dy) { return dx + spline_reach + (dy + spline_reach) * stencil_width; }

cudaError_t fill_normal(cudaStream_t stream, double* out, Index count, std::uint64_t seed);
cudaError_t round_to_float(cudaStream_t stream, const double* source, float* out, Index count);

/// Copies the lower triangle to the upper, and adds `shift` to the diagonal.
cudaError_t mirror_and_shift(cudaStream_t stream, DeviceView<double> a, double shift);

/// A = P H Λ H Pᵀ, for the orthogonal Hartley matrix H. `order` holds P as n indices; `work` has room for 2n values.
cudaError_t fill_from_spectrum(cudaStream_t stream, const double* eigenvalues, const double* order, double* work,
                               DeviceView<double> a);

/// The matrix of a k × k grid of basis functions, from a column of `stencils` for each.
cudaError_t fill_from_stencils(cudaStream_t stream, DeviceView<const double> stencils, Index k, DeviceView<double> a);

}  // namespace gamhal::bench
