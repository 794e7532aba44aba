// The benchmark's inputs are what they claim to be, and its verification sees a wrong result.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "gamhal/reference.hpp"
#include "inputs.hpp"
#include "product.hpp"
#include "support/accuracy.hpp"
#include "support/harness.hpp"
#include "verify.hpp"

namespace gamhal::bench {
namespace {

using doctest::Approx;

Device open_gpu() {
  test::need_gpu();
  return open_cuda().value();
}

struct Fixture {
  Device device = open_gpu();
  Device reference = open_reference().value();
  Settings settings;
  Bench bench{device, "", settings};

  template <class T>
  Matrix<T> down(const DeviceMatrix<T>& matrix) {
    return download(device, matrix.view()).value();
  }
  template <class T>
  DeviceMatrix<T> up(const Matrix<T>& matrix) {
    return upload(device, matrix.view()).value();
  }
};

Approx near(double value, double tolerance) { return Approx(value).scale(0).epsilon(tolerance); }

double trace(const Matrix<double>& a) {
  double sum = 0;
  for (Index i = 0; i < a.rows(); ++i) sum += a(i, i);
  return sum;
}

HOST_TEST("the inputs have their planted properties") {
  Fixture f;
  CHECK(trace(f.down(wishart(f.bench, 200))) == near(202, 0.03));

  constexpr Index n = 101;
  const auto planted = f.down(planted_spectrum(f.bench, n, 1e6));
  const double ratio = std::pow(1e-6, 1.0 / (n - 1));
  CHECK(trace(planted) == near((1 - std::pow(ratio, n)) / (1 - ratio), 1e-12));
  CHECK(cholesky_logdet(f.reference, planted).value() == near(n * std::log(1e-3), 1e-9));

  // The basis sums to one at each point, and the penalty is zero on constants.
  const auto spline = f.down(pspline_hessian(f.bench, 12));
  CHECK(std::reduce(spline.elements().begin(), spline.elements().end()) == near(1440, 1e-10));
  CHECK(cholesky_logdet(f.reference, spline).has_value());
}

template <class T>
void compare_factor_errors(Fixture& f, const DeviceMatrix<T>& a) {
  const auto host_a = f.down(a);
  const auto host_lower = batched_cholesky(f.reference, host_a.view()).value().lower;
  auto lower = f.up(host_lower);
  const FactorErrors measured = factor_errors(f.bench, a, lower);
  const test::FactorErrors expected = test::factor_errors<T>(host_a, host_lower);
  CHECK(measured.scaled * test::epsilon<T> == near(expected.elementwise.value, 0.01));
  CHECK(measured.norm == near(expected.normwise.value, 0.01));
}

HOST_TEST("factor errors agree with the host's") {
  Fixture f;
  const auto a = wishart(f.bench, 70, 3);
  compare_factor_errors(f, a);
  compare_factor_errors(f, rounded_to_float(f.bench, a));
}

HOST_TEST("one wrong element shows in any panel") {
  constexpr Index n = panel_width + 6;
  Fixture f;
  auto a = Matrix<double>::create(n, n).value();
  auto ones = Matrix<double>::create(n, n).value();
  for (Index j = 0; j < n; ++j) {
    for (Index i = 0; i < n; ++i) {
      a(i, j) = static_cast<double>(std::min(i, j) + 1);
      ones(i, j) = 1;
    }
  }
  auto lower = f.up(ones);
  a(n - 1, 3) = a(3, n - 1) = 4 + 0x1p-30;
  a(n - 1, n - 2) = a(n - 2, n - 1) = n - 1 + 0x1p-30;
  const FactorErrors measured = factor_errors(f.bench, f.up(a), lower);
  CHECK(measured.scaled == near(0x1p22 / std::sqrt(4.0 * n), 1e-9));
  CHECK(measured.norm == near(0x1p-29 / (n * (n + 1) / 2.0), 1e-9));
}

HOST_TEST("a wrong solution or logdet in the last member shows") {
  Fixture f;
  const auto a = wishart(f.bench, 45, 3);
  const auto b = standard_normal(f.bench, 45, 2, 3);
  const auto host_a = f.down(a);
  const auto host_b = f.down(b);
  auto solution = batched_cholesky_solve(f.reference, host_a.view(), host_b.view()).value();
  const auto measure = [&] {
    const auto x = f.up(solution.x);
    return backward_error(f.bench, a, b, x);
  };
  const double expected = test::backward_error<double>(host_a, host_b, solution.x).value / test::epsilon<double>;
  CHECK(measure() == near(expected, 0.5));  // The host rounds its scales to powers of two.
  solution.x(44, 1, 2) += 1e-10;
  CHECK(measure() > ratio_limit);
  solution.x(44, 1, 2) = NAN;
  CHECK(std::isnan(measure()));

  const auto lower = f.up(batched_cholesky(f.reference, host_a.view()).value().lower);
  for (const double error : {0.0, 1e-11}) {
    solution.logdet.back() += error;
    Row row;
    verify_logdet(f.bench, row, lower, upload(f.device, view(std::as_const(solution.logdet))).value());
    CHECK(row.verified() == (error == 0));
  }
}

}  // namespace
}  // namespace gamhal::bench
