// The solves with L or Lᵀ alone, and the inverse that is made from them.
#include <cmath>
#include <limits>

#include "cholesky/checks.hpp"

namespace gamhal::test {
namespace {

/// ‖b − M x‖₁ / ‖|M| |x| + |b|‖₁ of the worst column, in epsilons.
template <class T>
double triangular_error(HostView<const T> m, HostView<const T> b, HostView<const T> x) {
  const auto error_of_column = [&](Index number) {
    const Index j = number % b.cols;
    const Index k = number / b.cols;
    long double residual = 0;
    long double size = 0;
    for (Index i = 0; i < m.rows; ++i) {
      long double rest = b(i, j, k);
      long double terms = std::abs(rest);
      for (Index c = 0; c < m.cols; ++c) {
        rest -= static_cast<long double>(m(i, c, k)) * x(c, j, k);
        terms += std::abs(static_cast<long double>(m(i, c, k)) * x(c, j, k));
      }
      residual += std::abs(rest);
      size += terms;
    }
    return static_cast<double>(residual / size) / epsilon<T>;
  };
  return parallel_max(b.cols * b.batch, 4 * m.rows * m.rows, error_of_column).value;
}

template <class T>
void check_solve_lower(const Target& target, Random& random, Index n, Index columns) {
  const Problem problem{.n = n, .batch = random.pick({1, 2}), .seed = random.seed()};
  INFO(problem.describe() << ", " << columns << " right-hand sides");
  const auto a = make_spd<T>(problem);
  const auto b = make_right_hand_sides(a, columns);
  auto plan = CholeskyPlan<T>::create(target.device, n, {.batch = problem.batch}).value();
  auto square = upload(target.device, a).value();
  plan.factor(square).value();
  plan.lower(square).value();
  const auto l = download(target.device, square).value();
  for (const Transpose transpose : {Transpose::no, Transpose::yes}) {
    const bool in_place = random.pick({false, true});
    INFO("transposed " << (transpose == Transpose::yes) << ", in place " << in_place);
    DeviceArray<T> device_b(target.device, HostArray<T>::copy_of(b, Layout::any(random)));
    DeviceArray<T> separate(target.device, {n, columns, problem.batch, Layout::any(random)});
    DeviceArray<T>& x = in_place ? device_b : separate;
    plan.solve_lower(device_b.view(), x.view(), transpose).value();
    plan.check().value();
    const auto m = transpose == Transpose::yes ? l.view().transposed() : l.view();
    expect_at_most(triangular_error<T>(m, b, x.fetch().view()), 4, "backward error in epsilons");
  }
}

CONTRACT_TEST("solve_lower with L and with its transpose") {
  Random random(1);
  for (const Index n : sizes({1, 7, 32, 50, 100, 150, 333})) {
    for (const Index columns : {1, 5, 131}) {
      check_solve_lower<double>(target, random, n, columns);
      check_solve_lower<float>(target, random, n, columns);
    }
  }
  if (fits(1100)) check_solve_lower<double>(target, random, 140, 1100);
}

CONTRACT_TEST("solve_lower refuses what solve refuses") {
  for (const Index n : sizes({5, 70, 130})) {
    auto plan = CholeskyPlan<double>::create(target.device, n).value();
    for (const Index columns : {1, 129}) {
      for (const Transpose transpose : {Transpose::no, Transpose::yes}) {
        INFO("n " << n << ", " << columns << " right-hand sides");
        auto b = ones<double>(n, columns);
        auto x = upload(target.device, b).value();
        plan.factor(upload(target.device, identity<double>(n, 1, -1).view()).value().view()).value();
        expect_error(plan.check(), Errc::not_positive_definite, 0);
        plan.solve_lower(x, x, transpose).value();
        expect_error(plan.check(), Errc::not_positive_definite, 0);

        b(n / 2, columns - 1) = std::numeric_limits<double>::infinity();
        upload(target.device, b, x).value();
        plan.factor(upload(target.device, identity<double>(n).view()).value().view()).value();
        plan.solve_lower(x, x, transpose).value();
        expect_error(plan.check(), Errc::not_finite);
        expect_error(plan.solve_lower(x, x, static_cast<Transpose>(2)), Errc::invalid_argument);
      }
    }
  }
}

// Mirroring one triangle of a solve with the identity gets these leverages wrong by a quarter.
CONTRACT_TEST("leverages from the inverse of an ill-conditioned Hessian") {
  constexpr Index rows = 400;
  for (const Index p : sizes({30, 65, 140})) {
    const auto x = tabulate<double>(p, rows, 1, [&](Index j, Index i, Index) {
      return std::exp(-std::pow(
          (static_cast<double>(i) / (rows - 1) - static_cast<double>(j) / static_cast<double>(p - 1)) / 0.1, 2));
    });
    for (const Index batch : {1, 2}) {
      INFO("p " << p << ", batch " << batch);
      const auto h = tabulate<double>(p, p, batch, [&](Index j, Index k, Index) {
        long double sum = j == k ? 1e-10L : 0;
        for (Index i = 0; i < rows; ++i) sum += static_cast<long double>(x(j, i)) * x(k, i);
        return sum;
      });
      auto plan = CholeskyPlan<double>::create(target.device, p, {.batch = batch}).value();
      auto square = upload(target.device, h).value();
      auto whitened = upload(target.device, x.view().batched(batch, 0)).value();
      plan.factor(square).value();
      plan.inverse(square).value();
      plan.solve_lower(whitened, whitened).value();
      plan.check().value();
      const auto inverse = download(target.device, square).value();
      const auto w = download(target.device, whitened).value();
      const auto error_of_row = [&](Index i) {
        long double from_inverse = 0;
        long double from_factor = 0;
        for (Index j = 0; j < p; ++j) {
          from_factor += w(j, i, batch - 1) * w(j, i, batch - 1);
          for (Index k = 0; k < p; ++k)
            from_inverse += static_cast<long double>(x(j, i)) * inverse(j, k, batch - 1) * x(k, i);
        }
        return static_cast<double>(std::abs(from_inverse / from_factor - 1));
      };
      expect_at_most(parallel_max(rows, 3 * p * p, error_of_row).value, 2e-3, "relative error of a leverage");
    }
  }
}

CONTRACT_TEST("an inverse that overflows") {
  for (const Index n : sizes({2, 40, 130})) {
    in_each_precision([&]<class T>(T, Accuracy accuracy) {
      INFO("n " << n);
      auto a = identity<T>(n, 2);
      a(0, 0, 1) = a(1, 1, 1) = std::numeric_limits<T>::min();
      a(1, 0, 1) = std::numeric_limits<T>::min() * T{0.9375};
      auto plan = CholeskyPlan<T>::create(target.device, n, {.batch = 2, .accuracy = accuracy}).value();
      auto square = upload(target.device, a).value();
      plan.factor(square).value();
      plan.check().value();
      plan.inverse(square).value();
      expect_error(plan.check(), Errc::not_finite, no_index, 1);
    });
  }
}

}  // namespace
}  // namespace gamhal::test
