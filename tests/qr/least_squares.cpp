#include <cmath>
#include <limits>
#include <utility>

#include "matrix_market.hpp"
#include "qr/checks.hpp"

namespace gamhal::test {
namespace {

CONTRACT_TEST("NIST's certified coefficients") {
  for (const auto& [name, tolerance] : {std::pair{"norris", 1e-11}, {"longley", 1e-9}, {"filip", 1e-6}}) {
    const std::string folder = std::string("lstsq/") + name;
    INFO(folder);
    const auto read = [&](const char* file) { return examples::read_matrix_market(data_path(folder + file)).value(); };
    const auto certified = read("/certified.mtx");
    const auto fit = least_squares(target.device, read("/X.mtx").view(), read("/y.mtx").view()).value();
    for (Index j = 0; j < certified.rows(); ++j) {
      expect_at_most(std::abs(fit.x(j) / certified(j) - 1), tolerance, "the error of a coefficient");
    }
  }
}

CONTRACT_TEST("least squares with several right-hand sides") {
  for (QrProblem p :
       problems_for(target, {{1, 1}, {7, 3, 50}, {33, 33, 2}, {128, 127}, {150, 70, 3}, {1100, 40}, {4200, 35, 2}})) {
    for (const Index columns : {1, 5}) {
      p.kind = columns == 1 ? Kind::graded_columns : Kind::dense;
      INFO(p.describe());
      in_each_precision(
          [&]<class T>(T, Accuracy accuracy) {
            const auto a = p.make<T>();
            const auto b = QrProblem{p.m, columns, p.batch, Kind::dense, 2}.make<T>();
            const auto fit = least_squares(target.device, a.view(), b.view(), {.accuracy = accuracy}).value();
            expect_least_squares<T>(a, b, fit.x, fit.residual_norm);
          },
          p.m < 100);
    }
  }
}

CONTRACT_TEST("least squares at the ends of the range") {
  for (const Index m : {40, 140}) {
    const auto filled = [&](Index cols, double scale) {
      return tabulate<float>(m, cols, 1, [&](Index i, Index j, Index) { return scale * uniform(cols, i, j); });
    };
    for (const double scale : {2e37, 1e-36}) {
      const auto a = filled(6, scale);
      const auto b = filled(1, scale);
      const auto fit = least_squares(target.device, a.view(), b.view()).value();
      expect_least_squares<float>(a, b, fit.x, fit.residual_norm);
    }
    expect_error(least_squares(target.device, filled(2, 1e-30).view(), filled(1, 1e30).view()), Errc::not_finite);
  }
}

CONTRACT_TEST("a dependent column is refused, whatever its scale") {
  for (const QrProblem& p :
       problems_for(target, {{9, 5, 5}, {120, 70, 5}, {140, 70, 5}, {1100, 40, 5}, {4200, 35, 5}})) {
    INFO(p.describe());
    in_each_precision([&]<class T>(T, Accuracy) {
      auto a = p.make<T>();
      auto b = QrProblem{p.m, 2, p.batch, Kind::dense, 2}.make<T>();
      for (Index i = 0; i < p.m; ++i) {
        a(i, 2, 0) *= T(1e-20);
        a(i, p.n - 1, 1) = a(i, 1, 1);
        a(i, 3, 2) = T(1e12) * (a(i, 0, 2) - a(i, 2, 2));
        a(i, 0, 3) = 0;
      }
      b(p.m - 1, 1, 4) = std::numeric_limits<T>::quiet_NaN();
      expect_error(least_squares(target.device, a.view(), b.view()), Errc::rank_deficient, p.n - 1, 1);
      const auto fit = least_squares(target.device, a.view(), b.view(), {.partial = true}).value();
      const std::vector<MemberStatus> wanted{{},
                                             {Errc::rank_deficient, p.n - 1},
                                             {Errc::rank_deficient, 3},
                                             {Errc::rank_deficient, 0},
                                             {Errc::not_finite}};
      expect(fit.status == wanted, "each member's status");
      expect(std::isnan(fit.x(0, 0, 1)) && std::isnan(fit.residual_norm.at(2)), "a refused member is NaN");
      expect_least_squares<T>(a.view().member(0), b.view().member(0), fit.x.view().member(0), fit.residual_norm);
    });
  }
}

CONTRACT_TEST("a wide matrix is rank deficient") {
  for (const Index m : {3, 130}) {
    const auto a = QrProblem{m, m + 2}.make<double>();
    expect_error(least_squares(target.device, a.view(), ones<double>(m).view()), Errc::rank_deficient, m);
    expect_error(least_squares(target.device, a.view(), ones<double>(m, 0).view()), Errc::rank_deficient, m);
  }
}

}  // namespace
}  // namespace gamhal::test
