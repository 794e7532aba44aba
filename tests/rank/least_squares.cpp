// pivoted_least_squares: its rank, and its two kinds of solution.
#include <algorithm>
#include <cmath>
#include <limits>

#include "matrix_market.hpp"
#include "rank/checks.hpp"
#include "support/accuracy.hpp"
#include "support/arrays.hpp"

namespace gamhal::test {
namespace {

/// Solves, and checks what every solution promises.
template <class T>
PivotedSolution<T> solved(const Target& target, const Matrix<T>& a, const Matrix<T>& b,
                          const PivotedLeastSquaresOptions& options = {}) {
  auto fit = pivoted_least_squares(target.device, a.view(), b.view(), options).value();
  expect_permutations(fit.pivoting, a.cols());
  expect_fit<T>(a, b, fit.x, fit.residual_norm);
  for (Index k = 0; k < a.batch() && options.solution == SolutionKind::basic; ++k) {
    for (Index j = fit.pivoting.rank.begin()[k]; j < a.cols(); ++j) {
      expect(fit.x(fit.pivoting.permutation.begin()[k * a.cols() + j], 0, k) == 0,
             "a dropped column's unknown is zero");
    }
  }
  return fit;
}

void check_planted(const Target& target, const std::vector<Planted>& problems) {
  for (const Planted& p : problems) {
    const bool too_slow = !target.is_cuda() && p.m * p.n * p.n * p.batch > 10'000'000;
    if (!fits(std::max({p.m, p.n, p.batch})) || too_slow) continue;
    INFO(p.describe());
    in_both_types([&]<class T>(T) {
      const auto a = p.make<T>();
      const auto b = random_matrix<T>(p.m, p.n < 20 ? 3 : 1, p.batch);
      const auto fit = solved(target, a, b, shortest);
      expect(std::ranges::count(fit.pivoting.rank, p.rank) == p.batch, "the planted rank");
      const auto basic = solved(target, a, b);
      expect(basic.pivoting.permutation == fit.pivoting.permutation, "the same pivots for both kinds");
      p.expect_shortest<T>(fit.x);
    });
  }
}

CONTRACT_TEST("a planted rank is found in small matrices, tall or wide") {
  check_planted(target, {{1, 1, 1},
                         {1, 1, 0},
                         {1, 5, 1, 2},
                         {5, 1, 1, 2},
                         {4, 4, 0},
                         {7, 5, 3, 9, 3},
                         {12, 5, 5, 3, 3},
                         {6, 19, 6, 3, 3},
                         {9, 19, 4, 3},
                         {64, 16, 14, 5, 3},
                         {33, 33, 32, 2},
                         {90, 40, 12, 1, 3},
                         {36, 75, 34},
                         {3, 200, 2, 4},
                         {110, 70, 50, 1, 3}});
}

CONTRACT_TEST("a planted rank is found in large matrices and batches") {
  check_planted(target, {{190, 175, 2},
                         {210, 130, 127, 2},
                         {12, 6, 4, 70'000},
                         {300, 200, 150, 70, 3},
                         {500, 500, 350, 3},
                         {2000, 520, 518, 1, 3},
                         {1100, 1100, 1050},
                         {300, 1500, 290, 1, 3},
                         {100'000, 40, 31, 2, 3}});
}

CONTRACT_TEST("the shortest solution is accurate when it is far shorter than the basic one") {
  check_planted(target, {{3, 300, 2}, {8, 30'000, 6}, {5, 9000, 5, 3}});
}

CONTRACT_TEST("the units of the columns change neither the pivots nor the basic solution") {
  in_both_types([&]<class T>(T) {
    const int spread = std::numeric_limits<T>::max_exponent - 24;
    for (const Index m : {12, 40}) {
      const auto b = random_matrix<T>(m, 1, 4);
      const auto plain = Planted{m, 12, 9, 4}.make<T>();
      const auto graded = Planted{m, 12, 9, 4, spread}.make<T>();
      CHECK(solved(target, graded, b).pivoting.permutation == solved(target, plain, b).pivoting.permutation);
      solved(target, graded, b, shortest);
    }
  });
}

CONTRACT_TEST("the shortest solution is right however far apart the units are") {
  in_both_types([&]<class T>(T) {
    for (int exponent = 10; exponent < std::numeric_limits<T>::max_exponent - 20; exponent += 1 + exponent / 10) {
      const double s = std::ldexp(1, exponent);
      // The columns are u / s, v / s, s (u + v), then w s and w s again or zeros, and z / s. b is u + 3 v + 2 w + z.
      for (const Index zeros : {0, 6}) {
        INFO("exponent " << exponent << ", columns of zeros " << zeros);
        const auto v = [](Index i, Index j) { return std::round(16 * uniform(4, i, j)); };
        const auto a = filled<T>(20, 6 + zeros, 1, [&](Index i, Index j, Index) {
          return j < 2    ? v(i, j) / s
                 : j == 2 ? (v(i, 0) + v(i, 1)) * s
                 : j < 5  ? v(i, 2) * s
                 : j == 5 ? v(i, 3) / s
                          : 0;
        });
        const auto b =
            filled<T>(20, 1, 1, [&](Index i, Index, Index) { return v(i, 0) + 3 * v(i, 1) + 2 * v(i, 2) + v(i, 3); });
        const auto fit = solved(target, a, b, shortest);
        CHECK(fit.pivoting.rank[0] == 4);
        const std::vector<double> wanted{-s, s, 2 / s, 1 / s, 1 / s, s};
        for (Index j = 0; j < 6; ++j) {
          INFO("unknown " << j);
          expect_at_most(std::abs(fit.x(j) / wanted.begin()[j] - 1), 100 * epsilon<T> + std::pow(s, -4), "its error");
        }
      }
    }
  });
}

/// Columns of norm 1 that pivoting leaves in order, with no small pivot and yet one tiny singular value. `blocks` such
/// matrices stand along the diagonal.
template <class T>
Matrix<T> kahan(Index n, Index blocks, Index rows) {
  constexpr double c = 0.4;
  return filled<T>(rows, n * blocks, 1, [&](Index i, Index j, Index) {
    return i > j || i / n != j / n ? 0 : std::pow(1 - c * c, static_cast<double>(i % n) / 2) * (i == j ? 1 : -c);
  });
}

CONTRACT_TEST("Kahan's matrix does not hide its rank") {
  in_both_types([&]<class T>(T) {
    const Index n = std::is_same_v<T, float> ? 42 : 90;
    for (const auto& [blocks, rows] : {std::pair{Index{1}, n}, {1, 2 * n}, {5, 5 * n}}) {
      if (!fits(rows) || (blocks > 1 && !target.is_cuda() && n > 50)) continue;
      INFO(blocks << " blocks, rows " << rows);
      const auto fit = solved(target, kahan<T>(n, blocks, rows), random_matrix<T>(rows, 1), shortest);
      CHECK(fit.pivoting.rank[0] == blocks * (n - 1));
      // The next singular value is about the last diagonal entry.
      const double bound = 10 * std::pow(0.84, -static_cast<double>(n) / 2);
      for (const T value : fit.x.elements()) expect_at_most(std::abs(value), bound, "an unknown");
    }
  });
}

CONTRACT_TEST("a dependence through cancellation is found: years, and a dummy for every level") {
  in_both_types([&]<class T>(T) {
    for (const Index m : sizes({100, 1000})) {
      for (const Index turn : {0, 1, 2}) {
        const auto year = [](Index i) { return static_cast<double>(2000 + i % 25); };
        const auto a = filled<T>(m, 3, 1, [&](Index i, Index j, Index) {
          return (j + turn) % 3 == 0 ? 1 : year(i) - ((j + turn) % 3 == 1 ? 0 : 2012);
        });
        const auto b = filled<T>(m, 1, 1, [&](Index i, Index, Index) { return year(i) - 2000 + uniform(1, i); });
        CHECK(solved(target, a, b).pivoting.rank[0] == 2);
        const auto fit = solved(target, a, b, shortest);
        const auto x = [&](Index j) { return double{fit.x((j + 3 - turn) % 3)}; };
        expect_at_most(std::abs(2012 * x(0) - x(1) + x(2)), 2012 * 300 * epsilon<T>, "its part along the null vector");
        expect_at_most(std::abs(x(1) + x(2) - 1), 0.05, "the error of the slope");
      }
    }
    for (const Index m : sizes({200, 1'000'000})) {
      INFO("rows " << m);
      const auto a =
          filled<T>(m, 5, 1, [](Index i, Index j, Index) { return j == 0 || j == (i == 7 ? 4 : 1 + i % 3); });
      CHECK(solved(target, a, random_matrix<T>(m, 1), shortest).pivoting.rank[0] == 4);
    }
  });
}

CONTRACT_TEST("NIST's ill-conditioned problems keep their full rank and their certified coefficients") {
  for (const auto& [name, tolerance] : {std::pair{"norris", 1e-11}, {"longley", 1e-9}, {"filip", 1e-6}}) {
    const std::string folder = std::string("lstsq/") + name;
    INFO(folder);
    const auto read = [&](const char* file) { return examples::read_matrix_market(data_path(folder + file)).value(); };
    const auto certified = read("/certified.mtx");
    const auto fit = solved(target, read("/X.mtx"), read("/y.mtx"), shortest);
    CHECK(fit.pivoting.rank[0] == certified.rows());
    for (Index j = 0; j < certified.rows(); ++j) {
      expect_at_most(std::abs(fit.x(j) / certified(j) - 1), tolerance, "the error of a coefficient");
    }
  }
}

CONTRACT_TEST("the tolerance decides the rank, and the residual is still the true one") {
  for (const Index m : {4, 30}) {
    const auto a = filled<double>(m, 3, 1, [](Index i, Index j, Index) {
      return j < 2 ? uniform(1, i, j) : uniform(1, i, 0) + 1e-4 * uniform(2, i);
    });
    const auto b = random_matrix<double>(m, 1);
    CHECK(solved(target, a, b, {.tolerance = 0}).pivoting.rank[0] == 3);
    const auto fit = pivoted_least_squares(target.device, a, b, {SolutionKind::minimum_norm, 1e-2}).value();
    CHECK(fit.pivoting.permutation == std::vector<Index>{0, 1, 2});
    CHECK(fit.pivoting.rank[0] == 2);
    expect_at_most(std::abs(fit.x(0) - fit.x(2)), 1e-3, "the difference between the twins' unknowns");
    double squares = 0;
    for (Index i = 0; i < m; ++i) {
      squares += std::pow(b(i) - a(i, 0) * fit.x(0) - a(i, 1) * fit.x(1) - a(i, 2) * fit.x(2), 2);
    }
    expect_at_most(std::abs(fit.residual_norm[0] - std::sqrt(squares)), 1e-14, "the error of the residual's norm");
    for (const double bad : {-1.0, 1.0, std::nan("")}) {
      expect_error(pivoted_least_squares(target.device, a, b, {.tolerance = bad}), Errc::invalid_argument);
    }
  }
}

CONTRACT_TEST("pivoted least squares at the ends of the range") {
  in_both_types([&]<class T>(T) {
    const double tiny = std::numeric_limits<T>::min();
    const double huge = std::numeric_limits<T>::max() / 4096;
    for (const Index m : {5, 40}) {
      const auto scaled = [&](Index cols, double scale) {
        const auto source = cols == 1 ? Planted{m, 1, 1}.make<T>() : Planted{m, cols, 4}.make<T>();
        return filled<T>(m, cols, 1,
                         [&](Index i, Index j, Index) { return scale * source(cols == 1 ? m - 1 - i : i, j); });
      };
      for (const double scale : {tiny, huge}) {
        CHECK(solved(target, scaled(6, scale), scaled(1, scale), shortest).pivoting.rank[0] == 4);
      }
      expect_error(pivoted_least_squares(target.device, scaled(6, tiny).view(), scaled(1, huge).view()),
                   Errc::not_finite);
    }
  });
}

CONTRACT_TEST("a member that is not finite fails alone") {
  for (const Planted& p : {Planted{6, 9, 4, 4}, {40, 9, 4, 4}, {250, 250, 4, 4}, {5000, 300, 250, 4}}) {
    if (!fits(p.m) || (p.n > 200 && !target.is_cuda())) continue;
    INFO(p.describe());
    auto a = p.make<float>();
    auto b = random_matrix<float>(p.m, 1, p.batch);
    const auto sound = solved(target, a, b, shortest);
    a(p.m - 1, p.n - 1, 1) = std::numeric_limits<float>::infinity();
    b(p.m - 1, 0, 2) = std::numeric_limits<float>::quiet_NaN();
    const auto fit = pivoted_least_squares(target.device, a, b, {SolutionKind::minimum_norm, {}, true}).value();
    CHECK(fit.status == std::vector<MemberStatus>{{}, {Errc::not_finite}, {Errc::not_finite}, {}});
    CHECK(fit.pivoting.rank == std::vector<Index>{p.rank, no_index, no_index, p.rank});
    CHECK(
        (std::isnan(fit.x(0, 0, 1)) && std::isnan(fit.residual_norm[2]) && fit.pivoting.permutation[p.n] == no_index));
    for (const Index k : {0, 3}) expect(same_bits(fit.x.view().member(k), sound.x.view().member(k)), "the same bits");
    if (p.n < 100) expect_error(pivoted_least_squares(target.device, a, b), Errc::not_finite, no_index, 1);
  }
}

CONTRACT_TEST("pivoted least squares takes empty sizes, and names shapes that disagree") {
  const auto solve = [&](Index m, Index n, Index columns, Index batch) {
    const auto ones = filled<double>(m, columns, batch, [](Index, Index, Index) { return 1; });
    return pivoted_least_squares(target.device, random_matrix<double>(m, n, batch).view(), ones, shortest).value();
  };
  const auto no_rows = solve(0, 2, 1, 2);
  CHECK((no_rows.x(1, 0, 1) == 0 && no_rows.residual_norm == std::vector<double>{0, 0}));
  CHECK((no_rows.pivoting.rank == std::vector<Index>{0, 0} &&
         no_rows.pivoting.permutation == std::vector<Index>{0, 1, 0, 1}));
  CHECK(solve(4, 0, 1, 2).residual_norm == std::vector<double>{2, 2});
  CHECK(solve(4, 3, 0, 1).pivoting.rank == std::vector<Index>{3});
  CHECK(solve(4, 3, 1, 0).pivoting.rank.empty());
  CHECK(solve(0, 0, 0, 1).pivoting.rank == std::vector<Index>{0});

  const auto a = random_matrix<double>(4, 3);
  const auto mismatch = pivoted_least_squares(target.device, a, random_matrix<double>(5, 1).view());
  expect_error(mismatch, Errc::invalid_argument);
  CHECK(mismatch.error().detail == "a is 4 x 3, but b is 5 x 1");
  expect_error(pivoted_least_squares(target.device, a, a, {static_cast<SolutionKind>(2)}), Errc::invalid_argument);
}

}  // namespace
}  // namespace gamhal::test
