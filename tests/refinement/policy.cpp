// The refinement policy against a scripted engine, which forces what real matrices cannot force reliably.
#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "hal/refinement_policy.hpp"
#include "refinement/checks.hpp"

namespace gamhal::test {
namespace {

using enum RefinementRoute;
constexpr double unit = 0x1p-53;

/// How one factor behaves.
struct Act {
  bool factors = true;
  double rate = 1e-6;  ///< What a step multiplies the error by.
  double floor = 0;    ///< Below which the true residual never falls, though the updated one does.
  double curvature = 0.1;
  double probe_rate = 1e-6;
  double pivots = 1;
  Index slow_column = no_index;  ///< A column of B whose rate is 0.01.
};

class ScriptedEngine final : public hal::RefinementEngine {
 public:
  explicit ScriptedEngine(std::vector<Act> acts, bool has_one_product = true)
      : acts_(std::move(acts)), has_one_product_(has_one_product) {}

  struct Factor {
    bool split;
    bool shifted;
    friend bool operator==(const Factor&, const Factor&) = default;
  };
  std::vector<Factor> factors;
  std::vector<int> steps;  ///< By column of B.
  int probe_steps = 0;
  int corrections = 0;
  Index stored_columns = 0;

  RefinementReport run(const RefinementOptions& options = {}, Index n = 100, Index columns = 1) {
    b_.assign(static_cast<std::size_t>(n * columns), 0);
    steps.assign(static_cast<std::size_t>(columns), 0);
    const auto b = DeviceView<double>::col_major(b_.data(), n, columns);
    return hal::refine(*this, b, b, options).value();
  }

  [[nodiscard]] hal::RefinementCosts costs() const noexcept override {
    return {.has_one_product = has_one_product_, .split_factor = 6, .direct_solve = 30};
  }
  Result<bool> load(hal::SymmetricInput<double> /*input*/) override { return true; }
  Result<> adopt(DeviceView<const double> /*x*/) override { return ok(); }

  Result<FallbackReason> factor(bool split, double shift, double weak_pivot) override {
    act_ = acts_.at(factors.size());
    factors.push_back({split, shift > 0});
    if (act_.pivots < weak_pivot) return FallbackReason::too_slow;
    return act_.factors ? FallbackReason::none : FallbackReason::breakdown;
  }

  Result<> begin(DeviceView<const double> b, bool /*probe*/) override {
    columns_ = static_cast<std::size_t>(b.cols);
    first_ = static_cast<std::size_t>((b.data - b_.data()) / b.rows);
    progress_.fill({.backward_error = 1, .residual = 1});
    return ok();
  }

  Result<hal::Progress> step(hal::ColumnSet active) override {
    for (std::size_t c = 0; c < active.size(); ++c) {
      if (!active[c]) continue;
      ++(c == columns_ ? probe_steps : steps.at(first_ + c));
      progress_.at(c).curvature = act_.curvature;
      progress_.at(c).residual *= act_.probe_rate;
      progress_.at(c).backward_error *= std::cmp_equal(first_ + c, act_.slow_column) ? 0.01 : act_.rate;
    }
    return progress_;
  }

  Result<> correct(hal::ColumnSet active) override {
    ++corrections;
    step(active).value();
    return ok();
  }

  Result<hal::Progress> measure() override {
    for (auto& column : progress_) column.backward_error = std::max(column.backward_error, act_.floor);
    return progress_;
  }

  Result<> store(DeviceView<double> x) override {
    stored_columns += x.cols;
    return ok();
  }

