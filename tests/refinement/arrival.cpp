// The mixed-precision solve of a host matrix that is rounded and factored while it arrives.
#include <cmath>
#include <optional>

#include "refinement/checks.hpp"
#include "support/arrays.hpp"

namespace gamhal::test {
namespace {

constexpr Index n = 4203;

CUDA_TEST("a matrix that is still arriving, in either layout, from each starting route") {
  need_size(n);
  const auto a = make_spd<double>({.family = Family::row_scaled, .n = n, .condition = 1e40});
  const auto b = make_right_hand_sides(a, 3);
  for (const bool row_major : {false, true}) {
    auto lower = HostArray<double>::lower_of(a, {row_major, 3});
    for (const auto start : {RefinementRoute::one_product, RefinementRoute::split_products, RefinementRoute::shifted,
                             RefinementRoute::fp64}) {
      INFO("row-major " << row_major << ", from " << std::string(describe(start)));
      const auto solved = iterative_refinement_cholesky_solve(target.device, lower.view(), b, {.start = start}).value();
      expect_refined(a, b, solved.x, solved.report);
      expect_at_most(solved.report.steps, 8, "steps");
      if (target.route == Route::cuda_tuned) CHECK(solved.report.route == start);
    }
  }
}

CUDA_TEST("a bad matrix that is still arriving") {
  need_size(n);
  auto a = identity<double>(n);
  const auto b = ones<double>(n);
  const auto expect_refused = [&](Errc code, std::optional<Index> pivot) {
    for (const auto view : {a.view(), a.view().transposed()}) {
      expect_error(iterative_refinement_cholesky_solve(target.device, view, b), code, pivot);
    }
  };
  a(5, 5) = -1;
  expect_refused(Errc::not_positive_definite, 5);
  // It comes long after the breakdown, and is still what is reported.
  a(n - 1, n - 2) = a(n - 2, n - 1) = std::nan("");
  expect_refused(Errc::not_finite, {});
}

}  // namespace
}  // namespace gamhal::test
