#include "pirls.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace gam {
namespace {

using gamhal::Errc;
using gamhal::view;

constexpr double infinity = std::numeric_limits<double>::infinity();
constexpr int most_steps = 100;
constexpr int most_halvings = 60;
/// A relative change in the penalized deviance that rounding explains. Newton's method squares the error, so the step
/// that gains no more than this ends at full precision.
constexpr double no_gain = 1e-11;
/// Where the best fit lies at infinity the deviance settles too, but each step still moves some η by about 1.
constexpr double no_movement = 0.05;

gamhal::PenaltyPlan plan_blocks(gamhal::Device& device, Index p, const std::vector<Penalty>& penalties) {
  std::vector<gamhal::PenaltyBlock> blocks;
  blocks.reserve(penalties.size());
  for (const Penalty& penalty : penalties) blocks.push_back({penalty.first, view(penalty.block)});
  return gamhal::PenaltyPlan::create(device, p, blocks).value();
}

/// The link of the response, moved a little off the ends of its range, less the offset.
Vector first_guess(const Model& model) {
  Vector eta = model.y;
  if (model.family == Family::poisson) eta = (model.y.array() + 0.1).log();
  for (Index i = 0; model.family == Family::binomial && i < eta.size(); ++i) {
    const double successes = model.weight(i) * model.y(i);
    eta(i) = std::log((successes + 0.5) / (model.weight(i) - successes + 0.5));
  }
  if (model.offset.size() > 0) eta -= model.offset;
  return eta;
}

gamhal::DeviceView<double> diagonal_of(Resident& square) {
  return gamhal::DeviceView<double>::row_major(square.data(), square.rows(), 1, square.rows() + 1);
}

std::span<double> elements_of(Dense& values) { return {values.data(), static_cast<std::size_t>(values.size())}; }

/// False for `code`. Throws on any other failure.
bool passes(const gamhal::Result<>& status, Errc code) {
  if (!status && status.error().code == code) return false;
  status.value();
  return true;
}

}  // namespace

Pirls::Pirls(gamhal::Device& device, const Model& model, const Penalties& penalties)
    : device_(device),
      model_(model),
      penalties_(penalties),
      products_(gamhal::ModelMatrixPlan::create(device, model.x.rows(), model.x.cols()).value()),
      rotations_(gamhal::ModelMatrixPlan::create(device, model.x.cols(), model.x.cols()).value()),
      family_(gamhal::FamilyPlan::create(device, model.family).value()),
      blocks_(plan_blocks(device, model.x.cols(), penalties.blocks())),
      cholesky_(gamhal::CholeskyPlan<double>::create(device, model.x.cols()).value()),
      y_(gamhal::upload(device, view(model.own(model.y))).value()),
      prior_weights_(gamhal::upload(device, view(model.own(model.weights))).value()),
      offset_(gamhal::upload(device, view(model.own(model.offset))).value()),
      eta_(gamhal::upload(device, view(model.own(first_guess(model)))).value()),
      basis_(gamhal::upload(device, view(Dense(penalties.basis()))).value()),
      balanced_lambda_(penalties.count()),
      theta_(Vector::Zero(model.x.cols())) {
  for (Resident* vector : {&weights_, &response_, &slopes_, &leverages_}) *vector = allocate(model.x.rows());
  for (Resident* vector : {&xtwz_, &rotated_xtwz_, &coefficients_}) *vector = allocate(model.x.cols());
  for (Resident* vector : {&lambda_, &traces_}) *vector = allocate(penalties.count());
  for (Resident* matrix : {&xtwx_, &rotated_xtwx_, &square_, &scratch_})
    *matrix = allocate(model.x.cols(), model.x.cols());
  scalar_ = allocate(1);

  if (reweight() == infinity) throw std::runtime_error("not finite: the response or its weights are too large");
  update_gram();
  const Vector diagonal = agreed(diagonal_of(xtwx_));
  const double mean_weight = summed(fetch(weights_).colwise().sum())(0) / static_cast<double>(model.y.size());
  column_norms_ = (diagonal / mean_weight).cwiseSqrt();
  for (Index k = 0; k < penalties.count(); ++k) {
    const Penalty& penalty = model.penalties[k];
    const auto penalized = (penalty.block.diagonal().array() > 0).cast<double>().matrix();
    const double information = diagonal.segment(penalty.first, penalty.size()).dot(penalized);
    balanced_lambda_(k) = (information > 0 ? information : 1) / penalty.block.trace();
  }
  check_identifiable();
}

