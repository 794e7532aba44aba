// The 1-norm condition number of A′ = S⁻¹ L Lᵀ S⁻¹, where S holds the roots of A's diagonal, on any GPU.
//
// The norms of A′ and of its inverse are both estimated by Hager's method, as LAPACK's pocon estimates the second. For
// a symmetric M it takes three products: y = M x for a random x; z = M sign(y); and the column of M at which |z| is
// largest. Each gives a lower bound. Two starts go together in place of more rounds, so the host decides nothing.
#pragma once

#include <cuda_runtime_api.h>

#include "cuda/primitives/report.hpp"

namespace gamhal::cuda {

inline constexpr int condition_starts = 2;
inline constexpr int condition_rounds = 3;

template <class T>
struct ConditionJob {
  DeviceView<const T> lower;  ///< Column-major.
  T* vectors;                 ///< Workspace of `vector_elements`.
  double* bounds;             ///< Workspace of `bound_elements`.

  static constexpr Index vector_elements(Index n, Index batch) { return (3 * condition_starts + 1) * n * batch; }
  static constexpr Index bound_elements(Index batch) { return 2 * condition_starts * batch; }

  /// The vectors that A⁻¹ multiplies, those that A multiplies, and Lᵀ times the latter.
  [[nodiscard]] constexpr DeviceView<T> to_solve() const { return group(0); }
  [[nodiscard]] constexpr DeviceView<T> to_multiply() const { return group(1); }
  [[nodiscard]] constexpr DeviceView<T> half_product() const { return group(2); }
  [[nodiscard]] constexpr T* roots(Index member) const { return group(3).data + member * lower.rows; }

 private:
  [[nodiscard]] constexpr DeviceView<T> group(Index number) const {
    const Index elements = lower.rows * condition_starts;
    return DeviceView<T>::row_major(vectors + number * elements * lower.batch, lower.rows, condition_starts)
        .batched(lower.batch, elements);
  }
};

/// Takes the bounds of the round before, and writes this round's operands. The caller then solves `to_solve()` in
/// place, and multiplies.
template <class T>
cudaError_t start_condition_round(cudaStream_t stream, const ConditionJob<T>& job, int round);

/// Multiplies `to_multiply()` by A, in place. It may run beside the solve.
template <class T>
cudaError_t multiply_for_condition(cudaStream_t stream, const ConditionJob<T>& job);

/// After the last round. An estimate that overflows gives 0.
template <class T>
cudaError_t write_reciprocal_conditions(cudaStream_t stream, const ConditionJob<T>& job, DeviceView<double> out,
                                        const Reporter& reporter);

}  // namespace gamhal::cuda
