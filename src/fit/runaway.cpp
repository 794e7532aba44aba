#include "fit/runaway.hpp"

#include <algorithm>

namespace gamhal::fitter {
namespace {

/// A step toward infinity moves the nearest η by about 1, or under cloglog by 0.1. Below the second, η stands still.
constexpr double moving = 1e-2;
constexpr double still = 1e-4;
/// A step is examined once it gains less than the first, and its rows' mean working weight is below the second.
constexpr double small_gain = 0.1;
constexpr double small_weight = 1e-4;
/// The deviance that is left in the rows of a runaway, for each unit of prior weight.
constexpr double fitted = 1e-10;

constexpr const char* separation = "the covariates separate the response, so that the best fit lies at infinity";

/// Whether the mean can approach an end of the response's range without reaching it.
bool can_run_away(const FamilySpec& family) {
  using enum Distribution;
  if (family.distribution == gaussian || family.distribution == gamma || family.distribution == inverse_gaussian)
    return false;
  return family.link >= Link::log && family.link <= Link::cloglog;
}

/// The proof is that each row either stands still, or moves toward a response at that end of the range.
void throw_if_proven(Workspace& work, Rows& rows, Columns& columns, const Vector& direction, In movement) {
  const Observations& data = rows.data();
  const Vector moves = work.own(movement);
  const Vector y = work.own(data.y);
  Vector kept = given(data.prior_weights) ? work.own(data.prior_weights) : Vector(y.size(), 1);
  Vector lost = zeros(std::ssize(y));
  const bool has_ceiling = rows.family().link != Link::log;
  bool refuted = false;
  for (Index i = 0; i < std::ssize(y); ++i) {
    if (kept[i] == 0 || std::abs(moves[i]) < still) continue;
    refuted = refuted || std::abs(moves[i]) < moving || (moves[i] < 0 ? y[i] != 0 : !has_ceiling || y[i] < 1);
    std::swap(kept[i], lost[i]);
  }
  if (work.anywhere(refuted) || !work.anywhere(total(lost) > 0)) return;
  throw Runaway{columns.coefficients(direction), std::move(lost), std::move(kept)};
}

}  // namespace

bool still_moves(Workspace& work, Rows& rows, const PenaltyBasis& basis, Columns& columns, const Vector& step,
                 double gain) {
  if (!can_run_away(rows.family()) || gain > small_gain * rows.mean_prior()) return false;
  Vector direction = zeros(std::ssize(step));
  for (const FreeCoordinate& free : basis.free_coordinates()) direction[free.at] = step[free.at];
  Resident movement = work.allocate(rows.eta().rows);
  Resident weighted = work.allocate(rows.eta().rows);
  if (!columns.predictor(direction, movement)) return true;
  work.combine({movement, rows.data().prior_weights}, weighted);
  const double distance = work.dot_rows(movement, weighted);
  if (distance < moving * moving * rows.mean_prior() || gain > small_weight * distance) return false;
  throw_if_proven(work, rows, columns, direction, movement);
  return true;
}

void Limits::remove(const Runaway& runaway) {
  if (!work_.anywhere(total(runaway.kept) > 0)) fail(Errc::not_converged, separation);
  directions_.push_back(runaway.direction);
  lost_.push_back(work_.put(runaway.lost));
  kept_ = work_.put(runaway.kept);
  rows_.set_prior_weights(kept_);
}

void Limits::note(const Columns& columns) {
  const Index before = std::ssize(dropped_);
  dropped_ = columns.dropped();
  if (directions_.empty()) {
    truly_dropped_ = std::ssize(dropped_);
    for (const double square : columns.information()) norms_.push_back(std::sqrt(square));
    return;
  }
  if (std::ssize(dropped_) <= before) fail(Errc::not_converged, separation);
  // The null vectors give the direction without the noise of the step that showed it.
  Vector exact = zeros(std::ssize(norms_));
  for (Index k = before; k < std::ssize(dropped_); ++k) {
    exact = plus(std::move(exact), directions_.back()[dropped_[k]], columns.null_vectors()[k]);
  }
  double largest = 0;
  for (Index i = 0; i < std::ssize(exact); ++i) largest = std::max(largest, std::abs(exact[i]) * norms_[i]);
  for (Index i = 0; i < std::ssize(exact); ++i) {
    if (std::abs(exact[i]) * norms_[i] > still * largest && std::ranges::count(columns_, i) == 0) columns_.push_back(i);
  }
  std::ranges::sort(columns_);
  directions_.back() = std::move(exact);
}

// A later direction may move the rows of an earlier one, but not the reverse.
void Limits::restore(Design& design, Vector& coefficients) {
  constexpr int most_strides = 40;
  for (Index k = std::ssize(directions_) - 1; k >= 0; --k) {
    const Resident direction = work_.put(directions_[k]);
    Resident movement = work_.allocate(design.rows());
    design.multiply(direction, movement).value();
    design.check().value();
    rows_.set_prior_weights(lost_[k]);
    const double enough = fitted * work_.dot_rows(lost_[k]);
    double stride = 4;
    for (int strides = 0; rows_.sum(&FamilyOutput::deviance) > enough; ++strides, stride *= 1.25) {
      if (strides == most_strides) fail(Errc::not_converged, separation);
      work_.combine({.a = movement, .c = rows_.eta(), .alpha = stride}, rows_.eta());
      coefficients = plus(std::move(coefficients), stride, directions_[k]);
    }
  }
  rows_.set_prior_weights(prior_);
}

}  // namespace gamhal::fitter