Resident Pirls::allocate(Index rows, Index cols) const { return Resident::create(device_, rows, cols).value(); }

Dense Pirls::fetch(View source) const {
  Dense target(source.rows, source.cols);
  gamhal::download(device_, source, view(target)).value();
  return target;
}

Dense Pirls::agreed(View source) const {
  Dense values = fetch(source);
  model_.ranks.broadcast(elements_of(values));
  return values;
}

Dense Pirls::summed(Dense values) const {
  model_.ranks.sum(elements_of(values));
  return values;
}

bool Pirls::anywhere(bool flag) const { return summed(Dense::Constant(1, 1, flag ? 1 : 0))(0) > 0; }

gamhal::FamilyInput Pirls::family_input() {
  gamhal::FamilyInput input{y_, eta_};
  if (prior_weights_.rows() > 0) input.prior_weights = prior_weights_;
  if (offset_.rows() > 0) input.offset = offset_;
  return input;
}

double Pirls::reweight() {
  family_
      .evaluate(family_input(),
                {.weights = weights_, .response = response_, .deviance = scalar_, .weight_slopes = slopes_})
      .value();
  // A gaussian model's weights and working response never change.
  gram_is_current_ = gram_is_current_ && model_.family == Family::gaussian;
  const bool finite = passes(family_.check(), Errc::not_finite);
  const double own = passes(products_.check(), Errc::not_finite) && finite ? fetch(scalar_)(0) : infinity;
  return summed(Dense::Constant(1, 1, own))(0);
}

double Pirls::move_to(const Vector& theta) {
  const Vector beta = penalties_.basis() * theta;
  gamhal::upload(device_, view(beta), coefficients_).value();
  products_.multiply(model_.x, coefficients_, eta_).value();
  theta_ = theta;
  return deviance_ = reweight();
}

void Pirls::restart(const Vector& theta) { move_to(theta); }

void Pirls::update_gram() {
  if (gram_is_current_) return;
  products_.gram(model_.x, {weights_, response_, xtwx_, xtwz_}).value();
  if (model_.ranks.count > 1) {
    for (Resident* part : {&xtwx_, &xtwz_}) gamhal::upload(device_, view(summed(fetch(*part))), *part).value();
  }
  rotations_.multiply(xtwx_, basis_, scratch_).value();
  rotations_.multiply_transposed(basis_, scratch_, rotated_xtwx_).value();
  rotations_.multiply_transposed(basis_, xtwz_, rotated_xtwz_).value();
  products_.check().value();
  rotations_.check().value();
  gram_is_current_ = true;
}

// In the basis of β, so that the message can name columns of X.
void Pirls::check_identifiable() {
  const Index p = model_.x.cols();
  gamhal::PenaltyPlan blocks = plan_blocks(device_, p, model_.penalties);
  gamhal::upload(device_, view(balanced_lambda_), lambda_).value();
  blocks.hessian(xtwx_, lambda_, square_).value();
  blocks.check().value();
  const gamhal::Pivoting pivoting = gamhal::PivotedCholeskyPlan::create(device_, p).value().factor(square_).value();
  if (pivoting.rank == p) return;
  constexpr Index most_named = 8;
  std::string columns;
  for (Index k = pivoting.rank; k < std::min(p, pivoting.rank + most_named); ++k) {
    columns += (columns.empty() ? "" : ", ") + std::to_string(pivoting.permutation[k] + 1);
  }
  throw std::runtime_error("rank deficient: the model is not identifiable, since X and the penalties determine only " +
                           std::to_string(pivoting.rank) + " of its " + std::to_string(p) +
                           " coefficients; drop or penalize column " + columns +
                           (p > pivoting.rank + most_named ? ", ..." : ""));
}

