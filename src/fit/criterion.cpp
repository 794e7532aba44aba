#include "fit/criterion.hpp"

#include <numbers>

namespace gamhal::fitter {
namespace {

double log_two_pi(double scale) { return std::log(2 * std::numbers::pi * scale); }

}  // namespace

Criterion::Criterion(const Model& model, Pirls& pirls, const Smoothing& smoothing, const FitOptions& options,
                     Index unpenalized)
    : model_(model),
      pirls_(pirls),
      smoothing_(smoothing),
      options_(options),
      unpenalized_(static_cast<double>(unpenalized)),
      scale_(options.scale.value_or(1)) {
  if (estimates_scale() && model.rows.count() <= options.gamma * unpenalized_) {
    fail(Errc::not_converged,
         "the scale is not identifiable: there are no more observations than unpenalized coefficients, times gamma");
  }
}

double Criterion::score_with(double saturated) const {
  return (penalized_ / (2 * scale_) - saturated) / options_.gamma + solution_.log_ratio / 2 -
         unpenalized_ * log_two_pi(scale_ / options_.gamma) / 2;
}

double Criterion::normal_score(Solution solution, double deviance, double constant) {
  solution_ = std::move(solution);
  penalized_ = deviance + solution_.change + solution_.penalty;
  const double n = model_.rows.count();
  if (estimates_scale()) {
    if (penalized_ <= model_.rows.exact_fit()) return infinity;
    scale_ = penalized_ / (n - options_.gamma * unpenalized_);
    scale_curvature_ = penalized_ / (2 * scale_ * options_.gamma);
  }
  return score_with(constant + model_.rows.decorrelation() - n * log_two_pi(scale_) / 2);
}

Slopes Criterion::fixed_weight_slopes(In inverse, std::optional<Vector> pull) {
  Penalties& penalties = model_.working.penalties();
  const Slopes determinants = penalties.determinant_slopes(solution_.lambda, inverse);
  const Table each = penalties.pulls(solution_.lambda, solution_.theta);
  const Index m = smoothing_.count() + (pull ? 1 : 0);
  const double unit = scale_ * options_.gamma;

  Slopes result(m);
  Table pulls = zeros(inverse.rows, m);
  for (Index k = 0; k < std::ssize(each); ++k) {
    const Index i = smoothing_.parameter_of(k);
    if (i == no_index) continue;
    pulls[i] = plus(std::move(pulls[i]), 1, each[k]);
    result.gradient[i] += determinants.gradient[k] / 2;
    for (Index l = 0; l < std::ssize(each); ++l) {
      if (const Index j = smoothing_.parameter_of(l); j != no_index)
        result.hessian[i][j] += determinants.hessian[k][l] / 2;
    }
  }
  Vector sizes = zeros(m);
  for (Index i = 0; i < smoothing_.count(); ++i) sizes[i] = dot(solution_.theta, pulls[i]) / (2 * unit);
  if (pull) pulls.back() = std::move(*pull);

  const Resident sides = model_.work.put(pulls, inverse.rows);
  Resident moves = model_.work.allocate(inverse.rows, m);
  model_.work.multiply(inverse, sides, moves, {-1});
  moves_ = model_.work.agreed_columns(moves);
  for (Index i = 0; i < m; ++i) {
    result.gradient[i] += sizes[i];
    result.hessian[i][i] += sizes[i];
    for (Index j = 0; j < m; ++j) {
      result.hessian[i][j] +=
          dot(pulls[i], moves_[j]) / unit - (estimates_scale() ? sizes[i] * sizes[j] / scale_curvature_ : 0);
    }
  }
  return result;
}

double WorkingCriterion::score(const Vector& rho) {
  std::optional<Solution> solution = model_.working.solve(smoothing_.lambda(rho));
  if (!solution) return infinity;
  // With a known scale the sum of squares only adds a constant, and Pearson's may be vast.
  const bool pearson = options_.method == Method::fast_reml && estimates_scale();
  return normal_score(std::move(*solution), pearson ? pirls_.misfit().pearson : pirls_.misfit().deviance, 0);
}

double WorkingCriterion::reported_score() const {
  const double surplus = pirls_.misfit().deviance + solution_.change + solution_.penalty - penalized_;
  return score_with(model_.rows.decorrelation() - model_.rows.count() * log_two_pi(scale_) / 2 -
                    surplus / (2 * scale_));
}

double LaplaceCriterion::score(const Vector& rho) {
  if (position_.empty()) return score_of_mode(rho);
  try {
    return score_of_mode(rho);
  } catch (const BadResultAccess& failure) {
    if (failure.error().code != Errc::not_converged) throw;
    pirls_.return_to(position_);
    return infinity;
  }
}

double LaplaceCriterion::score_of_mode(const Vector& rho) {
  Rows& rows = model_.rows;
  if (estimates_theta() && std::exp(rho.back()) != rows.family().theta) {
    rows.set_theta(std::exp(rho.back()));
    saturated_.reset();
    pirls_.refresh();
  }
  Solution mode = pirls_.mode(smoothing_.lambda(rho));
  position_ = pirls_.position();
  if (options_.method == Method::fast_reml) return normal_score(std::move(mode), pirls_.misfit().deviance, 0);
  if (!saturated_) saturated_ = rows.sum(&FamilyOutput::saturated);
  const double score =
      normal_score(std::move(mode), pirls_.misfit().deviance, *saturated_ + rows.count() * log_two_pi(1) / 2);
  return score < infinity && rows.family().distribution == Distribution::gamma ? gamma_score() : score;
}

// The scale has no closed form here, so Newton's method finds it from the Gaussian one.
double LaplaceCriterion::gamma_score() {
  constexpr int most_steps = 50;
  const auto score_at = [&](double scale) {
    scale_ = scale;
    return score_with(model_.rows.sum(&FamilyOutput::saturated, scale));
  };
  double scale = scale_;
  for (int count = 0; estimates_scale() && count < most_steps; ++count) {
    const double factor = std::exp(Differences::step);
    const Differences at{score_at(scale / factor), score_at(scale), score_at(scale * factor)};
    scale *= std::exp(at.descent());
    scale_curvature_ = at.curvature;
    if (std::abs(at.descent()) < flat) break;
  }
  return score_at(scale);
}

// The weights move with η, and ∂ log |H| / ∂wᵢ is the leverage xᵢᵀH⁻¹xᵢ.
Slopes LaplaceCriterion::slopes() {
  auto& [work, rows, basis, columns, working] = model_;
  if (smoothing_.count() == 0 && !estimates_theta()) return Slopes();
  if (rows.is_linear()) return fixed_weight_slopes(working.inverse());

  const Index n = rows.eta().rows;
  Resident values = work.allocate(n);
  const auto evaluate = [&](Out FamilyOutput::* which, Out out, std::optional<double> theta = {}) {
    FamilyOutput output;
    output.*which = out;
    const Information information = rows.is_canonical() ? Information::expected : Information::observed;
    if (!rows.evaluate(output, information, 1, theta)) fail(Errc::not_finite, "the slope of a weight overflows");
  };
  const auto slope_in_theta = [&](Out FamilyOutput::* which) {
    Resident below = work.allocate(n);
    evaluate(which, values, *rows.family().theta * std::exp(Differences::step));
    evaluate(which, below, *rows.family().theta * std::exp(-Differences::step));
    work.combine({values, {}, below, 0.5 / Differences::step, -0.5 / Differences::step}, values);
    return In(values);
  };

  std::optional<Vector> pull;
  if (estimates_theta()) pull = times(-1, columns.in_basis(columns.products(slope_in_theta(&FamilyOutput::scores))));
  const Out inverse = working.inverse();
  Slopes result = fixed_weight_slopes(inverse, pull);

  Resident leverage = work.allocate(n);
  const SplitCovariance split = columns.split(inverse, working.scratch());
  leverages(work, columns.design(), split.rest, split.spread, leverage);
  evaluate(&FamilyOutput::weight_slopes, values);
  const Vector logdet_slope = columns.in_basis(columns.products(leverage, values));
  for (Index j = 0; j < std::ssize(moves_); ++j) result.gradient[j] += dot(logdet_slope, moves_[j]) / 2;
  if (estimates_theta()) {
    const Differences loss = rows.theta_loss();
    // The loss was measured at the centre, which lies one small step short of the mode.
    result.gradient.back() += (loss.slope + dot(*pull, solution_.step)) / options_.gamma +
                              work.dot_rows(leverage, slope_in_theta(&FamilyOutput::weights)) / 2;
    result.hessian.back().back() += loss.curvature / options_.gamma;
  }
  return result;
}

}  // namespace gamhal::fitter
