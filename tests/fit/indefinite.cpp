// The damped and the pivoted factors.
#include <algorithm>
#include <cmath>
#include <numeric>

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

CONTRACT_TEST("the pivoted factor finds a planted rank, whatever the units") {
  Random random(5);
  Device& device = target.device;
  for (const Index n : sizes({1, 6, 33, 100, 270})) {
    auto plan = PivotedCholeskyPlan::create(device, n).value();
    for (const Index rank : {Index{0}, n / 3, n - 1, n}) {
      INFO("n " << n << ", rank " << rank);
      // G Gᵀ, where G has a strong diagonal and rows of very different sizes. If it is singular, its first row is zero.
      const Seed seed = random.seed();
      const Dense g = table(n, rank, [&](Index i, Index j) {
        const double entry = uniform(seed, i, j) + (i + j == n - 1 ? 2 * std::sqrt(n) : 0);
        return i == 0 && rank < n ? 0 : entry * std::pow(10, 60 * uniform(seed + 1, i));
      });
      const Dense a = table(n, n, [&](Index i, Index j) {
        ExactSum sum;
        for (Index k = 0; k < rank; ++k) sum.add(static_cast<long double>(g(i, k)) * g(j, k));
        return static_cast<double>(sum.value);
      });
      Array device_a = place_lower(device, a, Layout::any(random));
      Array lower = blank(device, n, n, Layout::any(random));
      const Pivoting found = plan.factor(device_a.view(), lower.view()).value();
      REQUIRE(found.rank == rank);
      std::vector<Index> rows(static_cast<std::size_t>(n));
      std::iota(rows.begin(), rows.end(), 0);
      REQUIRE(std::ranges::is_permutation(found.permutation, rows));
      CHECK(plan.factor(device_a.view()).value().permutation == found.permutation);

      const auto l = lower.fetch().view();
      const auto entry = [&](Index i, Index j) {
        return a(found.permutation.begin()[i], found.permutation.begin()[j]);
      };
      expect(same_bits(l, table(n, n, [&](Index i, Index j) { return j <= i && j < rank ? l(i, j) : 0; })),
             "the zeros of L");
      expect_sums(
          table(n, n, entry), n,
          [&](Index i, Index j) {
            ExactSum sum;
            for (Index k = 0; k < rank; ++k) sum.add(static_cast<long double>(l(i, k)) * l(j, k));
            return ExactSum{sum.value, std::sqrt(entry(i, i)) * std::sqrt(entry(j, j))};
          },
          "L times its transpose");
    }
  }
}

CONTRACT_TEST("the pivoted factor refuses what is not semidefinite, and takes a tolerance") {
  Device& device = target.device;
  const auto factor = [&](const Dense& a, const PivotingOptions& options = {}) {
    return PivotedCholeskyPlan::create(device, a.rows(), options).value().factor(place_lower(device, a).view());
  };
  expect_error(factor(two_by_two(0, 1, 0)), Errc::not_positive_definite);
  expect_error(factor(two_by_two(1, 1, 0)), Errc::not_positive_definite);
  expect_error(factor(two_by_two(1, 2, 1)), Errc::not_positive_definite);
  expect_error(factor(two_by_two(1, 0, -1e-30)), Errc::not_positive_definite);
  // After the first pivot only an off-diagonal entry is left.
  expect_error(factor(table(3, 3, [](Index i, Index j) { return i + j == 3 ? 0.5 : 1; })), Errc::not_positive_definite);
  for (const double bad : {not_a_number, infinity}) {
    expect_error(factor(two_by_two(bad, 0, 1)), Errc::not_finite);
    expect_error(factor(two_by_two(1, bad, 1)), Errc::not_finite);
  }
  CHECK(factor(two_by_two(1, 1, 1 + 1e-9)).value().rank == 2);
  CHECK(factor(two_by_two(1, 1, 1 + 1e-9), {.tolerance = 1e-6}).value().rank == 1);
  CHECK(factor(Dense{}).value().rank == 0);
  expect_error(PivotedCholeskyPlan::create(device, 2, {.tolerance = -1}), Errc::invalid_argument);
}

}  // namespace
}  // namespace gamhal::test
