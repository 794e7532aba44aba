// Inputs at the ends of the floating-point range, and sums of many like terms.
#include <cmath>
#include <limits>

#include "cholesky/checks.hpp"

namespace gamhal::test {
namespace {

/// Solves and factors, and holds the results to the usual promises.
template <class T>
void check_all(const Target& target, const Matrix<T>& a, Accuracy accuracy, Index columns) {
  const auto b = make_right_hand_sides(a, columns);
  const auto factored = batched_cholesky(target.device, a, {.accuracy = accuracy}).value();
  const auto solved = batched_cholesky_solve(target.device, a, b, {.accuracy = accuracy}).value();
  const Judge<T> judge{target, a, accuracy};
  judge.lower(factored.lower);
  judge.logdet(factored.lower, view(solved.logdet));
  judge.solution(b, solved.x);
}

template <class T>
double factor_error(const Target& target, const Matrix<T>& a) {
  return factor_errors<T>(a, batched_cholesky(target.device, a).value().lower).elementwise.value / epsilon<T>;
}

CONTRACT_TEST("rows and columns scaled by powers of two up to the limits") {
  Random random(1);
  for (const Index n : sizes({7, 30, 61, 100, 150, 530, 4200})) {
    if (n > 1000 && !target.is_cuda()) continue;
    in_each_precision([&]<class T>(T, Accuracy accuracy) {
      for (const bool only_extremes : {false, true}) {
        INFO("n " << n << ", only the extreme scales " << only_extremes);
        const auto plain =
            make_spd<double>({.family = n < 1000 ? Family::kernel : Family::dense, .n = n, .condition = 100});
        // The entries of the dense family are small beside its diagonal, and must stay normal too.
        const int most = std::numeric_limits<T>::max_exponent / 2 - 1;
        const int least = (n < 1000 ? 0 : 4) - most;
        std::vector<int> powers(static_cast<std::size_t>(n));
        for (int& power : powers)
          power = only_extremes ? random.pick({least, most}) : static_cast<int>(random.between(least, most));
        const auto a = tabulate<T>(n, n, 1, [&](Index i, Index j, Index) {
          const int power = powers[static_cast<std::size_t>(i)] + powers[static_cast<std::size_t>(j)];
          return std::ldexp(plain(i, j) / std::sqrt(plain(i, i) * plain(j, j)), power);
        });
        check_all(target, a, accuracy, only_extremes ? 1 : 130);
      }
    });
  }
}

CONTRACT_TEST("an ill-conditioned block whose rows have opposite extreme scales") {
  for (const Index n : sizes({8, 40, 140})) {
    INFO("n " << n);
    const auto plain = make_spd<double>({.family = Family::kernel, .n = n, .condition = 1e8});
    const auto power = [](Index i) { return i % 2 == 0 ? -511 : 511; };
    const auto a = tabulate<double>(
        n, n, 1, [&](Index i, Index j, Index) { return std::ldexp(plain(i, j), power(i) + power(j)); });
    check_all(target, a, Accuracy::full, 2);
  }
}

CONTRACT_TEST("a tiny fp32 matrix is factored as accurately as any") {
  for (const Index n : sizes({30, 60, 120, 200})) {
    INFO("n " << n);
    const auto scaled = [&](int power) {
      return tabulate<float>(n, n, 1, [&](Index i, Index j, Index) {
        return std::ldexp(0.9 + (i == j ? 0.1 : 0) + 0.01 * std::cos(static_cast<double>(i - j)), power);
      });
    };
    expect_at_most(factor_error(target, scaled(-125)), 4 + 2 * factor_error(target, scaled(0)), "error in epsilons");
  }
}

CONTRACT_TEST("a subnormal pivot in any place") {
  for (const Index n : sizes({8, 64, 136})) {
    for (const Index first : {Index{0}, Index{6}, n / 2 - 1, n - 2}) {
      INFO("n " << n << ", rows " << first << " and the next");
      auto a = identity<double>(n);
      a(first, first) = a(first + 1, first + 1) = 0x1p-1020;
      a(first + 1, first) = a(first, first + 1) = 0.99 * 0x1p-1020;
      expect_at_most(std::abs(cholesky_logdet(target.device, a).value() + 1417.9372838895401), 1e-12,
                     "error of logdet");
    }
  }
}

CONTRACT_TEST("an element of L that overflows fails its row's pivot") {
  for (const Index n : sizes({20, 64, 110, 200, 512, 4200})) {
    if (n > 1000 && !target.is_cuda()) continue;
    in_each_precision([&]<class T>(T, Accuracy accuracy) {
      for (const Index row : {Index{3}, Index{17}, std::min<Index>(100, n - 2), n - 1}) {
        INFO("n " << n << ", row " << row);
        const double huge = sizeof(T) == 4 ? 1e30 : 1e300;
        auto a = identity<T>(n);
        a(0, 0) = static_cast<T>(1 / huge);
        a(row, 0) = static_cast<T>(huge);
        expect_error(batched_cholesky(target.device, a, {.accuracy = accuracy}), Errc::not_positive_definite, row);
      }
    });
  }
}

/// The last pivot is 1 less n − 1 equal terms. Its error comes from the definition, in higher precision.
template <class T>
double arrow_error(const Target& target, Index n, double total) {
  const auto entry = static_cast<T>(std::sqrt(total / static_cast<double>(n)));
  const auto a =
      tabulate<T>(n, n, 1, [&](Index i, Index j, Index) { return i == j ? 1 : (std::max(i, j) == n - 1 ? entry : 0); });
  const auto l = batched_cholesky(target.device, a).value().lower;
  const long double pivot = l(n - 1, n - 1);
  return static_cast<double>(std::abs(1 - (n - 1) * (static_cast<long double>(entry) * entry) - pivot * pivot)) /
         epsilon<T>;
}

CONTRACT_TEST("a long history of like terms") {
  for (const Index n : sizes({200, 1000, 4096, 8192})) {
    if (n > 1000 && target.route != Route::cuda_tuned) continue;
    for (const double total : {0.7, 0.93}) {
      INFO("n " << n << ", terms that sum to " << total);
      expect_at_most(arrow_error<double>(target, n, total), 60, "fp64 error in epsilons");
      expect_at_most(arrow_error<float>(target, n, total), 60, "fp32 error in epsilons");
    }
  }
}

}  // namespace
}  // namespace gamhal::test
