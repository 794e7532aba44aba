// Suite `rank`: the pivoted factorizations on singular input. Their peers are gamhal's own plain calls, on input of
// full rank.
#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

#include "gamhal/indefinite.hpp"
#include "gamhal/pivoted_qr.hpp"
#include "gamhal/qr.hpp"
#include "input_kernels.hpp"
#include "inputs.hpp"
#include "qr_kernels.hpp"
#include "verify.hpp"

namespace gamhal::bench {
namespace {

constexpr double epsilon = std::numeric_limits<double>::epsilon();

/// Replaces a vector by the sum of the two before it, which lie `step` elements apart. Each is `count` runs of `length`
/// elements, `leading` apart.
void plant_sum(Bench& bench, double* target, Index step, Index length, Index count, Index leading) {
  const double one = 1;
  require(cublasDgeam_64(bench.blas(), CUBLAS_OP_N, CUBLAS_OP_N, length, count, &one, target - step, leading, &one,
                         target - 2 * step, leading, target, leading));
}

double time_plain_factor(Bench& bench, Index n) {
  const auto a = wishart(bench, n);
  auto plan = CholeskyPlan<double>::create(bench.device(), n).value();
  return bench.time([] {},
                    [&] {
                      plan.factor(a).value();
                      plan.check().value();
                    });
}

void pivoted_cholesky_row(Bench& bench, Row& row, Index n) {
  auto a = wishart(bench, n);
  for (Index i = 9; i < n; i += 10) {
    plant_sum(bench, a.data() + i, 1, 1, n, n);
    plant_sum(bench, a.data() + i * n, n, n, 1, n);
  }
  require(mirror_and_shift(bench.stream(), a, 0));

  auto plan = PivotedCholeskyPlan::create(bench.device(), n).value();
  auto lower = bench.matrix<double>(n, n);
  Pivoting found;
  row.ms = bench.time([&] { bench.fill_bytes(lower); }, [&] { found = plan.factor(a, lower).value(); });
  row.check("rank_error", static_cast<double>(std::abs(found.rank - (n - n / 10))), 0);

  const auto plain = download(bench.device(), a).value();
  auto permuted = Matrix<double>::create(n, n).value();
  for (Index j = 0; j < n; ++j) {
    for (Index i = 0; i < n; ++i) permuted(i, j) = plain(found.permutation.begin()[i], found.permutation.begin()[j]);
  }
  row.check("factor_error_eps", factor_errors(bench, upload(bench.device(), permuted).value(), lower).scaled,
            ratio_limit);
  bench.peer(row, [&] { return time_plain_factor(bench, n); });
}

/// The 1-norm of D M D, where D holds the given power of A's diagonal.
double scaled_norm(const Matrix<double>& m, const Matrix<double>& a, double power) {
  std::vector<double> scales;
  scales.reserve(a.rows());
  for (Index i = 0; i < a.rows(); ++i) scales.push_back(std::pow(a(i, i), power));
  const auto scale = view(scales);
  double norm = 0;
  for (Index j = 0; j < m.cols(); ++j) {
    double sum = 0;
    for (Index i = 0; i < m.rows(); ++i) sum += std::abs(m(i, j)) * scale(i);
    norm = std::max(norm, sum * scale(j));
  }
  return norm;
}

void condition_row(Bench& bench, Row& row, Index n) {
  auto a = wishart(bench, n);
  auto plan = CholeskyPlan<double>::create(bench.device(), n).value();
  auto reciprocal = bench.matrix<double>(1);
  plan.factor(a).value();
  row.ms = bench.time([&] { bench.fill_bytes(reciprocal); },
                      [&] {
                        plan.reciprocal_condition(reciprocal).value();
                        plan.check().value();
                      });

  const auto plain = download(bench.device(), a).value();
  plan.inverse(a).value();
  const double condition =
      scaled_norm(plain, plain, -0.5) * scaled_norm(download(bench.device(), a).value(), plain, 0.5);
  const double ratio = condition * download(bench.device(), reciprocal).value()(0);
  row.check("ratio_to_truth", std::max(ratio, 1 / ratio), 10);
  bench.peer(row, [&] { return time_plain_factor(bench, n); });
}

/// A least-squares problem, and the memory that a plan overwrites.
struct Problem {
  Problem(Bench& bench, Index batch, Index m, Index n)
      : a(standard_normal(bench, m, n, batch)),
        b(standard_normal(bench, m, 1, batch, 2)),
        qr(bench.matrix<double>(m, n, batch)),
        c(bench.matrix<double>(m, 1, batch)),
        x(bench.matrix<double>(n, 1, batch)) {}

