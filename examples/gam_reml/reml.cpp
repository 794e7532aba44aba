#include "reml.hpp"

#include <Eigen/Cholesky>
#include <cmath>
#include <iomanip>
#include <iostream>
#include <limits>
#include <numbers>
#include <sstream>
#include <utility>

namespace gam {
namespace {

constexpr int most_iterations = 200;
constexpr int most_halvings = 15;
/// The gradient that counts as zero. Where λ runs to infinity, the score is about this far from its limit.
constexpr double flat = 1e-5;
/// What is accepted instead once it stops falling, as it does when rounding hides any further gain.
constexpr double nearly_flat = 1e-3;
constexpr double longest_step = 4;
/// How far log λ may go from its balanced value. Beyond that, it is as good as infinite, or zero.
constexpr double reach = 35;

/// Newton's step, with the Hessian shifted until it is positive definite and no part of the step is too long.
Vector newton_step(const Expansion& score) {
  const Index m = score.gradient.size();
  // A shift in proportion to each gradient leaves the flat directions, in which λ runs to infinity, their own scale.
  const Vector scales = score.gradient.cwiseAbs().cwiseMax(flat) / longest_step;
  for (double shift = 0; std::isfinite(shift); shift = shift == 0 ? 0x1p-6 : 2 * shift) {  // NOLINT(cert-flp30-c)
    const Eigen::LLT<Dense> factor(score.hessian + Dense((shift * scales).asDiagonal()));
    Vector step = factor.solve(-score.gradient);
    if (factor.info() == Eigen::Success && (step.array().abs() <= longest_step).all()) return step;
  }
  return Vector::Zero(m);
}

}  // namespace

Reml::Reml(const Model& model, const Penalties& penalties, Pirls& pirls)
    : model_(model),
      penalties_(penalties),
      pirls_(pirls),
      saturated_(saturated_likelihood(model)),
      null_space_(static_cast<double>(model.x.cols() - penalties.rank())),
      residual_df_(static_cast<double>(model.observations()) - null_space_) {
  if (model.family == Family::gaussian && residual_df_ < 1) {
    throw std::runtime_error(
        "the scale is not identifiable: there are no more observations than unpenalized coefficients");
  }
}

Scored Reml::at(const Vector& lambda) {
  Scored result{pirls_.solve(lambda)};
  const Mode& mode = result.mode;
  const double penalized = mode.deviance + penalties_.sizes(lambda, mode.theta).sum();
  const bool gaussian = model_.family == Family::gaussian;
  if (gaussian && penalized <= 1e-26 * model_.sum_of_squares()) {
    throw NotConverged(
        "the unpenalized terms fit the response exactly, so the scale is zero and the score has no minimum");
  }
  result.scale = gaussian ? penalized / residual_df_ : 1;
  const double log_scale = std::log(2 * std::numbers::pi * result.scale);
  result.score = penalized / (2 * result.scale) - saturated_ +
                 (gaussian ? residual_df_ : -null_space_) * log_scale / 2 +
                 (mode.logdet - penalties_.log_determinant(lambda).value) / 2;
  return result;
}

Expansion Reml::expand(const Scored& point) {
  const Vector& lambda = point.mode.lambda;
  const Sensitivity at = pirls_.sensitivity();
  const Expansion determinant = penalties_.log_determinant(lambda);
  const Vector sizes = penalties_.sizes(lambda, point.mode.theta) / point.scale;
  const Vector traces = lambda.cwiseProduct(at.traces);
  const Dense pulls = penalties_.products(lambda, point.mode.theta);
  const Dense moves = -at.inverse * pulls;  // ∂θ / ∂ log λ.

  Expansion score{point.score, (sizes + traces - determinant.gradient + moves.transpose() * at.logdet_slope) / 2,
                  pulls.transpose() * moves / point.scale -
                      (penalties_.double_traces(lambda, at.inverse) + determinant.hessian) / 2};
  score.hessian.diagonal() += (sizes + traces) / 2;
  if (model_.family == Family::gaussian) score.hessian -= sizes * sizes.transpose() / (2 * residual_df_);
  return score;
}

bool Reml::descend(Scored& point, Vector step) {
  const double noise = 1e-13 * (std::abs(point.score) + std::abs(point.mode.logdet));
  for (int halvings = 0; halvings <= most_halvings; ++halvings, step /= 2) {
    try {
      Scored trial = at(point.mode.lambda.cwiseProduct(step.array().exp().matrix()));
      if (trial.score < point.score + (halvings == 0 ? noise : -noise)) {
        point = std::move(trial);
        return true;
      }
    } catch (const NotConverged&) {
      pirls_.restart(point.mode.theta);
    }
  }
  point = at(point.mode.lambda);
  return false;
}

Scored Reml::minimize() {
  Scored point = at(pirls_.balanced_lambda());
  if (penalties_.count() == 0) return point;
  double steepest = std::numeric_limits<double>::infinity();
  Index worst = 0;
  for (int iteration = 0; iteration <= most_iterations; ++iteration) {
    Expansion score = expand(point);
    const Vector distance = point.mode.lambda.cwiseQuotient(pirls_.balanced_lambda()).array().log();
    for (Index k = 0; k < distance.size(); ++k) {
      if (distance(k) < -reach && score.gradient(k) > nearly_flat) {
        throw NotConverged("smoothing parameter " + std::to_string(k + 1) +
                           " runs to zero, as when the model fits the response exactly");
      }
      if (distance(k) < reach || score.gradient(k) > 0) continue;
      // This λ is as good as infinite, and is held.
      score.hessian.row(k).setZero();
      score.hessian.col(k).setZero();
      score.hessian(k, k) = 1;
      score.gradient(k) = 0;
    }
    const double before = std::exchange(steepest, score.gradient.cwiseAbs().maxCoeff(&worst));
    const bool settled = steepest <= flat || (steepest <= nearly_flat && steepest >= before);
    std::ostringstream line;
    line << "iteration " << std::setw(2) << iteration << "  score " << std::fixed << point.score << "  gradient "
         << std::scientific << std::setprecision(1) << steepest << '\n';
    if (model_.ranks.rank == 0) std::cerr << line.str();
    const bool moved = !settled && iteration < most_iterations && descend(point, newton_step(score));
    point.iterations = iteration;
    if (!moved) break;
  }
  if (!(steepest <= nearly_flat)) {
    throw NotConverged("after " + std::to_string(point.iterations) + " iterations the score still has a slope of " +
                       std::to_string(steepest) + " in smoothing parameter " + std::to_string(worst + 1));
  }
  return point;
}

}  // namespace gam
