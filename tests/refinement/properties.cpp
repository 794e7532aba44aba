// Seeded sweeps of the mixed-precision solve over sizes, layouts, conditioning and scale.
#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <future>

#include "gamhal/cholesky.hpp"
#include "refinement/checks.hpp"
#include "support/arrays.hpp"
#include "support/cuda_tools.hpp"

namespace gamhal::test {
namespace {

/// With NaN above the diagonal and in all the padding.
RefinementReport run_plan(const Target& target, RefinementPlan& plan, const Problem& problem, Index columns,
                          Random& random) {
  const std::array layouts{Layout::any(random), Layout::any(random), Layout::any(random)};
  INFO(problem.describe() << ", " << columns << " right-hand sides");
  INFO("a " << layouts[0].describe() << ", b " << layouts[1].describe() << ", x " << layouts[2].describe());
  const auto a = make_spd<double>(problem);
  const auto b = make_right_hand_sides(a, columns, problem.seed);
  DeviceArray<double> device_a(target.device, HostArray<double>::lower_of(a, layouts[0]));
  DeviceArray<double> device_b(target.device, HostArray<double>::copy_of(b, layouts[1]));
  DeviceArray<double> x(target.device, {problem.n, columns, 1, layouts[2]});
  const auto report = plan.solve(device_a.view(), device_b.view(), x.view()).value();
  expect_refined(a, b, x.fetch().view(), report);
  expect(device_a.unchanged() && device_b.unchanged(), "the inputs are unchanged");
  return report;
}

void expect_quick(const RefinementReport& report) {
  INFO(summary(report));
  expect(report.route <= RefinementRoute::split_products, "a well-conditioned matrix needs no shift and no fp64");
  expect_at_most(report.steps, 8, "steps");
}

CONTRACT_TEST("every size up to 70 and awkward ones") {
  Random random(1);
  std::vector<Index> all{127, 128, 129, 255, 257, 614, 1025, 1792, 2049};
  for (Index n = 70; n >= 1; --n) all.insert(all.begin(), n);
  for (const Index n : sizes(all)) {
    INFO("n " << n);
    auto plan = RefinementPlan::create(target.device, n).value();
    expect_quick(run_plan(target, plan, {.n = n, .seed = random.seed()}, random.pick({1, 1, 2, 5}), random));
  }
}

CUDA_TEST("the preconditioner in blocks, with every kind of last block") {
  Random random(4);
  for (const Index n : sizes({1025, 1091, 1536, 4097, 4608, 5119})) {
    auto plan = RefinementPlan::create(target.device, n).value();
    for (const Index columns : {1, 4}) {
      expect_quick(run_plan(target, plan, {.n = n, .seed = random.seed()}, columns, random));
    }
  }
}

CONTRACT_TEST("one plan with any number of right-hand sides") {
  Random random(2);
  for (const Index n : sizes({6, 50, 200})) {
    auto plan = RefinementPlan::create(target.device, n).value();
    for (const Index columns : sizes({0, 1, 3, 4, 5, 9, 17, 70})) {
      run_plan(target, plan, {.n = n, .seed = random.seed()}, columns, random);
    }
  }
}

CONTRACT_TEST("every family at every conditioning") {
  Random random(3);
  for (const Index n : sizes({3, 30, 64, 300})) {
    auto plan = RefinementPlan::create(target.device, n).value();
    for (const Family family : all_families) {
      for (const double condition : {1e12, 1e3, 1e6, 1e9}) {
        const Problem problem{.family = family, .n = n, .condition = condition, .seed = random.seed()};
        run_plan(target, plan, problem, random.pick({1, 2, 5}), random);
        if (family == Family::dense || family == Family::covariance) break;
      }
    }
  }
}

CONTRACT_TEST("eigenvalues from 1 down to 1e-7 and to 1e-13") {
  for (const Index n : sizes({40, 200, 1025})) {
    for (const double condition : {1e7, 1e13}) {
      const Problem problem{.family = Family::planted, .n = n, .condition = condition};
      INFO(problem.describe());
      const auto a = make_spd<double>(problem);
      const auto report = solve_and_check(target, a, make_right_hand_sides(a, 2)).report;
      INFO(summary(report));
      expect(condition < 1e13 || n < 200 || report.route == RefinementRoute::fp64, "a hopeless matrix ends on fp64");
    }
  }
}

CONTRACT_TEST("A or b scaled far beyond fp32") {
  for (const Index n : sizes({2, 33, 200})) {
    const auto a = make_spd<double>({.n = n});
    const auto b = make_right_hand_sides(a, 2);
    const auto plain = solve_and_check(target, a, b).x;
    const auto times = [](const Matrix<double>& m, double scale) {
      return tabulate<double>(m.rows(), m.cols(), 1, [&](Index i, Index j, Index) { return scale * m(i, j); });
    };
    for (const double scale : {1e39, 1e170, 1e-170, 1e300, 1e-300}) {
      for (const auto& scales : {std::array{scale, 1.0}, {1.0, scale}, {scale, scale}}) {
        INFO("n " << n << ", A times " << scales[0] << ", b times " << scales[1]);
        const auto solved = solve_and_check(target, times(a, scales[0]), times(b, scales[1]));
        expect_quick(solved.report);
        expect_at_most(forward_error(times(solved.x, scales[0] / scales[1]).view(), plain), 1e-13,
                       "distance from the scaled answer");
        expect_at_most(solved.report.relative_residual, 1e-13, "relative residual");
      }
    }
    INFO("n " << n << ", rows scaled over 1e150");
    const auto graded = make_spd<double>({.family = Family::row_scaled, .n = n, .condition = 1e300});
    expect_quick(solve_and_check(target, graded, make_right_hand_sides(graded, 2)).report);
  }
}

CONTRACT_TEST("rows and columns scaled by powers of two change only the exponents") {
  Random random(5);
  for (const Index n : sizes({3, 40, 150, 1100, 4203})) {
    INFO("n " << n);
    // No entry is tiny, so all stay normal.
    const auto a = tabulate<double>(n, n, 1, [](Index i, Index j, Index) {
      return i == j ? 1.5 : 0.5 + 0.01 * uniform(1, std::max(i, j), std::min(i, j));
    });
    const auto b = make_right_hand_sides(a, 2);
    const Seed seed = random.seed();
    const auto power = [&](Index i) { return static_cast<int>(std::clamp(600 * uniform(seed, i), -510.0, 511.0)); };
    const auto times = [&](const Matrix<double>& m, int sign) {
      return tabulate<double>(n, 2, 1, [&](Index i, Index j, Index) {
        return std::ldexp(m(i, j), sign * power(i) + (j == 0 ? 450 : -450));
      });
    };
    const auto scaled =
        tabulate<double>(n, n, 1, [&](Index i, Index j, Index) { return std::ldexp(a(i, j), power(i) + power(j)); });
    const auto solved = iterative_refinement_cholesky_solve(target.device, scaled, times(b, 1)).value();
    const auto plain = solve_and_check(target, a, b);
    expect(same_bits(solved.x, times(plain.x, -1)), "the scaled answer");
    expect(solved.report.route == plain.report.route && std::isfinite(solved.report.relative_residual), "the report");
  }
}

CONTRACT_TEST("each right-hand side meets its own tolerance") {
  for (const Index n : sizes({10, 200})) {
    INFO("n " << n);
    const auto a = make_spd<double>({.family = Family::planted, .n = n, .condition = 1e4});
    constexpr std::array scales{1e200, 0.0, 1e-200, 1.0, 1e-30, 0.0};
    const auto b = tabulate<double>(n, 6, 1, [&](Index i, Index j, Index) {
      return scales.at(static_cast<std::size_t>(j)) * (j == 3 ? a(i, 0) : uniform(1, i, j));
    });
    const auto solved = solve_and_check(target, a, b, {.fallback = false});
    const auto zeros = Matrix<double>::create(n, 1).value();
    expect(forward_error(solved.x.view().block(0, 1, n, 1), zeros) == 0, "a zero column gives zeros");
  }
}

CONTRACT_TEST("the same bits whatever is above the diagonal and on eight threads") {
  for (const Index n : sizes({20, 200})) {
    INFO("n " << n);
    const auto a = make_spd<double>({.family = Family::planted, .n = n, .condition = 1e5});
    const auto b = make_right_hand_sides(a, 3);
    const auto expected = solve_and_check(target, a, b);
    const auto agrees = [&](Device& device, double above) {
      const auto other = tabulate<double>(n, n, 1, [&](Index i, Index j, Index) { return i < j ? above : a(i, j); });
      const auto solved = iterative_refinement_cholesky_solve(device, other, b).value();
      return same_bits(solved.x, expected.x) && solved.report.backward_error == expected.report.backward_error;
    };
    for (const double above : {0.0, 999.0, std::nan("")}) CHECK(agrees(target.device, above));
    if (n < 200) continue;
    std::array<std::future<bool>, 8> threads;
    for (auto& thread : threads) {
      thread = std::async(std::launch::async, [&] {
        Device device = target.open();
        return agrees(device, 1) && agrees(device, 2);
      });
    }
    for (auto& thread : threads) CHECK(thread.get());
  }
}

CUDA_TEST("a solve queued behind a delay on the caller's stream") {
  constexpr Index n = 200;
  need_size(n);
  const auto stream = make_stream();
  Device device = target.open({.stream = stream.get()});
  const auto source = upload(device, make_spd<double>({.n = n}).view()).value();
  const auto b = upload(device, ones<double>(n).view()).value();
  auto a = upload(device, HostArray<double>(n, n, 1, {}).view()).value();
  auto x = DeviceMatrix<double>::create(device, n, 1).value();
  auto plan = RefinementPlan::create(device, n).value();
  plan.solve(source, b, x).value();
  const auto expected = download(device, x).value();

  upload(device, ones<double>(n).view(), x).value();
  queue_delay(stream.get(), 5);
  queue_copy(stream.get(), a.data(), source.data(), n * n * sizeof(double));
  plan.solve(a, b, x).value();
  CHECK(same_bits(download(device, x).value().view(), expected));
}

CUDA_TEST("wide panels from each starting route") {
  const bool tuned = target.route == Route::cuda_tuned;
  const Index n = tuned ? 8301 : 4203;
  need_size(n);
  Device& device = target.device;
  const auto a = make_spd<double>({.family = Family::row_scaled, .n = n, .condition = 1e40});
  const auto b = make_right_hand_sides(a, 2);
  const auto device_a = upload(device, a).value();
  const auto device_b = upload(device, b).value();
  auto x = DeviceMatrix<double>::create(device, n, 2).value();
  device.release_workspace().value();
  {
    auto plan = RefinementPlan::create(device, n).value();
    for (const auto start : {RefinementRoute::one_product, RefinementRoute::split_products, RefinementRoute::shifted}) {
      const bool row_major = start == RefinementRoute::split_products;
      const auto report =
          plan.solve(row_major ? device_a.view().transposed() : device_a.view(), device_b, x, {.start = start}).value();
      expect_refined(a, b, download(device, x).value().view(), report);
      if (tuned || start != RefinementRoute::one_product) expect_route(report, start);
    }
  }
  // The plan's memory is now in the cache.
  expect_at_most(static_cast<double>(device.cached_bytes()) / static_cast<double>(a.size()), sizeof(double),
                 "bytes of workspace for each element of A");
  expect_refined(a, b, cholesky_solve_only(device, a, b).value().view(), {});
}

/// An order for panels: a small one if the emulator's tuning takes them that early.
Index least_order_in_panels() { return std::getenv("GAMHAL_EMULATOR_TUNING") != nullptr ? 395 : 4203; }

CUDA_TEST("wide panels with hopeless pivots are given up before any step") {
  const Index n = least_order_in_panels();
  need_size(n);
  const auto a = tabulate<double>(n, n, 1, [](Index i, Index j, Index) { return i == j ? 1 + 0x1p-17 : 1; });
  const auto b = make_right_hand_sides(a, 1);
  const auto device_a = upload(target.device, a).value();
  const auto device_b = upload(target.device, b).value();
  auto x = DeviceMatrix<double>::create(target.device, n, 1).value();
  const auto report = RefinementPlan::create(target.device, n).value().solve(device_a, device_b, x).value();
  expect_refined(a, b, download(target.device, x).value().view(), report);
  if (target.route != Route::cuda_tuned) return;
  expect_route(report, RefinementRoute::fp64, FallbackReason::too_slow);
  CHECK(report.steps == 0);
}

/// As the report defines it, for one right-hand side.
double scaled_error(const Matrix<double>& a, const Matrix<double>& b, const Matrix<double>& x) {
  const auto d = tabulate<double>(
      a.rows(), 1, 1, [&](Index i, Index, Index) { return std::exp2(-std::floor(std::logb(a(i, i)) / 2)); });
  double a_norm = 0;
  double x_norm = 0;
  double b_norm = 0;
  double r_norm = 0;
  for (Index i = 0; i < a.rows(); ++i) {
    double sum = 0;
    long double residual = b(i);
    for (Index j = 0; j < a.rows(); ++j) {
      sum += std::abs(a(j, i)) * d(j);
      residual -= static_cast<long double>(a(j, i)) * x(j);
    }
    a_norm = std::max(a_norm, sum * d(i));
    x_norm = std::max(x_norm, std::abs(x(i)) / d(i));
    b_norm = std::max(b_norm, std::abs(b(i)) * d(i));
    r_norm = std::max(r_norm, std::abs(static_cast<double>(residual)) * d(i));
  }
  return r_norm / (a_norm * x_norm + b_norm);
}

GAMHAL_TEST_BODY(check_own_rounding) {
  const Index n = least_order_in_panels();
  need_size(n);
  const auto a = make_spd<double>({.family = Family::row_scaled, .n = n, .condition = 1e40});
  const auto b = make_right_hand_sides(a, 1);
  const auto device_b = upload(target.device, b).value();
  auto x = DeviceMatrix<double>::create(target.device, n, 1).value();
  auto plan = RefinementPlan::create(target.device, n).value();
  for (const bool row_major : {false, true}) {
    auto square = upload(target.device, a).value();
    const auto device_a = row_major ? square.view().transposed() : square.view();
    // The residual is then far above its rounding, so the reported error shows any fault in the norm.
    const auto report = plan.solve(device_a, device_b, x, {.tolerance = 1e-3}).value();
    expect_route(report, RefinementRoute::one_product);
    const double error = scaled_error(a, b, download(target.device, x).value());
    expect_at_most(std::abs(report.backward_error / error - 1), 1e-4, "relative error of the reported error");

    upload(target.device, view(std::array{std::nan("")}), device_a.block(n - 1, n - 2, 1, 1)).value();
    for (const auto start : {RefinementRoute::one_product, RefinementRoute::shifted, RefinementRoute::fp64}) {
      expect_error(plan.solve(device_a, device_b, x, {.start = start}), Errc::not_finite);
    }
  }
}
GAMHAL_TEST_ON("cuda-tuned: wide panels that round A for themselves find its norm, and its faults", cuda_tuned,
               check_own_rounding)

CUDA_TEST("wide panels on ill-conditioned matrices") {
  for (const Problem& problem : {Problem{.family = Family::kernel, .n = 4203, .condition = 1e2},
                                 Problem{.family = Family::planted, .n = 4203, .condition = 1e12},
                                 Problem{.family = Family::low_rank, .n = 6500, .condition = 1e8}}) {
    if (!fits(problem.n) || (problem.n > 4203 && target.route != Route::cuda_tuned)) continue;
    INFO(problem.describe());
    const auto a = make_spd<double>(problem);
    solve_and_check(target, a, make_right_hand_sides(a, 1));
  }
}

}  // namespace
}  // namespace gamhal::test
