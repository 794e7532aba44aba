// The formulas of every distribution and link, for one row. The reference and the CUDA kernel both compile them.
//
// A prime is a derivative in η. Much is kept as a ratio to μ, 1 − μ or μ′, which stays in range where they do not.
#pragma once

#include <cmath>
#include <limits>
#include <numbers>

#include "gamhal/family_spec.hpp"

#ifdef __CUDACC__
#define GAMHAL_FORMULA __host__ __device__ inline
#else
#define GAMHAL_FORMULA inline
#endif

namespace gamhal::hal {

/// A checked FamilySpec, whose quasi families have become those with the same variance, and the choices of one call.
struct FamilyForm {
  Distribution distribution = Distribution::gaussian;
  Link link = Link::identity;
  double parameter = 0;  ///< θ, or else the power of μ in the variance.
  bool observed = false;
  double scale = 1;
};

namespace formulas {

inline constexpr double undefined = std::numeric_limits<double>::quiet_NaN();
inline constexpr double log_two_pi = 1.8378770664093454836;

/// The inverse link at one η.
struct Mean {
  double value, rest;          ///< μ and 1 − μ.
  double log_value, log_rest;  ///< The second only for a binomial response.
  double slope;                ///< μ′.
  double lower, upper;         ///< μ′ / μ and μ′ / (1 − μ).
  double second, third;        ///< μ″ / μ′ and μ‴ / μ′.
};

/// The mean at −η, under a link that is symmetric about μ = ½.
GAMHAL_FORMULA Mean mirrored(const Mean& m) {
  return {m.rest, m.value, m.log_rest, m.log_value, m.slope, m.upper, m.lower, -m.second, m.third};
}

GAMHAL_FORMULA Mean logit_tail(double distance) {
  const double odds = std::exp(-distance);
  const double rest = 1 / (1 + odds);
  const double mean = odds * rest;
  const double log_rest = -std::log1p(odds);
  return {mean, rest, log_rest - distance, log_rest, mean * rest, rest, mean, rest - mean, 1 - 6 * mean * rest};
}

GAMHAL_FORMULA Mean probit_tail(double distance) {
  constexpr double series_from = 35;  // erfc underflows soon after, and seven terms are exact to rounding.
  const double square = distance * distance;
  const double log_density = -(square + log_two_pi) / 2;
  const double density = std::exp(log_density);
  const double mean = std::erfc(distance / std::numbers::sqrt2) / 2;
  double series = 1;
  for (int odd = 13; odd > 0 && distance >= series_from; odd -= 2) series = 1 - odd * series / square;
  const double lower = distance < series_from ? density / mean : distance / series;
  return {mean,     1 - mean,  log_density - std::log(lower), std::log1p(-mean), density, lower, density / (1 - mean),
          distance, square - 1};
}

GAMHAL_FORMULA Mean cloglog(double eta) {
  constexpr double reach = 100;  // Beyond it, μ is exp η or 1 to the last bit.
  const double rate = std::exp(std::fmin(eta, reach));
  const double mean = -std::expm1(-rate);
  const double rest = std::exp(-rate);
  const double lower = eta < -reach ? 1 : rate * rest / mean;
  return {mean, rest,     eta < -reach ? eta : std::log(mean), -rate, rate * rest, lower,
          rate, 1 - rate, (1 - rate) * (1 - rate) - rate};
}

/// μ = η to the `power`.
GAMHAL_FORMULA Mean power_mean(double mean, double slope, double power, double eta) {
  const double second = power == 1 ? 0 : (power - 1) / eta;
  return {
      mean, 1 - mean, std::log(mean), 0, slope, power / eta, 0, second, power == 1 ? 0 : second * (power - 2) / eta};
}

GAMHAL_FORMULA Mean unbounded_mean(Link link, double eta) {
  if (link == Link::identity) return power_mean(eta, 1, 1, eta);
  if (link == Link::inverse) return power_mean(1 / eta, -1 / (eta * eta), -1, eta);
  if (link == Link::square_root) return power_mean(eta * eta, 2 * eta, 2, eta);
  if (link == Link::inverse_square) return power_mean(1 / std::sqrt(eta), -0.5 / (eta * std::sqrt(eta)), -0.5, eta);
  const double mean = std::exp(eta);
  return {mean, 1 - mean, eta, 0, mean, 1, 0, 1, 1};
}

GAMHAL_FORMULA bool gives_probability(Link link) {
  return link == Link::logit || link == Link::probit || link == Link::cloglog;
}

GAMHAL_FORMULA Mean mean_at(const FamilyForm& form, double eta) {
  if (form.link == Link::cloglog) return cloglog(eta);
  if (gives_probability(form.link)) {
    const Mean tail = form.link == Link::logit ? logit_tail(std::fabs(eta)) : probit_tail(std::fabs(eta));
    return eta < 0 ? tail : mirrored(tail);
  }
  Mean mean = unbounded_mean(form.link, eta);
  if (form.distribution == Distribution::binomial) {
    mean.log_rest = std::log1p(-mean.value);
    mean.upper = mean.slope / mean.rest;
  }
  return mean;
}

/// Whether the link is defined at η, and gives a mean that the distribution can have.
GAMHAL_FORMULA bool is_feasible(const FamilyForm& form, double eta, const Mean& mean) {
  if (gives_probability(form.link)) return true;
  const bool positive = form.distribution != Distribution::gaussian || form.link == Link::square_root;
  return (!positive || form.link == Link::log || eta > 0) &&
         (form.distribution != Distribution::binomial || mean.value < 1);
}

/// V(μ), through the slope t = μ′ / V of the natural parameter.
struct Variance {
  double natural;        ///< t.
  double first, second;  ///< μ′ (dV/dμ) / V and μ′² (d²V/dμ²) / V.
};

GAMHAL_FORMULA Variance variance_at(const FamilyForm& form, const Mean& m) {
  if (form.distribution == Distribution::gaussian) return {m.slope, 0, 0};
  if (form.distribution == Distribution::binomial) {
    return {form.link == Link::logit ? 1 : m.lower + m.upper, m.lower - m.upper, -2 * m.lower * m.upper};
  }
  if (form.distribution == Distribution::negative_binomial) {
    const double share = m.value / (form.parameter + m.value);
    return {m.lower * form.parameter / (form.parameter + m.value), m.lower * (1 + share),
            2 * m.lower * m.lower * share};
  }
  const double power = form.parameter;
  return {power == 1 ? m.lower : m.lower * std::exp((1 - power) * m.log_value), power * m.lower,
          power * (power - 1) * m.lower * m.lower};
}

/// x log(x / m).
GAMHAL_FORMULA double entropy(double x, double log_m) { return x > 0 ? x * ((x == 1 ? 0 : std::log(x)) - log_m) : 0; }

/// Of any distribution but the Gaussian.
GAMHAL_FORMULA double unit_deviance(const FamilyForm& form, double y, const Mean& m) {
  const double residual = y - m.value;
  const double c = form.parameter;
  switch (form.distribution) {
    case Distribution::binomial:
      return 2 * (entropy(y, m.log_value) + entropy(1 - y, m.log_rest));
    case Distribution::poisson:
      return 2 * (entropy(y, m.log_value) - residual);
    case Distribution::gamma:
      return 2 * (residual / m.value - std::log(y / m.value));
    case Distribution::inverse_gaussian:
      return (residual / m.value) * (residual / m.value) / y;
    case Distribution::negative_binomial: {
      const double change = residual / (m.value + c);
      const double log_ratio = change > -0.5 ? std::log1p(change) : std::log((y + c) / (m.value + c));
      return 2 * (entropy(y, m.log_value) - (y + c) * log_ratio);
    }
    default: {
      // With expm1, so that a power near 1 or 2 costs no accuracy.
      const double mean_power = std::exp((2 - c) * m.log_value);
      if (y == 0) return 2 * mean_power / (2 - c);
      const double gap = m.log_value - std::log(y);
      return 2 * std::pow(y, 2 - c) * (std::expm1((2 - c) * gap) / (2 - c) - std::expm1((1 - c) * gap) / (1 - c));
    }
  }
}

/// x log x − x − log Γ(x), whose terms nearly cancel for a large x.
GAMHAL_FORMULA double stirling(double x) {
  constexpr double series_from = 16;
  if (x < series_from) return x * std::log(x) - x - std::log(std::tgamma(x));
  const double s = 1 / (x * x);
  const double series = 1.0 / 12 - s * (1.0 / 360 - s * (1.0 / 1260 - s * (1.0 / 1680 - s / 1188)));
  return (std::log(x) - log_two_pi) / 2 - series / x;
}

/// The log probability of a Poisson count that equals its mean.
GAMHAL_FORMULA double poisson_peak(double y) { return y > 0 ? stirling(y) - std::log(y) : 0; }

}  // namespace formulas

GAMHAL_FORMULA bool in_range(const FamilyForm& form, double y) {
  if (form.distribution == Distribution::gaussian) return true;
  if (form.distribution == Distribution::gamma || form.distribution == Distribution::inverse_gaussian) return y > 0;
  return y >= 0 && (form.distribution != Distribution::binomial || y <= 1);
}

/// The log-likelihood at μ = y, for a positive prior weight.
GAMHAL_FORMULA double saturated_likelihood(const FamilyForm& form, double y, double prior) {
  using namespace formulas;
  switch (form.distribution) {
    case Distribution::binomial:
      return y > 0 && y < 1 ? poisson_peak(prior * y) + poisson_peak(prior * (1 - y)) - poisson_peak(prior) : 0;
    case Distribution::poisson:
      return prior * poisson_peak(y);
    case Distribution::negative_binomial:
      return y > 0 ? prior * (poisson_peak(y) + stirling(form.parameter) - stirling(y + form.parameter)) : 0;
    case Distribution::gamma:
      return stirling(prior / form.scale) - std::log(y);
    case Distribution::inverse_gaussian:
      return (std::log(prior / form.scale) - log_two_pi - 3 * std::log(y)) / 2;
    default:
      return (std::log(prior / form.scale) - log_two_pi) / 2;
  }
}

/// The link of y, moved a little off the ends of its range.
GAMHAL_FORMULA double starting_predictor(const FamilyForm& form, double y, double prior) {
  double mean = y;
  if (form.distribution == Distribution::binomial) {
    mean = (prior * y + 0.5) / (prior + 1);
  } else if (formulas::gives_probability(form.link)) {
    mean = std::fmin(std::fmax(y, 0.01), 0.99);
  } else if (form.distribution != Distribution::gaussian) {
    mean = y > 0 && form.distribution != Distribution::poisson ? y : y + 0.1;
  } else if (form.link != Link::identity && (y == 0 || (y < 0 && form.link != Link::inverse))) {
    mean = 0x1p-30 - y / 100;  // So small a mean has next to no weight.
  }
  switch (form.link) {
    case Link::identity:
      return mean;
    case Link::log:
      return std::log(mean);
    case Link::logit:
      return std::log(mean / (1 - mean));
    case Link::probit:  // Tukey's approximation.
      return 4.91 * (std::pow(mean, 0.14) - std::pow(1 - mean, 0.14));
    case Link::cloglog:
      return std::log(-std::log1p(-mean));
    case Link::inverse:
      return 1 / mean;
    case Link::square_root:
      return std::sqrt(mean);
    default:
      return 1 / (mean * mean);
  }
}

/// The fields are those of FamilyOutput.
struct FamilyRow {
  double mean, mean_slope;
  double weight, response, weight_slope, score;
  double deviance, pearson, skew;
};

GAMHAL_FORMULA FamilyRow weighted_row(const FamilyForm& form, double y, double eta, double prior, double offset) {
  using namespace formulas;
  const double predictor = eta + offset;
  if (form.distribution == Distribution::gaussian && form.link == Link::identity) {
    // In this order nothing leaves the range unless the result does.
    const double score = prior * (y - predictor);
    return {predictor, 1, prior, y - offset, 0, score, score * (y - predictor), score * (y - predictor), 0};
  }
  const Mean m = mean_at(form, predictor);
  if (!is_feasible(form, predictor, m)) {
    return {m.value, m.slope, undefined, undefined, undefined, undefined, undefined, undefined, undefined};
  }
  const Variance v = variance_at(form, m);
  const double residual = form.distribution == Distribution::binomial ? y * m.rest - (1 - y) * m.value : y - m.value;
  const double score = residual * v.natural;
  const double expected = std::fmax(m.slope * v.natural, least_variance);
  const double bend = m.second - v.first;  // t′ / t, which is zero under the canonical link.
  double weight = expected;
  double slope = m.slope * v.natural * (m.second + bend);
  if (form.observed) {
    const double bend_slope = m.third - m.second * m.second - (v.first * bend + v.second);
    weight -= score * bend;
    slope += m.slope * v.natural * bend - score * (bend * bend + bend_slope);
  }
  const double deviance = form.distribution == Distribution::gaussian ? residual * residual : unit_deviance(form, y, m);
  const double working = score / expected;
  return {m.value,       m.slope,          prior * weight,          eta + working,    prior * slope,
          prior * score, prior * deviance, prior * score * working, working * v.first};
}

/// A row of prior weight zero adds nothing to any sum, and nothing in it overflows.
GAMHAL_FORMULA FamilyRow family_row(const FamilyForm& form, double y, double eta, double prior, double offset) {
  const FamilyRow row = weighted_row(form, y, eta, prior, offset);
  if (prior != 0) return row;
  constexpr double largest = std::numeric_limits<double>::max();
  const auto finite = [&](double value) { return std::fmax(-largest, std::fmin(value, largest)); };
  return {finite(row.mean),
          finite(row.mean_slope),
          0,
          std::fabs(row.response) <= largest ? row.response : eta,
          0,
          0,
          0,
          0,
          0};
}

}  // namespace gamhal::hal
