// A = Q R by Householder reflectors, for one m × n matrix or a batch, and the least squares that follow from it.
//
// Factors are stored as LAPACK's geqrf stores them, with its signs. R is on and above the diagonal. Q is the product
// H₀ H₁ … of min(m, n) reflectors Hⱼ = I − τⱼ vⱼ vⱼᵀ, where vⱼ is 0 above row j, 1 in row j, and stored below that.
// Errors: `invalid_argument`; `not_finite` for NaN or infinity in the input, or a result that overflows;
// `rank_deficient`, from least squares only; `out_of_memory`; and the device errors.
#pragma once

#include <memory>
#include <vector>

#include "gamhal/matrix.hpp"
#include "gamhal/options.hpp"

namespace gamhal {

// One call: host in, host out, blocking. The forms without a Device are safe from any thread, and use CUDA device 0.

template <class T>
struct BatchedQr {
  Matrix<T> qr;   ///< R and the reflectors.
  Matrix<T> tau;  ///< min(m, n) × 1.
  std::vector<MemberStatus> status;
};

/// The factors of every member, whatever its rank.
GAMHAL_API Result<BatchedQr<float>> batched_qr(Device& device, HostView<const float> a,
                                               const BatchOptions& options = {}) noexcept;
GAMHAL_API Result<BatchedQr<double>> batched_qr(Device& device, HostView<const double> a,
                                                const BatchOptions& options = {}) noexcept;
GAMHAL_API Result<BatchedQr<float>> batched_qr(HostView<const float> a, const BatchOptions& options = {}) noexcept;
GAMHAL_API Result<BatchedQr<double>> batched_qr(HostView<const double> a, const BatchOptions& options = {}) noexcept;

template <class T>
struct LeastSquaresSolution {
  Matrix<T> x;                        ///< n × r.
  std::vector<double> residual_norm;  ///< ‖b − A x‖₂ for each of the r columns, member by member.
  std::vector<MemberStatus> status;
};

/// The X that minimizes ‖B − A X‖ in every member, for B of m × r.
///
/// A member is `rank_deficient` if its columns, scaled to norm 1, are found to have a singular value of at most
/// (32 + √m) ε. The error names the first column that depends on those before it. So the scale of a column does not
/// matter, and a wide matrix is always refused.
GAMHAL_API Result<LeastSquaresSolution<float>> least_squares(Device& device, HostView<const float> a,
                                                             HostView<const float> b,
                                                             const BatchOptions& options = {}) noexcept;
GAMHAL_API Result<LeastSquaresSolution<double>> least_squares(Device& device, HostView<const double> a,
                                                              HostView<const double> b,
                                                              const BatchOptions& options = {}) noexcept;
GAMHAL_API Result<LeastSquaresSolution<float>> least_squares(HostView<const float> a, HostView<const float> b,
                                                             const BatchOptions& options = {}) noexcept;
GAMHAL_API Result<LeastSquaresSolution<double>> least_squares(HostView<const double> a, HostView<const double> b,
                                                              const BatchOptions& options = {}) noexcept;

struct QrOptions {
  Index batch = 1;
  Accuracy accuracy = Accuracy::full;
};

/// For loops: factors a batch of m × n matrices, in float or double, in the caller's device memory.
///
/// `create` allocates. The other calls only queue work on the Device's stream, so they can be captured in a CUDA graph;
/// they report wrong arguments at once, and leave numerical failures to `check`. The arguments `qr` and `tau` hold what
/// the latest `factor` wrote, and every call that uses a failed factor fails with it. The outputs of a failed member
/// are unspecified, and the other members are unaffected. Every view has the plan's batch size. An output may not
/// overlap another argument.
template <class T>
class GAMHAL_API QrPlan {
 public:
  static Result<QrPlan> create(Device& device, Index m, Index n, const QrOptions& options = {}) noexcept;
  QrPlan(QrPlan&&) noexcept;
  QrPlan& operator=(QrPlan&&) noexcept;
  QrPlan(const QrPlan&) = delete;
  QrPlan& operator=(const QrPlan&) = delete;
  ~QrPlan();

  /// In place: R and the reflectors replace `a`. `tau` is min(m, n) × 1.
  Result<> factor(DeviceView<T> a, DeviceView<T> tau) noexcept;
  /// In place: Q C or Qᵀ C replaces `c`, which has m rows and any number of columns.
  Result<> apply_q(DeviceView<const T> qr, DeviceView<const T> tau, DeviceView<T> c,
                   Transpose transpose = Transpose::no) noexcept;
  /// The leading columns of Q, as many as `q` has: min(m, n) for the thin factor, and at most m.
  Result<> form_q(DeviceView<const T> qr, DeviceView<const T> tau, DeviceView<T> q) noexcept;
  /// As the function `least_squares`, and in place: Qᵀ B replaces `b`. `x` is n × r. `residual_norm` is r × 1, or empty
  /// if it is not wanted.
  Result<> least_squares(DeviceView<const T> qr, DeviceView<const T> tau, DeviceView<T> b, DeviceView<T> x,
                         DeviceView<double> residual_norm = {}) noexcept;

  /// Waits, and returns the first failure since the previous check: its call, its lowest member, and its column.
  Result<> check() noexcept;
  /// Waits, and returns each member's status: that of the latest factorization, or else of a call that used it.
  Result<std::vector<MemberStatus>> member_status() noexcept;

 private:
  struct State;
  explicit QrPlan(std::unique_ptr<State> state) noexcept;
  std::unique_ptr<State> state_;
};

}  // namespace gamhal
