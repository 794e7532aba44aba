// The working weights, working response and deviance of a generalized linear model, from its linear predictor.
//
// Errors: `invalid_argument`, also for a response outside the family's range or a negative prior weight; `not_finite`
// for NaN or infinity in the input, a result that overflows, or a mean that the distribution cannot have;
// `out_of_memory`; and the device errors.
#pragma once

#include <memory>

#include "gamhal/family_spec.hpp"
#include "gamhal/matrix.hpp"

namespace gamhal {

/// Short for a FamilySpec with the canonical link.
enum class Family {
  gaussian,  ///< Identity link.
  binomial,  ///< Logit link. y is a proportion in [0, 1], and the prior weight is the number of trials.
  poisson,   ///< Log link. y ≥ 0.
};

/// Which second derivative of the log-likelihood the weights are. Under a canonical link they are the same.
enum class Information {
  expected,  ///< Fisher's weights, which are positive.
  observed,  ///< Newton's, which may be negative or zero, and so have no working response.
};

/// Each view is n × 1. The mean μ is the inverse link of `eta + offset`, and μ′ is its slope.
struct FamilyInput {
  DeviceView<const double> y{};
  DeviceView<const double> eta{};            ///< Xβ, without the offset.
  DeviceView<const double> prior_weights{};  ///< a ≥ 0; ones if left at its default.
  DeviceView<const double> offset{};         ///< Zeros if left at its default.
  Information information = Information::expected;
  double scale = 1;  ///< φ, on which only `saturated` depends.
};

/// Each is n × 1, but for the sums. A view that is left at its default is skipped.
///
/// A row of prior weight zero counts for nothing, at any finite η: its w, dw/dη, score and share of each sum are 0.
/// Where they would overflow, its z is `eta` and its μ is the nearest finite number.
struct FamilyOutput {
  DeviceView<double> weights{};        ///< w. The expected ones are a μ′² / V(μ).
  DeviceView<double> response{};       ///< z = eta + (y − μ) / μ′, to be regressed on X as it is.
  DeviceView<double> deviance{};       ///< 1 × 1.
  DeviceView<double> mean{};           ///< μ.
  DeviceView<double> weight_slopes{};  ///< dw/dη, for the derivatives of log |H|.
  DeviceView<double> scores{};         ///< a (y − μ) μ′ / V(μ): minus half the slope of the deviance.
  DeviceView<double> mean_slopes{};    ///< μ′.
  DeviceView<double> start{};          ///< A first guess at `eta`, from y.
  DeviceView<double> pearson{};        ///< 1 × 1: Σ a (y − μ)² / V(μ).
  DeviceView<double> skew{};           ///< 1 × 1: Σ (y − μ) (dV/dμ) / V(μ), for Fletcher's estimate of the scale.
  DeviceView<double> saturated{};      ///< 1 × 1: the log-likelihood at μ = y. Not for a quasi or Tweedie family.
  DeviceView<double> observations{};   ///< 1 × 1: how many rows have a positive prior weight.
};

/// `create` allocates. `evaluate` only queues work on the Device's stream, for any n, so it can be captured in a CUDA
/// graph; it reports wrong views at once, and leaves wrong values to `check`. An output may not overlap another view.
class GAMHAL_API FamilyPlan {
 public:
  static Result<FamilyPlan> create(Device& device, Family family) noexcept;
  static Result<FamilyPlan> create(Device& device, const FamilySpec& family) noexcept;
  FamilyPlan(FamilyPlan&&) noexcept;
  FamilyPlan& operator=(FamilyPlan&&) noexcept;
  FamilyPlan(const FamilyPlan&) = delete;
  FamilyPlan& operator=(const FamilyPlan&) = delete;
  ~FamilyPlan();

  /// The link in use, also where the FamilySpec named none.
  [[nodiscard]] Link link() const noexcept;

  Result<> evaluate(const FamilyInput& input, const FamilyOutput& output) noexcept;

  /// Waits, and returns the first failure since the previous check, and which call it was.
  Result<> check() noexcept;

 private:
  struct State;
  explicit FamilyPlan(std::unique_ptr<State> state) noexcept;
  std::unique_ptr<State> state_;
};

}  // namespace gamhal
