// Every distribution under every link, against its textbook deviance and that one's numerical derivatives.
#include <cmath>
#include <numbers>

#include "fit/checks.hpp"

namespace gamhal::test {
namespace {

using Real = long double;
using enum Distribution;

Real inverse_link(Link link, Real eta) {
  const std::array means{eta,
                         std::exp(eta),
                         1 / (1 + std::exp(-eta)),
                         std::erfc(-eta / std::numbers::sqrt2_v<long double>) / 2,
                         1 - std::exp(-std::exp(eta)),
                         1 / eta,
                         eta * eta,
                         1 / std::sqrt(eta)};
  return means.at(static_cast<std::size_t>(link));
}

Real variance(Distribution distribution, Real mu) {
  const std::array all{1.0L, mu * (1 - mu),     mu, mu * mu, mu * mu * mu, mu + mu * mu / 3, mu * (1 - mu),
                       mu,   mu * std::sqrt(mu)};
  return all.at(static_cast<std::size_t>(distribution));
}

/// With θ = 3, and a power of 1.5.
Real deviance(Distribution distribution, Real y, Real mu) {
  const auto term = [](Real a, Real b) { return a > 0 ? 2 * a * std::log(a / b) : 0; };
  const Real shares = term(y, mu) + term(1 - y, 1 - mu);
  const Real counts = term(y, mu) - 2 * (y - mu);
  const Real square = (y - mu) * (y - mu);
  const std::array all{square,
                       shares,
                       counts,
                       2 * ((y - mu) / mu - std::log(y / mu)),
                       square / (y * mu * mu),
                       term(y, mu) - term(y + 3, mu + 3),
                       shares,
                       counts,
                       4 * (y / std::sqrt(mu) + std::sqrt(mu)) - 8 * std::sqrt(y)};
  return all.at(static_cast<std::size_t>(distribution));
}

FamilySpec spec_of(Distribution distribution, std::optional<Link> link = {}) {
  FamilySpec spec{distribution, link};
  if (distribution == negative_binomial) spec.theta = 3;
  if (distribution == tweedie) spec.power = 1.5;
  return spec;
}

using Output = DeviceView<double> FamilyOutput::*;

/// Some outputs of one row, whose prior weight is 2.
Result<Dense> row(Device& device, const FamilySpec& spec, double y, double eta, const std::vector<Output>& wanted,
                  Information information = Information::expected, double scale = 1) {
  auto plan = FamilyPlan::create(device, spec);
  if (!plan) return plan.error();
  Array in = place(device, column({y, eta, 2}));
  Array out = blank(device, std::ssize(wanted), 1);
  const auto at = [](Array& all, Index i) { return all.view().block(i, 0, 1, 1); };
  FamilyOutput output;
  for (Index k = 0; k < std::ssize(wanted); ++k) output.*wanted[k] = at(out, k);
  Result<> status = plan.value().evaluate({at(in, 0), at(in, 1), at(in, 2), {}, information, scale}, output);
  if (status) status = plan.value().check();
  if (!status) return status.error();
  return Dense::copy_of(out.fetch().view());
}

void expect_near(const Dense& found, const std::vector<Real>& wanted, double tolerance) {
  for (Index k = 0; k < found.rows(); ++k) {
    CAPTURE(k);
    expect_at_most(static_cast<double>(std::abs(found(k) - wanted[k]) / (1 + std::abs(wanted[k]))), tolerance,
                   "output");
  }
}

template <class Function>
auto derivative(const Function& f) {
  constexpr Real h = 3e-4L;
  return [=](Real x) { return (8 * (f(x + h) - f(x - h)) - f(x + 2 * h) + f(x - 2 * h)) / (12 * h); };
}

void check_row(Device& device, Distribution distribution, Link link, double y, double eta) {
  const auto mean = [=](Real at) { return inverse_link(link, at); };
  const auto half = [=](Real at) { return deviance(distribution, y, mean(at)); };
  const auto slope = derivative(mean);
  const auto fisher = [=](Real at) { return 2 * slope(at) * slope(at) / variance(distribution, mean(at)); };
  const auto newton = derivative(derivative(half));
  const Real residual = y - mean(eta);
  const Real v = variance(distribution, mean(eta));
  const Real dv = derivative([=](Real mu) { return variance(distribution, mu); })(mean(eta));
  using O = FamilyOutput;
  const FamilySpec spec = spec_of(distribution, link);
  expect_near(row(device, spec, y, eta,
                  {&O::mean, &O::mean_slopes, &O::deviance, &O::scores, &O::weights, &O::weight_slopes, &O::response,
                   &O::pearson, &O::skew, &O::observations})
                  .value(),
              {mean(eta), slope(eta), 2 * half(eta), -derivative(half)(eta), fisher(eta), derivative(fisher)(eta),
               eta + residual / slope(eta), 2 * residual * residual / v, residual * dv / v, 1},
              1e-9);
  expect_near(row(device, spec, y, eta, {&O::weights, &O::weight_slopes}, Information::observed).value(),
              {newton(eta), derivative(newton)(eta)}, 1e-6);
  const double start = row(device, spec, y, eta, {&O::start}).value()(0);
  CHECK(std::abs(mean(start) - y) < 0.2);
}

CONTRACT_TEST("each distribution under each link") {
  for (int d = 0; d <= static_cast<int>(tweedie); ++d) {
    for (int l = 0; l <= static_cast<int>(Link::inverse_square); ++l) {
      INFO("distribution " << d << ", link " << l);
      const auto distribution = static_cast<Distribution>(d);
      const bool positive = distribution == gamma || distribution == inverse_gaussian || distribution == gaussian;
      const std::array etas{0.6, -0.7, d % 2 == 0 ? 0.8 : -0.8, d % 2 == 0 ? -0.5 : 0.5, 0.3, 1.7, 0.8, 2.5};
      check_row(target.device, distribution, static_cast<Link>(l), positive || l % 2 == d % 2 ? 0.25 : 0, etas.at(l));
    }
  }
}

CONTRACT_TEST("saturated likelihoods are the densities at the response") {
  const auto check = [&](Distribution distribution, double y, double scale, Real wanted) {
    CAPTURE(y);
    const auto found = row(target.device, spec_of(distribution), y, 1, {&FamilyOutput::saturated}, {}, scale);
    expect_near(found.value(), {wanted}, 1e-13);
  };
  constexpr Real pi = std::numbers::pi_v<Real>;
  check(gaussian, 3, 5, -std::log(5 * pi) / 2);
  check(binomial, 0.5, 1, std::log(0.5L));
  check(inverse_gaussian, 3, 5, -std::log(5 * 27 * pi) / 2);
  for (const Real y : {1.0L, 14.0L, 16.0L, 900.0L}) {
    const auto value = static_cast<double>(y);
    check(poisson, value, 1, 2 * (y * std::log(y) - y - std::lgamma(y + 1)));
    check(gamma, 7, 2 / value, y * std::log(y) - y - std::lgamma(y) - std::log(7.0L));
    check(negative_binomial, value, 1,
          2 * (std::log((y + 1) * (y + 2) / 2) + 3 * std::log(3 / (3 + y)) + y * std::log(y / (3 + y))));
  }
}

CONTRACT_TEST("the tails of probit and cloglog keep the deviance and its slope") {
  const std::vector<Output> both{&FamilyOutput::deviance, &FamilyOutput::scores};
  for (const double eta : {-10.0, -34.9, -35.1, -100.0}) {
    const Real mean = inverse_link(Link::probit, eta);
    const Real density = std::exp(-0.5L * eta * eta) / std::sqrt(2 * std::numbers::pi_v<Real>);
    expect_near(row(target.device, {binomial, Link::probit}, 1, eta, both).value(),
                {-4 * std::log(mean), 2 * density / mean}, 1e-12);
  }
  expect_near(row(target.device, {binomial, Link::cloglog}, 1, -900, both).value(), {3600, 2}, 1e-15);
  expect_near(row(target.device, {binomial, Link::cloglog}, 1, 900, both).value(), {0, 0}, 1e-15);
}

CONTRACT_TEST("a FamilySpec, a response or a mean that does not suit") {
  const auto attempt = [&](const FamilySpec& spec, double y = 1, double eta = 1) {
    return row(target.device, spec, y, eta, {&FamilyOutput::deviance});
  };
  for (const FamilySpec& spec : {FamilySpec{negative_binomial},
                                 {negative_binomial, {}, -1},
                                 {poisson, {}, 1},
                                 {tweedie},
                                 {tweedie, {}, {}, 2},
                                 {gamma, {}, {}, 1.5},
                                 {Distribution{9}},
                                 {gamma, Link{8}}}) {
    expect_error(attempt(spec), Errc::invalid_argument);
  }
  expect_error(attempt({gamma}, 0), Errc::invalid_argument);
  expect_error(attempt({quasi_binomial}, 2), Errc::invalid_argument);
  expect_error(attempt({poisson, Link::identity}, 0, -1), Errc::not_finite);
  expect_error(attempt({poisson, Link::square_root}, 1, -1), Errc::not_finite);
  expect_error(attempt({binomial, Link::log}, 1, 0.1), Errc::not_finite);
  expect_error(row(target.device, {quasi_poisson}, 1, 1, {&FamilyOutput::saturated}), Errc::invalid_argument);
  expect_error(row(target.device, {poisson}, 1, 1, {&FamilyOutput::saturated}, {}, 2), Errc::invalid_argument);
  expect_error(row(target.device, {gamma}, 1, 1, {&FamilyOutput::response}, Information::observed),
               Errc::invalid_argument);
}

}  // namespace
}  // namespace gamhal::test
