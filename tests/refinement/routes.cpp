// The options, the routes and fall-backs that real inputs can force, and the inputs that must be refused.
#include <cmath>
#include <limits>

#include "gamhal/cholesky.hpp"
#include "refinement/checks.hpp"
#include "support/arrays.hpp"

namespace gamhal::test {
namespace {

/// The identity, with this correlation between its first and last variables.
Matrix<double> correlated(Index n, double correlation) {
  auto a = identity<double>(n);
  a(0, n - 1) = a(n - 1, 0) = correlation;
  return a;
}

void expect_not_converged(const Target& target, const Matrix<double>& a, const Matrix<double>& b,
                          RefinementOptions options, FallbackReason reason) {
  options.fallback = false;
  const auto solved = iterative_refinement_cholesky_solve(target.device, a, b, options);
  expect_error(solved, Errc::not_converged);
  if (solved) return;
  INFO(solved.error().message());
  expect(solved.error().message().find(describe(reason)) != std::string::npos, describe(reason));
}

CONTRACT_TEST("a solve starts where it is told to") {
  for (const Index n : sizes({5, 50, 200})) {
    INFO("n " << n);
    const auto a = make_spd<double>({.n = n});
    const auto b = make_right_hand_sides(a, 5);
    for (const auto start : {RefinementRoute::split_products, RefinementRoute::shifted}) {
      expect_route(solve_and_check(target, a, b, {.start = start}).report, start);
    }
    const auto direct = solve_and_check(target, a, b, {.fallback = false, .start = RefinementRoute::fp64}).report;
    expect_route(direct, RefinementRoute::fp64, FallbackReason::requested);
    CHECK(direct.steps == 0);
    CHECK((direct.backward_error > 0 && direct.relative_residual > 0));
  }
}

CONTRACT_TEST("a logdet comes from one fp64 factor") {
  for (const Index n : sizes({0, 5, 200})) {
    INFO("n " << n);
    const auto a = make_spd<double>({.n = n});
    const auto report = solve_and_check(target, a, ones<double>(n), {.logdet = true}).report;
    expect_route(report, RefinementRoute::fp64, FallbackReason::logdet_wanted);
    CHECK(report.steps == 0);
    const double expected = cholesky_logdet(target.device, a).value();
    expect_at_most(std::abs(report.logdet.value_or(-1) - expected), 1e-14 * expected, "error of logdet");
  }
}

CONTRACT_TEST("a shift cures an fp32 breakdown and leaves A alone") {
  for (const Index n : sizes({2, 50, 200})) {
    INFO("n " << n);
    const auto a = correlated(n, 1 - 1e-10);
    const auto solved = solve_and_check(target, a, make_right_hand_sides(a, 1), {.fallback = false});
    expect_route(solved.report, RefinementRoute::shifted);
  }
}

CONTRACT_TEST("the step limit") {
  for (const Index n : sizes({8, 200})) {
    const auto a = make_spd<double>({.n = n});
    const auto b = make_right_hand_sides(a, 2);
    for (const int max_steps : {0, 1}) {
      INFO("n " << n << ", max_steps " << max_steps);
      const auto report = solve_and_check(target, a, b, {.max_steps = max_steps}).report;
      expect_route(report, RefinementRoute::fp64, FallbackReason::step_limit);
      expect_not_converged(target, a, b, {.max_steps = max_steps}, FallbackReason::step_limit);
    }
  }
}

CONTRACT_TEST("a hopeless matrix is given up early") {
  need_size(300);
  const auto a = make_spd<double>({.family = Family::planted, .n = 300, .condition = 1e13});
  const auto b = make_right_hand_sides(a, 1);
  const auto report = solve_and_check(target, a, b, {.max_steps = 1000}).report;
  expect_route(report, RefinementRoute::fp64, FallbackReason::too_slow);
  expect_at_most(report.steps, 30, "steps");
  expect_not_converged(target, a, b, {}, FallbackReason::step_limit);
}

CONTRACT_TEST("the report is true to a loose tolerance") {
  for (const Index n : sizes({12, 200})) {
    INFO("n " << n);
    const auto a = make_spd<double>({.family = Family::row_scaled, .n = n, .condition = 1e6});
    const auto b = make_right_hand_sides(a, 6);
    const auto solved = iterative_refinement_cholesky_solve(target.device, a, b, {.tolerance = 1e-4}).value();
    INFO(summary(solved.report));
    CHECK(solved.report.steps == 1);
    const double error = backward_error<double>(a, b, solved.x).value;
    expect_at_most(error, 1e-4, "backward error");
    expect_at_most(std::abs(solved.report.backward_error / error - 1), 1e-4, "misreporting of the backward error");

    const auto relative_residual = [&](Index c) {
      double residual = 0;
      double size = 0;
      for (Index i = 0; i < n; ++i) {
        long double r = b(i, c);
        for (Index j = 0; j < n; ++j) r -= static_cast<long double>(a(j, i)) * solved.x(j, c);
        residual = std::hypot(residual, static_cast<double>(r));
        size = std::hypot(size, b(i, c));
      }
      return residual / size;
    };
    expect_at_most(std::abs(solved.report.relative_residual / parallel_max(6, 1, relative_residual).value - 1), 1e-4,
                   "misreporting of the relative residual");
  }
}

CONTRACT_TEST("a tolerance below rounding still succeeds") {
  const auto a = make_spd<double>({.n = 30});
  const auto report = solve_and_check(target, a, ones<double>(30), {.tolerance = 1e-30, .fallback = false}).report;
  expect_at_most(report.steps, 20, "steps");
}

CONTRACT_TEST("an indefinite matrix") {
  for (const Index n : sizes({2, 33, 200})) {
    INFO("n " << n);
    auto b = ones<double>(n);
    b(0) = -1;
    const auto expect_refused = [&](const Matrix<double>& a, FallbackReason reason) {
      expect_error(iterative_refinement_cholesky_solve(target.device, a, b), Errc::not_positive_definite, n - 1);
      expect_not_converged(target, a, b, {}, reason);
    };
    expect_refused(correlated(n, 1e300), FallbackReason::breakdown);
    // Too slightly indefinite for fp32 to see, but b lies along the negative direction.
    expect_refused(correlated(n, 1 + 1e-8), FallbackReason::negative_curvature);
  }
}

CONTRACT_TEST("NaN or infinity in A or B") {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  for (const Index n : sizes({2, 33, 1000})) {
    auto a = identity<double>(n);
    auto b = ones<double>(n, 6);
    for (const double bad : {std::nan(""), infinity, -infinity}) {
      int place = 0;
      for (double* element : {&a(n - 1, n - 1), &a(n - 1, 0), &b(0, 0), &b(n - 1, 5)}) {
        INFO("n " << n << ", " << bad << " in place " << place);
        const double kept = std::exchange(*element, bad);
        const RefinementOptions options{.fallback = place % 2 == 0};
        expect_error(iterative_refinement_cholesky_solve(target.device, a, b, options), Errc::not_finite);
        *element = kept;
        ++place;
      }
    }
    solve_and_check(target, a, b);
  }
}

CONTRACT_TEST("a solution that overflows") {
  for (const Index n : sizes({1, 130})) {
    auto b = ones<double>(n);
    b(n - 1) = 1e200;
    const auto a = identity<double>(n, 1, 1e-200);
    for (const auto start : {RefinementRoute::one_product, RefinementRoute::fp64}) {
      expect_error(iterative_refinement_cholesky_solve(target.device, a, b, {.start = start}), Errc::not_finite);
    }
  }
}

CONTRACT_TEST("empty sizes succeed") {
  CHECK(solve_and_check(target, identity<double>(0), ones<double>(0, 2)).x.cols() == 2);
  CHECK(solve_and_check(target, identity<double>(4), ones<double>(4, 0)).x.rows() == 4);
}

}  // namespace
}  // namespace gamhal::test
