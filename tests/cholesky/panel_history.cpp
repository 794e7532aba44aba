// The long sums with which wide panels are updated, when all their terms are alike.
#include <array>
#include <cmath>

#include "gamhal/cholesky.hpp"
#include "support/accuracy.hpp"
#include "support/harness.hpp"
#include "support/spd.hpp"

namespace gamhal::test {
namespace {

/// The identity with two dense rows, each of which has this sum of squares. They lie in different panels.
template <class T>
void check_arrows(const Target& target, Index n, double total) {
  INFO("n " << n << ", " << sizeof(T) << " bytes, total " << total);
  const std::array<Index, 2> dense{n - n / 8, n - 1};
  const auto is_dense = [&](Index i) { return i == dense[0] || i == dense[1]; };
  const double entry = std::sqrt(total / static_cast<double>(n));
  const auto a = tabulate<T>(n, n, 1, [&](Index i, Index j, Index) {
    return i == j ? 1 : (is_dense(i) && is_dense(j) ? total : (is_dense(i) ? entry : 0));
  });
  auto l = upload(target.device, a).value();
  auto plan = CholeskyPlan<T>::create(target.device, n).value();
  plan.factor_in_place(l).value();
  plan.check().value();
  const auto row = [&](Index i) {
    return download(target.device, std::as_const(l).view().block(i, 0, 1, i + 1)).value();
  };
  for (const Index i : dense) {
    for (const Index j : dense) {
      if (j > i) continue;
      const auto left = row(i);
      const auto right = row(j);
      long double rest = a(i, j);
      for (Index k = 0; k <= j; ++k) rest -= static_cast<long double>(left(0, k)) * right(0, k);
      expect_at_most(static_cast<double>(std::abs(rest)) / epsilon<T>, 60, "error of A − L Lᵀ, in epsilons");
    }
  }
}

GAMHAL_TEST_BODY(check_like_terms) {
  for (const Index n : sizes({200, 12500})) {
    for (const double total : {0.7, 0.53}) {
      check_arrows<double>(target, n, total);
      check_arrows<float>(target, n, total);
    }
  }
}
// Only this route has panels.
GAMHAL_TEST_ON("cuda-tuned: like terms in the history of wide panels", cuda_tuned, check_like_terms)

}  // namespace
}  // namespace gamhal::test