  double time(Bench& bench, const Action& call) {
    return bench.time(
        [&] {
          bench.copy(a.data(), qr.data(), a.size());
          bench.copy(b.data(), c.data(), b.size());
          bench.fill_bytes(x);
        },
        call);
  }

  DeviceMatrix<double> a, b, qr, c, x;
};

double time_plain_least_squares(Bench& bench, Index batch, Index m, Index n) {
  Problem p(bench, batch, m, n);
  auto plan = QrPlan<double>::create(bench.device(), m, n, {.batch = batch}).value();
  auto tau = bench.matrix<double>(n, 1, batch);
  return p.time(bench, [&] {
    plan.factor(p.qr, tau).value();
    plan.least_squares(p.qr, tau, p.c, p.x).value();
    plan.check().value();
  });
}

void pivoted_least_squares_row(Bench& bench, Row& row, Index batch, Index m, Index n) {
  Problem p(bench, batch, m, n);
  const auto dependent = {n / 2, n - 1};
  for (const Index j : dependent) plant_sum(bench, p.a.data() + j * m, m, m, batch, m * n);
  auto plan = PivotedQrPlan<double>::create(bench.device(), m, n, {batch, SolutionKind::minimum_norm}).value();
  row.ms = p.time(bench, [&] {
    plan.factor(p.qr).value();
    plan.least_squares(p.qr, p.c, p.x).value();
    plan.check().value();
  });
  row.check("wrong_ranks", static_cast<double>(batch - std::ranges::count(plan.pivoting().value().rank, n - 2)), 0);

  const Index blocks = std::min<Index>(batch, 1024);
  auto scratch = bench.matrix<double>(2 * m, blocks);
  auto largest = bench.matrix<double>(1);
  bench.fill_bytes(largest, 0);
  require(measure_fit<double>(bench.stream(), p.a, p.b, p.x, {scratch.data(), blocks}, largest.data()));
  row.check("normal_equations_eps", download(bench.device(), largest).value()(0) / epsilon, ratio_limit);

  const auto x = download(bench.device(), p.x).value();
  double along_null_vectors = 0;
  for (Index k = 0; k < batch; ++k) {
    double squares = 0;
    for (Index j = 0; j < n; ++j) squares += x(j, 0, k) * x(j, 0, k);
    for (const Index j : dependent) {
      const double part = std::abs(x(j - 2, 0, k) + x(j - 1, 0, k) - x(j, 0, k)) / std::sqrt(3 * squares);
      along_null_vectors = std::max(along_null_vectors, part);
    }
  }
  row.check("null_space_part_eps", along_null_vectors / epsilon, ratio_limit);
  bench.peer(row, [&] { return time_plain_least_squares(bench, batch, m, n); });
}

void run(Bench& bench) {
  for (const Index n : {100, 256, 614, 1024, 2744, 4096, 8151}) {
    bench.row("pivoted-cholesky", shape_name({n}), [&](Row& row) { pivoted_cholesky_row(bench, row, n); });
  }
  for (const Index n : {256, 1024, 4096}) {
    bench.row("condition", shape_name({n}), [&](Row& row) { condition_row(bench, row, n); });
  }
  const auto least_squares = [&](Index batch, Index m, Index n) {
    bench.row("pivoted-lstsq", shape_name({batch, m, n}),
              [&](Row& row) { pivoted_least_squares_row(bench, row, batch, m, n); });
  };
  least_squares(10'000, 64, 16);
  least_squares(1000, 100, 37);
  least_squares(200, 300, 200);
  least_squares(1, 1'000'000, 64);
  least_squares(1, 100'000, 512);
  least_squares(1, 7230, 1792);
}

const Registration registration("rank", run);

}  // namespace
}  // namespace gamhal::bench
