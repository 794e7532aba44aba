// PivotedQrPlan: its R, its layouts, and how its calls are queued.
#include <algorithm>
#include <cmath>
#include <limits>

#include "rank/checks.hpp"
#include "support/accuracy.hpp"
#include "support/arrays.hpp"
#include "support/cuda_tools.hpp"

namespace gamhal::test {
namespace {

/// That RᵀR = PᵀAᵀAP, and that as in LAPACK's geqp3 no later column has more left than the pivot.
template <class T>
void expect_upper(HostView<const T> a, HostView<const T> r, Index rank, const Index* permutation) {
  using Real = long double;
  const auto dot = [](HostView<const T> m, Index j, Index k) {
    Real sum = 0;
    for (Index i = 0; i < m.rows; ++i) sum += Real{m(i, j)} * m(i, k);
    return sum;
  };
  std::vector<Real> squares(static_cast<std::size_t>(a.cols));
  for (Index j = 0; j < a.cols; ++j) squares.begin()[j] = dot(a, permutation[j], permutation[j]);
  Real error = 0;
  Real excess = 0;
  bool shaped = true;
  for (Index k = 0; k < a.cols; ++k) {
    Real left = 0;
    for (Index j = r.rows - 1; j >= 0; --j) {
      const bool is_zero = j > k || j >= rank;
      shaped = shaped && (is_zero ? r(j, k) == 0 : (j < k || r(j, k) > 0));
      if (is_zero) continue;
      left += Real{r(j, k)} * r(j, k) / squares.begin()[k];
      excess = std::max(excess, left * squares.begin()[j] / (Real{r(j, j)} * r(j, j)) - 1);
      const Real difference = dot(r, j, k) - dot(a, permutation[j], permutation[k]);
      error = std::max(error, std::abs(difference) / std::sqrt(squares.begin()[j] * squares.begin()[k]));
    }
  }
  expect(shaped, "R has its zeros and a positive diagonal");
  expect_at_most(static_cast<double>(error) / epsilon<T>, 30, "the error of R's Gram matrix");
  expect_at_most(static_cast<double>(excess), 1e-4, "what a later column has left, beyond the pivot");
}

CONTRACT_TEST("the plan gives R and solves, in any layout") {
  Random random(3);
  Device& device = target.device;
  for (const Planted& p : {Planted{1, 1, 1, 2},
                           {9, 4, 3, 3, 20},
                           {5, 11, 5, 3, 20},
                           {40, 37, 33, 2, 20},
                           {70, 36, 30},
                           {260, 230, 200, 2}}) {
    if (!fits(p.m)) continue;
    INFO(p.describe());
    in_both_types([&]<class T>(T) {
      const auto a = p.make<T>();
      const auto b = random_matrix<T>(p.m, 2, p.batch);
      auto plan = PivotedQrPlan<T>::create(device, p.m, p.n, {p.batch, SolutionKind::minimum_norm}).value();
      DeviceArray<T> qr(device, HostArray<T>::copy_of(a, Layout::any(random)));
      DeviceArray<T> upper(device, {std::min(p.m, p.n), p.n, p.batch, Layout::any(random)});
      DeviceArray<T> c(device, HostArray<T>::copy_of(b, Layout::any(random)));
      DeviceArray<T> x(device, {p.n, 2, p.batch, Layout::any(random)});
      DeviceArray<double> norms(device, {2, 1, p.batch, Layout::any(random)});
      plan.factor(qr.view(), upper.view()).value();
      qr.fetch();
      plan.least_squares(qr.view(), c.view(), x.view(), norms.view()).value();
      plan.check().value();
      expect(qr.unchanged(), "solving leaves the factors alone");
      c.fetch();
      expect_fit<T>(a, b, x.fetch().view(), Matrix<double>::copy_of(norms.fetch().view()).value().elements());

      const ColumnPivoting pivoting = plan.pivoting().value();
      REQUIRE(std::ranges::count(pivoting.rank, p.rank) == p.batch);
      const auto r = upper.fetch().view();
      for (Index k = 0; k < p.batch; ++k) {
        expect_upper<T>(a.view().member(k), r.member(k), p.rank, pivoting.permutation.data() + k * p.n);
      }
    });
  }
}

CONTRACT_TEST("of equal columns the first is kept") {
  for (const Index m : {8, 50}) {
    in_both_types([&]<class T>(T) {
      const auto a = filled<T>(m, 8, 1, [](Index i, Index j, Index) { return uniform(5, i, j % 4); });
      const auto pivoting = pivoted_least_squares(target.device, a.view(), a.view()).value().pivoting;
      CHECK(pivoting.permutation[0] == 0);
      CHECK(std::ranges::equal(std::span(pivoting.permutation).subspan(4), std::vector<Index>{4, 5, 6, 7}));
    });
  }
}

CONTRACT_TEST("the plan refuses wrong arguments at once, and defers the first numerical failure") {
  Device& device = target.device;
  for (const Index m : {3, 20}) {
    auto plan = PivotedQrPlan<double>::create(device, m, 3, {.batch = 3}).value();
    auto a = random_matrix<double>(m, 3, 3);
    auto b = random_matrix<double>(m, 1, 3);
    a(0, 1, 2) = b(0, 0, 1) = std::numeric_limits<double>::quiet_NaN();
    auto qr = upload(device, a).value();
    auto c = upload(device, b).value();
    auto x = DeviceMatrix<double>::create(device, 3, 1, 3).value();
    expect_error(plan.least_squares(qr, c, x), Errc::invalid_argument);
    expect_error(plan.pivoting(), Errc::invalid_argument);
    expect_error(plan.factor(c), Errc::invalid_argument);
    expect_error(plan.factor(qr, x), Errc::invalid_argument);
    expect_error(plan.factor(qr, qr.view().block(0, 0, 3, 3)), Errc::invalid_argument);

    plan.factor(qr).value();
    expect_error(plan.least_squares(qr, c, qr.view().block(0, 0, 3, 1)), Errc::invalid_argument);
    plan.least_squares(qr, c, x).value();
    const auto first = plan.check();
    expect_error(first, Errc::not_finite, no_index, 2);
    CHECK((first.error().call == 0 && std::string(first.error().operation) == "PivotedQrPlan::factor"));
    CHECK(plan.check().has_value());
    CHECK(plan.member_status().value() == std::vector<MemberStatus>{{}, {Errc::not_finite}, {Errc::not_finite}});

    upload(device, random_matrix<double>(m, 1, 3).view(), c).value();
    plan.least_squares(qr, c, x).value();
    expect_error(plan.check(), Errc::not_finite, no_index, 2);
    upload(device, random_matrix<double>(m, 3, 3).view(), qr).value();
    plan.factor(qr).value();
    CHECK(plan.member_status().value() == std::vector<MemberStatus>(3));
  }
  expect_error(PivotedQrPlan<float>::create(device, -1, 3), Errc::invalid_argument);
  expect_error(PivotedQrPlan<float>::create(device, 1, Index{1} << 31), Errc::invalid_argument);
}

CUDA_TEST("a graph of the plan's calls finds each new matrix's rank, with the same bits") {
  if (on_emulator()) skip("the emulator has no graphs");
  Device& device = target.device;
  for (Planted p : {Planted{30, 30, 0, 3}, {600, 300, 0}}) {
    auto plan = PivotedQrPlan<double>::create(device, p.m, p.n, {p.batch, SolutionKind::minimum_norm}).value();
    auto qr = DeviceMatrix<double>::create(device, p.m, p.n, p.batch).value();
    auto c = DeviceMatrix<double>::create(device, p.m, 1, p.batch).value();
    auto x = DeviceMatrix<double>::create(device, p.n, 1, p.batch).value();
    const auto replay = capture(device.stream(), [&] {
      plan.factor(qr).value();
      plan.least_squares(qr, c, x).value();
    });
    for (const Index rank : {p.n - 5, p.n / 3, p.n}) {
      p.rank = rank;
      const auto a = p.make<double>();
      const auto b = random_matrix<double>(p.m, 1, p.batch);
      upload(device, a, qr).value();
      upload(device, b, c).value();
      replay();
      plan.check().value();
      CHECK(plan.pivoting().value().rank.back() == rank);
      const auto direct = pivoted_least_squares(device, a, b, shortest).value();
      expect(same_bits(download(device, x).value().view(), direct.x), "the same bits");
    }
  }
}

}  // namespace
}  // namespace gamhal::test
