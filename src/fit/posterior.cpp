#include "fit/posterior.hpp"

#include <algorithm>

namespace gamhal::fitter {
namespace {

/// The standard error that stands for infinity, in steps of a runaway. More would swamp the other covariances.
constexpr double unbounded = 1e3;

/// V S, which is I − F but for the dropped columns. Unlike V XᵀWX it does not suffer from uncentred columns.
Resident shrinkage(const Model& model, const Vector& lambda, In inverse) {
  const Out scratch = model.working.scratch();
  Resident result = model.work.allocate(inverse.rows, inverse.cols);
  model.working.penalties().multiply(lambda, inverse, result);
  model.basis.to_columns(result, scratch);
  model.columns.coefficients(scratch.transposed(), result, true);
  return result;
}

void set_edf(Workspace& work, In shrunk, const Limits& limits, Fit& fit) {
  Resident squares = work.allocate(shrunk.rows);
  work.dots(shrunk, shrunk.transposed(), squares);
  Vector kept(shrunk.rows, 1);
  for (const Index column : fit.dropped) kept[column] = 0;
  fit.edf = plus(kept, -1, work.agreed(diagonal_of(shrunk)));
  fit.test_edf = plus(kept, -1, work.agreed(squares));
  // Rounding apart, these are so already.
  for (const Index column : limits.dropped()) fit.edf[column] = fit.test_edf[column] = kept[column];
}

/// Pearson's estimate with the correction of Fletcher 2012, as in mgcv's `gam`.
double fletcher_scale(Rows& rows, const Optimum& optimum, double residual_df) {
  if (rows.is_linear()) return optimum.deviance / residual_df;
  const double skew = std::max(-0.9, rows.sum(&FamilyOutput::skew) / rows.count());
  return rows.sum(&FamilyOutput::pearson) / residual_df / (1 + skew);
}

/// The symmetric part of A, plus Σ s sᵀ over the columns s of `spread`.
Resident widened(Workspace& work, In a, const Table& spread, Out scratch) {
  if (!spread.empty()) {
    const Resident columns = work.put(spread, a.rows);
    work.copy(a, scratch);
    work.multiply(columns, columns.view().transposed(), scratch, {.accumulate = true});
    a = scratch;
  }
  Resident result = work.allocate(a.rows, a.cols);
  work.combine({a, {}, a.transposed(), 0.5, 0.5}, result);
  return result;
}

}  // namespace

Fit conclude(const Model& model, Optimum optimum, Limits& limits, const FitOptions& options) {
  const auto& [work, rows, basis, columns, working] = model;
  Fit fit;
  fit.family = rows.family();
  fit.score = optimum.score;
  fit.deviance = optimum.deviance;
  fit.observations = static_cast<Index>(rows.count());
  fit.steps = optimum.steps;
  for (const Vector& column : optimum.hessian) fit.hessian.insert(fit.hessian.end(), column.begin(), column.end());
  fit.dropped.assign(limits.dropped().begin(), limits.dropped().begin() + limits.truly_dropped());
  std::ranges::sort(fit.dropped);

  const Out inverse = working.inverse();
  const Out scratch = working.scratch();
  const Resident shrunk = shrinkage(model, optimum.lambda, inverse);
  set_edf(work, shrunk, limits, fit);
  const double residual_df = rows.count() - total(fit.edf);
  const bool fletcher = options.method == Method::reml && rows.has_scale() && !options.scale && residual_df >= 1;
  fit.scale = fletcher ? fletcher_scale(rows, optimum, residual_df) : optimum.scale;

  work.combine({.a = inverse, .alpha = fit.scale}, inverse);
  Predictor predictor{columns.split(inverse, scratch), std::move(optimum.correction)};
  auto& [rest, spread] = predictor.covariance;
  for (const Vector& direction : limits.directions()) spread.push_back(times(unbounded, direction));
  fit.covariance = widened(work, rest, spread, scratch);
  if (spread.empty()) rest = {};
  fit.corrected_covariance = widened(work, fit.covariance, predictor.correction, scratch);
  work.copy(fit.covariance, inverse);
  work.multiply(shrunk, fit.covariance, inverse, {-1, true});
  fit.frequentist_covariance = widened(work, inverse, {}, scratch);
  fit.predictor = std::make_shared<const Predictor>(std::move(predictor));

  const Index n = rows.eta().rows;
  fit.gram = columns.take_gram();
  fit.weights = work.allocate(n);
  work.copy(rows.weights(), fit.weights);
  fit.coefficients = std::move(optimum.coefficients);
  limits.restore(columns.design(), fit.coefficients);
  fit.linear_predictor = work.allocate(n);
  work.combine({.a = rows.eta(), .c = rows.data().offset}, fit.linear_predictor);
  work.check();
  return fit;
}

}  // namespace gamhal::fitter
