// The damped factor.
#include <cmath>

#include "fit/checks.hpp"

namespace gamhal::test {
namespace {

Dense two_by_two(double first, double off, double last) {
  return table(2, 2, [&](Index i, Index j) { return i != j ? off : (i == 0 ? first : last); });
}

CONTRACT_TEST("the damping is the first that suffices, and is reported") {
  Device& device = target.device;
  auto plan = DampedCholeskyPlan::create(device, 2, {.first = 0x1p-6, .growth = 4, .most = 100}).value();
  const auto factor = [&](const Dense& a) { return plan.factor(place_lower(device, a, {.row_major = true}).view()); };
  Array x = place(device, column({32, 22}));
  expect_error(plan.solve(x.view(), x.view()), Errc::invalid_argument);

  const DampedFactor plain = factor(two_by_two(4, 2, 10)).value();
  CHECK(plain.damping == 0);
  expect_at_most(std::abs(plain.damped_logdet - std::log(36)), 30 * epsilon, "logdet");
  CHECK(factor(two_by_two(1, 1, 1)).value().damping == 0x1p-6);
  CHECK(factor(two_by_two(0, 0, 0)).value().damping == 0x1p-6);
  for (const double scale : {1e-150, 1e150}) CHECK(factor(two_by_two(0, scale, -scale)).value().damping == 4);

  // [4 6; 6 −1] + 4 diag(4, 1) is [20 6; 6 3].
  const DampedFactor damped = factor(two_by_two(4, 6, -1)).value();
  CHECK(damped.damping == 4);
  expect_at_most(std::abs(damped.damped_logdet - std::log(24)), 30 * epsilon, "the damped logdet");
  plan.solve(x.view(), x.view()).value();
  const auto solution = x.fetch().view();
  expect_at_most(std::abs(solution(0) + 1.5) + std::abs(3 * solution(1) - 31), 1e-13, "the damped solution");

  expect_error(factor(two_by_two(1, 1000, 1)), Errc::not_positive_definite, 1);
  expect_error(plan.solve(x.view(), x.view()), Errc::invalid_argument);
  expect_error(factor(two_by_two(1, not_a_number, 1)), Errc::not_finite);
  expect_error(DampedCholeskyPlan::create(device, 2, {.growth = 1}), Errc::invalid_argument);
}

}  // namespace
}  // namespace gamhal::test
