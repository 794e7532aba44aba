// Eigenvalues and eigenvectors of a symmetric matrix.
#include <algorithm>
#include <cmath>
#include <numbers>

#include "fit/checks.hpp"

namespace gamhal::test {
namespace {

/// That A V = V Λ and VᵀV = I, that the values rise, and that each vector's largest entry is positive.
void expect_eigenpairs(const Dense& a, HostView<const double> values, HostView<const double> vectors) {
  const Index n = a.rows();
  const double norm = std::max(std::abs(values(0)), std::abs(values(n - 1)));
  const auto dot = [n](HostView<const double> left, Index i, HostView<const double> right, Index j) {
    ExactSum sum;
    for (Index k = 0; k < n; ++k) sum.add(static_cast<long double>(left(k, i)) * right(k, j));
    return sum.value;
  };
  expect_sums(
      table(n, n, [&](Index i, Index j) { return vectors(i, j) * values(j); }), n,
      [&](Index i, Index j) { return ExactSum{dot(a, i, vectors, j), norm}; }, "A times the vectors");
  expect_sums(
      table(n, n, [](Index i, Index j) { return i == j ? 1 : 0; }), n,
      [&](Index i, Index j) { return ExactSum{dot(vectors, i, vectors, j), 2}; }, "the vectors' Gram matrix");
  for (Index j = 0; j < n; ++j) {
    double highest = 0;
    double lowest = 0;
    for (Index i = 0; i < n; ++i) {
      highest = std::max(highest, vectors(i, j));
      lowest = std::min(lowest, vectors(i, j));
    }
    expect(highest >= -lowest && (j == 0 || values(j - 1) <= values(j)), "the order and the signs");
  }
}

CONTRACT_TEST("eigenpairs in any layout and at any scale, from the lower triangle") {
  Random random(9);
  Device& device = target.device;
  for (const Index n : sizes({1, 2, 33, 70, 300})) {
    auto plan = SymmetricEigenPlan::create(device, n).value();
    const Dense plain = symmetric_noise(n, random.seed());
    for (const double scale : {1.0, 1e-300, 1e305}) {
      INFO("n " << n << ", scale " << scale);
      const Dense a = table(n, n, [&](Index i, Index j) { return scale * plain(i, j); });
      Array device_a = place_lower(device, a, Layout::any(random));
      Array values = blank(device, n, 1, Layout::any(random));
      Array vectors = blank(device, n, n, Layout::any(random));
      plan.decompose(device_a.view(), values.view(), vectors.view()).value();
      expect(device_a.unchanged(), "a is unchanged");
      expect_eigenpairs(a, values.fetch().view(), vectors.fetch().view());
      if (scale != 1) continue;
      plan.decompose(device_a.view(), values.view(), device_a.view()).value();
      expect(values.unchanged() && same_bits(device_a.fetch().view(), vectors.fetch().view()),
             "the same bits in place");
      const auto whole = symmetric_eigen(device, HostArray<double>::lower_of(a, Layout::any(random)).view()).value();
      expect(same_bits(whole.vectors, vectors.fetch().view()), "the same bits from the host");
    }
  }
}

CONTRACT_TEST("a difference penalty has its known eigenvalues, of which one is zero") {
  constexpr Index n = 40;
  const Dense s = table(
      n, n, [](Index i, Index j) { return i == j ? (i == 0 || i == n - 1 ? 1 : 2) : (std::abs(i - j) == 1 ? -1 : 0); });
  for (const bool values_only : {false, true}) {
    const SymmetricEigen found = symmetric_eigen(target.device, s, {values_only}).value();
    CHECK(found.vectors.size() == (values_only ? 0 : n * n));
    for (Index k = 0; k < n; ++k) {
      const double wanted = 2 - 2 * std::cos(std::numbers::pi * static_cast<double>(k) / n);
      expect_at_most(std::abs(found.values(k) - wanted), 4 * 30 * epsilon, "the error of an eigenvalue");
    }
  }
}

CONTRACT_TEST("the eigenproblem refuses bad input, and takes zeros and an empty matrix") {
  Device& device = target.device;
  for (const Index n : {2, 40}) {
    for (const double bad : {not_a_number, infinity}) {
      for (const Index j : {Index{0}, n - 1}) {
        Dense a = symmetric_noise(n, 1);
        a(n - 1, j) = bad;
        expect_error(symmetric_eigen(device, a), Errc::not_finite);
      }
    }
    expect_error(symmetric_eigen(device, table(n, n, [](Index, Index) { return 1e308; }).view()), Errc::not_finite);
    const Dense zeros = table(n, n, [](Index, Index) { return 0; });
    const SymmetricEigen found = symmetric_eigen(device, zeros).value();
    expect_eigenpairs(zeros, found.values, found.vectors);
  }
  CHECK(symmetric_eigen(device, Dense{}.view()).value().values.rows() == 0);
  expect_error(symmetric_eigen(device, noise(2, 3, 1).view()), Errc::invalid_argument);

  Array a = place_lower(device, symmetric_noise(3, 1));
  Array values = blank(device, 3, 1);
  auto plan = SymmetricEigenPlan::create(device, 3).value();
  expect_error(plan.decompose(a.view(), values.view()), Errc::invalid_argument);
  expect_error(plan.decompose(a.view(), values.view(), a.view().transposed()), Errc::invalid_argument);
  plan = SymmetricEigenPlan::create(device, 3, {.values_only = true}).value();
  expect_error(plan.decompose(a.view(), values.view(), a.view()), Errc::invalid_argument);
  CHECK(plan.decompose(a.view(), values.view()).has_value());
}

}  // namespace
}  // namespace gamhal::test
