#include "fit/smoothing.hpp"

#include <algorithm>

#include "fit/penalty_basis.hpp"

namespace gamhal::fitter {
namespace {

void check_choices(const Penalty& penalty, Index place) {
  const auto& [name, first, matrix, rank, lambda, start, shares] = penalty;
  require(int{lambda.has_value()} + int{start.has_value()} + int{shares.has_value()} <= 1,
          name + " may have only one of lambda, start and shares");
  require(!lambda || (*lambda >= 0 && std::isfinite(*lambda)), name + ": lambda must be finite, and at least 0");
  require(!start || (*start > 0 && std::isfinite(*start)), name + ": start must be positive and finite");
  require(!shares || (*shares >= 0 && *shares < place), name + ": shares must be an earlier penalty");
  require(!rank || (*rank >= 1 && *rank <= matrix.rows), name + ": rank must be from 1 to the size of its block");
}

/// Checks the block, and cuts off the rows and columns of zeros at its ends.
void trim(Penalty& penalty, Index p) {
  auto& s = penalty.matrix;
  require(s.data != nullptr && s.rows > 0 && s.batch == 1 && (s.cols == s.rows || s.cols == 1),
          penalty.name + " must be one square matrix, or its diagonal as one column");
  require(penalty.first >= 0 && penalty.first <= p - s.rows,
          penalty.name + " does not lie within the " + std::to_string(p) + " columns");
  Index first = s.rows;
  Index end = 0;
  for (Index j = 0; j < s.cols; ++j) {
    for (Index i = j; i < s.rows; ++i) {
      if (s(i, j) == 0) continue;
      if (!std::isfinite(s(i, j))) fail(Errc::not_finite, penalty.name);
      first = std::min(first, s.cols > 1 ? j : i);
      end = std::max(end, i + 1);
    }
  }
  require(first < end, penalty.name + " is all zeros, so it penalizes nothing");
  require(penalty.rank.value_or(0) <= end - first, penalty.name + " has a rank below the one that is given");
  s = s.cols > 1 ? s.block(first, first, end - first, end - first) : s.block(first, 0, end - first, 1);
  penalty.first += first;
}

/// The mean over the penalized columns of the share that the data have in the diagonal of H.
double data_share(const Vector& information, const Vector& penalty, double factor) {
  double sum = 0;
  double count = 0;
  for (Index i = 0; i < std::ssize(penalty); ++i) {
    if (penalty[i] <= 0 || information[i] <= 0) continue;
    sum += information[i] / (information[i] + factor * penalty[i]);
    ++count;
  }
  return count > 0 ? sum / count : std::numeric_limits<double>::quiet_NaN();
}

}  // namespace

Smoothing::Smoothing(Index p, std::span<const Penalty> penalties) {
  for (Penalty penalty : penalties) {
    if (penalty.name.empty()) penalty.name = "penalty " + std::to_string(places_.size() + 1);
    check_choices(penalty, std::ssize(places_));
    trim(penalty, p);
    const Index partner = penalty.shares ? places_[*penalty.shares] : no_index;
    if (penalty.shares) penalty.lambda = partner == no_index ? 0 : active_[partner].lambda;
    places_.push_back(penalty.lambda == 0 ? no_index : std::ssize(active_));
    if (penalty.lambda == 0) continue;
    if (penalty.shares || penalty.lambda) {
      parameters_.push_back(penalty.lambda ? no_index : parameters_[partner]);
    } else {
      parameters_.push_back(count());
      owners_.push_back(std::ssize(active_));
    }
    active_.push_back(std::move(penalty));
  }
}

Vector Smoothing::lambda(const Vector& rho) const {
  Vector result = zeros(std::ssize(active_));
  for (Index k = 0; k < std::ssize(result); ++k) {
    result[k] = parameters_[k] == no_index ? *active_[k].lambda : std::exp(rho[parameters_[k]]);
  }
  return result;
}

Vector Smoothing::reported(const Vector& lambda) const {
  Vector result;
  for (const Index place : places_) result.push_back(place == no_index ? 0 : lambda[place]);
  return result;
}

Vector Smoothing::balanced(const Vector& information) const {
  Vector rho = zeros(count());
  Vector sharers = zeros(count());
  Vector sum = zeros(std::ssize(information));
  for (Index k = 0; k < std::ssize(active_); ++k) {
    const Vector diagonal = diagonal_of(active_[k]);
    const double least = 1e-13 * std::ranges::max(diagonal);
    double data = 0;
    for (Index i = 0; i < std::ssize(diagonal); ++i)
      data += diagonal[i] > least ? information[active_[k].first + i] : 0;
    const double ratio = (data > 0 ? data : 1) / total(diagonal);
    for (Index i = 0; i < std::ssize(diagonal); ++i)
      sum[active_[k].first + i] += diagonal[i] > least ? ratio * diagonal[i] : 0;
    if (parameters_[k] == no_index) continue;
    rho[parameters_[k]] += std::log(ratio);
    ++sharers[parameters_[k]];
  }
  constexpr double wanted_share = 0.4;
  double factor = 1;
  while (data_share(information, sum, factor) > wanted_share) factor *= 10;
  while (data_share(information, sum, factor) < wanted_share) factor /= 10;
  for (Index j = 0; j < count(); ++j) rho[j] = rho[j] / sharers[j] + std::log(factor);
  return rho;
}

Vector Smoothing::start(Vector balanced) const {
  for (Index j = 0; j < count(); ++j) {
    if (const auto& given = active_[owners_[j]].start) balanced[j] = std::log(*given);
  }
  return balanced;
}

}  // namespace gamhal::fitter
