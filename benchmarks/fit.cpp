// Suite `fit`: the parts of a GAM fit around the solve, and a whole PIRLS step.
#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "fit_kernels.hpp"
#include "gamhal/gamhal.hpp"
#include "inputs.hpp"
#include "inverse_peer.hpp"
#include "verify.hpp"

namespace gamhal::bench {
namespace {

using Input = DeviceView<const double>;
using Resident = DeviceMatrix<double>;

constexpr double epsilon = std::numeric_limits<double>::epsilon();
constexpr double one = 1;
constexpr double zero = 0;

/// NaN counts as infinity.
double largest(Bench& bench, const Resident& values) {
  const auto host = download(bench.device(), values).value();
  double result = 0;
  for (const double value : host.elements()) {
    result = std::isnan(value) ? std::numeric_limits<double>::infinity() : std::max(result, std::abs(value));
  }
  return result;
}

/// The largest error of `found` as Aᵀ W B, in units of epsilon.
double product_error(Bench& bench, Input a, Input weights, Input b, Input found) {
  auto errors = bench.matrix<double>(found.rows, found.cols);
  require(product_errors(bench.stream(), a, weights, b, found, errors));
  return largest(bench, errors) / epsilon;
}

/// The largest difference, over the largest element of `expected`.
double relative_difference(Bench& bench, const Resident& found, const Resident& expected) {
  auto difference = bench.matrix<double>(found.rows(), found.cols());
  bench.copy(found.data(), difference.data(), found.size());
  const double minus_one = -1;
  require(cublasDaxpy_64(bench.blas(), found.size(), &minus_one, expected.data(), 1, difference.data(), 1));
  return largest(bench, difference) / largest(bench, expected);
}

/// `count` evenly spaced rows, from the last one up. Only the checks' own kernels take such a view.
Input spaced_rows(Input v, Index count) {
  count = std::min(count, v.rows);
  return {v.address(v.rows - 1, 0), count, v.cols, -(v.rows / count) * v.row_stride, v.col_stride};
}

Input laid_out(const Resident& x, bool row_major) {
  return row_major ? Input::row_major(x.data(), x.rows(), x.cols()) : x.view();
}

/// Leaves XᵀWX in `out`.
double time_peer_gram(Bench& bench, Input x, const Resident& w, Resident& out) {
  const Index n = x.rows;
  const Index p = x.cols;
  const bool down = x.row_stride == 1;
  const Index leading = down ? n : p;
  const auto first = down ? CUBLAS_OP_T : CUBLAS_OP_N;
  auto scaled = bench.matrix<double>(n, p);
  const auto time = [&](const std::function<cublasStatus_t()>& product) {
    return bench.time([] {},
                      [&] {
                        require(cublasDdgmm_64(bench.blas(), down ? CUBLAS_SIDE_LEFT : CUBLAS_SIDE_RIGHT, leading,
                                               n * p / leading, x.data, leading, w.data(), 1, scaled.data(), leading));
                        require(product());
                      });
  };
  const double symmetric = time([&] {
    return cublasDsyrkx_64(bench.blas(), CUBLAS_FILL_MODE_LOWER, first, p, n, &one, scaled.data(), leading, x.data,
                           leading, &zero, out.data(), p);
  });
  return std::min(symmetric, time([&] {
                    return cublasDgemm_64(bench.blas(), first, down ? CUBLAS_OP_N : CUBLAS_OP_T, p, p, n, &one,
                                          scaled.data(), leading, x.data, leading, &zero, out.data(), p);
                  }));
}

void measure_gram(Bench& bench, Row& row, Index n, Index p, bool row_major) {
  const auto storage = standard_normal(bench, n, p);
  const Input x = laid_out(storage, row_major);
  auto w = standard_normal(bench, n, 1, 1, 2);
  require(shift_and_scale(bench.stream(), w, 1, 1));
  auto xtwx = bench.matrix<double>(p, p);
  auto plan = ModelMatrixPlan::create(bench.device(), n, p).value();
  row.ms = bench.time([&] { bench.fill_bytes(xtwx); },
                      [&] {
                        plan.gram(x, {.weights = w, .xtwx = xtwx}).value();
                        plan.check().value();
                      });
  constexpr Index columns = 5;
  row.check("sum_error_eps",
            product_error(bench, x, w, spaced_rows(x.transposed(), columns).transposed(),
                          spaced_rows(xtwx.view().transposed(), columns).transposed()),
            ratio_limit);
  bench.peer(row, [&] {
    auto expected = bench.matrix<double>(p, p);
    const double ms = time_peer_gram(bench, x, w, expected);
    row.check("peer_difference", relative_difference(bench, xtwx, expected), 1e-12);
    return ms;
  });
}

void measure_product(Bench& bench, Row& row, Index n, Index p, bool transposed) {
  const auto x = standard_normal(bench, n, p);
  const Input a = transposed ? x.view().transposed() : x.view();
  const auto b = standard_normal(bench, a.cols, 1, 1, 2);
  auto out = bench.matrix<double>(a.rows);
  bench.peer(row, [&] {
    return bench.time([] {},
                      [&] {
                        require(cublasDgemv_64(bench.blas(), transposed ? CUBLAS_OP_T : CUBLAS_OP_N, n, p, &one,
                                               x.data(), n, b.data(), 1, &zero, out.data(), 1));
                      });
  });
  auto plan = ModelMatrixPlan::create(bench.device(), n, p).value();
  row.ms = bench.time([&] { bench.fill_bytes(out); },
                      [&] {
                        (transposed ? plan.multiply_transposed(x, b, out) : plan.multiply(x, b, out)).value();
                        plan.check().value();
                      });
  row.check("sum_error_eps", product_error(bench, a.transposed(), {}, b, out), ratio_limit);
}

void measure_inverse(Bench& bench, Row& row, Index p) {
  const auto a = wishart(bench, p);
  bench.peer(row, [&] { return time_peer_inverse(bench, a); });
  auto inverse = bench.matrix<double>(p, p);
  auto plan = CholeskyPlan<double>::create(bench.device(), p).value();
  plan.factor(a).value();
  row.ms = bench.time([&] { bench.fill_bytes(inverse); },
                      [&] {
                        plan.inverse(inverse).value();
                        plan.check().value();
                      });
  auto identity = Matrix<double>::create(p, p).value();
  for (Index i = 0; i < p; ++i) identity(i, i) = 1;
  row.check("sum_error_eps", product_error(bench, a, {}, inverse, upload(bench.device(), identity).value().view()),
            ratio_limit);
}

void measure_leverages(Bench& bench, Row& row, Index n, Index p) {
  const auto storage = standard_normal(bench, n, p);
  const Input x = storage;
  const auto inverse = wishart(bench, p);
  auto out = bench.matrix<double>(n);
  auto plan = ModelMatrixPlan::create(bench.device(), n, p).value();
  row.ms = bench.time([&] { bench.fill_bytes(out); },
                      [&] {
                        plan.leverages(x, inverse, out).value();
                        plan.check().value();
                      });
  auto errors = bench.matrix<double>(std::min<Index>(n, 2000));
  require(leverage_errors(bench.stream(), spaced_rows(x, errors.rows()), inverse,
                          spaced_rows(out.view(), errors.rows()), errors));
  row.check("sum_error_eps", largest(bench, errors) / epsilon, ratio_limit);
  bench.peer(row, [&] {
    auto product = bench.matrix<double>(n, p);
    auto expected = bench.matrix<double>(n);
    const double ms = bench.time([] {},
                                 [&] {
                                   require(cublasDgemm_64(bench.blas(), CUBLAS_OP_N, CUBLAS_OP_N, n, p, p, &one, x.data,
                                                          n, inverse.data(), p, &zero, product.data(), n));
                                   require(dot_rows(bench.stream(), x, product, expected));
                                 });
    row.check("peer_difference", relative_difference(bench, out, expected), 1e-12);
    return ms;
  });
}

/// One Poisson PIRLS step, from β to the next β, with one penalty on all the coefficients.
struct NewtonStep {
  Resident x, y, beta, lambda;
  Matrix<double> penalty;

