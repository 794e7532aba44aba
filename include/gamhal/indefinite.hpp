// Factors of a symmetric A that CholeskyPlan refuses: a damped one for an indefinite A, a pivoted one for a singular A.
//
// Only the lower triangle of A is read. `create` allocates, and every other call waits. Errors: `invalid_argument`;
// `not_finite`; `not_positive_definite`, where a call says so; `out_of_memory`; and the device errors.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "gamhal/matrix.hpp"

namespace gamhal {

/// The dampings that are tried: 0, then `first`, then each `growth` times the last, up to `most`.
struct DampingOptions {
  double first = 1e-8;
  double growth = 10;  ///< At least 2.
  double most = 1e16;
};

struct DampedFactor {
  double damping = 0;        ///< τ. Only when it is 0 is the factor that of A.
  double damped_logdet = 0;  ///< log |A + τD|.
};

/// Factors A + τD, with the first τ that makes it positive definite. D is diagonal, with dᵢ = |aᵢᵢ|; where that is
/// zero, dᵢ is the largest magnitude in row i, or 1 for a row of zeros.
class GAMHAL_API DampedCholeskyPlan {
 public:
  static Result<DampedCholeskyPlan> create(Device& device, Index n, const DampingOptions& options = {}) noexcept;
  DampedCholeskyPlan(DampedCholeskyPlan&&) noexcept;
  DampedCholeskyPlan& operator=(DampedCholeskyPlan&&) noexcept;
  DampedCholeskyPlan(const DampedCholeskyPlan&) = delete;
  DampedCholeskyPlan& operator=(const DampedCholeskyPlan&) = delete;
  ~DampedCholeskyPlan();

  /// Gives `not_positive_definite` if no damping suffices.
  Result<DampedFactor> factor(DeviceView<const double> a) noexcept;
  /// X = (A + τD)⁻¹ B. `x` may be the same view as `b`.
  Result<> solve(DeviceView<const double> b, DeviceView<double> x) noexcept;

 private:
  struct State;
  explicit DampedCholeskyPlan(std::unique_ptr<State> state) noexcept;
  std::unique_ptr<State> state_;
};

struct PivotingOptions {
  /// A column is dependent once its pivot is at most this fraction of its own aᵢᵢ. In [0, 1); by default 16 n ε.
  std::optional<double> tolerance{};
};

struct Pivoting {
  Index rank = 0;
  /// Row i of L belongs to row `permutation[i]` of A. The dependent rows come last, in rising order.
  std::vector<Index> permutation;
};

/// PᵀAP = L Lᵀ for a positive semidefinite A. Pivots are compared as if A had a unit diagonal, so the rank does not
/// depend on the units of a row and its column.
class GAMHAL_API PivotedCholeskyPlan {
 public:
  static Result<PivotedCholeskyPlan> create(Device& device, Index n, const PivotingOptions& options = {}) noexcept;
  PivotedCholeskyPlan(PivotedCholeskyPlan&&) noexcept;
  PivotedCholeskyPlan& operator=(PivotedCholeskyPlan&&) noexcept;
  PivotedCholeskyPlan(const PivotedCholeskyPlan&) = delete;
  PivotedCholeskyPlan& operator=(const PivotedCholeskyPlan&) = delete;
  ~PivotedCholeskyPlan();

  /// Writes L, n × n, with zeros above the diagonal and from column `rank` on, unless `lower` is left at its default.
  /// Gives `not_positive_definite` if what L Lᵀ leaves of some aᵢⱼ exceeds (2 · tolerance + 2⁻³⁰) √(aᵢᵢ aⱼⱼ), as it
  /// does for an indefinite A.
  Result<Pivoting> factor(DeviceView<const double> a, DeviceView<double> lower = {}) noexcept;

  // These use A₁₁, the independent rows and columns of the matrix that was last factored. Their arguments are in the
  // order of A, not that of the pivots.

  /// The independent rows of X are A₁₁⁻¹ times those of B, and the others are zero. That solves A X = B whenever it has
  /// a solution. `x` may be the same view as `b`.
  Result<> solve(DeviceView<const double> b, DeviceView<double> x) noexcept;
  /// log |A₁₁|.
  Result<double> logdet() noexcept;
  /// A₁₁⁻¹ in both triangles, with zeros in the dependent rows and columns: a generalized inverse of A.
  Result<> inverse(DeviceView<double> out) noexcept;

 private:
  struct State;
  explicit PivotedCholeskyPlan(std::unique_ptr<State> state) noexcept;
  std::unique_ptr<State> state_;
};

}  // namespace gamhal
