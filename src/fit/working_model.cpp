#include "fit/working_model.hpp"

namespace gamhal::fitter {

WorkingModel::WorkingModel(Workspace& work, PenaltyBasis& basis, Columns& columns)
    : work_(work),
      basis_(basis),
      columns_(columns),
      penalties_(work, basis),
      cholesky_(CholeskyPlan<double>::create(work.device(), basis.size()).value()),
      gram_(work.allocate(basis.size(), basis.size())),
      square_(work.allocate(basis.size(), basis.size())),
      scratch_(work.allocate(basis.size(), basis.size())) {}

void WorkingModel::take_gram() { columns_.gram(gram_, scratch_); }

void WorkingModel::set_centre(Vector theta, In scores) {
  centre_ = std::move(theta);
  products_ = columns_.products(scores);
  descent_ = columns_.in_basis(products_);
}

void WorkingModel::adapt(const Vector& lambda) {
  if (basis_.suits(lambda)) return;
  const Vector unrotated = basis_.to_columns(centre_);
  basis_.adapt(lambda);
  Vector moved = basis_.to_basis(unrotated);
  for (const FreeCoordinate& free : basis_.free_coordinates()) moved[free.at] = centre_[free.at];
  centre_ = std::move(moved);
  descent_ = columns_.in_basis(products_);
  take_gram();
}

// It solves for the step, so that the steps of a fit also refine each other's rounding.
std::optional<Solution> WorkingModel::solve(const Vector& lambda) {
  adapt(lambda);
  const Index p = basis_.size();
  const Vector right = plus(descent_, -1, penalties_.pull(lambda, centre_));
  const Resident side = work_.put(right);
  Resident results = work_.allocate(p + 1, 2);  // The step and XᵀWX times it, above log |H|.
  const Out step = results.view().block(0, 0, p, 1);
  work_.fill(results, 0);
  work_.copy(gram_, square_);
  penalties_.add_to(lambda, square_);
  cholesky_.factor_and_solve(square_, side, step, results.view().block(p, 0, 1, 1)).value();
  const std::optional<double> penalty_logdet = penalties_.log_determinant(lambda);
  work_.check();
  if (work_.anywhere(!passes(cholesky_.check(), Errc::not_positive_definite)) || !penalty_logdet) return {};
  work_.multiply(gram_, step, results.view().block(0, 1, p, 1));

  Table found = work_.agreed_columns(results);
  Solution solution{.lambda = lambda, .theta = {}, .step = {}, .log_ratio = found[0][p] - *penalty_logdet};
  found[0].pop_back();
  solution.step = std::move(found[0]);
  solution.theta = plus(centre_, 1, solution.step);
  solution.change = dot(solution.step, found[1]) - 2 * dot(solution.step, descent_);
  solution.penalty = dot(solution.theta, penalties_.pull(lambda, solution.theta));
  solution.gain = dot(solution.step, right);
  return solution;
}

Table WorkingModel::solve_for(const Table& right_sides) {
  Resident sides = work_.put(right_sides, basis_.size());
  cholesky_.solve(sides, sides).value();
  cholesky_.check().value();
  return work_.agreed_columns(sides);
}

Out WorkingModel::inverse() {
  cholesky_.inverse(square_).value();
  cholesky_.check().value();
  return square_;
}

}  // namespace gamhal::fitter