 private:
  std::vector<Act> acts_;
  bool has_one_product_;
  Act act_;
  std::vector<double> b_;
  std::size_t first_ = 0;
  std::size_t columns_ = 0;
  hal::Progress progress_{};
};

using Factors = std::vector<ScriptedEngine::Factor>;
constexpr Act good{};
constexpr Act breaks{.factors = false};

HOST_TEST("a breakdown steps up one route at a time") {
  ScriptedEngine first({good});
  expect_route(first.run(), one_product);
  CHECK(first.steps.at(0) == 3);
  CHECK((first.probe_steps == 2 && first.corrections == 1));

  ScriptedEngine second({breaks, good});
  expect_route(second.run(), split_products);

  ScriptedEngine third({breaks, breaks, good});
  expect_route(third.run(), shifted);
  CHECK(third.factors == Factors{{false, false}, {true, false}, {true, true}});

  ScriptedEngine none({breaks, breaks, breaks});
  expect_route(none.run(), shifted, FallbackReason::breakdown);
  CHECK(none.stored_columns == 0);
}

HOST_TEST("the same factor is not tried twice") {
  ScriptedEngine engine({breaks, good}, false);
  expect_route(engine.run(), shifted);
  CHECK(engine.factors == Factors{{true, false}, {true, true}});
}

HOST_TEST("a slow iteration steps up early and is not shifted") {
  ScriptedEngine cured({{.rate = 0.3}, good});
  const RefinementReport report = cured.run();
  expect_route(report, split_products);
  CHECK(report.steps == cured.steps.at(0));
  CHECK(report.steps <= 8);

  ScriptedEngine hopeless({{.rate = 0.9}, {.rate = 0.9}});
  expect_route(hopeless.run(), split_products, FallbackReason::too_slow);
  CHECK(hopeless.steps.at(0) <= 10);

  ScriptedEngine diverging({{.rate = 3}}, false);
  expect_route(diverging.run(), split_products, FallbackReason::too_slow);
}

HOST_TEST("without a fall-back only the step limit ends a slow iteration") {
  ScriptedEngine slow({{.rate = 0.45}}, false);
  expect_route(slow.run({.fallback = false}), split_products);

  ScriptedEngine slower({{.rate = 0.9}}, false);
  expect_route(slower.run({.max_steps = 17, .fallback = false}), split_products, FallbackReason::step_limit);
  CHECK(slower.steps.at(0) == 17);
  CHECK(slower.stored_columns == 0);
}

HOST_TEST("the true residual decides") {
  // max(8, √n) is 10 at n = 100, and 8 at n = 9.
  const auto outcome = [](double floor, Index n) {
    ScriptedEngine engine({{.floor = floor * unit}}, false);
    const RefinementReport report = engine.run({}, n);
    CHECK(report.backward_error == floor * unit);
    CHECK(engine.stored_columns == (report.fallback == FallbackReason::none ? 1 : 0));
    return report;
  };
  expect_route(outcome(8, 9), split_products);
  expect_route(outcome(8.1, 9), split_products, FallbackReason::stalled);
  expect_route(outcome(10, 100), split_products);
  expect_route(outcome(10.1, 100), split_products, FallbackReason::stalled);
  expect_route(outcome(1e6, 100), split_products, FallbackReason::stalled);
}

HOST_TEST("negative curvature and NaN are never a success") {
  ScriptedEngine indefinite({{.rate = 0, .curvature = -1e-9}});
  expect_route(indefinite.run(), one_product, FallbackReason::negative_curvature);
  CHECK(indefinite.stored_columns == 0);

  for (const double curvature : {-unit, 0.0, unit}) {
    ScriptedEngine singular({{.rate = 0, .curvature = curvature}});
    expect_route(singular.run(), one_product, FallbackReason::nearly_singular);
    CHECK(singular.stored_columns == 0);
  }

  ScriptedEngine not_a_number({{.rate = std::nan("")}}, false);
  expect_route(not_a_number.run(), split_products, FallbackReason::stalled);
  CHECK(not_a_number.stored_columns == 0);
}

HOST_TEST("no solution counts until the probe has passed") {
  for (const Index columns : {0, 1, 4, 6}) {
    ScriptedEngine stuck({{.probe_rate = 1}}, false);
    expect_route(stuck.run({}, 100, columns), split_products, FallbackReason::too_slow);
    CHECK(stuck.stored_columns == 0);

    ScriptedEngine unhurried({{.probe_rate = 1}}, false);
    expect_route(unhurried.run({.fallback = false}, 100, columns), split_products, FallbackReason::step_limit);

    ScriptedEngine slow({{.probe_rate = 0.1}}, false);
    const RefinementReport report = slow.run({.max_steps = 3}, 100, columns);
    expect_route(report, split_products);
    CHECK((slow.probe_steps == 8 && report.steps == (columns == 0 ? 0 : 3)));
  }
}

HOST_TEST("a factor with weak pivots is given up only where a better one can follow") {
  ScriptedEngine poor({{.pivots = 1e-3}, {.pivots = 1e-3}});
  expect_route(poor.run(), split_products);

  constexpr Act weak{.pivots = 1e-6};
  ScriptedEngine hopeless({weak, weak});
  expect_route(hopeless.run(), split_products, FallbackReason::too_slow);
  CHECK(hopeless.steps.at(0) == 0);

  ScriptedEngine persistent({weak, weak});
  expect_route(persistent.run({.fallback = false}), split_products);
}

HOST_TEST("each column takes only the steps that it needs") {
  ScriptedEngine engine({{.slow_column = 5}}, false);
  const RefinementReport report = engine.run({}, 100, 7);
  expect_route(report, split_products);
  CHECK(engine.steps == std::vector{3, 3, 3, 3, 3, 8, 3});
  CHECK(report.steps == 8);
  CHECK(engine.stored_columns == 7);

  ScriptedEngine limited({{.slow_column = 5}}, false);
  expect_route(limited.run({.max_steps = 5}, 100, 7), split_products, FallbackReason::step_limit);
}

}  // namespace
}  // namespace gamhal::test
