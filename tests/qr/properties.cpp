// Every call of a plan, over seeded shapes, layouts and kinds of input.
#include <algorithm>

#include "qr/checks.hpp"

namespace gamhal::test {
namespace {

template <class T>
void check_plan(const Target& target, const QrProblem& problem, Index columns) {
  Random random(problem.seed);
  const auto place = [&](HostView<const T> values) {
    return DeviceArray<T>(target.device, HostArray<T>::copy_of(values, Layout::any(random)));
  };
  const auto blank = [&](Index rows, Index cols) {
    return DeviceArray<T>(target.device, HostArray<T>(rows, cols, problem.batch, Layout::any(random)));
  };
  INFO(problem.describe() << ", " << columns << " columns of C");
  const auto a = problem.make<T>();
  auto qr = place(a);
  auto tau = blank(std::min(problem.m, problem.n), 1);
  auto plan = QrPlan<T>::create(target.device, problem.m, problem.n, {.batch = problem.batch}).value();
  plan.factor(qr.view(), tau.view()).value();
  const Factors<T> factors{qr.fetch().view(), tau.fetch().view()};
  factors.expect_factors_of(a);

  const auto c = QrProblem{problem.m, columns, problem.batch, Kind::graded_columns}.make<T>();
  for (const Transpose transpose : {Transpose::no, Transpose::yes}) {
    auto product = place(c);
    plan.apply_q(qr.view(), tau.view(), product.view(), transpose).value();
    factors.expect_product(c, product.fetch().view(), transpose);
  }
  const Index q_columns = std::min(problem.m, columns);
  auto q = blank(problem.m, q_columns);
  plan.form_q(qr.view(), tau.view(), q.view()).value();
  const auto unit =
      tabulate<T>(problem.m, q_columns, problem.batch, [](Index i, Index j, Index) { return i == j ? 1 : 0; });
  factors.expect_product(unit, q.fetch().view(), Transpose::no);
  plan.check().value();
  expect(qr.unchanged() && tau.unchanged(), "the factors are unchanged");
}

void check_in_each_precision(const Target& target, const QrProblem& problem, Index columns) {
  in_each_precision([&]<class T>(T, Accuracy) { check_plan<T>(target, problem, columns); });
}

CONTRACT_TEST("seeded shapes and layouts") {
  Random random(4);
  for (int trial = 0; trial < 40; ++trial) {
    const Index m = random.between(1, random.pick<Index>({8, 40, 140, 300}));
    const Index n = random.between(1, random.pick<Index>({8, 40, 140}));
    const QrProblem problem{m, n, random.between(1, 3), static_cast<Kind>(trial % kind_count), random.seed()};
    const auto columns = random.pick<Index>({1, 3, 40});
    if (fits(std::max(m, n))) check_in_each_precision(target, problem, columns);
  }
}

CONTRACT_TEST("the edges of tiles, blocks and clusters") {
  Random random(5);
  for (const Index m : sizes({4,   5,   8,   9,   16,   17,   32,   33,   64,   65,   128,  129,
                              256, 257, 512, 513, 1024, 1025, 2048, 2049, 4096, 4097, 8192, 8193})) {
    check_in_each_precision(target, {m, random.pick<Index>({1, 16, 17, 32}), 2, Kind::dense, random.seed()}, 1);
    check_in_each_precision(target, {m, random.pick<Index>({33, 64, 65, 97}), 1, Kind::dense, random.seed()}, 5);
  }
}

CONTRACT_TEST("tall matrices in seeded layouts") {
  Random random(7);
  for (const QrProblem& p : problems_for(
           target, {{161, 3, 2}, {200, 65}, {131, 140}, {8200, 17, 3}, {8193, 49}, {10'001, 81, 2}, {9000, 200}})) {
    for (const Index columns : {1, 16, 17, 70}) {
      check_plan<double>(target, {p.m, p.n, p.batch, Kind::dense, random.seed()}, columns);
    }
  }
}

CONTRACT_TEST("small members in seeded layouts") {
  Random random(8);
  for (const QrProblem& p : problems_for(target, {{19, 12, 5}, {32, 32, 3}, {24, 29, 3}, {64, 16, 3}, {47, 21, 3}})) {
    for (const Index batch : sizes({p.batch, 2051}))
      check_in_each_precision(target, {p.m, p.n, batch, Kind::dense, random.seed()}, 1);
  }
}

CONTRACT_TEST("more members than multiprocessors") {
  for (const QrProblem& p : problems_for(target, {{64, 16, 140}, {40, 70, 140}, {130, 66, 140}, {600, 33, 140}})) {
    check_in_each_precision(target, p, 4);
  }
}

CONTRACT_TEST("more columns or members than a pass takes") {
  if (fits(4200)) check_in_each_precision(target, {129, 16}, 4200);
  if (fits(3000)) check_plan<float>(target, {33, 33, 3000}, 1);
  if (fits(1500)) check_plan<float>(target, {129, 16, 1500}, 4);
  if (fits(524'281)) check_plan<float>(target, {3, 2}, 524'281);
  if (fits(280'000)) check_plan<float>(target, {280'000, 5}, 2);
}

}  // namespace
}  // namespace gamhal::test
