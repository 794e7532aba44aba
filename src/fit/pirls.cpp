#include "fit/pirls.hpp"

#include <algorithm>

#include "fit/runaway.hpp"

namespace gamhal::fitter {
namespace {

constexpr int most_steps = 100;
constexpr int most_halvings = 60;
/// A relative change in the penalized deviance that rounding explains.
constexpr double rounding = 1e-11;
/// A mode is found to a millionth of a standard error, since log |H| errs in proportion.
constexpr double mode_tolerance = 1e-12;
/// A linear model is centred anew if its deviance falls to this share, since the difference loses those digits.
constexpr double cancellation = 1e-2;

}  // namespace

// The guess is no Xβ, so the first working model is centred at zero, and has the scores of the whole working response.
Pirls::Pirls(const Model& model, Information information) : model_(model), information_(information) {
  Rows& rows = model.rows;
  Resident scores = model.work.allocate(rows.eta().rows);
  rows.weigh(rows.eta(), scores);
  model.work.combine({.a = rows.scores(), .c = scores}, scores);
  model.working.take_gram();
  model.working.set_centre(zeros(model.basis.size()), scores);
  level_ = model.work.dot_rows(rows.eta(), rows.data().prior_weights) / (rows.count() * rows.mean_prior());
}

Solution Pirls::solve(const Vector& lambda) {
  std::optional<Solution> solution = model_.working.solve(lambda);
  if (!solution && information_ == Information::observed && !theta_.empty()) {
    refresh(Information::expected);
    solution = model_.working.solve(lambda);
  }
  if (solution) return *solution;
  fail(Errc::not_converged,
       "the Hessian is not positive definite to working precision; a smoothing parameter may be extreme, or the "
       "covariates may separate the response");
}

double Pirls::move_to(const Vector& theta) {
  theta_ = theta;
  substituted_ = false;
  misfit_ = model_.columns.predictor(theta, model_.rows.eta()) ? model_.rows.reweight(information_) : Misfit{};
  return misfit_.deviance;
}

Vector Pirls::level_start() {
  Rows& rows = model_.rows;
  rows.guess();
  rows.reweight(Information::expected);
  return times(level_, model_.working.solve_for({model_.columns.in_basis(model_.columns.products(rows.weights()))})[0]);
}

void Pirls::advance(const Solution& solution) {
  ++steps_;
  const auto penalty = [&](const Vector& theta) {
    return dot(theta, model_.working.penalties().pull(solution.lambda, theta));
  };
  Vector from = model_.working.centre();
  if (theta_.empty() || model_.rows.is_linear()) {
    if (move_to(solution.theta) < infinity) return;
    if (model_.rows.is_linear()) fail(Errc::not_finite, "the deviance overflows");
    from = level_start();
    if (move_to(from) == infinity) {
      fail(Errc::not_converged, "no start was found at which every mean is in the family's range; give one");
    }
  }
  const double before = misfit_.deviance + penalty(from);
  const double allowed =
      before + rounding * (std::abs(before) + (model_.rows.has_scale() ? 0 : model_.rows.mean_prior()));
  const Vector step = plus(solution.theta, -1, from);
  for (int halvings = 0; halvings <= most_halvings; ++halvings) {
    const Vector trial = plus(from, std::ldexp(1, -halvings), step);
    if (move_to(trial) + penalty(trial) <= allowed) return;
  }
  fail(Errc::not_converged, "no step lowers the penalized deviance");
}

void Pirls::update() {
  if (!model_.rows.is_linear()) {
    model_.columns.weigh();
    model_.working.take_gram();
  }
  model_.working.set_centre(theta_, model_.rows.scores());
}

void Pirls::reweight(std::optional<Information> information) {
  substituted_ = information.value_or(information_) != information_;
  misfit_ = model_.rows.reweight(information.value_or(information_));
  if (misfit_.deviance == infinity) fail(Errc::not_converged, "the deviance overflows");
}

void Pirls::refresh(std::optional<Information> information) {
  if (theta_.empty()) return;
  theta_ = model_.working.centre();  // The basis may have changed.
  reweight(information);
  update();
}

bool Pirls::has_arrived(const Solution& solution, double tolerance) {
  const double before = std::exchange(last_gain_, solution.gain);
  if (theta_.empty() ||
      still_moves(model_.work, model_.rows, model_.basis, model_.columns, solution.step, solution.gain)) {
    return false;
  }
  const double objective = misfit_.deviance + solution.penalty;
  const double scale = model_.rows.has_scale() ? objective / model_.rows.count() : 1;
  const bool stalled = solution.gain <= rounding * objective && solution.gain > before / 2;
  return solution.gain <= tolerance * scale || stalled || objective <= model_.rows.exact_fit();
}

Solution Pirls::linear_mode(const Vector& lambda) {
  constexpr int most_centrings = 3;
  Solution solution = solve(lambda);
  for (int count = 0; count < most_centrings; ++count) {
    if (!theta_.empty() && misfit_.deviance + solution.change + solution.penalty > cancellation * misfit_.deviance)
      break;
    advance(solution);
    update();
    solution = solve(lambda);
  }
  return solution;
}

Solution Pirls::mode(const Vector& lambda) {
  if (model_.rows.is_linear()) return linear_mode(lambda);
  last_gain_ = infinity;
  Solution solution = solve(lambda);
  for (int count = 0; count < most_steps; ++count) {
    if (has_arrived(solution, mode_tolerance) && !substituted_) return solution;
    advance(solution);
    update();
    solution = solve(lambda);
  }
  const Vector change = model_.columns.coefficients(solution.step);
  const auto size = [&](Index j) { return change[j] * change[j] * model_.columns.information()[j]; };
  Index worst = 0;
  for (Index j = 0; j < std::ssize(change); ++j) worst = size(j) > size(worst) ? j : worst;
  fail(Errc::not_converged,
       "a coefficient still moves after " + std::to_string(most_steps) +
           " steps; the covariates may separate the response, or a mean may lie at the end of its range",
       worst);
}

void Pirls::return_to(const Vector& position) {
  if (move_to(model_.basis.to_basis(position)) == infinity) fail(Errc::not_converged, "the deviance overflows");
  update();
}

}  // namespace gamhal::fitter
