#include <array>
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
       problems_for(target, {{1, 1}, {7, 3, 50}, {33, 33, 2}, {128, 127}, {150, 70, 3}, {1100, 40}, {8300, 35, 2}})) {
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
       problems_for(target, {{9, 5, 5}, {120, 70, 5}, {140, 70, 5}, {1100, 40, 5}, {8300, 35, 5}})) {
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

CONTRACT_TEST("a dependence that cancels larger columns is refused") {
  for (const Index m : sizes({100, 150, 1000, 1'000'000})) {
    INFO(m << " rows");
    in_each_precision([&]<class T>(T, Accuracy) {
      const auto b = QrProblem{m, 1}.make<T>();
      const auto years = tabulate<T>(m, 5, 1, [](Index i, Index j, Index) {
        return std::array<double, 5>{1, 2000.0 + i % 25, i % 25 - 12.0, uniform(1, i), uniform(2, i)}.at(j);
      });
      expect_error(least_squares(target.device, years.view().block(0, 0, m, 3), b.view()), Errc::rank_deficient, 2);
      expect_error(least_squares(target.device, years.view(), b.view()), Errc::rank_deficient, 2);

      constexpr Index levels = 6;
      const auto dummies = tabulate<T>(m, levels + 1, 1, [&](Index i, Index j, Index) {
        return j == 0 || j == (i == m / 2 ? levels : 1 + i % (levels - 1)) ? 1 : 0;
      });
      expect_error(least_squares(target.device, dummies.view(), b.view()), Errc::rank_deficient, levels);
      const auto sound = dummies.view().block(0, 1, m, levels);
      const auto fit = least_squares(target.device, sound, b.view()).value();
      expect_least_squares<T>(sound, b, fit.x, fit.residual_norm);
    });
  }
}

CONTRACT_TEST("seeded dependences among large columns are refused") {
  for (const QrProblem& p :
       problems_for(target, {{12, 7, 200}, {128, 60, 6}, {160, 100, 6}, {900, 300, 40}, {9000, 70, 8}})) {
    INFO(p.describe());
    in_each_precision([&]<class T>(T, Accuracy) {
      auto a = p.make<T>();
      std::vector<MemberStatus> wanted;
      Random random(6);
      for (Index k = 0; k < p.batch; ++k) {
        const Index last = random.between(2, p.n - 1);
        const Index second = random.between(1, last - 1);
        const Index first = random.between(0, second - 1);
        for (Index i = 0; i < p.m; ++i) {
          a(i, first, k) = std::round(1000 * a(i, first, k));
          a(i, last, k) = std::round(8 * a(i, last, k)) + (i == 0 ? 9 : 0);
          a(i, second, k) = a(i, first, k) + a(i, last, k);
        }
        wanted.push_back({Errc::rank_deficient, last});
      }
      const auto b = ones<T>(p.m, 1, p.batch);
      expect(least_squares(target.device, a.view(), b.view(), {.partial = true}).value().status == wanted,
             "each member's dependent column");
    });
  }
}

CONTRACT_TEST("a pivot that is exactly zero names its column") {
  for (const Index m : {20, 140}) {
    in_each_precision([&]<class T>(T, Accuracy) {
      const auto a =
          tabulate<T>(m, 9, 1, [](Index i, Index j, Index) { return i < j ? 9 : (i == j && j != 5 ? 20 : 0); });
      expect_error(least_squares(target.device, a.view(), ones<T>(m).view()), Errc::rank_deficient, 5);
    });
  }
}

CONTRACT_TEST("a matrix that is singular with no small pivot is refused") {
  for (const Index m : {100, 140}) {
    in_each_precision([&]<class T>(T, Accuracy) {
      const auto a = tabulate<T>(m, 70, 1, [](Index i, Index j, Index) { return i > j ? 0 : (i == j ? 1 : -1); });
      expect_error(least_squares(target.device, a.view(), ones<T>(m).view()), Errc::rank_deficient);
    });
  }
}

CONTRACT_TEST("a fast plan solves least squares") {
  const auto a = QrProblem{150, 40}.make<float>();
  const auto b = ones<float>(150);
  auto qr = upload(target.device, a).value();
  auto c = upload(target.device, b).value();
  auto tau = DeviceMatrix<float>::create(target.device, 40, 1).value();
  auto x = DeviceMatrix<float>::create(target.device, 40, 1).value();
  auto plan = QrPlan<float>::create(target.device, 150, 40, {.accuracy = Accuracy::fast}).value();
  plan.factor(qr, tau).value();
  plan.least_squares(qr, tau, c, x).value();
  plan.check().value();
  expect(same_bits(download(target.device, x).value(), least_squares(target.device, a.view(), b.view()).value().x),
         "the same bits as in full accuracy");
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
