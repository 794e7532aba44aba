// Every family of kernels on the whole range of each type, on what lies outside it, and on long sums of like terms.
#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "qr/checks.hpp"

namespace gamhal::test {
namespace {

std::vector<QrProblem> one_of_each_kernel(const Target& target) {
  return problems_for(target, {{8, 5, 4},
                               {32, 20, 4},
                               {64, 16, 4},
                               {32, 32, 3000},
                               {64, 16, 3000},
                               {100, 40, 4},
                               {170, 66, 4},
                               {1100, 20, 4},
                               {1100, 70, 4},
                               {5000, 40, 4},
                               {9000, 70, 4}});
}

/// Powers of two for the columns of a batch, as far out as leaves the norms of `rows` entries finite and normal. In
/// turn, a member has the lowest in all its columns, the highest, a mixture of those two, and any.
template <class T>
auto column_exponents(Index rows, Seed seed) {
  const Index lowest = std::numeric_limits<T>::min_exponent + 1;
  const Index highest = std::numeric_limits<T>::max_exponent - 1 - std::bit_width(static_cast<std::uint64_t>(rows)) / 2;
  return [=](Index j, Index k) {
    Random random(derive(derive(seed, j), k));
    return static_cast<int>(
        std::array{lowest, highest, random.pick({lowest, highest}), random.between(lowest, highest)}.at(k % 4));
  };
}

template <class T>
Matrix<T> scaled(const Matrix<T>& a, const auto& exponent) {
  return tabulate<T>(a.rows(), a.cols(), a.batch(),
                     [&](Index i, Index j, Index k) { return std::ldexp(a(i, j, k), exponent(j, k)); });
}

CONTRACT_TEST("columns and matrices at any scale") {
  for (const QrProblem& p : one_of_each_kernel(target)) {
    INFO(p.describe());
    in_each_precision([&]<class T>(T, Accuracy) {
      const auto a = scaled(p.make<T>(), column_exponents<T>(p.m, 1));
      auto qr = upload(target.device, a).value();
      auto tau = DeviceMatrix<T>::create(target.device, p.n, 1, p.batch).value();
      auto plan = QrPlan<T>::create(target.device, p.m, p.n, {.batch = p.batch}).value();
      plan.factor(qr, tau).value();
      const auto host_qr = download(target.device, qr).value();
      const auto host_tau = download(target.device, tau).value();
      const Factors<T> factors{host_qr, host_tau};
      factors.expect_factors_of(a);
      for (const Index columns : {1, 4}) {
        const auto c = scaled(QrProblem{p.m, columns, p.batch, Kind::dense, 2}.make<T>(), column_exponents<T>(p.m, 2));
        auto product = upload(target.device, c).value();
        plan.apply_q(qr, tau, product, Transpose::yes).value();
        factors.expect_product(c, download(target.device, product).value(), Transpose::yes);
      }
      plan.check().value();
    });
  }
}

CONTRACT_TEST("least squares at any scale") {
  for (QrProblem p : one_of_each_kernel(target)) {
    p.n = std::min(p.n, p.m * 3 / 4);
    INFO(p.describe());
    in_each_precision([&]<class T>(T, Accuracy) {
      // The coefficients must be in range too, so a member's columns lie in the half of it that has its b.
      const auto any = column_exponents<T>(p.m, 3);
      const auto of_b = [&](Index, Index k) { return any(0, k % 2); };
      const auto of_a = [&](Index j, Index k) { return k % 4 < 2 ? of_b(j, k) : (any(j, k) + 2 * of_b(j, k)) / 3; };
      const auto a = scaled(p.make<T>(), of_a);
      const auto b = scaled(QrProblem{p.m, 1, p.batch, Kind::dense, 2}.make<T>(), of_b);
      const auto fit = least_squares(target.device, a.view(), b.view()).value();
      expect_least_squares<T>(a, b, fit.x, fit.residual_norm);
    });
  }
}

/// Both infinities, and NaNs whose bits an addition or a mask would turn into a number.
template <class T>
std::array<T, 5> special_values() {
  using Bits = std::conditional_t<std::is_same_v<T, float>, std::uint32_t, std::uint64_t>;
  constexpr T infinity = std::numeric_limits<T>::infinity();
  return {infinity, -infinity, std::bit_cast<T>(~Bits{0}), std::bit_cast<T>(~Bits{0} >> 1U),
          std::bit_cast<T>(std::bit_cast<Bits>(infinity) + 1)};
}

CONTRACT_TEST("NaN and infinity of any pattern, anywhere, are found") {
  for (QrProblem p : one_of_each_kernel(target)) {
    p.batch = std::max<Index>(p.batch, 6);
    for (const Kind kind : {Kind::dense, Kind::upper_triangular}) {
      p.kind = kind;
      INFO(p.describe());
      in_each_precision([&]<class T>(T, Accuracy) {
        auto a = p.make<T>();
        auto b = ones<T>(p.m, 1, p.batch);
        Random random(p.m);
        for (Index k = 0; k < p.batch; ++k) {
          const T special = special_values<T>().at(random.between(0, 4));
          const Index i = random.between(0, (k % 2 == 0 ? p.m : p.n) - 1);
          (k % 3 == 2 ? b(i, 0, k) : a(i, random.between(0, p.n - 1), k)) = special;
        }
        const auto fit = least_squares(target.device, a.view(), b.view(), {.partial = true}).value();
        expect(std::ranges::count(fit.status, Errc::not_finite, &MemberStatus::code) == p.batch, "every member fails");
      });
    }
  }
}

CONTRACT_TEST("subnormal entries give finite factors") {
  for (const QrProblem& p : one_of_each_kernel(target)) {
    INFO(p.describe());
    in_each_precision([&]<class T>(T, Accuracy) {
      // Every other column is subnormal throughout, and the others are so below an ordinary first entry.
      const auto a = tabulate<T>(p.m, p.n, 1, [](Index i, Index j, Index) {
        return uniform(1, i, j) * (i == 0 && j % 2 == 0 ? 1 : std::numeric_limits<T>::min() / 4);
      });
      const auto result = batched_qr(target.device, a.view().batched(p.batch > 4 ? p.batch : 1, 0)).value();
      const auto finite = [](T value) { return std::isfinite(value); };
      expect(std::ranges::all_of(result.qr.elements(), finite) && std::ranges::all_of(result.tau.elements(), finite),
             "the factors are finite");
      Factors<T>{result.qr.view().member(0).block(0, 0, p.m, 1), result.tau.view().member(0).block(0, 0, 1, 1)}
          .expect_factors_of(a.view().block(0, 0, p.m, 1));
    });
  }
}

/// An intercept and dummies, with a constant weight that no power of two is.
template <class T>
void check_like_terms(const Target& target, Index m, Index n) {
  INFO(m << " x " << n);
  const auto a = tabulate<T>(m, n, 1, [&](Index i, Index j, Index) { return j == 0 || i % n == j ? 0.1 : 0; });
  const auto result = batched_qr(target.device, a.view()).value();
  Factors<T>{result.qr, result.tau}.expect_factors_of(a);
  const auto b = tabulate<T>(m, 1, 1, [&](Index i, Index, Index) { return i / n % 2 == 0 ? 0.3 : 0.7; });
  const auto fit = least_squares(target.device, a.view(), b.view()).value();
  expect_least_squares<T>(a, b, fit.x, fit.residual_norm);
}

CONTRACT_TEST("long sums of like terms") {
  for (const QrProblem& p : problems_for(target, {{200, 3}, {4096, 40}, {8000, 40}, {1'000'000, 3}, {300'000, 70}})) {
    in_each_precision([&]<class T>(T, Accuracy) { check_like_terms<T>(target, p.m, p.n); });
  }
}

CUDA_TEST("huge: long sums of like terms") {
  need_huge();
  in_each_precision([&]<class T>(T, Accuracy) { check_like_terms<T>(target, 30'000'000, 2); });
}

}  // namespace
}  // namespace gamhal::test
