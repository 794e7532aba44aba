// The pivoted Cholesky factor, and what is solved with it.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "fit/checks.hpp"
#include "gamhal/reference.hpp"

namespace gamhal::test {
namespace {

Dense two_by_two(double first, double off, double last) {
  return table(2, 2, [&](Index i, Index j) { return i != j ? off : (i == 0 ? first : last); });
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
  expect_error(factor(two_by_two(1, 2, 1)), Errc::not_positive_definite, 1);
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

/// A strongly diagonal matrix in which every seventh row repeats an earlier one, in units that are powers of two.
struct Repeats {
  Index n;
  Seed seed;
  int spread = 100;

  [[nodiscard]] static Index original(Index i) { return i % 7 == 6 ? i / 7 : i; }
  [[nodiscard]] static Index root(Index i) { return original(i) == i ? i : root(original(i)); }
  [[nodiscard]] Index rank() const { return n - n / 7; }
  [[nodiscard]] double unit(Index i) const { return std::ldexp(1, static_cast<int>(spread * uniform(seed + 1, i))); }
  [[nodiscard]] Dense make() const {
    return table(n, n, [&](Index i, Index j) {
      const Index p = std::max(root(i), root(j));
      const Index q = std::min(root(i), root(j));
      return (uniform(seed, p, q) + (p == q ? 2 + 2 * std::sqrt(n) : 0)) * unit(i) * unit(j);
    });
  }
};

/// Checks that A X = B in the kept rows, and that the other rows of X are zero. It samples the columns of a wide B.
void expect_solution(const Dense& a, const Pivoting& found, HostView<const double> b, HostView<const double> x) {
  const auto row = [&](Index i) { return found.permutation.begin()[i]; };
  for (Index j = 0; j < b.cols; j += 1 + b.cols / 4) {
    for (Index i = found.rank; i < a.rows(); ++i) expect(x(row(i), j) == 0, "a dependent row is zero");
    double size = 0;
    for (Index k = 0; k < a.rows(); ++k) size += std::abs(x(k, j)) * std::sqrt(a(k, k));
    expect_sums(
        table(found.rank, 1, [&](Index i, Index) { return b(row(i), j); }), a.rows(),
        [&](Index i, Index) {
          ExactSum sum;
          for (Index k = 0; k < a.rows(); ++k) sum.add(static_cast<long double>(a(k, row(i))) * x(k, j));
          return ExactSum{sum.value, size * std::sqrt(a(row(i), row(i)))};
        },
        "A times the solution");
  }
}

CONTRACT_TEST("the pivoted factor solves, inverts and has a logdet on the independent columns") {
  Random random(6);
  Device& device = target.device;
  Device reference = open_reference().value();
  for (const Index n : sizes({1, 7, 40, 75, 150, 300, 1100})) {
    if (n > 300 && !target.is_cuda()) continue;
    INFO("n " << n);
    const Repeats problem{n, random.seed()};
    const Dense a = problem.make();
    auto plan = PivotedCholeskyPlan::create(device, n).value();
    const Pivoting found = plan.factor(place_lower(device, a, Layout::any(random)).view()).value();
    REQUIRE(found.rank == problem.rank());

    Array out = blank(device, n, n, Layout::any(random));
    plan.inverse(out.view()).value();
    const auto inverse = out.fetch().view();
    expect(same_bits(inverse, inverse.transposed()), "the inverse is symmetric");
    const auto is_kept = [&](Index i) {
      return std::count(found.permutation.begin(), found.permutation.begin() + found.rank, i) > 0;
    };
    expect_solution(a, found, table(n, n, [&](Index i, Index j) { return i == j && is_kept(i) ? 1 : 0; }), inverse);

    for (const Index columns : {Index{1}, n < 100 ? 140 : Index{3}}) {
      const Dense b = table(n, columns, [&](Index i, Index j) { return uniform(1, i, j) * problem.unit(i); });
      Array device_b = place(device, b, Layout::any(random));
      Array x = blank(device, n, columns, Layout::any(random));
      plan.solve(device_b.view(), x.view()).value();
      expect(device_b.unchanged(), "b is unchanged");
      expect_solution(a, found, b, x.fetch().view());
      plan.solve(device_b.view(), device_b.view()).value();
      expect_solution(a, found, b, device_b.fetch().view());
    }

    const Dense kept = table(found.rank, found.rank, [&](Index i, Index j) {
      return a(found.permutation.begin()[i], found.permutation.begin()[j]);
    });
    const double logdet = cholesky_logdet(reference, kept).value();
    expect_at_most(std::abs(plan.logdet().value() - logdet), 300 * epsilon * static_cast<double>(n), "logdet");
  }
}

CONTRACT_TEST("each pivot is the largest that is left") {
  Device& device = target.device;
  for (const Index n : sizes({64, 200, 257, 700, 1500, 2700, 4500})) {
    if (n > 300 && !target.is_cuda()) continue;
    INFO("n " << n);
    const Repeats problem{n, 7};
    const Dense a = problem.make();
    auto plan = PivotedCholeskyPlan::create(device, n).value();
    Array device_a = place_lower(device, a);
    Array lower = blank(device, n, n, {.row_major = true});
    const Pivoting found = plan.factor(device_a.view(), lower.view()).value();
    REQUIRE(found.rank == problem.rank());
    CHECK(std::is_sorted(found.permutation.begin() + found.rank, found.permutation.end()));
    const auto l = lower.fetch().view();
    const auto entry = [&](Index i, Index j) { return a(found.permutation.begin()[i], found.permutation.begin()[j]); };
    std::vector<double> pivots(static_cast<std::size_t>(n));
    for (Index j = 0; j < n; ++j) pivots.begin()[j] = l(j, j) * l(j, j) / entry(j, j);
    double excess = 0;
    for (Index i = 0; i < n; ++i) {
      double left = 0;
      for (Index j = i; j >= 0; --j) {
        left += l(i, j) * l(i, j) / entry(i, i);
        excess = std::max(excess, left - pivots.begin()[j]);
      }
    }
    expect_at_most(excess, 300 * epsilon, "what another row has left, beyond the pivot");
    const auto partner = [&](Index i, Index k) { return static_cast<Index>(derive(k, i) % static_cast<Seed>(n)); };
    expect_sums(
        table(n, 8, [&](Index i, Index k) { return entry(i, partner(i, k)); }), n,
        [&](Index i, Index k) {
          const Index j = partner(i, k);
          ExactSum sum;
          for (Index c = 0; c < n; ++c) sum.add(static_cast<long double>(l(i, c)) * l(j, c));
          return ExactSum{sum.value, std::sqrt(entry(i, i)) * std::sqrt(entry(j, j))};
        },
        "L times its transpose");
    if (n < 200) continue;
    plan.factor(device_a.view(), lower.view()).value();
    expect(lower.unchanged(), "the same bits again");
  }
}

CONTRACT_TEST("of equal pivots the first row is chosen, wherever it has moved") {
  for (const Index n : sizes({10, 140, 600})) {
    const Dense a = table(n, n, [](Index i, Index j) { return i == j ? 4 : (i / 2 == j / 2 ? 2 : 0); });
    const Pivoting found =
        PivotedCholeskyPlan::create(target.device, n).value().factor(place_lower(target.device, a).view()).value();
    for (Index k = 0; k < n; ++k) {
      expect(found.permutation.begin()[k] == (2 * k < n ? 2 * k : 2 * k - n + 1), "the even rows, then the odd ones");
    }
  }
}

CONTRACT_TEST("a fault anywhere in a large matrix is found") {
  Device& device = target.device;
  for (const Index n : sizes({100, 600})) {
    auto plan = PivotedCholeskyPlan::create(device, n).value();
    const auto factor_with = [&](Index i, Index j, double value) {
      Dense a = Repeats{n, 8, 0}.make();
      a(i, j) = value;
      return plan.factor(place_lower(device, a).view());
    };
    expect_error(factor_with(n - 1, 3, not_a_number), Errc::not_finite);
    expect_error(factor_with(n - 1, n - 1, infinity), Errc::not_finite);
    expect_error(factor_with(n - 2, 3, 1e300), Errc::not_positive_definite);
    expect_error(factor_with(90, 20, 3), Errc::not_positive_definite);
    expect_error(plan.logdet(), Errc::invalid_argument);
    CHECK(factor_with(0, 1, 0).value().rank == n - n / 7);
  }
}

CONTRACT_TEST("the pivoted factor works at both ends of the range") {
  Device& device = target.device;
  auto plan = PivotedCholeskyPlan::create(device, 3).value();
  for (const int exponent : {-1020, 1020}) {
    const double scale = std::ldexp(1, exponent);
    const Dense a = table(3, 3, [&](Index i, Index j) { return scale * (i + j == 4 ? 2 : 1); });
    CHECK(plan.factor(place_lower(device, a).view()).value().permutation == std::vector<Index>{0, 2, 1});
    expect_at_most(std::abs(plan.logdet().value() / std::log(scale) - 2), 30 * epsilon, "logdet");
    Array x = place(device, column({3 * scale, 3 * scale, 5 * scale}));
    plan.solve(x.view(), x.view()).value();
    const auto solution = x.fetch().view();
    expect_at_most(std::abs(solution(0) - 1) + std::abs(solution(1)) + std::abs(solution(2) - 2), 30 * epsilon, "x");
  }
}

CONTRACT_TEST("calls on the pivoted factor refuse bad input, and take empty sizes") {
  Device& device = target.device;
  auto plan = PivotedCholeskyPlan::create(device, 2).value();
  Array x = place(device, column({1, 1}));
  Array out = blank(device, 2, 2);
  expect_error(plan.solve(x.view(), x.view()), Errc::invalid_argument);
  expect_error(plan.inverse(out.view()), Errc::invalid_argument);
  plan.factor(place_lower(device, two_by_two(1e-300, 1e-300, 1e-300)).view()).value();
  for (const Dense& b : {column({1, not_a_number}), column({infinity, 1}), column({1e300, 1e300})}) {
    expect_error(plan.solve(place(device, b).view(), x.view()), Errc::not_finite);
  }
  expect_error(plan.solve(out.view(), x.view()), Errc::invalid_argument);
  expect_error(plan.solve(blank(device, 3, 1).view(), x.view()), Errc::invalid_argument);
  expect_error(plan.inverse(x.view()), Errc::invalid_argument);
  CHECK(plan.inverse(out.view()).has_value());
  CHECK(plan.solve(blank(device, 2, 0).view(), blank(device, 2, 0).view()).has_value());

  CHECK(plan.factor(place_lower(device, two_by_two(0, 0, 0)).view()).value().rank == 0);
  CHECK(plan.logdet().value() == 0);
  plan.inverse(out.view()).value();
  expect(same_bits(out.fetch().view(), two_by_two(0, 0, 0)), "the inverse of nothing is zero");

  auto empty = PivotedCholeskyPlan::create(device, 0).value();
  empty.factor({}).value();
  CHECK(empty.logdet().value() == 0);
  CHECK((empty.solve({}, {}).has_value() && empty.inverse({}).has_value()));
}

CONTRACT_TEST("leverages from the pivoted inverse of an ill-conditioned matrix add up") {
  Device& device = target.device;
  constexpr Index rows = 400;
  constexpr Index p = 65;
  const Dense x = table(rows, p, [](Index i, Index j) {
    return std::exp(-std::pow((static_cast<double>(i) / 399 - static_cast<double>(j) / 64) / 0.1, 2));
  });
  const Dense h = table(p, p, [&](Index j, Index k) {
    long double sum = j == k ? 1e-10L : 0;
    for (Index i = 0; i < rows; ++i) sum += static_cast<long double>(x(i, j)) * x(i, k);
    return static_cast<double>(sum);
  });
  auto plan = PivotedCholeskyPlan::create(device, p, {.tolerance = 0}).value();
  REQUIRE(plan.factor(place_lower(device, h).view()).value().rank == p);
  Array out = blank(device, p, p);
  plan.inverse(out.view()).value();
  Array solved = place(device, Dense::copy_of(x.view().transposed()).value());
  plan.solve(solved.view(), solved.view()).value();
  const auto inverse = out.fetch().view();
  const auto solutions = solved.fetch().view();
  for (Index i = 0; i < rows; i += 3) {
    long double by_inverse = 0;
    long double by_solving = 0;
    for (Index j = 0; j < p; ++j) {
      by_solving += x(i, j) * solutions(j, i);
      for (Index k = 0; k < p; ++k) by_inverse += static_cast<long double>(x(i, j)) * inverse(j, k) * x(i, k);
    }
    expect_at_most(static_cast<double>(std::abs(by_inverse / by_solving - 1)), 2e-3, "the error of a leverage");
  }
}

}  // namespace
}  // namespace gamhal::test
