#include "fit/search.hpp"

#include <algorithm>
#include <array>
#include <utility>

namespace gamhal::fitter {
namespace {

constexpr int most_halvings = 15;
constexpr double longest_step = 4;
/// A change in the score that is too small to check, since the coefficients are found only so well.
constexpr double unresolved = 1e-6;

/// The scan's stride, how far it climbs before it turns back, and how far below the balanced value it goes.
constexpr double stride = 2;
constexpr double highest_pass = 50;
constexpr double scan_depth = 20;
/// It descends from each other dip that is at most this much higher, since the other parameters may then do better.
constexpr double promising = 4;
constexpr std::size_t most_dips = 6;
constexpr int most_dip_steps = 25;
/// How far above the balanced values a restart begins.
constexpr std::array restarts{4.0, 8.0, -4.0};
/// One more begins with the parameters that are above this drawn back to it, since a long step may have passed a dip.
constexpr double highest_restart = 2;

/// The Cholesky factor, by columns. A pivot that is not positive leaves a column of zeros.
Table factor(Table a) {
  for (Index j = 0; j < std::ssize(a); ++j) {
    for (Index k = 0; k < j; ++k) a[j] = plus(std::move(a[j]), -a[k][j], a[k]);
    a[j] = a[j][j] > 0 ? times(1 / std::sqrt(a[j][j]), a[j]) : zeros(std::ssize(a));
    std::fill_n(a[j].begin(), j, 0);
  }
  return a;
}

std::optional<Vector> solve(const Table& a, Vector b) {
  const Table l = factor(a);
  const Index m = std::ssize(b);
  for (Index j = 0; j < m; ++j) {
    if (l[j][j] == 0) return {};
    b[j] /= l[j][j];
    for (Index i = j + 1; i < m; ++i) b[i] -= l[j][i] * b[j];
  }
  for (Index j = m - 1; j >= 0; --j) {
    for (Index i = j + 1; i < m; ++i) b[j] -= l[j][i] * b[i];
    b[j] /= l[j][j];
  }
  return b;
}

/// Newton's step, with the Hessian shifted until it is positive definite and no part of the step is too long.
Vector newton_step(const Slopes& at) {
  const Index m = std::ssize(at.gradient);
  for (int power = -7; power < std::numeric_limits<double>::max_exponent; ++power) {
    Table shifted = at.hessian;
    // A shift in proportion to each slope leaves the flat directions, in which λ runs to infinity, their own scale.
    for (Index j = 0; j < m; ++j) {
      shifted[j][j] +=
          std::ldexp(std::max(std::abs(at.gradient[j]), flat / 10) / longest_step, power == -7 ? -30 : power);
    }
    const auto step = solve(shifted, times(-1, at.gradient));
    if (step && std::ranges::all_of(*step, [](double part) { return std::abs(part) <= longest_step; })) return *step;
  }
  return zeros(m);
}

/// Where the score falls as exp(−ρ) toward its limit, Newton's step is only ever 1.
Vector lengthen_tails(const Slopes& at, Vector step) {
  for (Index j = 0; j < std::ssize(step); ++j) {
    const double slope = -at.gradient[j];
    const bool tail = slope > flat && slope < 0.05 && std::abs(at.hessian[j][j] / slope - 1) < 0.1;
    if (tail && std::abs(step[j] - 1) < 0.2) step[j] = longest_step;
  }
  return step;
}

struct Dip {
  double score;
  Vector rho;
};

/// Walks from ρ, and adds each point that is lower than both its neighbours.
void walk(Objective& objective, Vector rho, double score, const Vector& direction, const Vector& balanced,
          std::vector<Dip>& dips) {
  const double ceiling = score + highest_pass;
  const bool up = total(direction) > 0;
  double change = infinity;
  bool falling = false;
  while (score < ceiling && !(up && std::abs(change) < nearly_flat)) {
    Vector next = rho;
    for (Index j = 0; j < std::ssize(rho); ++j) {
      const double moved = rho[j] + direction[j] * (std::abs(change) < nearly_flat ? 2 * stride : stride);
      if (up ? moved < balanced[j] + reach : moved > balanced[j] - scan_depth) next[j] = moved;
    }
    if (next == rho) break;
    change = objective.score(next) - score;
    if (falling && change > 0) dips.push_back({score, rho});
    falling = change < 0 && (falling || change < -nearly_flat);
    score += change;
    rho = std::move(next);
  }
  if (falling) dips.push_back({score, rho});
}

}  // namespace

void Descent::move_to(Vector rho) {
  rho_ = std::move(rho);
  score_ = objective_.score(rho_);
  steepest_ = infinity;
  last_step_.clear();
}

bool Descent::measure() {
  slopes_ = objective_.slopes();
  auto& [gradient, hessian] = slopes_;
  const double before = std::exchange(steepest_, 0);
  vanishing_.reset();
  for (Index j = 0; j < std::ssize(gradient); ++j) {
    const double distance = rho_[j] - balanced_[j];
    if (std::abs(distance) >= reach && distance * gradient[j] <= 0) {
      if (gradient[j] > nearly_flat) vanishing_ = j;
      for (Index k = 0; k < std::ssize(gradient); ++k) hessian[j][k] = hessian[k][j] = 0;
      gradient[j] = 0;
    }
    // A well determined parameter is judged in its own standard errors.
    const double slope = std::abs(gradient[j]) / std::sqrt(std::max(1.0, hessian[j][j]));
    if (slope > steepest_) worst_ = j;
    steepest_ = std::max(steepest_, slope);
  }
  return steepest_ <= flat || (steepest_ <= nearly_flat && steepest_ >= before);
}

// A Hessian that holds the weights fixed can be far too large where the score is flat. The last step then left most of
// its slope, and the secant along it says how much further to go.
Vector Descent::stretched(Vector step) const {
  if (last_step_.empty() || steepest_ > 10 * nearly_flat) return step;
  const double left = dot(slopes_.gradient, last_step_) / last_slope_;
  if (!(left > 0.75)) return step;
  const double longest = std::ranges::max(last_step_, {}, [](double part) { return std::abs(part); });
  const double factor = std::min(left < 1 ? left / (1 - left) : infinity, longest_step / 2 / std::abs(longest));
  return plus(std::move(step), factor, last_step_);
}

bool Descent::step(double length) {
  const Vector plain = times(length, newton_step(slopes_));
  Vector step = lengthen_tails(slopes_, stretched(plain));
  const double noise = unresolved + 1e-13 * std::abs(score_);
  const double allowance = -dot(slopes_.gradient, plain) < 100 * noise ? noise : 0;
  for (int halvings = 0; halvings <= most_halvings; ++halvings) {
    const Vector trial = plus(rho_, 1, step);
    const double score = objective_.score(trial);
    if (score < score_ + allowance) {
      last_step_ = step;
      last_slope_ = dot(slopes_.gradient, step);
      rho_ = trial;
      score_ = score;
      return true;
    }
    step = halvings == 0 && step != plain ? plain : times(0.5, step);
  }
  score_ = objective_.score(rho_);
  return false;
}

std::optional<Vector> scan(Objective& objective, const Vector& rho, const Vector& balanced, bool restart) {
  const Index m = std::ssize(rho);
  const double score = objective.score(rho);
  if (score == infinity) return {};
  std::vector<Dip> dips;
  for (Index j = 0; j < (m > 1 ? m + 1 : m); ++j) {
    Vector direction(rho.size(), j == m ? 1 : 0);
    if (j < m) direction[j] = 1;
    for (const double sign : {-1, 1}) walk(objective, rho, score, times(sign, direction), balanced, dips);
  }
  std::ranges::stable_sort(dips, {}, &Dip::score);
  std::erase_if(dips, [&](const Dip& dip) { return dip.score >= score + promising; });
  dips.resize(std::min(dips.size(), most_dips));
  for (const double rise : restarts) {
    if (restart) dips.push_back({infinity, plus(balanced, rise, Vector(rho.size(), 1))});
  }
  Vector drawn = rho;
  for (Index j = 0; j < m; ++j) drawn[j] = std::min(rho[j], balanced[j] + highest_restart);
  if (restart && drawn != rho) dips.push_back({infinity, drawn});
  for (const Dip& dip : dips) {
    Descent descent(objective, balanced);
    descent.move_to(dip.rho);
    for (int steps = 0; steps < most_dip_steps && descent.score() < infinity; ++steps) {
      if (descent.measure() || descent.steepest() < nearly_flat || !descent.step()) break;
    }
    if (descent.score() < score - nearly_flat && !descent.vanishing()) return descent.rho();
  }
  return {};
}

Table propagate(Table jacobian, const Table& hessian) {
  const Table l = factor(hessian);
  for (Index j = 0; j < std::ssize(l); ++j) {
    for (Index k = 0; k < j; ++k) jacobian[j] = plus(std::move(jacobian[j]), -l[k][j], jacobian[k]);
    jacobian[j] = times(l[j][j] > 0 ? 1 / l[j][j] : 0, jacobian[j]);
  }
  return jacobian;
}

}  // namespace gamhal::fitter
