#include "fit/methods.hpp"

#include <algorithm>

namespace gamhal::fitter {
namespace {

/// Each scan that finds a better minimum is followed by another, up to this many.
constexpr int most_scans = 8;
/// With fewer rows to a column, the score may fall from the start toward a fit that interpolates, past its minimum.
constexpr double few_rows = 3;
/// With so few rows beyond those, it often has several minima, and further starts cost little.
constexpr double small_sample = 1000;
/// `fast_reml` ends within this slope, and this squared distance in standard errors, of its fixed point.
constexpr double working_flat = 1e-4;
constexpr double working_tolerance = 1e-7;
/// Its Newton steps on one working model. They cost less than the next XᵀWX, which they can spare.
constexpr int steps_per_model = 3;
/// It can cycle, so from this iteration on it takes one shortened step.
constexpr int damped_from = 30;
/// With this many rows to a column, `reml` begins with a few such iterations, which are far cheaper than its own and
/// end close to its minimum.
constexpr double many_rows = 100;
constexpr int most_approaches = 10;
constexpr double close_slope = 0.03;

class Search {
 public:
  Search(const Model& model, const Smoothing& smoothing, const FitOptions& options, Index unpenalized, int& iterations)
      : model_(model),
        smoothing_(smoothing),
        options_(options),
        iterations_(iterations),
        estimates_theta_(model.rows.family().theta && !options.family.theta),
        // mgcv's bam takes Newton's weights only where it estimates θ.
        observed_(options.method == Method::reml ? !model.rows.is_canonical() : estimates_theta_),
        pirls_(model, observed_ ? Information::observed : Information::expected),
        working_(model, pirls_, smoothing, options, unpenalized),
        laplace_(model, pirls_, smoothing, options, unpenalized),
        balanced_(smoothing.balanced(model.columns.information())) {}

  Optimum exact() {
    Vector balanced = balanced_;
    Vector start = smoothing_.start(balanced_);
    if (rows_per_column() >= many_rows && !model_.rows.is_linear() && !start.empty()) start = approach(start);
    if (estimates_theta_) {
      balanced.push_back(0);
      start.push_back(std::log(*model_.rows.family().theta));
    }
    Descent descent(laplace_, balanced);
    descent.move_to(start);
    check_score(descent);
    for (int scans = 0;; ++iterations_) {
      const bool settled = descent.measure();
      report(descent);
      if (descent.steepest() <= nearly_flat) correct(laplace_, descent);
      if (!settled && descent.step()) continue;
      check_score(descent);
      if (descent.steepest() > nearly_flat) give_up(descent);
      if (++scans > most_scans || !jump(descent)) break;
    }
    Optimum optimum = summarize(laplace_, descent.score());
    // The covariance takes the expected weights, at the very mode.
    pirls_.advance(laplace_.solution());
    if (observed_) pirls_.reweight(Information::expected);
    pirls_.update();
    pirls_.solve(optimum.lambda);
    return finish(std::move(optimum));
  }

  Optimum fast() {
    Descent descent(working_, balanced_);
    Vector rho = smoothing_.start(balanced_);
    Solution solution = pirls_.solve(smoothing_.lambda(rho));
    const int first = iterations_;
    for (int scans = 0;; ++iterations_) {
      pirls_.advance(solution);
      const bool theta_settled = !estimates_theta_ || improve_theta();
      pirls_.update();
      descent.move_to(rho);
      if (descent.score() == infinity) {
        pirls_.solve(smoothing_.lambda(rho));  // It names the cause, or finds other weights.
        descent.move_to(rho);
      }
      check_score(descent);
      const bool arrived = pirls_.has_arrived(working_.solution(), working_tolerance);
      descent.measure();
      report(descent, working_.reported_score());
      if (arrived && descent.steepest() <= nearly_flat) correct(working_, descent);
      const bool settled = descent.steepest() <= working_flat || !improve(descent, iterations_ - first);
      rho = descent.rho();
      if (arrived && theta_settled && settled) {
        if (descent.steepest() > nearly_flat) give_up(descent);
        const auto better = ++scans > most_scans ? std::nullopt : look_further(rho);
        descent.move_to(rho = better.value_or(rho));
        if (!better) break;
      }
      solution = working_.solution();
    }
    Optimum optimum = summarize(working_, working_.reported_score());
    pirls_.advance(working_.solution());
    return finish(std::move(optimum));
  }

 private:
  Vector approach(Vector rho) {
    Descent descent(working_, balanced_);
    for (int count = 0; count < most_approaches; ++count) {
      pirls_.advance(count == 0 ? pirls_.solve(smoothing_.lambda(rho)) : working_.solution());
      if (estimates_theta_) improve_theta();
      pirls_.update();
      descent.move_to(rho);
      if (descent.score() == infinity || descent.measure()) break;
      const bool close = descent.steepest() < close_slope;
      improve(descent, count);
      rho = descent.rho();
      if (close) break;
    }
    return rho;
  }

