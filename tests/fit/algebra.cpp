// AlgebraPlan, against the definitions.
#include "fit/checks.hpp"

namespace gamhal::test {
namespace {

CONTRACT_TEST("algebra: products, in any layout") {
  Device& device = target.device;
  auto plan = AlgebraPlan::create(device).value();
  Random random(1);
  for (int trial = 0; trial < 24; ++trial) {
    const auto size = [&] { return random.pick<Index>({0, 1, 1, 7, 33}); };
    const Dense a = noise(size(), size(), 1);
    const Dense b = noise(a.cols(), size(), 2);
    const Dense c = noise(a.rows(), b.cols(), 3);
    Array left = place(device, a, Layout::any(random));
    Array right = place(device, b, Layout::any(random));
    const bool adds = trial % 2 == 0;
    Array out = adds ? place(device, c, Layout::any(random)) : blank(device, c.rows(), c.cols(), Layout::any(random));
    plan.multiply(left.view(), right.view(), out.view(), {-2, adds}).value();
    plan.check().value();
    const auto exact = [&](Index i, Index j) {
      ExactSum sum;
      for (Index k = 0; k < a.cols(); ++k) sum.add(-2.0L * a(i, k) * b(k, j));
      if (adds) sum.add(c(i, j));
      return sum;
    };
    expect_sums(out.fetch().view(), a.cols(), exact, "the product");
  }
}

CONTRACT_TEST("algebra: combinations repeat a row, a column or a number, and work in place") {
  Device& device = target.device;
  auto plan = AlgebraPlan::create(device).value();
  Random random(2);
  for (int trial = 0; trial < 40; ++trial) {
    const Dense c = noise(random.pick<Index>({1, 5, 70}), random.pick<Index>({1, 9}), 3);
    const auto operand = [&] {
      return noise(random.pick<Index>({1, c.rows()}), random.pick<Index>({1, c.cols()}), random.seed());
    };
    const Dense a = operand();
    const Dense b = operand();
    Array left = place(device, a, Layout::any(random));
    Array right = place(device, b, Layout::any(random));
    Array out = place(device, c, Layout::any(random));
    plan.combine({left.view(), right.view(), out.view(), 3, -0.5}, out.view()).value();
    plan.combine({.a = out.view(), .alpha = 2}, out.view()).value();
    plan.check().value();
    const auto exact = [&](Index i, Index j) {
      ExactSum sum;
      sum.add(6.0L * a(i % a.rows(), j % a.cols()) * b(i % b.rows(), j % b.cols()));
      sum.add(-c(i, j));
      return sum;
    };
    expect_sums(out.fetch().view(), 2, exact, "the combination");
  }
}

CONTRACT_TEST("algebra: the root of a negative number is zero") {
  auto plan = AlgebraPlan::create(target.device).value();
  Array values = place(target.device, column({9, -1e-20, 0}));
  plan.combine({.a = values.view(), .root = true}, values.view()).value();
  plan.check().value();
  CHECK(same_bits(values.fetch().view(), column({3, 0, 0})));
}

CONTRACT_TEST("algebra: the dot product of each pair of columns") {
  Device& device = target.device;
  auto plan = AlgebraPlan::create(device).value();
  Random random(3);
  for (const auto& [rows, cols] : {std::pair<Index, Index>{0, 2}, {1, 1}, {45, 19}, {6500, 2}, {3000001, 1}}) {
    if (rows > 10000 && !fits(rows)) continue;
    const Dense a = noise(rows, cols, 1);
    const Dense b = noise(rows, cols, 2);
    Array left = place(device, a, Layout::any(random));
    Array right = place(device, b, Layout::any(random));
    Array out = blank(device, cols, 2, Layout::any(random));
    plan.dots(left.view(), right.view(), out.view().block(0, 0, cols, 1)).value();
    plan.dots(left.view(), {}, out.view().block(0, 1, cols, 1)).value();
    plan.check().value();
    const auto exact = [&](Index j, Index plain) {
      ExactSum sum;
      for (Index i = 0; i < a.rows(); ++i) sum.add(a(i, j) * (plain == 1 ? 1.0L : b(i, j)));
      return sum;
    };
    expect_sums(out.fetch().view(), 50, exact, "the sums");
  }
}

CONTRACT_TEST("algebra: wrong views, and values that are not finite") {
  Device& device = target.device;
  auto plan = AlgebraPlan::create(device).value();
  Array a = place(device, noise(3, 3, 1));
  Array bad = blank(device, 3, 3);
  Array out = blank(device, 3, 3);
  const auto first = out.view().block(0, 0, 3, 1);
  expect_error(plan.multiply(a.view(), a.view(), a.view()), Errc::invalid_argument);
  expect_error(plan.multiply(a.view(), a.view(), first), Errc::invalid_argument);
  expect_error(plan.combine({a.view().block(0, 0, 2, 3)}, out.view()), Errc::invalid_argument);
  expect_error(plan.combine({first}, out.view()), Errc::invalid_argument);
  expect_error(plan.combine({out.view().transposed()}, out.view()), Errc::invalid_argument);
  expect_error(plan.dots(a.view(), first, first), Errc::invalid_argument);
  plan.multiply(a.view(), bad.view(), out.view()).value();
  expect_error(plan.check(), Errc::not_finite);
  plan.combine({.c = bad.view()}, out.view()).value();
  expect_error(plan.check(), Errc::not_finite);
  plan.dots(bad.view(), {}, first).value();
  expect_error(plan.check(), Errc::not_finite);
}

}  // namespace
}  // namespace gamhal::test
