// A = L Lᵀ for symmetric positive definite A, and the solves and log-determinant that follow from it.
//
// Only the lower triangle of A is read. A is n × n; B and X are n × r, for any r. Inputs are left unchanged.
// Errors: `invalid_argument`; `not_finite` for NaN or infinity in the input, or a solution that overflows;
// `not_positive_definite`, with the first failing pivot; `out_of_memory`; and the device errors.
#pragma once

#include <memory>
#include <vector>

#include "gamhal/matrix.hpp"
#include "gamhal/options.hpp"

namespace gamhal {

namespace hal {
template <class T>
struct CholeskyPlanAccess;
}

// One call: host in, host out, blocking. The forms without a Device are safe from any thread, and use CUDA device 0.

struct CholeskySolution {
  Matrix<double> x;
  double logdet = 0;
};

/// X = A⁻¹ B and log |A|, from one fp64 factorization. Success proves A numerically positive definite.
GAMHAL_API Result<CholeskySolution> cholesky_solve(Device& device, HostView<const double> a,
                                                   HostView<const double> b) noexcept;
GAMHAL_API Result<CholeskySolution> cholesky_solve(HostView<const double> a, HostView<const double> b) noexcept;

/// X = A⁻¹ B by the fastest route that gives fp64 accuracy: the Newton step. For a large A that is the mixed-precision
/// solve, whose success does not prove A positive definite.
GAMHAL_API Result<Matrix<double>> cholesky_solve_only(Device& device, HostView<const double> a,
                                                      HostView<const double> b) noexcept;
GAMHAL_API Result<Matrix<double>> cholesky_solve_only(HostView<const double> a, HostView<const double> b) noexcept;

/// log |A|. The factor never leaves the device.
GAMHAL_API Result<double> cholesky_logdet(Device& device, HostView<const double> a) noexcept;
GAMHAL_API Result<double> cholesky_logdet(HostView<const double> a) noexcept;

/// L, with zeros above the diagonal.
GAMHAL_API Result<Matrix<double>> cholesky_lower(Device& device, HostView<const double> a) noexcept;
GAMHAL_API Result<Matrix<double>> cholesky_lower(HostView<const double> a) noexcept;

template <class T>
struct BatchedCholesky {
  Matrix<T> lower;
  std::vector<double> logdet;
  std::vector<MemberStatus> status;
};

/// L and log |A| of every member.
GAMHAL_API Result<BatchedCholesky<float>> batched_cholesky(Device& device, HostView<const float> a,
                                                           const BatchOptions& options = {}) noexcept;
GAMHAL_API Result<BatchedCholesky<double>> batched_cholesky(Device& device, HostView<const double> a,
                                                            const BatchOptions& options = {}) noexcept;
GAMHAL_API Result<BatchedCholesky<float>> batched_cholesky(HostView<const float> a,
                                                           const BatchOptions& options = {}) noexcept;
GAMHAL_API Result<BatchedCholesky<double>> batched_cholesky(HostView<const double> a,
                                                            const BatchOptions& options = {}) noexcept;

template <class T>
struct BatchedCholeskySolution {
  Matrix<T> x;
  std::vector<double> logdet;
  std::vector<MemberStatus> status;
};

/// X and log |A| of every member. B has as many members as A.
GAMHAL_API Result<BatchedCholeskySolution<float>> batched_cholesky_solve(Device& device, HostView<const float> a,
                                                                         HostView<const float> b,
                                                                         const BatchOptions& options = {}) noexcept;
GAMHAL_API Result<BatchedCholeskySolution<double>> batched_cholesky_solve(Device& device, HostView<const double> a,
                                                                          HostView<const double> b,
                                                                          const BatchOptions& options = {}) noexcept;
GAMHAL_API Result<BatchedCholeskySolution<float>> batched_cholesky_solve(HostView<const float> a,
                                                                         HostView<const float> b,
                                                                         const BatchOptions& options = {}) noexcept;
GAMHAL_API Result<BatchedCholeskySolution<double>> batched_cholesky_solve(HostView<const double> a,
                                                                          HostView<const double> b,
                                                                          const BatchOptions& options = {}) noexcept;

struct CholeskyOptions {
  Index batch = 1;
  Accuracy accuracy = Accuracy::full;
};

/// For loops: holds the factors of a batch of n × n matrices, in float or double, on the device.
///
/// `create` allocates. The other calls only queue work on the Device's stream, so they can be captured in a CUDA graph;
/// they report wrong arguments at once, and leave numerical failures to `check`. Every call that uses a failed factor
/// fails with it. The outputs of a failed member are unspecified, and the other members are unaffected.
/// Every view has the plan's batch size. An output may not overlap an input, except where a call says so.
template <class T>
class GAMHAL_API CholeskyPlan {
 public:
  static Result<CholeskyPlan> create(Device& device, Index n, const CholeskyOptions& options = {}) noexcept;
  CholeskyPlan(CholeskyPlan&&) noexcept;
  CholeskyPlan& operator=(CholeskyPlan&&) noexcept;
  CholeskyPlan(const CholeskyPlan&) = delete;
  CholeskyPlan& operator=(const CholeskyPlan&) = delete;
  ~CholeskyPlan();

  /// Factors `a` into the plan.
  Result<> factor(DeviceView<const T> a) noexcept;
  /// The same, and L replaces the lower triangle of `a`. The rest of `a` is untouched.
  Result<> factor_in_place(DeviceView<T> a) noexcept;
  /// X = A⁻¹ B. `x` may be the same view as `b`.
  Result<> solve(DeviceView<const T> b, DeviceView<T> x) noexcept;
  /// X = L⁻¹ B, which whitens; or L⁻ᵀ B, which turns standard normal draws into draws with covariance A⁻¹. `x` may be
  /// the same view as `b`.
  Result<> solve_lower(DeviceView<const T> b, DeviceView<T> x, Transpose transpose = Transpose::no) noexcept;
  /// log |A| of each member, into one column of `batch` rows.
  Result<> logdet(DeviceView<double> out) noexcept;
  /// `factor`, `solve` and, if its view is not empty, `logdet`, in as few launches as the shape allows.
  Result<> factor_and_solve(DeviceView<const T> a, DeviceView<const T> b, DeviceView<T> x,
                            DeviceView<double> logdet = {}) noexcept;
  /// L, with zeros above the diagonal.
  Result<> lower(DeviceView<T> out) noexcept;
  /// A⁻¹, both triangles, as L⁻ᵀ L⁻¹.
  Result<> inverse(DeviceView<T> out) noexcept;
  /// An estimate of 1 / (‖A′‖₁ ‖A′⁻¹‖₁) for each member, into one column of `batch` rows. A′ is A scaled to unit
  /// diagonal. Near ε or below, A is singular to working precision even though it was factored.
  /// A plan's first call allocates 7 n elements for each member, so that one cannot be captured.
  Result<> reciprocal_condition(DeviceView<double> out) noexcept;

  /// Waits, and returns the first failure since the previous check: its call, its lowest member, and its pivot.
  Result<> check() noexcept;
  /// Waits, and returns each member's status: that of the latest factorization, or else of a call that used it.
  Result<std::vector<MemberStatus>> member_status() noexcept;

 private:
  friend struct hal::CholeskyPlanAccess<T>;
  struct State;
  explicit CholeskyPlan(std::unique_ptr<State> state) noexcept;
  std::unique_ptr<State> state_;
};

}  // namespace gamhal
