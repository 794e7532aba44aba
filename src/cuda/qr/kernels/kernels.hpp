// The QR kernels, as the host sees them. Each function queues its work on the stream. T is float or double.
#pragma once

#include <cuda_runtime_api.h>

#include "cuda/primitives/report.hpp"
#include "cuda/qr/kernels/geometry.hpp"

namespace gamhal::cuda::qr {

/// The members that a kernel leaves alone: those with a word here that is not zero.
struct Skipped {
  const int* words = nullptr;

  [[nodiscard]] constexpr bool has(Index member) const { return words != nullptr && words[member] != 0; }
};

/// Where the kernels of one pass over some adjacent members report.
struct Status {
  Reporter reporter;
  Index first_member;
  bool factoring;     ///< Whether a failure belongs to the factorization, rather than to a call that uses it.
  Skipped skipped{};  ///< For the kernels that scale columns, and `factor_panels`.
};

// For any GPU.

/// Writes `from` to `to`, which may be the same, with each column scaled by a power of two. `exponents` gets one word
/// for each column of each member. A column that is not finite is reported, and becomes zero.
template <class T>
cudaError_t scale_columns(cudaStream_t stream, DeviceView<const T> from, DeviceView<T> to, int* exponents,
                          const Status& status);

/// Undoes `scale_columns`, and reports an overflow. A factorization's reflectors have no scale, and stay as they are.
template <class T>
cudaError_t unscale_columns(cudaStream_t stream, DeviceView<const T> from, DeviceView<T> to, const int* exponents,
                            const Status& status);

template <class T>
struct VendorFactors {
  DeviceView<const T> input;  ///< Unscaled.
  const int* exponents;
  DeviceView<T> qr;  ///< The vendor's factors of the scaled input, column-major.
  T* vendor_tau;     ///< Dense.
  DeviceView<T> tau;
  int* suspect;  ///< One word of scratch for each member.
};

/// Factors again each member with a reflector that is not orthogonal, as happens to the vendor's when a column of a
/// singular matrix shrinks until its squares underflow. Then writes `tau`.
template <class T>
cudaError_t repair_factors(cudaStream_t stream, const VendorFactors<T>& factors);

/// What to do to the columns of C.
enum class Product { q, q_transposed, form_q };

/// One reflector at a time, with a block for each column of C. It scales the columns itself.
template <class T>
cudaError_t multiply_unblocked(cudaStream_t stream, DeviceView<const T> qr, DeviceView<const T> tau, DeviceView<T> c,
                               Product product, const Status& status);

template <class T>
struct Substitution {
  DeviceView<const T> qr;
  DeviceView<const T> c;  ///< Qᵀ B.
  DeviceView<T> x;
  DeviceView<double> residual_norm;  ///< May be empty.
  double rank_tolerance;
  Status status;
};

/// Judges the rank of R, and solves with it. `scratch` has `max_norm_parts` doubles, and `rank_scratch` for each
/// member.
template <class T>
cudaError_t substitute(cudaStream_t stream, const Substitution<T>& job, double* scratch);

/// As `multiply_unblocked`, for at most `short_rows` rows.
template <class T>
cudaError_t multiply_short(cudaStream_t stream, DeviceView<const T> qr, DeviceView<const T> tau, DeviceView<T> c,
                           Product product, const Status& status);

/// For at most `short_rows` rows: replaces `b`, which is `job.c`, by Qᵀ B, and then does `substitute`.
template <class T>
cudaError_t solve_short(cudaStream_t stream, DeviceView<const T> tau, DeviceView<T> b, const Substitution<T>& job);

// For the tuned routes.

/// The most blocks of this many warps that a cluster can have, on a GPU that has clusters.
template <class T>
cudaError_t find_largest_cluster(int warps, int& blocks);

/// Factors members of at most 32 × 32 with a lane for each column, and resets their status.
template <class T>
cudaError_t factor_tiny(cudaStream_t stream, DeviceView<T> a, DeviceView<T> tau, const Status& status);

/// The same for members of at most `small_rows` × 32, with several columns to a lane.
template <class T>
cudaError_t factor_small(cudaStream_t stream, DeviceView<T> a, DeviceView<T> tau, const Status& status);

template <class T>
struct PanelJob {
  DeviceView<T> a;  ///< At most `cluster_rows` × 32.
  DeviceView<T> tau;
  ClusterShape cluster;
  Status status;
  bool resets_status;
};

/// Factors each member in the registers of one cluster.
template <class T>
cudaError_t factor_panels(cudaStream_t stream, const PanelJob<T>& job);

template <class T>
struct LeftLookingJob {
  DeviceView<T> a;  ///< At most `cluster_rows` rows.
  DeviceView<T> tau;
  ClusterShape cluster;
  int most_warps;  ///< That the GPU has shared memory for.
  T* packed;
  Index packed_stride;
  int* counters;  ///< Zeros: the tickets, then one for each rank of each member.
  Status status;
  // For the kernel that works in halves.
  int most_mailboxes = 0;     ///< If none, several blocks make a cluster.
  void* mailboxes = nullptr;  ///< Memory for them.
  int scaled_exponent = qr::scaled_exponent(a.rows);
};

/// Factors every block column of every member in one launch.
template <class T>
cudaError_t factor_left_looking(cudaStream_t stream, const LeftLookingJob<T>& job);

/// The same with `max_warps` warps and `halves_bytes` of shared memory. It needs no clusters if it has mailboxes.
cudaError_t factor_left_looking_in_halves(cudaStream_t stream, const LeftLookingJob<double>& job);

/// A scaled panel that is too tall for a cluster, and the shorter one that stands in for it.
template <class T>
struct Reduction {
  DeviceView<T> panel;
  DeviceView<T> stack;   ///< The panel's top square, then the R of each leaf.
  DeviceView<T> leaf_t;  ///< The T of each leaf, side by side.
  Skipped skipped;
};

/// Factors the leaves in place, and fills `stack` and `leaf_t`.
template <class T>
cudaError_t reduce_leaves(cudaStream_t stream, const Reduction<T>& job);

/// Once `stack` has been factored, turns its factors into those of `panel`.
template <class T>
cudaError_t expand_leaves(cudaStream_t stream, const Reduction<T>& job);

template <class T>
struct Update {
  DeviceView<const T> panel;  ///< At most 32 factored columns, and at least as many rows.
  DeviceView<const T> tau;
  DeviceView<T> c;  ///< Scaled.
  bool transpose;
  T* scratch;  ///< `update_scratch` elements for each member.
  Index enough_blocks;
  bool in_two_turns;  ///< Whether there is shared memory for only half of the warps' parts of W.
  Skipped skipped;
};

/// Applies the panel's reflectors to C as one block, for any number of rows and at most 65,535 members.
template <class T>
cudaError_t update_blocked(cudaStream_t stream, const Update<T>& job);

}  // namespace gamhal::cuda::qr
