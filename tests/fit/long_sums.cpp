// Sums of many like terms, whose rounding errors all have the same sign.
#include <cmath>

#include "fit/checks.hpp"
#include "support/parallel.hpp"

namespace gamhal::test {
namespace {

Dense constant(Index rows, Index cols, double value) {
  return table(rows, cols, [=](Index, Index) { return value; });
}

void expect_all(HostView<const double> found, long double exact, double limit, const char* what) {
  const Largest worst = parallel_max(found.rows * found.cols, 4, [&](Index e) {
    return static_cast<double>(std::abs(found(e % found.rows, e / found.rows) / exact - 1) / epsilon);
  });
  expect_at_most(worst.value, limit, what);
}

/// For an X of ones in either layout.
void check_ones(Device& device, Index n, Index p, double weight) {
  INFO(n << " x " << p << ", weight " << weight);
  constexpr Index many = 6;
  auto ones = DeviceMatrix<double>::create(device, n, p).value();
  const Dense one = constant(n, 1, 1);
  for (Index j = 0; j < p; ++j) upload(device, one.view(), ones.view().block(0, j, n, 1)).value();
  const auto w = upload(device, constant(n, many, weight)).value();
  const auto weights = w.view().block(0, 0, n, 1);
  const long double exact = static_cast<long double>(n) * weight;
  auto plan = ModelMatrixPlan::create(device, n, p).value();
  for (const auto x : {ones.view(), DeviceView<double>::row_major(ones.data(), n, p)}) {
    Array xtwx = blank(device, p, p);
    Array xtwz = blank(device, p, 1);
    Array thin = blank(device, p, 1);
    Array wide = blank(device, p, many);
    const auto z = ones.view().block(0, 0, n, 1);
    plan.gram(x, {weights, z, xtwx.view(), xtwz.view()}).value();
    plan.multiply_transposed(x, z, thin.view(), weights).value();
    plan.multiply_transposed(x, w, wide.view()).value();
    plan.check().value();
    expect_all(xtwx.fetch().view(), exact, 300, "XᵀWX");
    expect_all(xtwz.fetch().view(), exact, 300, "XᵀWz");
    expect_all(thin.fetch().view(), exact, 30, "XᵀWr");
    expect_all(wide.fetch().view(), exact, 300, "XᵀR");
  }
}

CONTRACT_TEST("the products of an intercept with constant weights") {
  for (const Index n : sizes({200, 5001, 300000})) check_ones(target.device, n, 3, 0.1);
  if (fits(2000000)) check_ones(target.device, 2000000, target.is_cuda() ? 200 : 8, 0.1);
}

CUDA_TEST("like terms in every kind of task, and in very many rows") {
  need_size(1000000);
  check_ones(target.device, 30000000, 2, 0.1);
  check_ones(target.device, 1000001, 100, 1.0 / 3);
  check_ones(target.device, 40000, 1600, 0.7);
}

CONTRACT_TEST("a deviance of like terms") {
  for (const Index n : sizes({200, 30000000})) {
    const auto y = upload(target.device, constant(n, 1, 1)).value();
    const auto eta = upload(target.device, constant(n, 1, 0.7)).value();
    Array deviance = blank(target.device, 1, 1);
    auto plan = FamilyPlan::create(target.device, Family::gaussian).value();
    plan.evaluate({y, eta}, {.deviance = deviance.view()}).value();
    plan.check().value();
    expect_all(deviance.fetch().view(), static_cast<long double>(n) * ((1 - 0.7) * (1 - 0.7)), 4, "the deviance");
  }
}

CONTRACT_TEST("traces of like terms") {
  for (const Index p : sizes({200, 3000})) {
    const Dense ones = constant(p, p, 1);
    const PenaltyBlock block{0, ones};
    const auto gram = upload(target.device, ones).value();
    const auto inverse = upload(target.device, constant(p, p, 0.1)).value();
    Array trace = blank(target.device, 1, 1);
    Array edf = blank(target.device, p, 1);
    auto plan = PenaltyPlan::create(target.device, p, std::span(&block, 1)).value();
    plan.traces(inverse, trace.view()).value();
    plan.edf(inverse, gram, edf.view()).value();
    plan.check().value();
    expect_all(trace.fetch().view(), static_cast<long double>(p * p) * 0.1, 4, "the trace");
    expect_all(edf.fetch().view(), static_cast<long double>(p) * 0.1, 4, "the degrees of freedom");
  }
}

}  // namespace
}  // namespace gamhal::test
