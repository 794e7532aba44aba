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

/// Rounding in the product moves a curvature by a few units of roundoff, so one within this of zero has no sure sign.
constexpr double least_curvature = 256 * unit_roundoff;

/// The probe has passed once its residual is this short. That is also about the chance that it misses a null vector.
constexpr double probe_residual = 0x1p-20;

/// A run of pivots below these betrays many eigenvalues that are smaller still, and lost in the factor's error.
constexpr double weak_for_one_product = 0x1p-5;
constexpr double weak_for_split_products = 0x1p-13;
constexpr double weak_shifts = 16;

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

/// Whether the reason lies in A, so that no other factor can help.
bool blames_matrix(FallbackReason reason) {
  return reason == FallbackReason::negative_curvature || reason == FallbackReason::nearly_singular;
}

/// Refines one group of right-hand sides with the engine's current factor.
class Iteration {
 public:
  /// `budget` is the number of further steps beyond which another route is quicker.
  Iteration(RefinementEngine& engine, const RefinementOptions& options, DeviceView<const double> b, bool probe,
            double budget)
      : engine_(&engine),
        tolerance_(options.tolerance),
        acceptable_(std::max(8.0, std::sqrt(static_cast<double>(b.rows))) * unit_roundoff),
        probe_target_(probe_residual / std::sqrt(static_cast<double>(b.rows))),
        max_steps_(options.max_steps),
        budget_(budget),
        unfinished_((1U << b.cols) - 1),
        probe_(probe ? 1U << b.cols : 0) {
    previous_true_error_.fill(infinity);
  }

  /// Gives `none` once every column has a true residual that is good enough, and the probe has passed.
  Result<FallbackReason> run() {
    while (unfinished_.any()) {
      GAMHAL_TRY(const FallbackReason interruption, descend());
      // Rounding alone can interrupt a column that is already solved, so the true residual has the last word on it.
      GAMHAL_TRY(progress_, engine_->measure());
      if (refusal_ != FallbackReason::none) return refusal_;
      bool stalled = false;
      for (std::size_t c = 0; c < unfinished_.size(); ++c) {
        if (!unfinished_[c]) continue;
        const double error = progress_[c].backward_error;
        const bool stuck = !(error < least_gain * previous_true_error_[c]);
        unfinished_[c] = !(error <= tolerance_ || (stuck && error <= acceptable_));
        stalled = stalled || (stuck && unfinished_[c]);
        previous_true_error_[c] = error;
      }
      if (unfinished_.none()) break;
      if (interruption != FallbackReason::none) return interruption;
      if (stalled) return FallbackReason::stalled;
    }
    return finish_probe();
  }

  [[nodiscard]] int steps() const { return steps_; }
  [[nodiscard]] const Progress& progress() const { return progress_; }

 private:
  /// Steps the columns, and with them the probe until it has passed.
  Result<Progress> step(ColumnSet columns) {
    const ColumnSet active = columns | probe_;
    GAMHAL_TRY(const Progress progress, engine_->step(active));
    for (std::size_t c = 0; c < active.size(); ++c) {
      if (!active[c]) continue;
      const double curvature = progress[c].curvature;
      if (curvature <= least_curvature) {
        refusal_ = curvature < -least_curvature ? FallbackReason::negative_curvature : FallbackReason::nearly_singular;
        break;
      }
      if (!probe_[c]) continue;
      if (std::isnan(curvature + progress[c].backward_error)) refusal_ = FallbackReason::stalled;
      if (progress[c].residual <= probe_target_) probe_.reset();
    }
    return progress;
  }

  /// Steps until each column's updated residual is below its target, or one correction should take it there.
  Result<FallbackReason> descend() {
    // Leaves a little room for the rounding in the true residual.
    const double target = 0.9 * std::max(tolerance_, unit_roundoff);
    std::vector<double> worst_errors;
    for (ColumnSet active = unfinished_; active.any();) {
      if (steps_ == max_steps_) return FallbackReason::step_limit;
      if (too_slow(worst_errors, target)) return FallbackReason::too_slow;
      ++steps_;
      if (probe_.none() && one_step_from(worst_errors, target)) {
        GAMHAL_TRY(engine_->correct(active));
        return FallbackReason::none;
      }
      GAMHAL_TRY(const Progress progress, step(active));
      if (refusal_ != FallbackReason::none) return refusal_;
      double worst = 0;
      for (std::size_t c = 0; c < active.size(); ++c) {
        if (!active[c]) continue;
        const double error = progress[c].backward_error;
        if (!std::isfinite(error)) return FallbackReason::stalled;
        active[c] = error > target;
        if (active[c] && std::isnan(progress[c].curvature)) return FallbackReason::stalled;
        worst = std::max(worst, error);
      }
      worst_errors.push_back(worst);
    }
    return finish_probe();
  }

