#include "hal/refinement_policy.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

#include "hal/call.hpp"

namespace gamhal::hal {
namespace {

constexpr double unit_roundoff = 0x1p-53;
constexpr double infinity = std::numeric_limits<double>::infinity();

/// A rate is judged over this many steps, since conjugate gradients do not fall evenly.
constexpr std::size_t rate_window = 3;

/// A true residual that is not this much below the previous one has stalled.
constexpr double least_gain = 0.5;

/// The shift must exceed the 2-norm of the fp32 factor's error, a few 2⁻²⁴ per entry of a matrix with diagonal up to 4.
double shift_for(Index n) { return 0x1p-22 * std::max(8.0, std::sqrt(static_cast<double>(n))); }

template <class T>
DeviceView<T> column_group(DeviceView<T> all, Index first) {
  return all.block(0, first, all.rows, std::min<Index>(refinement_width, all.cols - first));
}

void note_errors(const Progress& progress, Index columns, RefinementReport& report) {
  for (std::size_t c = 0; c < static_cast<std::size_t>(columns); ++c) {
    report.backward_error = std::max(report.backward_error, progress[c].backward_error);
    report.relative_residual = std::max(report.relative_residual, progress[c].relative_residual);
  }
}

/// Refines one group of right-hand sides with the engine's current factor.
class Iteration {
 public:
  /// `budget` is the number of further steps beyond which another route is quicker.
  Iteration(RefinementEngine& engine, const RefinementOptions& options, DeviceView<const double> b, double budget)
      : engine_(&engine),
        tolerance_(options.tolerance),
        acceptable_(std::max(8.0, std::sqrt(static_cast<double>(b.rows))) * unit_roundoff),
        max_steps_(options.max_steps),
        budget_(budget),
        unfinished_((1U << b.cols) - 1) {
    previous_true_error_.fill(infinity);
  }

  /// Gives `none` once every column has a true residual that is good enough.
  Result<FallbackReason> run() {
    while (true) {
      GAMHAL_TRY(const FallbackReason interruption, descend());
      // Rounding alone can interrupt a column that is already solved, so the true residual has the last word.
      GAMHAL_TRY(progress_, engine_->measure());
      bool stalled = false;
      for (std::size_t c = 0; c < unfinished_.size(); ++c) {
        if (!unfinished_[c]) continue;
        const double error = progress_[c].backward_error;
        const bool stuck = !(error < least_gain * previous_true_error_[c]);
        unfinished_[c] = !(error <= tolerance_ || (stuck && error <= acceptable_));
        stalled = stalled || (stuck && unfinished_[c]);
        previous_true_error_[c] = error;
      }
      if (unfinished_.none()) return FallbackReason::none;
      if (interruption != FallbackReason::none) return interruption;
      if (stalled) return FallbackReason::stalled;
    }
  }

  [[nodiscard]] int steps() const { return steps_; }
  [[nodiscard]] const Progress& progress() const { return progress_; }

 private:
  /// Steps until each column's updated residual is below its target.
  Result<FallbackReason> descend() {
    // Leaves a little room for the rounding in the true residual.
    const double target = 0.9 * std::max(tolerance_, unit_roundoff);
    std::vector<double> worst_errors;
    for (ColumnSet active = unfinished_; active.any();) {
      if (steps_ == max_steps_) return FallbackReason::step_limit;
      if (too_slow(worst_errors, target)) return FallbackReason::too_slow;
      GAMHAL_TRY(const Progress progress, engine_->step(active));
      ++steps_;
      double worst = 0;
      for (std::size_t c = 0; c < active.size(); ++c) {
        if (!active[c]) continue;
        const double error = progress[c].backward_error;
        if (!std::isfinite(error)) return FallbackReason::stalled;
        active[c] = error > target;
        if (active[c] && !progress[c].curved) return FallbackReason::negative_curvature;
        worst = std::max(worst, error);
      }
      worst_errors.push_back(worst);
    }
    return FallbackReason::none;
  }

  [[nodiscard]] bool too_slow(const std::vector<double>& errors, double target) const {
    if (errors.size() <= rate_window || budget_ == infinity) return false;
    const double gain_per_step = std::log(errors[errors.size() - 1 - rate_window] / errors.back()) / rate_window;
    return gain_per_step * budget_ < std::log(errors.back() / target);
  }

  RefinementEngine* engine_;
  double tolerance_;
  double acceptable_;
  int max_steps_;
  double budget_;
  ColumnSet unfinished_;
  std::array<double, refinement_width> previous_true_error_{};
  Progress progress_{};
  int steps_ = 0;
};

/// Solves with the factor of `report.route`, and sets the rest of the report.
Result<> attempt(RefinementEngine& engine, DeviceView<const double> b, DeviceView<double> x,
                 const RefinementOptions& options, RefinementReport& report) {
  const bool split = report.route != RefinementRoute::one_product;
  GAMHAL_TRY(const bool factored,
             engine.factor(split, report.route == RefinementRoute::shifted ? shift_for(b.rows) : 0));
  report.fallback = factored ? FallbackReason::none : FallbackReason::breakdown;
  report.backward_error = report.relative_residual = 0;

  // A split factor needs a few steps of its own. With fallback off, only the step limit ends its attempt.
  constexpr double steps_after_split = 4;
  const RefinementCosts costs = engine.costs();
  double budget = costs.split_factor + steps_after_split;
  if (split) budget = options.fallback ? costs.direct_solve : infinity;

  int most_steps = 0;
  for (Index first = 0; first < b.cols && report.fallback == FallbackReason::none; first += refinement_width) {
    const auto columns = column_group(b, first);
    GAMHAL_TRY(engine.begin(columns));
    Iteration iteration(engine, options, columns, budget);
    GAMHAL_TRY(report.fallback, iteration.run());
    most_steps = std::max(most_steps, iteration.steps());
    note_errors(iteration.progress(), columns.cols, report);
    if (report.fallback == FallbackReason::none) {
      GAMHAL_TRY(engine.store(column_group(x, first)));
    }
  }
  report.steps += most_steps;
  return ok();
}

}  // namespace

Result<RefinementReport> refine(RefinementEngine& engine, DeviceView<const double> b, DeviceView<double> x,
                                const RefinementOptions& options) {
  RefinementReport report{.route = options.start};
  if (report.route == RefinementRoute::one_product && !engine.costs().has_one_product) {
    report.route = RefinementRoute::split_products;
  }
  while (true) {
    GAMHAL_TRY(attempt(engine, b, x, options, report));
    if (report.fallback == FallbackReason::none) return report;
    if (report.route == RefinementRoute::one_product) {
      report.route = RefinementRoute::split_products;
    } else if (report.route == RefinementRoute::split_products && report.fallback == FallbackReason::breakdown) {
      // A shift cures a breakdown, but only slows an iteration that is slow already.
      report.route = RefinementRoute::shifted;
    } else {
      return report;
    }
  }
}

Result<> measure_solution(RefinementEngine& engine, DeviceView<const double> b, DeviceView<const double> x,
                          RefinementReport& report) {
  report.backward_error = report.relative_residual = 0;
  for (Index first = 0; first < b.cols; first += refinement_width) {
    const auto columns = column_group(b, first);
    GAMHAL_TRY(engine.begin(columns));
    GAMHAL_TRY(engine.adopt(column_group(x, first)));
    GAMHAL_TRY(const Progress progress, engine.measure());
    note_errors(progress, columns.cols, report);
  }
  return ok();
}

}  // namespace gamhal::hal
