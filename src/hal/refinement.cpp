// RefinementPlan and its one-call form: checks the arguments, runs the policy, and falls back to fp64.
#include "gamhal/refinement.hpp"

#include <cmath>
#include <optional>
#include <sstream>
#include <utility>

#include "gamhal/cholesky.hpp"
#include "hal/device.hpp"
#include "hal/plan_core.hpp"
#include "hal/refinement_policy.hpp"
#include "hal/staging.hpp"

namespace gamhal {

const char* describe(RefinementRoute route) noexcept {
  switch (route) {
    case RefinementRoute::one_product:
      return "one product";
    case RefinementRoute::split_products:
      return "split products";
    case RefinementRoute::shifted:
      return "shifted";
    case RefinementRoute::fp64:
      return "fp64";
  }
  return "unknown";
}

const char* describe(FallbackReason reason) noexcept {
  switch (reason) {
    case FallbackReason::none:
      return "none";
    case FallbackReason::requested:
      return "requested";
    case FallbackReason::logdet_wanted:
      return "logdet wanted";
    case FallbackReason::breakdown:
      return "breakdown";
    case FallbackReason::negative_curvature:
      return "negative curvature";
    case FallbackReason::stalled:
      return "stalled";
    case FallbackReason::too_slow:
      return "too slow";
    case FallbackReason::step_limit:
      return "step limit";
    case FallbackReason::nearly_singular:
      return "nearly singular";
  }
  return "unknown";
}

namespace {

Result<> check_options(const RefinementOptions& options) {
  if (!(options.tolerance > 0 && options.tolerance < 1)) return hal::invalid("tolerance must lie between 0 and 1");
  if (options.max_steps < 0) return hal::invalid("max_steps is " + std::to_string(options.max_steps));
  if (options.start < RefinementRoute::one_product || options.start > RefinementRoute::fp64) {
    return hal::invalid("start is not a route");
  }
  return ok();
}

template <class T, Space S>
View<T, S> diagonal_of(View<T, S> a) {
  return {a.data, a.rows, 1, a.row_stride + a.col_stride, 0};
}

Error not_converged(const RefinementReport& report) {
  std::ostringstream detail;
  detail << describe(report.fallback) << " on the route \"" << describe(report.route) << "\" after " << report.steps
         << " steps";
  if (report.fallback != FallbackReason::breakdown) detail << ", at backward error " << report.backward_error;
  return {.code = Errc::not_converged, .detail = detail.str()};
}

}  // namespace

struct RefinementPlan::State {
  Device device;
  Index n;
  std::unique_ptr<hal::RefinementEngine> engine{};  ///< Null if n is 0.
  DeviceMatrix<double> logdet{};
  std::optional<CholeskyPlan<double>> direct{};

  Result<> make_direct() {
    if (!direct) {
      GAMHAL_TRY(auto plan, CholeskyPlan<double>::create(device, n));
      direct.emplace(std::move(plan));
    }
    return ok();
  }

  /// Fails as the direct solve does, with its pivot.
  Result<> judge_directly(DeviceView<const double> a) {
    GAMHAL_TRY(make_direct());
    GAMHAL_TRY(direct->factor(a));
    return direct->check();
  }

  Result<> solve_directly(DeviceView<const double> a, DeviceView<const double> b, DeviceView<double> x,
                          bool logdet_wanted, RefinementReport& report) {
    GAMHAL_TRY(make_direct());
    GAMHAL_TRY(direct->factor_and_solve(a, b, x, logdet_wanted ? logdet.view() : DeviceView<double>{}));
    GAMHAL_TRY(direct->check());
    if (logdet_wanted) {
      GAMHAL_TRY(download(device, logdet, HostView<double>::column(&report.logdet.emplace(), 1)));
    }
    report.route = RefinementRoute::fp64;
    return engine ? hal::measure_solution(*engine, b, x, report) : ok();
  }

