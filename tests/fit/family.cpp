// FamilyPlan, against the textbook formulas.
#include <cmath>

#include "fit/checks.hpp"

namespace gamhal::test {
namespace {

struct Evaluation {
  Result<> status;
  Dense columns;  ///< Weights, response, mean and slopes.
  double deviance;
};

Evaluation evaluate(Device& device, Family family, const Dense& y, const Dense& eta, const Dense& prior = {},
                    const Dense& offset = {}) {
  const Index n = y.rows();
  Array device_y = place(device, y, {.row_major = true, .padding = 2});
  Array device_eta = place(device, eta);
  const auto device_prior = upload(device, prior).value();
  const auto device_offset = upload(device, offset).value();
  Array out = blank(device, n, 4, {.row_major = n % 2 == 0});
  Array deviance = blank(device, 1, 1);
  const auto part = [&](Index j) { return out.view().block(0, j, n, 1); };
  FamilyInput input{device_y.view(), device_eta.view()};
  if (prior.rows() > 0) input.prior_weights = device_prior;
  if (offset.rows() > 0) input.offset = device_offset;
  auto plan = FamilyPlan::create(device, family).value();
  plan.evaluate(input, {part(0), part(1), deviance.view(), part(2), part(3)}).value();
  return {plan.check(), Dense::copy_of(out.fetch().view()).value(), deviance.fetch().view()(0)};
}

struct Textbook {
  long double mean, variance, slope, deviance;
};

Textbook textbook(Family family, long double y, long double eta) {
  const auto term = [](long double a, long double b) { return a > 0 ? a * std::log(a / b) : 0; };
  if (family == Family::gaussian) return {eta, 1, 0, (y - eta) * (y - eta)};
  const long double mu = family == Family::poisson ? std::exp(eta) : 1 / (1 + std::exp(-eta));
  if (family == Family::poisson) return {mu, mu, mu, 2 * (term(y, mu) - (y - mu))};
  return {mu, mu * (1 - mu), mu * (1 - mu) * (1 - 2 * mu), 2 * (term(y, mu) + term(1 - y, 1 - mu))};
}

CONTRACT_TEST("working values, with prior weights and an offset") {
  for (const Family family : {Family::gaussian, Family::binomial, Family::poisson}) {
    for (const Index n : sizes({1, 100, 257, 300001})) {
      INFO("family " << static_cast<int>(family) << ", n " << n);
      const double unit = family == Family::binomial ? 0.25 : 1;
      const Dense y = table(n, 1, [&](Index i, Index) { return unit * static_cast<double>(i % 5); });
      const Dense eta = table(n, 1, [](Index i, Index) { return 2 * uniform(1, i); });
      const Dense prior = table(n, 1, [](Index i, Index) { return static_cast<double>((i + 1) % 7); });
      const Dense offset = noise(n, 1, 2);
      const Evaluation found = evaluate(target.device, family, y, eta, prior, offset);
      found.status.value();
      expect_sums(
          found.columns, 50,
          [&](Index i, Index j) -> ExactSum {
            const Textbook t = textbook(family, y(i), static_cast<long double>(eta(i)) + offset(i));
            if (j == 1) return {eta(i) + (y(i) - t.mean) / t.variance, 3 + (y(i) + std::abs(t.mean)) / t.variance};
            if (j == 2) return {t.mean, std::abs(t.mean)};
            return {prior(i) * (j == 0 ? t.variance : t.slope), prior(i) * t.variance};
          },
          "the working values");
      long double deviance = 0;
      for (Index i = 0; i < n; ++i) deviance += prior(i) * textbook(family, y(i), eta(i) + offset(i)).deviance;
      expect_at_most(static_cast<double>(std::abs(found.deviance / deviance - 1)), 30 * epsilon, "the deviance");
    }
  }
}

CONTRACT_TEST("extreme predictors keep the gradient and the deviance") {
  const Dense eta = column({40, -40, 800, -800, 800, -1e6});
  const Dense y = column({1, 1, 1, 0, 0, 1});
  const Evaluation logit = evaluate(target.device, Family::binomial, y, eta);
  logit.status.value();
  CHECK(logit.deviance == 2 * (40 + 800 + 1e6));
  const Dense gradient = column({std::exp(-40), 1, 0, 0, -1, 1});
  for (Index i = 0; i < eta.rows(); ++i) {
    CHECK(logit.columns(i, 0) >= least_variance);
    expect_at_most(std::abs(logit.columns(i, 0) * (logit.columns(i, 1) - eta(i)) - gradient(i)),
                   30 * epsilon * std::abs(gradient(i)), "w (z - eta) is y - mu");
  }

  const Evaluation counts = evaluate(target.device, Family::poisson, column({0, 1}), column({-2000, -2000}));
  counts.status.value();
  CHECK(counts.deviance == 2 * 1999);
  CHECK(counts.columns(1, 0) * counts.columns(1, 1) == 1);
  expect_error(evaluate(target.device, Family::poisson, column({1}), column({710})).status, Errc::not_finite);
}

CONTRACT_TEST("a row of prior weight zero counts for nothing, however large its predictor") {
  constexpr double largest = std::numeric_limits<double>::max();
  Device& device = target.device;
  const Dense y = column({1, 0.5, 0});
  auto products = ModelMatrixPlan::create(device, 3, 2).value();
  for (const Family family : {Family::gaussian, Family::binomial, Family::poisson}) {
    // The deviance, XᵀWX, XᵀWz, and the slopes' sums.
    const auto sums = [&](double eta, double offset) {
      const Evaluation found =
          evaluate(device, family, y, column({0.3, eta, -1}), column({2, 0, 1}), column({0, offset, 0}));
      found.status.value();
      CHECK((found.columns(1, 0) == 0 && found.columns(1, 3) == 0));
      CHECK((std::isfinite(found.columns(1, 1)) && std::isfinite(found.columns(1, 2))));
      if (family == Family::poisson && eta > 710) CHECK((found.columns(1, 1) == eta && found.columns(1, 2) == largest));
      Array x = place(device, table(3, 2, [&](Index i, Index j) { return i == 1 ? eta : uniform(1, i, j); }));
      Array values = place(device, found.columns);
      Array out = blank(device, 2, 4);
      const auto value = [&](Index j) { return values.view().block(0, j, 3, 1); };
      const auto part = [&](Index j, Index cols) { return out.view().block(0, j, 2, cols); };
      products.gram(x.view(), {value(0), value(1), part(0, 2), part(2, 1)}).value();
      products.multiply_transposed(x.view(), value(2), part(3, 1), value(3)).value();
      products.check().value();
      const auto result = out.fetch().view();
      return table(2, 5, [&](Index i, Index j) { return j < 4 ? result(i, j) + 0.0 : found.deviance; });
    };
    const Dense expected = sums(0, 0);
    for (const double eta : {4000.0, -4000.0, 1e200, largest, -largest}) {
      INFO("family " << static_cast<int>(family) << ", eta " << eta);
      expect(same_bits(sums(eta, 0), expected) && same_bits(sums(eta, eta), expected), "the same sums");
    }
  }
}

CONTRACT_TEST("a gaussian row at any scale, and far from its predictor") {
  for (const int power : {-530, 0, 530}) {
    const double unit = std::ldexp(1, power);
    const double prior = power == 0 ? 1 : std::ldexp(1, power > 0 ? -1000 : 1000);
    const Evaluation found =
        evaluate(target.device, Family::gaussian, column({1.1 * unit}), column({0}), column({prior}));
    found.status.value();
    CHECK(found.deviance == 1.1 * 1.1 * (prior * unit * unit));
  }
  CHECK(evaluate(target.device, Family::gaussian, column({3}), column({1e20}), {}, column({1})).columns(0, 1) == 2);
}

CONTRACT_TEST("values that do not suit the family") {
  const auto status = [&](Family family, double y, double eta, double prior = 1, double offset = 0) {
    return evaluate(target.device, family, column({0, y}), column({0, eta}), column({1, prior}), column({0, offset}))
        .status;
  };
  status(Family::gaussian, -1, 0).value();
  expect_error(status(Family::gaussian, 0, 0, -1), Errc::invalid_argument);
  expect_error(status(Family::poisson, -1, 0), Errc::invalid_argument);
  expect_error(status(Family::binomial, -0.5, 0), Errc::invalid_argument);
  CHECK(status(Family::binomial, 2, 0).error().detail.find("outside [0, 1]") != std::string::npos);
  for (const Family family : {Family::gaussian, Family::binomial, Family::poisson}) {
    for (const double bad : {not_a_number, -infinity}) {
      expect_error(status(family, bad, 0), Errc::not_finite);
      expect_error(status(family, 0, bad), Errc::not_finite);
      expect_error(status(family, 0, 0, bad), Errc::not_finite);
      expect_error(status(family, 0, 0, 1, bad), Errc::not_finite);
    }
  }
}

CONTRACT_TEST("a family's views are checked, and no rows give no deviance") {
  auto plan = FamilyPlan::create(target.device, Family::poisson).value();
  Array v = place(target.device, noise(3, 1, 1));
  const auto none = v.view().block(0, 0, 0, 1);
  expect_error(plan.evaluate({v.view(), none}, {}), Errc::invalid_argument);
  expect_error(plan.evaluate({v.view(), v.view()}, {.response = v.view()}), Errc::invalid_argument);
  plan.evaluate({none, none}, {.deviance = v.view().block(0, 0, 1, 1)}).value();
  plan.check().value();
  CHECK(v.fetch().view()(0) == 0);
}

}  // namespace
}  // namespace gamhal::test