Vector Pirls::propose(const Vector& lambda) {
  update_gram();
  gamhal::upload(device_, view(lambda), lambda_).value();
  blocks_.hessian(rotated_xtwx_, lambda_, square_).value();
  cholesky_.factor_and_solve(square_, rotated_xtwz_, coefficients_, scalar_).value();
  blocks_.check().value();
  if (anywhere(!passes(cholesky_.check(), Errc::not_positive_definite))) {
    throw NotConverged(
        "the Hessian is not positive definite to working precision; a smoothing parameter may be extreme, or the "
        "covariates may separate the response");
  }
  return agreed(coefficients_);
}

Mode Pirls::solve(const Vector& lambda) {
  Vector proposal = propose(lambda);
  if (model_.family == Family::gaussian) {
    ++steps_;
    const double logdet = agreed(scalar_)(0);
    if (move_to(proposal) == infinity) throw std::runtime_error("not finite: the deviance overflows");
    return {lambda, theta_, deviance_, logdet};
  }

  const auto objective = [&] { return deviance_ + penalties_.sizes(lambda, theta_).sum(); };
  Index worst = 0;
  for (int count = 0; count < most_steps; ++count) {
    ++steps_;
    const Vector from = theta_;
    const double before = objective();
    const double noise = no_gain * (before + 1);
    Vector step = proposal - from;
    for (int halvings = 0; move_to(from + step) == infinity || objective() > before + noise; ++halvings) {
      if (halvings == most_halvings) throw NotConverged("no step lowers the penalized deviance");
      step /= 2;
    }
    // The score needs H at the new weights, and the same solve gives the next step.
    proposal = propose(lambda);
    const Vector change = penalties_.basis() * (proposal - theta_);
    const double movement = change.cwiseProduct(column_norms_).cwiseAbs().maxCoeff(&worst);
    if (before < infinity && before - objective() <= noise && movement < no_movement) {
      return {lambda, theta_, deviance_, agreed(scalar_)(0)};
    }
  }
  throw NotConverged("coefficient " + std::to_string(worst + 1) + " still moves after " + std::to_string(most_steps) +
                     " PIRLS steps; the covariates may separate the response, so that the best fit lies at infinity");
}

void Pirls::invert() {
  cholesky_.inverse(square_).value();
  cholesky_.check().value();
}

void Pirls::unrotate_inverse() {
  rotations_.multiply(basis_, square_, scratch_).value();
  rotations_.multiply(scratch_, basis_.view().transposed(), square_).value();
  rotations_.check().value();
}

Sensitivity Pirls::sensitivity() {
  invert();
  blocks_.traces(square_, traces_).value();
  blocks_.check().value();
  Sensitivity result{agreed(square_), agreed(traces_), Vector::Zero(theta_.size())};
  if (model_.family == Family::gaussian) return result;
  // ∂ log |H| / ∂ηᵢ = xᵢᵀH⁻¹xᵢ dwᵢ/dηᵢ.
  unrotate_inverse();
  products_.leverages(model_.x, square_, leverages_).value();
  products_.multiply_transposed(model_.x, leverages_, coefficients_, slopes_).value();
  products_.check().value();
  result.logdet_slope = penalties_.basis().transpose() * summed(fetch(coefficients_));
  return result;
}

Dense Pirls::uncertainty() {
  invert();
  unrotate_inverse();
  blocks_.edf(square_, xtwx_, coefficients_).value();
  blocks_.check().value();
  Dense result(model_.x.cols(), 2);
  result << fetch(coefficients_), fetch(diagonal_of(square_));
  return result;
}

Dense Pirls::fitted() {
  invert();
  unrotate_inverse();
  Resident mean = allocate(model_.x.rows());
  family_.evaluate(family_input(), {.mean = mean}).value();
  products_.leverages(model_.x, square_, leverages_).value();
  family_.check().value();
  products_.check().value();
  Dense result = Dense::Zero(model_.y.size(), 3);
  result.middleRows(model_.ranks.first_row(result.rows()), mean.rows()) << fetch(eta_), fetch(mean), fetch(leverages_);
  return summed(std::move(result));
}

}  // namespace gam
