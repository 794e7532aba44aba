#include "cholesky/checks.hpp"

#include <algorithm>
#include <cmath>

#include "gamhal/reference.hpp"

namespace gamhal::test {
namespace {

/// In units of epsilon: LAPACK's threshold, which is also what `Accuracy::full` may always reach.
constexpr double always_allowed = 30;
/// Ten times the top of cuSOLVER's range, for the routes that are themselves the yardstick.
constexpr double yardstick_allowed = 140;

double fast_limit(Index n) { return std::min(20 * static_cast<double>(n) * epsilon<float>, 0.01); }

/// For a member that is above `always_allowed`: ten times cuSOLVER's error on the same input.
template <class T>
double full_limit(const Target& target, HostView<const T> member) {
  if (target.route != Route::cuda_tuned) return yardstick_allowed;
  Device vendor = (on_emulator() ? open_reference() : open_cuda({.kernels = Kernels::vendor})).value();
  const auto yardstick = batched_cholesky(vendor, member).value();
  const double error = factor_errors<T>(member, yardstick.lower).elementwise.value / epsilon<T>;
  return std::max(always_allowed, 10 * error);
}

template <class T>
void run_trial(const Target& target, const Trial& trial, Accuracy accuracy) {
  const Index n = trial.problem.n;
  const Index batch = trial.problem.batch;
  const auto a = make_spd<T>(trial.problem);
  const auto b = make_right_hand_sides(a, trial.right_hand_sides, trial.problem.seed);
  const Judge<T> judge{target, a, accuracy};

  Device& device = target.device;
  auto plan = CholeskyPlan<T>::create(device, n, {.batch = batch, .accuracy = accuracy}).value();
  DeviceArray<T> device_a(device, HostArray<T>::lower_of(a, trial.a));
  DeviceArray<T> device_b(device, HostArray<T>::copy_of(b, trial.b));
  DeviceArray<double> logdet(device, {batch, 1, 1, trial.x});

  if (trial.calls == Calls::in_place) {
    plan.factor_in_place(device_a.view()).value();
    plan.solve(device_b.view(), device_b.view()).value();
    plan.logdet(logdet.view()).value();
    plan.check().value();
    const HostArray<T>& l = device_a.fetch();
    expect(l.upper_intact(), "the upper triangle is not written");
    judge.factor(l.view());
    judge.solution(b, device_b.fetch().view());
    judge.logdet(l.view(), logdet.fetch().view());
    return;
  }

  DeviceArray<T> x(device, {n, trial.right_hand_sides, batch, trial.x});
  DeviceArray<T> device_l(device, {n, n, batch, trial.l});
  if (trial.calls == Calls::fused) {
    plan.factor_and_solve(device_a.view(), device_b.view(), x.view(), logdet.view()).value();
  } else {
    plan.factor(device_a.view()).value();
    plan.solve(device_b.view(), x.view()).value();
    plan.logdet(logdet.view()).value();
  }
  plan.lower(device_l.view()).value();
  plan.check().value();
  const auto l = device_l.fetch().view();
  judge.lower(l);
  judge.solution(b, x.fetch().view());
  judge.logdet(l, logdet.fetch().view());
  expect(device_a.unchanged() && device_b.unchanged(), "the inputs are unchanged");
}

}  // namespace

template <class T>
void Judge<T>::factor(HostView<const T> l) const {
  REQUIRE((l.rows == a.rows && l.cols == a.cols && l.batch == a.batch));
  const FactorErrors errors = factor_errors(a, l);
  if (accuracy == Accuracy::fast) {
    INFO("member " << errors.normwise.at);
    return expect_at_most(errors.normwise.value, fast_limit(a.rows), "|A - LL'|_1 / |A|_1");
  }
  const auto [error, member] = errors.elementwise;
  INFO("member " << errors.elementwise.at);
  const double units = error / epsilon<T>;
  const bool arguable = units > always_allowed && units < 1e5;
  expect_at_most(units, arguable ? full_limit(target, a.member(member)) : always_allowed,
                 "max |A - LL'|_ij / sqrt(a_ii a_jj), in epsilons");
}

template <class T>
void Judge<T>::lower(HostView<const T> l) const {
  factor(l);
  const auto nonzeros = [&](Index column) {
    const Index j = column % l.cols;
    const Index k = column / l.cols;
    double count = 0;
    for (Index i = 0; i < j; ++i) count += l(i, j, k) == 0 ? 0 : 1;
    return count;
  };
  expect_at_most(parallel_max(l.cols * l.batch, 20 + 2 * l.rows, nonzeros).value, 0, "nonzeros above the diagonal");
}

template <class T>
void Judge<T>::solution(HostView<const T> b, HostView<const T> x) const {
  REQUIRE((x.rows == b.rows && x.cols == b.cols && x.batch == b.batch));
  const bool fast = accuracy == Accuracy::fast;
  const Largest error = backward_error(a, b, x, fast ? Scaling::none : Scaling::unit_diagonal);
  INFO("member " << error.at);
  expect_at_most(error.value / epsilon<T>, always_allowed + (fast ? fast_limit(a.rows) / epsilon<T> : 0),
                 "backward error of x, in epsilons");
}

template <class T>
void Judge<T>::logdet(HostView<const T> l, HostView<const double> logdets) const {
  REQUIRE(logdets.rows == a.batch);
  const Largest error = logdet_error(l, logdets);
  INFO("member " << error.at << ", logdet " << (logdets.empty() ? 0 : logdets(error.at)));
  // Each term may be rounded in T, but the sum is in double.
  expect_at_most(error.value, 4 * epsilon<T> + std::sqrt(static_cast<double>(a.rows)) * epsilon<double>,
                 "relative distance of logdet from the factor's");
}

template struct Judge<float>;
template struct Judge<double>;

Trial Trial::scattered(Random& random) const {
  Trial trial = *this;
  for (Layout* layout : {&trial.a, &trial.b, &trial.x, &trial.l}) *layout = Layout::any(random);
  return trial;
}

void Trial::run(const Target& target) const {
  constexpr std::array names{"separate calls", "fused", "in place"};
  INFO(problem.describe() << ", " << right_hand_sides << " right-hand sides, "
                          << std::string(names.at(static_cast<std::size_t>(calls))));
  INFO("a " << a.describe() << ", b " << b.describe());
  INFO("x " << x.describe() << ", l " << l.describe());
  with_precision(precision, [&]<class T>(T, Accuracy accuracy) { run_trial<T>(target, *this, accuracy); });
}

}  // namespace gamhal::test
