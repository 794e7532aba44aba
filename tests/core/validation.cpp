// Wrong arguments are refused at once, with a message that names them.
#include <cmath>
#include <limits>

#include "gamhal/cholesky.hpp"
#include "gamhal/refinement.hpp"
#include "support/arrays.hpp"
#include "support/harness.hpp"
#include "support/spd.hpp"

namespace gamhal::test {
namespace {

template <class T>
void expect_invalid(const Result<T>& result, const std::string& words) {
  INFO("expected the words: " << words);
  expect_error(result, Errc::invalid_argument);
  if (result) return;
  INFO(result.error().message());
  expect(result.error().message().find(words) != std::string::npos, "the message");
}

CONTRACT_TEST("a shape mismatch names both shapes") {
  Device& device = target.device;
  const auto a = identity<double>(3);
  const auto b = ones<double>(4, 2);
  const std::string both = "a is 3 x 3, but b is 4 x 2";
  expect_invalid(cholesky_solve(device, a, b), "cholesky_solve: invalid argument: " + both);
  expect_invalid(cholesky_solve_only(device, a, b), both);
  expect_invalid(batched_cholesky_solve(device, a, b), both);
  expect_invalid(iterative_refinement_cholesky_solve(device, a, b), both);
  expect_invalid(cholesky_logdet(device, b), "4 x 2, but must be square");
  expect_invalid(cholesky_lower(device, a.view().batched(2, 0)), "a batch of 2 of 3 x 3");
  expect_invalid(batched_cholesky_solve(device, a.view().batched(2, 0), a), "a batch of 2 of 3 x 3, but b is 3 x 3");
  expect_invalid(iterative_refinement_cholesky_solve(device, a.view().batched(2, 0), a.view().batched(2, 0)), "batch");

  auto square = upload(device, a).value();
  auto wide = upload(device, b).value();
  expect_invalid(upload(device, a, wide), "4 x 2, but must be 3 x 3");
  auto plan = CholeskyPlan<double>::create(device, 3).value();
  expect_invalid(plan.factor(wide), "4 x 2, but must be 3 x 3");
  plan.factor(square).value();
  expect_invalid(plan.solve(wide, wide), both);
  expect_invalid(plan.solve(square, wide), "x is 4 x 2");
  expect_invalid(plan.lower(wide), "out is 4 x 2");
  expect_invalid(plan.inverse(wide), "out is 4 x 2");
  expect_invalid(plan.logdet(wide), "must be 1 x 1");
  expect(plan.check().has_value(), "a refused call is not a deferred failure");
}

CONTRACT_TEST("a broken view is refused") {
  Device& device = target.device;
  using Host = HostView<const double>;
  auto a = identity<double>(4);
  expect_invalid(cholesky_logdet(device, Host::col_major(nullptr, 2, 2)), "null pointer");
  expect_invalid(cholesky_logdet(device, Host::col_major(a.data(), -2, -2)), "negative size");
  expect_invalid(cholesky_logdet(device, Host::col_major(a.data(), 2, 2, std::numeric_limits<Index>::max())), "beyond");
  expect_invalid(cholesky_logdet(device, Host::col_major(a.data(), 2, 2, std::numeric_limits<Index>::min())), "beyond");
  const auto* misaligned = reinterpret_cast<const double*>(reinterpret_cast<const char*>(a.data()) + 4);
  expect_invalid(cholesky_logdet(device, Host::col_major(misaligned, 2, 2)), "misaligned");

  auto memory = upload(device, a).value();
  using OnDevice = DeviceView<double>;
  auto plan = CholeskyPlan<double>::create(device, 2, {.batch = 2}).value();
  expect_invalid(plan.factor(OnDevice{memory.data(), 2, 2, 2, 4, 2, 8}), "neither column-major nor row-major");
  expect_invalid(plan.factor(OnDevice{memory.data() + 8, 2, 2, 1, 2, 2, -8}), "negative batch stride");
  expect_invalid(plan.factor_in_place(OnDevice{memory.data(), 2, 2, 1, 2, 2, 3}), "overlaps itself");
  expect_invalid(download(device, memory, HostView<double>::col_major(a.data(), 4, 4, 3)), "overlaps itself");
}

CUDA_TEST("host memory is refused as a device view") {
  auto a = identity<double>(4);
  auto plan = CholeskyPlan<double>::create(target.device, 4).value();
  const auto factored = plan.factor(DeviceView<double>::col_major(a.data(), 4, 4));
  expect_invalid(factored, "not in this device's memory");
  CHECK(cholesky_logdet(target.device, a).value() == 0);
}

CONTRACT_TEST("wrong options and a wrong order of calls are refused") {
  Device& device = target.device;
  const auto a = identity<double>(2);
  expect_invalid(CholeskyPlan<float>::create(device, -1), "negative");
  expect_invalid(CholeskyPlan<float>::create(device, 2, {.batch = -1}), "negative");
  expect_invalid(RefinementPlan::create(device, -1), "negative");
  expect_invalid(batched_cholesky(device, a, {.accuracy = Accuracy::fast}), "fp32 only");
  for (const double tolerance : {0.0, -1.0, 1.0, std::nan("")}) {
    expect_invalid(iterative_refinement_cholesky_solve(device, a, a, {.tolerance = tolerance}), "tolerance");
  }
  expect_invalid(iterative_refinement_cholesky_solve(device, a, a, {.max_steps = -1}), "max_steps");
  expect_invalid(iterative_refinement_cholesky_solve(device, a, a, {.start = RefinementRoute{9}}), "start");

  auto square = upload(device, a).value();
  auto plan = CholeskyPlan<double>::create(device, 2).value();
  expect_invalid(plan.solve(square, square), "call factor first");
  expect_invalid(plan.logdet(square.view().block(0, 0, 1, 1)), "call factor first");
  expect_invalid(plan.lower(square), "call factor first");
  expect_invalid(plan.inverse(square), "call factor first");
  expect_invalid(plan.member_status(), "call factor first");
}

CONTRACT_TEST("an output may not overlap an input") {
  Device& device = target.device;
  auto memory = upload(device, identity<double>(12).view()).value();
  const auto all = memory.view();
  const auto a = all.block(0, 0, 3, 3);
  const auto b = all.block(3, 0, 3, 3);
  const auto x = all.block(6, 0, 3, 3);
  auto plan = CholeskyPlan<double>::create(device, 3).value();
  expect_invalid(plan.factor_and_solve(a, b, a), "x overlaps a");
  expect_invalid(plan.factor_and_solve(a, b, b.transposed()), "x overlaps b");
  expect_invalid(plan.factor_and_solve(a, b, x, a.block(2, 2, 1, 1)), "logdet overlaps a");
  expect_invalid(plan.factor_and_solve(a, b, x, x.block(0, 1, 1, 1)), "logdet overlaps x");
  plan.factor_and_solve(a, b, x, all.block(9, 1, 1, 1)).value();

  auto mixed = RefinementPlan::create(device, 3).value();
  expect_invalid(mixed.solve(a, b, b), "x overlaps b");
  expect_invalid(mixed.solve(a, b, a), "x overlaps a");
  mixed.solve(a, b, x).value();

  // Blocks of one array are refused exactly when they share an element without being the same block.
  const auto fixed = all.block(4, 4, 3, 2);
  for (Index i = 0; i <= 9; ++i) {
    for (Index j = 0; j <= 10; ++j) {
      INFO("x at (" << i << ", " << j << ")");
      const bool clash = std::abs(i - 4) < 3 && std::abs(j - 4) < 2 && (i != 4 || j != 4);
      expect(plan.solve(fixed, all.block(i, j, 3, 2)).has_value() != clash, "refused exactly on an overlap");
    }
  }
  plan.check().value();
}

}  // namespace
}  // namespace gamhal::test
