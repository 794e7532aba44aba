#include "refinement/checks.hpp"

#include <algorithm>
#include <cmath>
#include <sstream>

namespace gamhal::test {

std::string summary(const RefinementReport& report) {
  std::ostringstream text;
  text << "route " << describe(report.route) << ", fallback " << describe(report.fallback) << ", " << report.steps
       << " steps, backward error " << report.backward_error << ", relative residual " << report.relative_residual;
  return text.str();
}

void expect_refined(const Matrix<double>& a, const Matrix<double>& b, HostView<const double> x,
                    const RefinementReport& report) {
  INFO(summary(report));
  REQUIRE((x.rows == b.rows() && x.cols == b.cols()));
  constexpr double unit = 0x1p-53;
  const double limit = std::max(8.0, std::sqrt(static_cast<double>(a.rows())));
  expect_at_most(backward_error<double>(a, b, x).value / unit, limit, "backward error, in units of 2^-53");
  expect_at_most(report.backward_error / unit, limit, "reported backward error, in units of 2^-53");
  expect(std::isfinite(report.relative_residual), "the relative residual is finite");
  expect((report.route == RefinementRoute::fp64) == (report.fallback != FallbackReason::none),
         "the fp64 route, and no other, has a reason");
}

RefinedSolution solve_and_check(const Target& target, const Matrix<double>& a, const Matrix<double>& b,
                                const RefinementOptions& options) {
  auto solved = iterative_refinement_cholesky_solve(target.device, a, b, options).value();
  expect_refined(a, b, solved.x, solved.report);
  expect(solved.report.logdet.has_value() == options.logdet, "there is a logdet exactly when it is asked for");
  return solved;
}

void expect_route(const RefinementReport& report, RefinementRoute route, FallbackReason reason) {
  INFO("expected route " << std::string(describe(route)) << ", fallback " << std::string(describe(reason)));
  INFO("got " << summary(report));
  expect(report.route == route && report.fallback == reason, "the route and the reason");
}

}  // namespace gamhal::test
