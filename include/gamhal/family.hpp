// The working weights, working response and deviance of a generalized linear model, from its linear predictor.
//
// Errors: `invalid_argument`, also for a response outside the family's range or a negative prior weight; `not_finite`
// for NaN or infinity in the input, or a result that overflows; `out_of_memory`; and the device errors.
#pragma once

#include <memory>

#include "gamhal/matrix.hpp"

namespace gamhal {

/// Each has its canonical link.
enum class Family {
  gaussian,  ///< Identity link.
  binomial,  ///< Logit link. y is a proportion in [0, 1], and the prior weight is the number of trials.
  poisson,   ///< Log link. y ≥ 0.
};

/// The variance V(μ) in a working weight and response is at least this, so that both stay finite at extreme η while
/// their product stays exact.
inline constexpr double least_variance = 0x1p-300;

/// Each is n × 1. The mean μ is the inverse link of `eta + offset`.
struct FamilyInput {
  DeviceView<const double> y{};
  DeviceView<const double> eta{};            ///< Xβ, without the offset.
  DeviceView<const double> prior_weights{};  ///< a ≥ 0; ones if left at its default.
  DeviceView<const double> offset{};         ///< Zeros if left at its default.
};

/// Each is n × 1, but for the deviance. A view that is left at its default is skipped.
///
/// A row of prior weight zero counts for nothing, at any finite η: its w, dw/dη and share of the deviance are 0. Where
/// they would overflow, its z is `eta` and its μ is the nearest finite number.
struct FamilyOutput {
  DeviceView<double> weights{};        ///< w = a V(μ).
  DeviceView<double> response{};       ///< z = eta + (y − μ) / V(μ), to be regressed on X as it is.
  DeviceView<double> deviance{};       ///< 1 × 1.
  DeviceView<double> mean{};           ///< μ.
  DeviceView<double> weight_slopes{};  ///< dw/dη, for the derivatives of log |H|.
};

/// `create` allocates. `evaluate` only queues work on the Device's stream, for any n, so it can be captured in a CUDA
/// graph; it reports wrong views at once, and leaves wrong values to `check`. An output may not overlap another view.
class GAMHAL_API FamilyPlan {
 public:
  static Result<FamilyPlan> create(Device& device, Family family) noexcept;
  FamilyPlan(FamilyPlan&&) noexcept;
  FamilyPlan& operator=(FamilyPlan&&) noexcept;
  FamilyPlan(const FamilyPlan&) = delete;
  FamilyPlan& operator=(const FamilyPlan&) = delete;
  ~FamilyPlan();

  Result<> evaluate(const FamilyInput& input, const FamilyOutput& output) noexcept;

  /// Waits, and returns the first failure since the previous check, and which call it was.
  Result<> check() noexcept;

 private:
  struct State;
  explicit FamilyPlan(std::unique_ptr<State> state) noexcept;
  std::unique_ptr<State> state_;
};

}  // namespace gamhal