  void report(const Descent& descent, std::optional<double> score = {}) {
    const FitProgress progress{iterations_, score.value_or(descent.score()), descent.steepest()};
    if (model_.work.anywhere(options_.progress && !options_.progress(progress))) {
      fail(Errc::not_converged, "the progress callback cancelled the fit");
    }
    if (const auto j = descent.vanishing(); j && *j < smoothing_.count()) {
      fail(Errc::not_converged, "the smoothing parameter of " + smoothing_.name(*j) +
                                    " runs to zero, as when the model fits the response exactly");
    }
    if (iterations_ >= options_.max_iterations) give_up(descent);
  }

  static void check_score(const Descent& descent) {
    if (descent.score() < infinity) return;
    fail(Errc::not_converged, "the terms fit the response exactly, so the scale is zero and the score has no minimum");
  }

  [[noreturn]] void give_up(const Descent& descent) const {
    const std::string after = "after " + std::to_string(iterations_) + " iterations ";
    if (descent.steepest() <= working_flat) fail(Errc::not_converged, after + "the coefficients still move");
    const Index j = descent.worst();
    fail(Errc::not_converged,
         after + "the score still has a slope of " + std::to_string(descent.steepest()) + " in " +
             (j < smoothing_.count() ? "the smoothing parameter of " + smoothing_.name(j) : "theta"));
  }

  [[nodiscard]] double rows_per_column() const {
    return model_.rows.count() / static_cast<double>(model_.basis.size());
  }

  std::optional<Vector> look_further(const Vector& rho) {
    const double enough = few_rows * static_cast<double>(model_.basis.size()) + small_sample;
    return scan(working_, rho, balanced_, model_.rows.count() < enough);
  }

  /// The working model shows where to look, and the exact score decides.
  bool jump(Descent& descent) {
    const Vector here = descent.rho();
    const double score = descent.score();
    if (auto better = look_further({here.begin(), here.begin() + smoothing_.count()})) {
      if (estimates_theta_) better->push_back(here.back());
      descent.move_to(*better);
      if (descent.score() < score) return true;
    }
    descent.move_to(here);
    check_score(descent);
    return false;
  }

  /// Gives whether it moved.
  static bool improve(Descent& descent, int iteration) {
    if (iteration >= damped_from) return descent.step(iteration < 2 * damped_from ? 0.5 : 0.2);
    if (!descent.step()) return false;
    for (int steps = 1; steps < steps_per_model; ++steps) {
      if (descent.measure() || descent.steepest() <= working_flat || !descent.step()) break;
    }
    return true;
  }

  /// Steps toward the θ that is likeliest at the present means. Gives whether it was there already.
  bool improve_theta() {
    Rows& rows = model_.rows;
    for (int steps = 0; steps < steps_per_model; ++steps) {
      const Differences loss = rows.theta_loss();
      if (std::abs(loss.slope) <= working_flat * std::sqrt(std::max(1.0, loss.curvature))) {
        if (steps == 0) return true;
        break;
      }
      rows.set_theta(*rows.family().theta * std::exp(loss.descent()));
    }
    pirls_.reweight();
    return false;
  }

  /// Must follow `measure` before the basis can change.
  void correct(const Criterion& criterion, const Descent& descent) {
    const Index p = model_.basis.size();
    Resident theta = model_.work.put(propagate(criterion.moves(), descent.slopes().hessian), p);
    Resident beta = model_.work.allocate(p, theta.cols());
    if (theta.cols() > 0) model_.columns.coefficients(theta, beta, true);
    correction_ = model_.work.agreed_columns(beta);
    hessian_ = descent.slopes().hessian;
  }

  Optimum summarize(const Criterion& criterion, double score) {
    return {criterion.solution().lambda, {}, score, criterion.scale(), 0, std::move(correction_), std::move(hessian_)};
  }

  Optimum finish(Optimum optimum) {
    optimum.coefficients = model_.columns.coefficients(pirls_.theta());
    optimum.deviance = pirls_.misfit().deviance;
    optimum.steps = pirls_.steps();
    return optimum;
  }

  Model model_;
  const Smoothing& smoothing_;
  const FitOptions& options_;
  int& iterations_;
  bool estimates_theta_;
  bool observed_;
  Pirls pirls_;
  WorkingCriterion working_;
  LaplaceCriterion laplace_;
  Vector balanced_;
  Table correction_;
  Table hessian_;
};

}  // namespace

Optimum optimize(const Model& model, const Smoothing& smoothing, const FitOptions& options, Index unpenalized,
                 int& iterations) {
  Search search(model, smoothing, options, unpenalized, iterations);
  return options.method == Method::reml || model.rows.is_linear() ? search.exact() : search.fast();
}

}  // namespace gamhal::fitter
