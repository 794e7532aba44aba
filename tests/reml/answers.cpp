// Fits whose answers are known in closed form, or must equal another fit's. tests/programs compares with mgcv.
#include <cmath>

#include "gamhal/reference.hpp"
#include "reml/models.hpp"

namespace gamhal::test {
namespace {

using enum Distribution;

void expect_same_fit(Device& device, const Fit& found, Device& other, const Fit& wanted, double tolerance) {
  expect_close(fetch(device, found.linear_predictor), fetch(other, wanted.linear_predictor), tolerance,
               "the predictor");
  expect_close({total(found.edf)}, {total(wanted.edf)}, tolerance, "the edf");
  expect_close({found.scale}, {wanted.scale}, tolerance, "the scale");
}

Values standard_errors(Device& device, const SmallModel& model, const Fit& fit) {
  Design design = model.design(device);
  return fetch(device, predict(device, design, fit).value().standard_errors);
}

CONTRACT_TEST("a balanced random effect has the variances of the analysis of variance") {
  constexpr Index groups = 8;
  constexpr Index each = 5;
  constexpr Index n = groups * each;
  Device& device = target.device;
  const Values y = values_of(n, [](Index i) { return 1e6 + 2 * uniform(1, i % groups) + uniform(2, i); });
  Values means(groups);
  for (Index i = 0; i < n; ++i) means[i % groups] += y[i] / each;
  const double mean = total(means) / groups;
  const double within =
      total(values_of(n, [&](Index i) { return std::pow(y[i] - means[i % groups], 2); })) / (n - groups);
  const double between =
      each * total(values_of(groups, [&](Index g) { return std::pow(means[g] - mean, 2); })) / (groups - 1);

  std::vector<std::int32_t> levels(n);
  for (Index i = 0; i < n; ++i) levels[i] = static_cast<std::int32_t>(i % groups);
  const auto indices = upload(device, view(levels)).value();
  auto design = Design::create(device, n, std::array{Term{}, Term{.marginals = {{indices, {}, groups}}}}).value();
  const auto response = upload(device, view(y)).value();
  const Values ones(groups, 1);
  const Fit found = fit(device, design, {response}, std::array{Penalty{"group", 1, view(ones)}}).value();

  const double kept = 1 - within / between;
  expect_close(found.lambda, {each * within / (between - within)}, 1e-4, "lambda");
  expect_close({found.scale}, {within}, 1e-5, "the scale");
  expect_close({total(found.edf)}, {1 + (groups - 1) * kept}, 1e-5, "the edf");
  expect_close({total(found.test_edf)}, {1 + (groups - 1) * kept * (2 - kept)}, 1e-5, "the edf of a test");
  expect_close({fetch(device, found.covariance)[0]}, {between / n}, 1e-4, "the variance of the mean");
  expect_close({fetch(device, found.frequentist_covariance)[0]}, {within / n}, 1e-4, "its frequentist variance");
  CHECK(fetch(device, found.gram)[0] == n);
  const Prediction effects = predict(device, design, found, {.only = TermRange{1, 1}}).value();
  expect_close(fetch(device, effects.values), values_of(n, [&](Index i) { return kept * (means[i % groups] - mean); }),
               1e-5, "the effects");
}

CONTRACT_TEST("the Hessian is the second difference of the score, in the smoothing parameters that are estimated") {
  need_size(300);
  constexpr double step = 0.01;
  for (const Method method : {Method::reml, Method::fast_reml}) {
    INFO("method " << static_cast<int>(method));
    SmallModel model = wavy_model(150, {gaussian}, method);
    model.add_smooth(2, 5);
    model.add_smooth(3, 5);
    for (Index i = 0; i < model.rows(); ++i) model.y[i] += 6 * std::cos(3 * uniform(3, i));
    model.penalties[1].lambda = 2;
    const Fit best = model.fit(target.device).value();

    const auto score = [&](Index j, double along_j, Index k, double along_k) {
      for (const Index free : {0, 1}) {
        const double shift = (free == j ? along_j : 0) + (free == k ? along_k : 0);
        model.penalties[2 * free].lambda = best.lambda[2 * free] * std::exp(shift);
      }
      return model.fit(target.device).value().score;
    };
    const Values differences = values_of(4, [&](Index e) {
      const auto slope = [&](double at) { return score(e % 2, step, e / 2, at) - score(e % 2, -step, e / 2, at); };
      return (slope(step) - slope(-step)) / (4 * step * step);
    });
    REQUIRE(best.hessian.size() == 4);
    for (Index e = 0; e < 4; ++e) expect_close({best.hessian[e]}, {differences[e]}, 1e-3, "the Hessian");
    CHECK(model.fit(target.device).value().hessian.empty());
  }
}

CUDA_TEST("each kind of fit is the reference's") {
  Device reference = open_reference().value();
  const std::vector<FamilySpec> families{{poisson},          {gaussian},          {binomial, Link::cloglog},
                                         {gamma, Link::log}, {negative_binomial}, {tweedie, {}, {}, 1.5}};
  for (const FamilySpec& family : std::span(families).first(fits(300) ? families.size() : 1)) {
    for (const Method method : {Method::reml, Method::fast_reml}) {
      if (method == Method::reml ? family.distribution == tweedie : !fits(300)) continue;
      INFO("distribution " << static_cast<int>(family.distribution) << ", method " << static_cast<int>(method));
      SmallModel model = wavy_model(fits(300) ? 300 : 60, family, method);
      if (fits(300)) model.add_tensor(2, 3, 4);
      if (family.distribution == gaussian && method == Method::fast_reml) model.options.rho = 0.3;
      const Fit found = model.fit(target.device).value();
      const Fit wanted = model.fit(reference).value();
      expect_same_fit(target.device, found, reference, wanted, 1e-4);
      expect_close(fetch(target.device, found.corrected_covariance), fetch(reference, wanted.corrected_covariance),
                   1e-3, "the covariance");
      CHECK(model.fit(target.device).value().coefficients == found.coefficients);
    }
  }
}

CONTRACT_TEST("a timestamp fits as its centred form does, and a second copy is dropped") {
  Device& device = target.device;
  SmallModel centred = wavy_model(80, {poisson});
  centred.penalties[0].lambda = 2;
  SmallModel raw = centred;
  centred.add_column([](Index i) { return static_cast<double>(i); });
  for (const double origin : {1.75e9, 1.5e9}) raw.add_column([&](Index i) { return origin + static_cast<double>(i); });
  const Fit wanted = centred.fit(device).value();
  const Fit found = raw.fit(device).value();
  expect_same_fit(device, found, device, wanted, 1e-7);
  expect_close(standard_errors(device, raw, found), standard_errors(device, centred, wanted), 1e-7, "the errors");
  REQUIRE(found.dropped == std::vector<Index>{8});
  CHECK((found.coefficients[8] == 0 && found.edf[8] == 0 && fetch(device, found.covariance).back() == 0));
  expect_close({found.coefficients[7]}, {wanted.coefficients[7]}, 1e-6, "the slope");
  REQUIRE(found.warnings.size() == 1);
  CHECK(found.warnings[0].message.ends_with("column 9 (rest)"));
}

CONTRACT_TEST("a level without counts gives the fit of the others, and separation is an error") {
  need_size(300);
  Device& device = target.device;
  for (const Method method : {Method::reml, Method::fast_reml}) {
    SmallModel model = wavy_model(100, {poisson}, method);
    const Fit wanted = model.fit(device, 0, 90).value();
    model.add_column([](Index i) { return i >= 90 ? 1 : 0; });
    std::fill_n(&model.y[90], 10, 0);
    const Fit found = model.fit(device).value();
    expect_close({found.coefficients.begin(), found.coefficients.end() - 1}, wanted.coefficients, 1e-4, "the others");
    CHECK((found.coefficients.back() < -20 && found.dropped.empty() && found.edf.back() == 1));
    REQUIRE(found.warnings.size() == 1);
    CHECK(found.warnings[0].kind == FitWarning::Kind::infinite_coefficients);
    CHECK(found.warnings[0].columns == std::vector<Index>{7});

    SmallModel split = wavy_model(100, {binomial}, method);
    split.y = values_of(100, [](Index i) { return uniform(1, i) > 0.2 ? 1 : 0; });
    const Result<Fit> refused = split.fit(device);
    expect_error(refused, Errc::not_converged);
    CHECK(refused.error().detail.find("separate the response") != std::string::npos);
  }
}

CONTRACT_TEST("either of two overlapping penalties may be as good as infinite") {
  need_size(300);
  SmallModel model = wavy_model(150, {gaussian});
  model.add_tensor(2, 3, 5);
  for (const Index vast : {1, 2}) {
    const auto at = [&](double lambda) {
      model.penalties[vast].lambda = lambda;
      model.penalties[3 - vast].lambda = 0.1;
      return model.fit(target.device).value();
    };
    const Fit found = at(1e22);
    const Fit wanted = at(1e10);
    expect_same_fit(target.device, found, target.device, wanted, 1e-7);
    expect_close({found.score}, {wanted.score}, 1e-9, "the score");
  }
}

CONTRACT_TEST("smoothing parameters may be shared, fixed or zero, and any start leads to the same fit") {
  need_size(300);
  Device& device = target.device;
  SmallModel model = wavy_model(120, {poisson});
  model.add_smooth(2, 5);
  model.penalties[1].shares = 0;
  const Fit shared = model.fit(device).value();
  CHECK(shared.lambda[0] == shared.lambda[1]);
  model.penalties[0].start = 1e6;
  model.options.start = Values(12, 1);
  expect_same_fit(device, model.fit(device).value(), device, shared, 1e-4);

  model.penalties[0].start.reset();
  for (const double factor : {0.9, 1.1}) {
    model.penalties[0].lambda = factor * shared.lambda[0];
    CHECK(model.fit(device).value().score > shared.score);
  }
  model.penalties[0].lambda = 0;
  const Fit plain = model.fit(device).value();
  CHECK(plain.lambda == Values{0, 0});
  expect_close(plain.edf, Values(12, 1), 1e-14, "the edf without penalties");
}

}  // namespace
}  // namespace gamhal::test