  /// The probe outlasts the columns where they are easy, or their tolerance is loose. A low `max_steps` is not for it.
  Result<FallbackReason> finish_probe() {
    const int most_steps = std::max(max_steps_, RefinementOptions{}.max_steps);
    for (int alone = 0; probe_.any() && refusal_ == FallbackReason::none; ++alone) {
      if (alone == most_steps) return refusal_ = FallbackReason::step_limit;
      if (alone > budget_) return refusal_ = FallbackReason::too_slow;
      GAMHAL_TRY(step({}));
    }
    return refusal_;
  }

  /// A correction is safe only with a factor so good that the length of a step hardly matters.
  [[nodiscard]] static bool one_step_from(const std::vector<double>& errors, double target) {
    constexpr double slowest_rate = 1.0 / 16;
    if (errors.size() < 2) return false;
    const double rate = errors.back() / errors[errors.size() - 2];
    return rate <= slowest_rate && errors.back() * rate <= target;
  }

  [[nodiscard]] bool too_slow(const std::vector<double>& errors, double target) const {
    if (errors.size() <= rate_window || budget_ == infinity) return false;
    const double gain_per_step = std::log(errors[errors.size() - 1 - rate_window] / errors.back()) / rate_window;
    return gain_per_step * budget_ < std::log(errors.back() / target);
  }

  RefinementEngine* engine_;
  double tolerance_;
  double acceptable_;
  double probe_target_;
  int max_steps_;
  double budget_;
  ColumnSet unfinished_;
  ColumnSet probe_;                                ///< Its column, until it has passed.
  FallbackReason refusal_ = FallbackReason::none;  ///< What no small residual can overrule.
  std::array<double, refinement_columns> previous_true_error_{};
  Progress progress_{};
  int steps_ = 0;
};

/// Solves with the factor of `report.route`, and sets the rest of the report.
Result<> attempt(RefinementEngine& engine, DeviceView<const double> b, DeviceView<double> x,
                 const RefinementOptions& options, RefinementReport& report) {
  const bool split = report.route != RefinementRoute::one_product;
  const double shift = report.route == RefinementRoute::shifted ? shift_for(b.rows) : 0;
  // A split factor is given up only for the direct solve.
  double weak_pivot = weak_for_one_product;
  if (split) weak_pivot = options.fallback ? weak_for_split_products + weak_shifts * shift : 0;
  GAMHAL_TRY(report.fallback, engine.factor(split, shift, weak_pivot));
  report.backward_error = report.relative_residual = 0;

  // A split factor needs a few steps of its own. With fallback off, only the step limit ends its attempt.
  constexpr double steps_after_split = 4;
  const RefinementCosts costs = engine.costs();
  double budget = costs.split_factor + steps_after_split;
  if (split) budget = options.fallback ? costs.direct_solve : infinity;

  int most_steps = 0;
  for (Index first = 0; first < std::max<Index>(b.cols, 1) && report.fallback == FallbackReason::none;
       first += refinement_width) {
    const auto columns = column_group(b, first);
    const bool probe = first == 0;
    GAMHAL_TRY(engine.begin(columns, probe));
    Iteration iteration(engine, options, columns, probe, budget);
    GAMHAL_TRY(report.fallback, iteration.run());
    most_steps = std::max(most_steps, iteration.steps());
    note_errors(iteration.progress(), columns.cols, report);
    if (report.fallback == FallbackReason::none && !columns.empty()) {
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
    if (report.fallback == FallbackReason::none || blames_matrix(report.fallback)) return report;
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
    GAMHAL_TRY(engine.begin(columns, false));
    GAMHAL_TRY(engine.adopt(column_group(x, first)));
    GAMHAL_TRY(const Progress progress, engine.measure());
    note_errors(progress, columns.cols, report);
  }
  return ok();
}

}  // namespace gamhal::hal
