// The distribution of a response, and the link between its mean μ and the linear predictor η.
#pragma once

#include <optional>

namespace gamhal {

/// Each gives the variance V(μ), which the scale φ multiplies, the range of y, and the default link.
enum class Distribution {
  gaussian,           ///< 1; any y; identity.
  binomial,           ///< μ(1 − μ); a proportion, whose prior weight is the number of trials; logit. φ = 1.
  poisson,            ///< μ; y ≥ 0; log. φ = 1.
  gamma,              ///< μ²; y > 0; inverse.
  inverse_gaussian,   ///< μ³; y > 0; inverse_square.
  negative_binomial,  ///< μ + μ² / θ; y ≥ 0; log. φ = 1.
  quasi_binomial,     ///< As `binomial`, with any φ.
  quasi_poisson,      ///< As `poisson`, with any φ.
  tweedie,            ///< μ to the `power`; y ≥ 0; log.
};

enum class Link { identity, log, logit, probit, cloglog, inverse, square_root, inverse_square };

struct FamilySpec {
  Distribution distribution = Distribution::gaussian;
  std::optional<Link> link{};
  /// Of the negative binomial, and positive. `fit` estimates it if it is absent.
  std::optional<double> theta{};
  /// Of the Tweedie distribution, which needs it: above 1 and below 2.
  std::optional<double> power{};
};

/// The variance V(μ) in a working weight and response is at least this, so that both stay finite at extreme η while
/// their product stays exact. For a link that is not canonical, that holds for μ′² / V(μ).
inline constexpr double least_variance = 0x1p-300;

}  // namespace gamhal
