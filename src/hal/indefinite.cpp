// DampedCholeskyPlan, which searches for a damping with a CholeskyPlan, and PivotedCholeskyPlan.
#include "hal/indefinite.hpp"

#include <cmath>
#include <limits>

#include "gamhal/cholesky.hpp"
#include "hal/arguments.hpp"
#include "hal/device.hpp"
#include "hal/plan_core.hpp"

namespace gamhal {

struct DampedCholeskyPlan::State {
  Device device;
  DampingOptions options;
  CholeskyPlan<double> plan;
  DeviceMatrix<double> damped;
  DeviceMatrix<double> logdet;
  bool factored = false;

  Result<DampedFactor> attempt(DeviceView<const double> a, double damping) {
    if (damping > 0) {
      GAMHAL_TRY(device.backend()->damp(a, damping, damped));
      a = damped.view();
    }
    GAMHAL_TRY(plan.factor(a));
    GAMHAL_TRY(plan.logdet(logdet));
    GAMHAL_TRY(plan.check());
    DampedFactor result{.damping = damping};
    GAMHAL_TRY(download(device, logdet, HostView<double>::column(&result.damped_logdet, 1)));
    factored = true;
    return result;
  }
};

DampedCholeskyPlan::DampedCholeskyPlan(std::unique_ptr<State> state) noexcept : state_(std::move(state)) {}
DampedCholeskyPlan::DampedCholeskyPlan(DampedCholeskyPlan&&) noexcept = default;
DampedCholeskyPlan& DampedCholeskyPlan::operator=(DampedCholeskyPlan&&) noexcept = default;
DampedCholeskyPlan::~DampedCholeskyPlan() = default;

Result<DampedCholeskyPlan> DampedCholeskyPlan::create(Device& device, Index n, const DampingOptions& options) noexcept {
  return hal::public_call("DampedCholeskyPlan::create", [&]() -> Result<DampedCholeskyPlan> {
    if (!(options.first > 0 && options.growth >= 2 && options.most >= options.first && std::isfinite(options.most))) {
      return hal::invalid("the dampings need 0 < first <= most, a finite most, and growth >= 2");
    }
    GAMHAL_TRY(auto plan, CholeskyPlan<double>::create(device, n));
    GAMHAL_TRY(auto damped, DeviceMatrix<double>::create(device, n, n));
    GAMHAL_TRY(auto logdet, DeviceMatrix<double>::create(device, 1, 1));
    return DampedCholeskyPlan(std::make_unique<State>(
        State{Device(device.backend()), options, std::move(plan), std::move(damped), std::move(logdet)}));
  });
}

Result<DampedFactor> DampedCholeskyPlan::factor(DeviceView<const double> a) noexcept {
  return hal::plan_call("DampedCholeskyPlan::factor", state_, [&](State& state) -> Result<DampedFactor> {
    GAMHAL_TRY(hal::Arguments(*state.device.backend()).required("a", a, hal::shape_of(state.damped.view())));
    GAMHAL_TRY(state.device.synchronize());  // Refuses a graph capture before anything is queued.
    state.factored = false;
    auto result = state.attempt(a, 0);
    double damping = state.options.first;
    while (!result && result.error().code == Errc::not_positive_definite && damping <= state.options.most) {
      result = state.attempt(a, damping);
      damping *= state.options.growth;
    }
    return result;
  });
}

Result<> DampedCholeskyPlan::solve(DeviceView<const double> b, DeviceView<double> x) noexcept {
  return hal::plan_call("DampedCholeskyPlan::solve", state_, [&](State& state) -> Result<> {
    if (!state.factored) return hal::invalid("the plan holds no factor; call factor first");
    GAMHAL_TRY(state.device.synchronize());
    GAMHAL_TRY(state.plan.solve(b, x));
    return state.plan.check();
  });
}

struct PivotedCholeskyPlan::State {
  std::shared_ptr<hal::Backend> backend;
  hal::Shape square;
  double tolerance;
  std::unique_ptr<hal::PivotingEngine> engine;  ///< Null for an empty matrix.
  bool factored = false;

  [[nodiscard]] Result<> need_factor() const {
    return factored ? ok() : hal::invalid("the plan holds no factor; call factor first");
  }
};

PivotedCholeskyPlan::PivotedCholeskyPlan(std::unique_ptr<State> state) noexcept : state_(std::move(state)) {}
PivotedCholeskyPlan::PivotedCholeskyPlan(PivotedCholeskyPlan&&) noexcept = default;
PivotedCholeskyPlan& PivotedCholeskyPlan::operator=(PivotedCholeskyPlan&&) noexcept = default;
PivotedCholeskyPlan::~PivotedCholeskyPlan() = default;

Result<PivotedCholeskyPlan> PivotedCholeskyPlan::create(Device& device, Index n,
                                                        const PivotingOptions& options) noexcept {
  return hal::public_call("PivotedCholeskyPlan::create", [&]() -> Result<PivotedCholeskyPlan> {
    GAMHAL_TRY(auto* backend, hal::backend_of(device));
    GAMHAL_TRY(hal::dense_bytes({n, n}, sizeof(double)));
    const double tolerance =
        options.tolerance.value_or(16 * static_cast<double>(n) * std::numeric_limits<double>::epsilon());
    if (!(tolerance >= 0 && tolerance < 1)) return hal::invalid("tolerance must be at least 0 and below 1");
    auto state = std::make_unique<State>(State{device.backend(), {n, n}, tolerance, nullptr});
    if (n > 0) {
      GAMHAL_TRY(state->engine, backend->make_pivoting(n));
    }
    return PivotedCholeskyPlan(std::move(state));
  });
}

Result<Pivoting> PivotedCholeskyPlan::factor(DeviceView<const double> a, DeviceView<double> lower) noexcept {
  return hal::plan_call("PivotedCholeskyPlan::factor", state_, [&](State& state) -> Result<Pivoting> {
    hal::Arguments views(*state.backend);
    GAMHAL_TRY(views.required("a", a, state.square));
    GAMHAL_TRY(views.optional("lower", lower, state.square));
    state.factored = false;
    auto result = state.engine ? state.engine->factor(a, state.tolerance, lower) : Pivoting{};
    state.factored = result.has_value();
    return result;
  });
}

Result<> PivotedCholeskyPlan::solve(DeviceView<const double> b, DeviceView<double> x) noexcept {
  return hal::plan_call("PivotedCholeskyPlan::solve", state_, [&](State& state) -> Result<> {
    hal::Arguments views(*state.backend);
    GAMHAL_TRY(hal::check_system(state.square, hal::shape_of(b)));
    GAMHAL_TRY(views.required("b", b, hal::shape_of(b)));
    GAMHAL_TRY(views.required("x", x, hal::shape_of(b), "b"));
    GAMHAL_TRY(state.need_factor());
    return x.empty() ? ok() : state.engine->solve(b, x);
  });
}

Result<double> PivotedCholeskyPlan::logdet() noexcept {
  return hal::plan_call("PivotedCholeskyPlan::logdet", state_, [](State& state) -> Result<double> {
    GAMHAL_TRY(state.need_factor());
    return state.engine ? state.engine->logdet() : 0.0;
  });
}

Result<> PivotedCholeskyPlan::inverse(DeviceView<double> out) noexcept {
  return hal::plan_call("PivotedCholeskyPlan::inverse", state_, [&](State& state) -> Result<> {
    GAMHAL_TRY(hal::Arguments(*state.backend).required("out", out, state.square));
    GAMHAL_TRY(state.need_factor());
    return state.engine ? state.engine->inverse(out) : ok();
  });
}

}  // namespace gamhal
