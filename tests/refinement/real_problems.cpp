// The forward error of the mixed-precision solve on real matrices, against a solution in quadruple precision.
#include <algorithm>
#include <cmath>

#include "gamhal/cholesky.hpp"
#include "refinement/checks.hpp"
#include "support/real_data.hpp"

namespace gamhal::test {
namespace {

#ifdef __SIZEOF_FLOAT128__
__extension__ using Quad = __float128;
#else
using Quad = long double;
static_assert(std::numeric_limits<Quad>::digits >= 106);
#endif

/// Refines with quadruple-precision residuals until they are far below what fp64 can show. The residual vouches for the
/// answer, so the solver that supplies the corrections need not be trusted.
Matrix<double> exact_solution(Device& device, const Matrix<double>& a, const Matrix<double>& b) {
  const Index n = a.rows();
  auto plan = CholeskyPlan<double>::create(device, n).value();
  const auto device_a = upload(device, a).value();
  plan.factor(device_a).value();
  std::vector<Quad> x(static_cast<std::size_t>(n));
  const auto x_at = [&](Index i) -> Quad& { return x[static_cast<std::size_t>(i)]; };
  auto residual = Matrix<double>::copy_of(b).value();
  const auto update_residual = [&](Index i) {
    Quad r = b(i);
    double size = std::abs(b(i));
    for (Index j = 0; j < n; ++j) {
      if (a(j, i) == 0) continue;
      r -= a(j, i) * x_at(j);
      size += std::abs(a(j, i) * static_cast<double>(x_at(j)));
    }
    residual(i) = static_cast<double>(r);
    return r == 0 ? 0 : std::abs(residual(i)) / size;
  };

  constexpr double wanted = 1e-30;
  double componentwise_error = 1;
  for (int step = 0; step < 40 && componentwise_error > wanted; ++step) {
    auto correction = upload(device, residual).value();
    plan.solve(correction, correction).value();
    download(device, correction, residual).value();
    for (Index i = 0; i < n; ++i) x_at(i) += residual(i);
    componentwise_error = parallel_max(n, 4 * n, update_residual).value;
  }
  plan.check().value();
  expect_at_most(componentwise_error, wanted, "backward error of the quadruple-precision solution");
  return tabulate<double>(n, 1, 1, [&](Index i, Index, Index) { return x_at(i); });
}

void check_forward_error(const Target& target, const Matrix<double>& a, const Matrix<double>& b) {
  const auto truth = exact_solution(target.device, a, b);
  const double direct = forward_error(cholesky_solve(target.device, a, b).value().x, truth);
  const auto refined = solve_and_check(target, a, b);
  INFO(summary(refined.report) << "; the direct solve's forward error is " << direct);
  expect_at_most(forward_error(refined.x, truth), std::max(100 * direct, 1e-13), "forward error");
}

CONTRACT_TEST("GAM Hessians with their smoothing parameters scaled") {
  for (const FittedGam& gam : fitted_gams()) {
    if (!fits(gam.hessian.rows())) continue;
    for (const double factor : {1e-6, 1.0, 1e4, 1e8}) {
      INFO(gam.name << ", lambda times " << factor);
      const auto hessian = rebuilt_hessian(gam, factor);
      if (factor == 1) expect_at_most(forward_error(hessian, gam.hessian), 1e-10, "distance from mgcv's Hessian");
      check_forward_error(target, hessian, gam.gradient);
    }
  }
}

CONTRACT_TEST("the Harwell-Boeing matrices") {
  for (const CollectedMatrix& matrix : collected_matrices()) {
    if (!fits(matrix.a.rows())) continue;
    INFO(matrix.name);
    check_forward_error(target, matrix.a, ones<double>(matrix.a.rows()));
    check_forward_error(target, matrix.a, make_right_hand_sides(matrix.a, 1));
  }
}

}  // namespace
}  // namespace gamhal::test
