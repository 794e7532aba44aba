// A P = Q R with column pivoting, for one m × n matrix of any rank or a batch, and the least squares that follow.
//
// Columns are compared as if each had norm 1, so neither the rank nor the permutation depends on their units. The next
// pivot is the column that is farthest from the span of those chosen; of columns that agree in that to five digits, the
// first. A column is dropped only if it lies within `tolerance` of the span of the others.
// Errors: `invalid_argument`; `not_finite` for NaN or infinity in the input, or for a result or a column's norm that
// overflows; `out_of_memory`; and the device errors.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "gamhal/matrix.hpp"

namespace gamhal {

/// Which of the many solutions of a rank-deficient problem is wanted. They have the same residual.
enum class SolutionKind {
  basic,         ///< Zeros for the dropped columns, where R's `lm` gives NA.
  minimum_norm,  ///< The shortest, in the caller's units, as from LAPACK's gelsy.
};

/// For each member of a batch.
struct ColumnPivoting {
  std::vector<Index> rank;
  /// n for each member: column j of R belongs to column `permutation[j]` of A. The dropped ones come last, in rising
  /// order.
  std::vector<Index> permutation;
};

// One call: host in, host out, blocking. The forms without a Device are safe from any thread, and use CUDA device 0.

struct PivotedLeastSquaresOptions {
  SolutionKind solution = SolutionKind::basic;
  /// In [0, 1); by default (32 + √m + min(m, n)) ε.
  std::optional<double> tolerance{};
  /// As in BatchOptions. The rank and the permutation of a bad member are `no_index`.
  bool partial = false;
};

template <class T>
struct PivotedSolution {
  Matrix<T> x;                        ///< n × r.
  std::vector<double> residual_norm;  ///< ‖b − A x‖₂ for each of the r columns, member by member.
  ColumnPivoting pivoting;
  std::vector<MemberStatus> status;
};

/// An X that minimizes ‖B − A X‖ in every member, for B of m × r. A may be tall or wide.
GAMHAL_API Result<PivotedSolution<float>> pivoted_least_squares(
    Device& device, HostView<const float> a, HostView<const float> b,
    const PivotedLeastSquaresOptions& options = {}) noexcept;
GAMHAL_API Result<PivotedSolution<double>> pivoted_least_squares(
    Device& device, HostView<const double> a, HostView<const double> b,
    const PivotedLeastSquaresOptions& options = {}) noexcept;
GAMHAL_API Result<PivotedSolution<float>> pivoted_least_squares(
    HostView<const float> a, HostView<const float> b, const PivotedLeastSquaresOptions& options = {}) noexcept;
GAMHAL_API Result<PivotedSolution<double>> pivoted_least_squares(
    HostView<const double> a, HostView<const double> b, const PivotedLeastSquaresOptions& options = {}) noexcept;

struct PivotedQrOptions {
  Index batch = 1;
  SolutionKind solution = SolutionKind::basic;
  /// As in PivotedLeastSquaresOptions.
  std::optional<double> tolerance{};
};

/// For loops: factors a batch of m × n matrices, in float or double, in the caller's device memory.
///
/// `create` allocates. `factor` and `least_squares` only queue work on the Device's stream, so they can be captured in
/// a CUDA graph; they report wrong arguments at once, and leave numerical failures to `check`. The outputs of a failed
/// member are unspecified, and the other members are unaffected. Every view has the plan's batch size. An output may
/// not overlap another argument.
template <class T>
class GAMHAL_API PivotedQrPlan {
 public:
  static Result<PivotedQrPlan> create(Device& device, Index m, Index n, const PivotedQrOptions& options = {}) noexcept;
  PivotedQrPlan(PivotedQrPlan&&) noexcept;
  PivotedQrPlan& operator=(PivotedQrPlan&&) noexcept;
  PivotedQrPlan(const PivotedQrPlan&) = delete;
  PivotedQrPlan& operator=(const PivotedQrPlan&) = delete;
  ~PivotedQrPlan();

  /// In place: factors that only this plan can read replace `a`. Unless `upper` is left at its default, it gets R, of
  /// min(m, n) × n, with a positive diagonal, and with zeros below that and from row `rank` on.
  Result<> factor(DeviceView<T> a, DeviceView<T> upper = {}) noexcept;
  /// As `pivoted_least_squares`. `qr` holds what the latest `factor` left in `a`, and `b` is overwritten. `x` is n × r,
  /// and the optional `residual_norm` is r × 1.
  Result<> least_squares(DeviceView<const T> qr, DeviceView<T> b, DeviceView<T> x,
                         DeviceView<double> residual_norm = {}) noexcept;

  /// Waits, and returns the ranks and permutations of the latest factorization. It reports no numerical failure.
  Result<ColumnPivoting> pivoting() noexcept;
  /// Waits, and returns the first failure since the previous check: its call and its lowest member.
  Result<> check() noexcept;
  /// Waits, and returns each member's status: that of the latest factorization, or else of a call that used it.
  Result<std::vector<MemberStatus>> member_status() noexcept;

 private:
  struct State;
  explicit PivotedQrPlan(std::unique_ptr<State> state) noexcept;
  std::unique_ptr<State> state_;
};

}  // namespace gamhal