  Result<RefinementReport> solve(hal::SymmetricInput<double> input, DeviceView<const double> b, DeviceView<double> x,
                                 const RefinementOptions& options) {
    const auto a = input.a;
    if (options.logdet || options.start == RefinementRoute::fp64) {
      GAMHAL_TRY(input.upload_all());
      input.upload_lines = nullptr;
    }
    if (engine) {
      GAMHAL_TRY(const bool positive_diagonal, engine->load(input));
      if (!positive_diagonal) {
        // An earlier pivot may fail first, and an entry that is not finite comes before either.
        GAMHAL_TRY(input.upload_all());
        GAMHAL_TRY(judge_directly(a));
        return Error{.code = Errc::not_positive_definite};
      }
    }
    RefinementReport report{.route = options.start};
    if (options.logdet) {
      report.fallback = FallbackReason::logdet_wanted;
    } else if (options.start == RefinementRoute::fp64) {
      report.fallback = FallbackReason::requested;
    } else {
      if (!engine) return report;
      GAMHAL_TRY(report, hal::refine(*engine, b, x, options));
      if (report.fallback == FallbackReason::none) return report;
      if (!options.fallback) {
        if (report.fallback == FallbackReason::nearly_singular) {
          GAMHAL_TRY(judge_directly(a));
        }
        return not_converged(report);
      }
    }
    GAMHAL_TRY(solve_directly(a, b, x, options.logdet, report));
    return report;
  }
};

RefinementPlan::RefinementPlan(std::unique_ptr<State> state) noexcept : state_(std::move(state)) {}
RefinementPlan::RefinementPlan(RefinementPlan&&) noexcept = default;
RefinementPlan& RefinementPlan::operator=(RefinementPlan&&) noexcept = default;
RefinementPlan::~RefinementPlan() = default;

Result<RefinementPlan> RefinementPlan::create(Device& device, Index n) noexcept {
  return hal::public_call("RefinementPlan::create", [&]() -> Result<RefinementPlan> {
    GAMHAL_TRY(auto* backend, hal::backend_of(device));
    GAMHAL_TRY(hal::dense_bytes({n, n, 1}, sizeof(double)));
    auto state = std::make_unique<State>(State{Device(device.backend()), n});
    GAMHAL_TRY(state->logdet, DeviceMatrix<double>::create(device, 1, 1));
    if (n > 0) {
      GAMHAL_TRY(state->engine, backend->make_refinement(n));
    }
    return RefinementPlan(std::move(state));
  });
}

Result<RefinementReport> RefinementPlan::solve(DeviceView<const double> a, DeviceView<const double> b,
                                               DeviceView<double> x, const RefinementOptions& options) noexcept {
  return hal::RefinementPlanAccess::solve(*this, {a}, b, x, options);
}

Result<RefinementReport> hal::RefinementPlanAccess::solve(RefinementPlan& plan, SymmetricInput<double> input,
                                                          DeviceView<const double> b, DeviceView<double> x,
                                                          const RefinementOptions& options) noexcept {
  using State = RefinementPlan::State;
  return hal::plan_call("RefinementPlan::solve", plan.state_, [&](State& state) -> Result<RefinementReport> {
    GAMHAL_TRY(check_options(options));
    hal::Arguments views(*state.device.backend());
    GAMHAL_TRY(views.required("a", input.a, {state.n, state.n, 1}));
    GAMHAL_TRY(hal::check_system(hal::shape_of(input.a), hal::shape_of(b)));
    GAMHAL_TRY(views.required("b", b, hal::shape_of(b)));
    GAMHAL_TRY(views.required("x", x, hal::shape_of(b)));
    return state.solve(std::move(input), b, x, options);
  });
}

Result<RefinedSolution> iterative_refinement_cholesky_solve(Device& device, HostView<const double> a,
                                                            HostView<const double> b,
                                                            const RefinementOptions& options) noexcept {
  return hal::public_call("iterative_refinement_cholesky_solve", [&]() -> Result<RefinedSolution> {
    GAMHAL_TRY(auto* backend, hal::backend_of(device));
    GAMHAL_TRY(check_options(options));
    GAMHAL_TRY(hal::check_host_view("a", a));
    GAMHAL_TRY(hal::check_host_view("b", b));
    GAMHAL_TRY(hal::check_system(hal::shape_of(a), hal::shape_of(b)));
    GAMHAL_TRY(hal::check_shape("a", hal::shape_of(a), {a.rows, a.rows, 1}));
    GAMHAL_TRY(auto plan, RefinementPlan::create(device, a.rows));

    RefinedSolution solution;
    hal::Staging staging(*backend);
    GAMHAL_TRY(const auto device_a, staging.room_for(a));
    GAMHAL_TRY(auto upload_lines, staging.send_lower(a, device_a));
    if (upload_lines) staging.send(diagonal_of(a), diagonal_of(device_a));
    GAMHAL_TRY(const auto device_b, staging.input(b));
    GAMHAL_TRY(solution.x, Matrix<double>::create(b.rows, b.cols));
    GAMHAL_TRY(const auto device_x, staging.output(solution.x.view()));
    GAMHAL_TRY(staging.upload());
    GAMHAL_TRY(solution.report, hal::RefinementPlanAccess::solve(plan, {device_a, std::move(upload_lines)}, device_b,
                                                                 device_x, options));
    GAMHAL_TRY(staging.download());
    return solution;
  });
}

Result<RefinedSolution> iterative_refinement_cholesky_solve(HostView<const double> a, HostView<const double> b,
                                                            const RefinementOptions& options) noexcept {
  return hal::on_default_device("iterative_refinement_cholesky_solve", [&](Device& device) {
    return iterative_refinement_cholesky_solve(device, a, b, options);
  });
}

}  // namespace gamhal