  /// `device` shares the bench's stream.
  double time(Bench& bench, Device& device, Resident& next) const {
    const Index n = x.rows();
    const Index p = x.cols();
    auto eta = bench.matrix<double>(n);
    auto w = bench.matrix<double>(n);
    auto z = bench.matrix<double>(n);
    auto deviance = bench.matrix<double>(1);
    auto h = bench.matrix<double>(p, p);
    auto g = bench.matrix<double>(p);
    auto model = ModelMatrixPlan::create(device, n, p).value();
    auto family = FamilyPlan::create(device, Family::poisson).value();
    auto penalties = PenaltyPlan::create(device, p, std::array{PenaltyBlock{0, penalty}}).value();
    auto cholesky = CholeskyPlan<double>::create(device, p).value();
    return bench.time(
        [&] { bench.fill_bytes(next); },
        [&] {
          model.multiply(x, beta, eta).value();
          family.evaluate({y, eta}, {w, z, deviance}).value();
          model.gram(x, {w, z, h, g}).value();
          penalties.hessian(h, lambda, h).value();
          cholesky.factor_and_solve(h, g, next).value();
          for (const Result<>& status : {model.check(), family.check(), penalties.check(), cholesky.check()})
            status.value();
        });
  }
};

void measure_newton_step(Bench& bench, Row& row, Index n, Index p) {
  NewtonStep step{standard_normal(bench, n, p), standard_normal(bench, n, 1, 1, 2), standard_normal(bench, p, 1, 1, 3),
                  standard_normal(bench, 1), download(bench.device(), wishart(bench, p).view()).value()};
  require(make_counts(bench.stream(), step.y));
  require(shift_and_scale(bench.stream(), step.beta, 0, 0.5 / std::sqrt(p)));
  require(shift_and_scale(bench.stream(), step.lambda, 1000, 0));
  auto found = bench.matrix<double>(p);
  auto expected = bench.matrix<double>(p);
  row.ms = step.time(bench, bench.device(), found);
  // The vendor route is the check, so it runs even without peers.
  Device vendor = open_cuda({.stream = bench.stream(), .kernels = Kernels::vendor}).value();
  const double peer_ms = step.time(bench, vendor, expected);
  bench.peer(row, [&] { return peer_ms; });
  row.check("peer_difference", relative_difference(bench, found, expected), 1e-11);
}

void run(Bench& bench) {
  using Shapes = std::initializer_list<std::array<Index, 2>>;
  const auto rows = [&](const char* variant, Shapes shapes, const auto& measure, auto... options) {
    for (const auto& shape : shapes) {
      bench.row(variant, shape_name({shape[0], shape[1]}),
                [&](Row& row) { measure(bench, row, shape[0], shape[1], options...); });
    }
  };
  rows("gram",
       {{1000, 37},
        {1000000, 64},
        {1000000, 100},
        {1000000, 256},
        {999999, 256},
        {200000, 614},
        {200000, 1024},
        {7230, 1792},
        {50000, 4096}},
       measure_gram, false);
  rows("gram-row-major", {{1000000, 256}}, measure_gram, true);
  rows("multiply", {{1000000, 256}}, measure_product, false);
  rows("transposed", {{1000000, 256}}, measure_product, true);
  for (const Index p : {100, 256, 614, 1024, 4096}) {
    bench.row("inverse", shape_name({p}), [&](Row& row) { measure_inverse(bench, row, p); });
  }
  rows("leverage", {{1000, 37}, {1000000, 64}, {1000000, 256}, {200000, 614}}, measure_leverages);
  rows("newton-step", {{1000, 37}, {1000000, 256}}, measure_newton_step);
}

const Registration registration("fit", run);

}  // namespace
}  // namespace gamhal::bench
