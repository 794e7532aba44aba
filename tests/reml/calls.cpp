// What `fit` and `predict` refuse, and the callbacks.
#include <barrier>
#include <cmath>
#include <thread>

#include "reml/models.hpp"

namespace gamhal::test {
namespace {

using enum Distribution;

CONTRACT_TEST("fit names what is wrong with its arguments") {
  const auto refused = [&](const char* phrase, const std::function<void(SmallModel&)>& spoil,
                           Errc code = Errc::invalid_argument) {
    SmallModel model = wavy_model(30, {poisson});
    spoil(model);
    const Result<Fit> result = model.fit(target.device);
    INFO(std::string(phrase));
    expect_error(result, code);
    INFO(result.error().message());
    CHECK(result.error().message().find(phrase) != std::string::npos);
  };
  refused("row 12, counting from 1, has y = -1", [](auto& m) { m.y[11] = -1; });
  refused("row 30", [](auto& m) { m.y[29] = std::nan(""); }, Errc::not_finite);
  refused("no row has a positive weight", [](auto& m) { m.weights.resize(30); });
  refused("need the method fast_reml", [](auto& m) { m.options.family = {quasi_poisson}; });
  refused("has a theta", [](auto& m) { m.options.family.theta = 1; });
  refused("gamma", [](auto& m) { m.options.gamma = 0; });
  refused("scale", [](auto& m) { m.options.scale = 2; });
  refused("rho needs a Gaussian", [](auto& m) { m.options.rho = 0.5; });
  refused("series_starts", [](auto& m) { m.options.series_starts = {30}; });
  refused("start has 1 values", [](auto& m) { m.options.start = {1}; });
  refused("process", [](auto& m) { m.options.process = 1; });
  refused("penalty 1 does not lie within", [](auto& m) { m.penalties[0].first = 2; });
  refused("earlier penalty", [](auto& m) { m.penalties[0].shares = 0; });
  refused("only one of", [](auto& m) { m.penalties[0].start = m.penalties[0].lambda = 1; });
  refused("lambda must be", [](auto& m) { m.penalties[0].lambda = -1; });
  refused("rank above the 2", [](auto& m) { m.penalties[0].rank = 2; });
  refused("not positive semidefinite", [](auto& m) { m.storage[0][0] = -5; });
  refused(
      "cancelled", [](auto& m) { m.options.progress = [](const FitProgress&) { return false; }; }, Errc::not_converged);
  refused("after 1 iterations", [](auto& m) { m.options.max_iterations = 1; }, Errc::not_converged);
  refused("processes", [](auto& m) { m.options.sum = [](std::span<double>) { return false; }; }, Errc::backend_failure);
}

CONTRACT_TEST("predict takes a new design, an offset, and either scale") {
  Device& device = target.device;
  SmallModel model = wavy_model(40, {poisson});
  model.penalties[0].lambda = 1;
  const Fit found = model.fit(device, 0, 30).value();
  Design fresh = model.design(device, 30, 10);
  const Values covariance = fetch(device, found.covariance);
  const auto x = [&](Index i, Index j) { return model.columns[j][30 + i]; };
  const Values mean = values_of(10, [&](Index i) {
    return std::exp(0.5 + total(values_of(7, [&](Index j) { return x(i, j) * found.coefficients[j]; })));
  });
  const Values errors = values_of(10, [&](Index i) {
    return mean[i] *
           std::sqrt(total(values_of(49, [&](Index e) { return x(i, e % 7) * covariance[e] * x(i, e / 7); })));
  });
  const auto offset = upload(device, view(Values(10, 0.5))).value();
  const Prediction predicted = predict(device, fresh, found, {.offset = offset, .response = true}).value();
  expect_close(fetch(device, predicted.values), mean, 1e-13, "the means");
  expect_close(fetch(device, predicted.standard_errors), errors, 1e-12, "their errors");

  expect_error(predict(device, fresh, Fit{}), Errc::invalid_argument);
  expect_error(predict(device, fresh, found, {.offset = offset.view().block(0, 0, 1, 1)}), Errc::invalid_argument);
  model.columns.pop_back();
  Design narrow = model.design(device);
  expect_error(predict(device, narrow, found), Errc::invalid_argument);
}

CONTRACT_TEST("two processes that share the rows give the fit of one") {
  need_size(300);
  const auto make = [] {
    SmallModel model = wavy_model(120, {negative_binomial});
    model.add_tensor(2, 3, 4);
    model.add_column([](Index i) { return 1e9 + static_cast<double>(i); });
    model.add_column([](Index i) { return i >= 115 ? 1 : 0; });
    std::fill_n(&model.y[115], 5, 0);
    return model;
  };
  std::array<std::span<double>, 2> parts;
  std::barrier meeting(2, [&]() noexcept {
    for (std::size_t i = 0; i < parts[0].size(); ++i) parts[1][i] = parts[0][i] += parts[1][i];
  });
  std::array<Values, 2> found;
  const auto work = [&](int process) {
    Device device = target.open();
    SmallModel model = make();
    model.options.process = process;
    model.options.sum = [&](std::span<double> values) {
      parts.at(process) = values;
      meeting.arrive_and_wait();
      return true;
    };
    found.at(process) = model.fit(device, 50 * process, 50 + 20 * process).value().edf;
  };
  std::thread second(work, 1);
  work(0);
  second.join();
  CHECK(found[0] == found[1]);
  expect_close({total(found[0])}, {total(make().fit(target.device).value().edf)}, 1e-5, "the edf");
}

}  // namespace
}  // namespace gamhal::test
