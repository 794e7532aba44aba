// The estimate of the condition number.
#include <cmath>
#include <limits>

#include "cholesky/checks.hpp"
#include "gamhal/reference.hpp"

namespace gamhal::test {
namespace {

template <class T>
Matrix<double> reciprocal_conditions(Device& device, const Matrix<T>& a) {
  auto plan = CholeskyPlan<T>::create(device, a.rows(), {.batch = a.batch()}).value();
  auto out = DeviceMatrix<double>::create(device, a.batch(), 1).value();
  plan.factor(upload(device, a).value().view()).value();
  plan.reciprocal_condition(out).value();
  plan.check().value();
  return download(device, out).value();
}

/// `spread` is the largest ratio allowed, either way.
void expect_near(double estimate, double truth, double spread) {
  INFO("estimate " << estimate << ", truth " << truth);
  expect_at_most(std::max(estimate / truth, truth / estimate), spread, "ratio to the true reciprocal condition");
}

CONTRACT_TEST("reciprocal conditions that are known") {
  for (const Index n : sizes({2, 9, 50, 130})) {
    INFO("n " << n);
    // A correlation c between the first and last rows, at very different scales: ‖A′‖₁ = 1 + c, ‖A′⁻¹‖₁ = 1 / (1 − c).
    constexpr std::array correlations{0.0, 0.5, 1 - 0x1p-30};
    auto a = identity<double>(n, 3);
    for (Index k = 0; k < 3; ++k) {
      a(0, 0, k) = 0x1p-1000;
      a(n - 1, n - 1, k) = 0x1p1000;
      a(n - 1, 0, k) = correlations.at(static_cast<std::size_t>(k));
    }
    const auto estimates = reciprocal_conditions(target.device, a);
    for (Index k = 0; k < 3; ++k)
      expect_near(estimates(k), (1 - a(n - 1, 0, k)) / (1 + a(n - 1, 0, k)), target.is_cuda() ? 2 : 1.0001);
  }
  CHECK(reciprocal_conditions(target.device, identity<float>(0, 2))(1) == 1);
}

CUDA_TEST("the condition estimate of every family") {
  Device exact = open_reference().value();
  for (const Family family : all_families) {
    for (const Index n : sizes({5, 33, 140, 600})) {
      const Problem problem{.family = family, .n = n, .batch = n < 100 ? 5 : 1, .condition = n % 2 == 0 ? 1e4 : 1e2};
      INFO(problem.describe());
      const auto truth = reciprocal_conditions(exact, make_spd<double>(problem));
      const auto in_fp64 = reciprocal_conditions(target.device, make_spd<double>(problem));
      const auto in_fp32 = reciprocal_conditions(target.device, make_spd<float>(problem));
      for (Index k = 0; k < problem.batch; ++k) {
        expect_near(in_fp64(k), truth(k), 10);
        expect_near(in_fp32(k), truth(k), 10);
      }
    }
  }
}

CONTRACT_TEST("a singular matrix that is factored by rounding has a tiny reciprocal condition") {
  int accepted = 0;
  for (const Index n : sizes({6, 40, 135})) {
    for (Seed seed = 1; seed <= 8; ++seed) {
      const auto sound = make_spd<double>({.n = n, .seed = seed});
      // The last row is three times the first.
      const auto a = tabulate<double>(n, n, 1, [&](Index i, Index j, Index) {
        return sound(i % (n - 1), j % (n - 1)) * (i == n - 1 ? 3 : 1) * (j == n - 1 ? 3 : 1);
      });
      if (!cholesky_logdet(target.device, a)) continue;
      ++accepted;
      INFO("n " << n << ", seed " << seed);
      expect_at_most(reciprocal_conditions(target.device, a)(0), 10 * epsilon<double>, "reciprocal condition");
    }
  }
  CHECK(accepted > 0);
}

CONTRACT_TEST("a condition number that overflows gives zero, and a failed factor fails") {
  constexpr Index n = 140;
  need_size(n);
  // L has ones on its diagonal and −16 below it, so its inverse grows by 16 from row to row.
  auto a = tabulate<double>(
      n, n, 2, [](Index i, Index j, Index) { return i == j ? (i == 0 ? 1 : 257) : (i == j + 1 ? -16 : 0); });
  CHECK(reciprocal_conditions(target.device, a)(1) == 0);

  a(3, 3, 1) = -1;
  auto plan = CholeskyPlan<double>::create(target.device, n, {.batch = 2}).value();
  auto out = DeviceMatrix<double>::create(target.device, 2, 1).value();
  expect_error(plan.reciprocal_condition(out), Errc::invalid_argument);
  plan.factor(upload(target.device, a).value().view()).value();
  expect_error(plan.check(), Errc::not_positive_definite, 3, 1);
  plan.reciprocal_condition(out).value();
  expect_error(plan.check(), Errc::not_positive_definite, 3, 1);
}

}  // namespace
}  // namespace gamhal::test
