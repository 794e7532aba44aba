// The pivoted Cholesky kernels, as the host sees them. Each function queues its work on the stream.
//
// A is scaled to unit diagonal, and factored a panel of `width` pivots at a time. What is left of it, the remainder,
// stays in the lower triangle of the storage, from the next panel's first column on. A *row* is a row of A, and a
// *position* is where it now stands in the storage. No row moves within a panel; the update that follows moves the
// pivots out of the remainder, and keeps the panel's columns of L above the diagonal, transposed.
//
// The host queues every panel. Those that lie beyond the rank find that out for themselves, and do nothing.
#pragma once

#include <cuda_runtime_api.h>

#include "cuda/indefinite/kernels/geometry.hpp"
#include "cuda/primitives/report.hpp"

namespace gamhal::cuda::pivoted {

/// What is left of a diagonal entry that may be the next pivot, or zero.
struct Candidate {
  double value;
  int row;
  int position;
};

struct Workspace {
  DeviceView<double> storage;  ///< Column-major.
  int width;
  double tolerance;
  double* panel;          ///< n × width, by position.
  double* roots;          ///< √aᵢᵢ of each row.
  double* diagonal;       ///< Of L, at unit diagonal.
  double* left;           ///< Between launches within a panel: what is left of each position's diagonal entry.
  Candidate* candidates;  ///< Between the same launches: two for each block.
  int* rows;              ///< The row at each position of the remainder.
  int* steps;             ///< The step of this panel that chose each position, or −1.
  int* chosen;            ///< The position that each step of this panel chose.
  int* positions;         ///< For each panel, the position of each row after its update.
  int* rank;              ///< The pivots so far.
  int* permutation;

  [[nodiscard]] constexpr int n() const { return static_cast<int>(storage.rows); }
};

/// Scales A into the storage. Reports what is not finite, and an entry beside a diagonal one that is not positive.
cudaError_t load(cudaStream_t stream, const Workspace& work, DeviceView<const double> a, const Reporter& reporter);

/// The most blocks that a cluster can have on this GPU, or 0 if the code that it would run has no clusters.
cudaError_t find_largest_cluster(std::size_t most_shared_bytes, int& blocks);
/// Each chooses and eliminates the pivots of the panel that starts at column `first`.
cudaError_t factor_panel_in_cluster(cudaStream_t stream, const Workspace& work, int first, ClusterShape shape,
                                    std::size_t most_shared_bytes);
cudaError_t factor_panel_by_launches(cudaStream_t stream, const Workspace& work, int first);

/// Subtracts that panel from the remainder, on tensor cores.
cudaError_t update(cudaStream_t stream, const Workspace& work, int first);

/// Completes the permutation, reports a remainder above `limit`, and writes L unless `lower` is empty. The storage then
/// holds the factor of the independent columns in the units of A, extended with the identity.
cudaError_t finish(cudaStream_t stream, const Workspace& work, double limit, DeviceView<double> lower,
                   const Reporter& reporter);

struct RowPermutation {
  DeviceView<const double> source;
  DeviceView<double> target;   ///< The same view, or apart from it.
  DeviceView<double> scratch;  ///< Column-major, with as many rows and any number of columns.
  const int* permutation;
  int rank;
  bool undoes;  ///< From pivot order to the rows' own, rather than the reverse.
};

/// The dependent rows become zero. On the way into pivot order, those that are not finite become NaN.
cudaError_t permute_rows(cudaStream_t stream, const RowPermutation& job);

}  // namespace gamhal::cuda::pivoted
