// The mixed-precision solve refuses what the direct solve refuses, at the same pivot.
#include <cmath>
#include <functional>

#include "gamhal/cholesky.hpp"
#include "refinement/checks.hpp"

namespace gamhal::test {
namespace {

using Entry = std::function<double(Index, Index)>;

/// The lower triangle of a matrix whose factorization is exact enough to fail at a known pivot.
struct Fault {
  const char* name;
  Index pivot;
  Entry entry;
};

double tridiagonal(Index i, Index j) { return i == j ? 4 : (i == j + 1 ? -1 : 0); }

std::vector<Fault> faults(Index n) {
  const Index first = n / 5;
  const Index last = 4 * n / 5;
  return {
      {"a zero row", last, [=](Index i, Index j) { return i == last || j == last ? 0 : tridiagonal(i, j); }},
      {"a tiny negative entry on the diagonal", last,
       [=](Index i, Index j) { return i == j ? (i == last ? -1e-40 : 1e-40) : 0; }},
      {"a repeated column", last, [=](Index i, Index j) { return i == j || (i == last && j == first) ? 4 : 0; }},
      {"a repeated column before a bad diagonal entry", last,
       [=](Index i, Index j) { return i == j || (i == last && j == first) ? (i == n - 1 ? -4 : 4) : 0; }},
      // L has ones on its diagonal and in its first column.
      {"a repeated column of a dense matrix", last,
       [=](Index i, Index j) { return j > 0 && (i == j || (i == last && j == first)) ? 2 : 1; }},
      // The last column is the sum of the others.
      {"an intercept beside a dummy for every level", n - 1,
       [=](Index i, Index j) { return j == n - 1 ? 4.0 * static_cast<double>(j) : (i == j || i == n - 1 ? 4 : 0); }},
  };
}

/// With rows and columns scaled by powers of two up to 2^reach.
Matrix<double> matrix_of(const Fault& fault, Index n, int reach) {
  std::vector<double> scales(static_cast<std::size_t>(n));
  for (Index i = 0; i < n; ++i) scales.begin()[i] = std::ldexp(1, static_cast<int>(reach * uniform(7, i)));
  return tabulate<double>(n, n, 1, [&](Index i, Index j, Index) {
    return fault.entry(std::max(i, j), std::min(i, j)) * scales.begin()[i] * scales.begin()[j];
  });
}

Matrix<double> sines(Index n, Index cols) {
  return tabulate<double>(n, cols, 1, [](Index i, Index j, Index) { return std::sin(static_cast<double>(i + j)); });
}

/// Columns of A, which lie in its range.
Matrix<double> columns_of(const Matrix<double>& a, Index cols) {
  return Matrix<double>::copy_of(a.view().block(0, 0, a.rows(), cols)).value();
}

CONTRACT_TEST("a singular matrix or a bad diagonal is refused, whatever the right-hand sides") {
  Random random(6);
  for (const Index n : sizes({10, 100, 1100})) {
    for (const Fault& fault : faults(n)) {
      const auto a = matrix_of(fault, n, random.pick({0, 400}));
      INFO(std::string(fault.name) << ", n " << n);
      expect_error(cholesky_logdet(target.device, a), Errc::not_positive_definite, fault.pivot);
      for (const auto& b : {sines(n, 1), columns_of(a, 1), columns_of(a, 5), identity<double>(n, 1, 0), sines(n, 0)}) {
        const auto columns = b.view().block(0, 0, n, std::min<Index>(b.cols(), 5));
        for (const bool fallback : {true, false}) {
          const RefinementOptions options{
              .tolerance = random.pick({0x1p-50, 1e-3}),
              .fallback = fallback,
              .start = random.pick({RefinementRoute::one_product, RefinementRoute::shifted})};
          INFO(columns.cols << " columns, fallback " << fallback << ", tolerance " << options.tolerance);
          expect_error(iterative_refinement_cholesky_solve(target.device, a, columns, options),
                       Errc::not_positive_definite, fault.pivot);
        }
      }
    }
  }
}

CONTRACT_TEST("a dependence that rounding hides is left to the fp64 factor") {
  Random random(7);
  for (const Index n : sizes({6, 40, 130, 600, 4203})) {
    for (const double condition : {1e2, 1e5}) {
      const auto sound = make_spd<double>(
          {.family = n > 600 ? Family::dense : Family::planted, .n = n, .condition = condition, .seed = random.seed()});
      const Index copy = random.between(2, n - 1);
      const auto source = [&](Index i) { return i == copy ? 1 : i; };
      const auto a = tabulate<double>(n, n, 1, [&](Index i, Index j, Index) { return sound(source(i), source(j)); });
      const auto b = columns_of(a, 1);
      const auto direct = iterative_refinement_cholesky_solve(target.device, a, b, {.start = RefinementRoute::fp64});
      const auto mixed = iterative_refinement_cholesky_solve(target.device, a, b);
      const auto strict = iterative_refinement_cholesky_solve(target.device, a, b, {.fallback = false});
      INFO("n " << n << ", condition " << condition << ", " << (strict ? "" : strict.error().message()));
      if (direct) {
        CHECK(mixed.value().report.route == RefinementRoute::fp64);
        expect_error(strict, Errc::not_converged);
      } else {
        expect_error(mixed, Errc::not_positive_definite, direct.error().pivot);
        expect_error(strict, Errc::not_positive_definite, direct.error().pivot);
      }
    }
  }
}

CONTRACT_TEST("a negative eigenvalue is found where b has no part in it") {
  for (const Index n : sizes({3, 130})) {
    for (const double excess : {1e-7, 1e-11, 1e-15}) {
      INFO("n " << n << ", excess " << excess);
      auto a = identity<double>(n);
      a(n - 1, 0) = 1 + excess;
      expect_error(iterative_refinement_cholesky_solve(target.device, a, ones<double>(n)), Errc::not_positive_definite,
                   n - 1);
    }
  }
}

CUDA_TEST("the Newton step refuses a large singular matrix while it arrives") {
  const Index n = target.route == Route::cuda_tuned ? 8192 : 4203;
  need_size(n);
  bool row_major = false;
  for (const Fault& fault : faults(n)) {
    INFO(std::string(fault.name));
    const auto a = matrix_of(fault, n, row_major ? 400 : 0);
    const auto view = row_major ? a.view().transposed() : a.view();
    expect_error(cholesky_solve_only(target.device, view, sines(n, 1)), Errc::not_positive_definite, fault.pivot);
    expect_error(iterative_refinement_cholesky_solve(target.device, view, columns_of(a, 1), {.fallback = false}),
                 Errc::not_positive_definite, fault.pivot);
    row_major = !row_major;
  }
}

}  // namespace
}  // namespace gamhal::test
