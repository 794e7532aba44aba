// The suite's own error measures see the faults that they exist to catch.
#include <cmath>

#include "gamhal/cholesky.hpp"
#include "gamhal/reference.hpp"
#include "support/accuracy.hpp"
#include "support/arrays.hpp"
#include "support/harness.hpp"
#include "support/spd.hpp"

namespace gamhal::test {
namespace {

HOST_TEST("the error measures see one wrong element in any member") {
  Device device = open_reference().value();
  for (const Index n : {Index{9}, fully_checked_size + 40}) {
    INFO("n " << n);
    const auto a = make_spd<double>({.n = n, .batch = 2});
    const auto b = make_right_hand_sides(a, 3);

    // The exact factor of a slightly wrong matrix: only that one element of the residual shows it.
    auto wrong = Matrix<double>::copy_of(a).value();
    wrong(n - 2, 1, 1) += 1e-6;
    auto factored = batched_cholesky(device, wrong).value();
    const Largest seen = factor_errors<double>(a, factored.lower).elementwise;
    CHECK((seen.value > 1e-11 && seen.value < 1e-6 && seen.at == 1));
    auto solved = batched_cholesky_solve(device, wrong, b).value();
    const Largest backward = backward_error<double>(a, b, solved.x);
    CHECK((backward.value > 1e-11 && backward.value < 1e-6 && backward.at == 1));
    factored.logdet[0] += 1e-6;
    CHECK(logdet_error<double>(factored.lower, view(factored.logdet)).value > 1e-11);

    factored.lower(n - 3, 2, 0) = solved.x(1, 2, 0) = std::nan("");
    CHECK(std::isinf(factor_errors<double>(a, factored.lower).elementwise.value));
    CHECK(std::isinf(factor_errors<double>(a, factored.lower).normwise.value));
    CHECK(std::isinf(backward_error<double>(a, b, solved.x).value));
  }
}

HOST_TEST("a write anywhere in the padding is seen") {
  for (const bool row_major : {false, true}) {
    HostArray<float> array(3, 2, 2, {row_major, 1, 2, 3});
    Index unseen = 0;
    for (Index i = 0; i < array.storage().rows; ++i) {
      const float kept = std::exchange(array.storage()(i), std::nanf(""));
      unseen += array.padding_intact() ? 1 : 0;
      array.storage()(i) = kept;
    }
    CHECK(unseen == 3 * 2 * 2);
  }
}

HOST_TEST("the planted spectrum is the one asked for") {
  Device device = open_reference().value();
  const auto a = make_spd<double>({.family = Family::planted, .n = 50, .condition = 1e6});
  expect_at_most(std::abs(cholesky_logdet(device, a).value() + 25 * std::log(1e6)), 1e-8, "error of logdet");
}

}  // namespace
}  // namespace gamhal::test
