// The kinds of input on which other GPU factorizations have gone wrong.
#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "qr/checks.hpp"

namespace gamhal::test {
namespace {

template <class T>
void expect_near(T value, double wanted, const char* what) {
  expect_at_most(std::abs(value - wanted), 4 * epsilon<T> * std::abs(wanted), what);
}

template <class T>
void expect_factors(const Target& target, Index m, Index n, const std::vector<T>& a, const std::vector<double>& qr,
                    const std::vector<double>& tau) {
  const auto result = batched_qr(target.device, HostView<const T>::col_major(a.data(), m, n)).value();
  for (std::size_t k = 0; k < qr.size(); ++k) expect_near(result.qr.elements()[k], qr[k], "an element of the factors");
  for (std::size_t k = 0; k < tau.size(); ++k) expect_near(result.tau.elements()[k], tau[k], "tau");
}

CONTRACT_TEST("a column at the ends of the range") {
  for (const float s : {1.0F, 1e19F, 1e-25F, 6e37F, 2e-38F}) {
    expect_factors<float>(target, 2, 1, {3 * s, 4 * s}, {-5.0 * s, 0.5}, {1.6});
  }
  for (const double s : {1e170, 1e-170, 3e307, 3e-308}) {
    expect_factors<double>(target, 2, 1, {3 * s, 4 * s}, {-5 * s, 0.5}, {1.6});
  }
}

CONTRACT_TEST("LAPACK's signs") {
  in_each_precision([&]<class T>(T, Accuracy) {
    expect_factors<T>(target, 1, 1, {-2}, {-2}, {0});
    expect_factors<T>(target, 2, 1, {-3, 4}, {5, -0.5}, {1.6});
    expect_factors<T>(target, 2, 2, {0, 1, 1, 0}, {-1, 1, 0, -1}, {1, 0});
    expect_factors<T>(target, 1, 3, {1, -2, 3}, {1, -2, 3}, {0});
    expect_factors<T>(target, 2, 3, {0, 2, 3, 4, 5, 6}, {-2, 1, -4, -3, -6, -5}, {1, 0});
  });
}

CONTRACT_TEST("nothing to eliminate") {
  for (const QrProblem& p :
       problems_for(target, {{3, 3}, {32, 32, 40}, {40, 20}, {70, 45}, {45, 70}, {600, 40}, {8300, 35}})) {
    INFO(p.describe());
    in_each_precision([&]<class T>(T, Accuracy) {
      const auto a = tabulate<T>(p.m, p.n, 3 * p.batch, [](Index i, Index j, Index k) {
        return k % 3 == 0 ? (i == j ? 1 : 0) : (k % 3 == 1 || i > j ? 0 : uniform(1, i, j));
      });
      const auto result = batched_qr(target.device, a.view()).value();
      expect(std::ranges::equal(result.qr.elements(), a.elements()), "R is A");
      expect(std::ranges::all_of(result.tau.elements(), [](T tau) { return tau == 0; }), "tau is 0");
    });
  }
}

CONTRACT_TEST("every hard kind in one batch") {
  for (QrProblem p : problems_for(target, {{9, 7},
                                           {32, 32},
                                           {64, 16},
                                           {100, 100},
                                           {50, 90},
                                           {200, 130},
                                           {700, 20},
                                           {530, 70},
                                           {2100, 40},
                                           {4500, 40},
                                           {8500, 70}})) {
    p.batch = kind_count;
    p.kind = Kind::mixed;
    in_each_precision([&]<class T>(T, Accuracy accuracy) { check_factorization<T>(target, p, accuracy); }, true);
  }
}

CONTRACT_TEST("every hard kind in a large batch of small members") {
  for (const QrProblem& p : problems_for(
           target, {{17, 9, 2100}, {20, 31, 2100}, {32, 32, 2100}, {33, 1, 2100}, {64, 16, 2100}, {61, 30, 2100}})) {
    in_each_precision([&]<class T>(T, Accuracy) { check_factorization<T>(target, {p.m, p.n, p.batch, Kind::mixed}); });
  }
}

/// Column j of a family whose condition number grows with `decay`: a common column, each column's predecessor, or
/// overlapping bumps account for all but that much of it.
double correlated_entry(int family, double decay, Index i, Index j, const QrProblem& p) {
  const double own = uniform(p.seed, i, j);
  if (family == 0) return decay * own + (1 - decay) * uniform(p.seed, i, p.n);
  if (family == 1) {
    const double ratio = std::pow(decay, -1.0 / 7) - 1;
    double sum = own;
    for (Index k = j / 8 * 8; k < j; ++k) sum -= ratio * uniform(p.seed, i, k);
    return sum;
  }
  const double offset = static_cast<double>(i * p.n) / static_cast<double>(p.m) - static_cast<double>(j);
  return 1e-3 * decay * own + std::exp(offset * offset / std::log(0.9 * decay));
}

CONTRACT_TEST("tall matrices at every conditioning") {
  constexpr std::array decays{1.0, 0.93, 0.9, 0.85, 0.8, 0.5, 1e-1, 1e-2, 1e-3, 1e-4, 3e-5, 1e-5, 1e-6, 1e-8, 1e-12};
  std::vector<QrProblem> problems{{199, 11}, {200, 70}, {500, 130}, {3000, 100}, {9001, 8}, {20'000, 64}, {9000, 150}};
  for (QrProblem& p : problems) p.batch = std::ssize(decays);
  for (const QrProblem& p : problems_for(target, problems)) {
    for (const int family : {0, 1, 2}) {
      INFO(p.describe() << ", family " << family);
      const auto a = tabulate<double>(p.m, p.n, p.batch, [&](Index i, Index j, Index k) {
        return correlated_entry(family, decays.at(k), i, j, p);
      });
      const auto result = batched_qr(target.device, a.view()).value();
      Factors<double>{result.qr, result.tau}.expect_factors_of(a);
    }
  }
}

CONTRACT_TEST("a tall matrix has LAPACK's signs") {
  for (const QrProblem& p : problems_for(target, {{200, 5}, {200, 40}, {1500, 70}, {9000, 70}})) {
    const auto a = p.make<double>();
    const auto result = batched_qr(target.device, a.view()).value();
    // Of the two reflectors that eliminate a column, geqrf's is the one with τ of 1 or more.
    expect(std::ranges::all_of(result.tau.elements(), [](double tau) { return tau >= 1 && tau <= 2; }), "tau");
  }
}

CONTRACT_TEST("every hard kind at 512") {
  // The promise is relative to cuSOLVER's error, which on constant columns of this size is 50 to 360 ε. So a result
  // that is cuSOLVER's own, as in fp64 on a card with little shared memory, is held to LAPACK's test ratio instead.
  need_size(512);
  const QrProblem problem{512, target.is_cuda() ? 512 : 100, kind_count, Kind::mixed};
  in_each_precision([&]<class T>(T, Accuracy) {
    const auto a = problem.make<T>();
    const auto result = batched_qr(target.device, a.view()).value();
    const auto is_vendors = [&] {
      Device vendor = open_cuda({.kernels = Kernels::vendor}).value();
      return std::ranges::equal(result.qr.elements(), batched_qr(vendor, a.view()).value().qr.elements());
    };
    const double allowance = target.is_cuda() && is_vendors() ? 512 : 1;
    for (Index k = 0; k < kind_count; ++k) {
      INFO("kind " << k);
      const bool constant = static_cast<Kind>(k) == Kind::ones_then_dense;
      Factors<T>{result.qr.view().member(k), result.tau.view().member(k)}.expect_factors_of(a.view().member(k),
                                                                                            constant ? allowance : 1);
    }
  });
}

CONTRACT_TEST("large matrices") {
  for (const QrProblem& p : problems_for(target, {{300, 300, 1, Kind::near_identity},
                                                  {2048, 2048, 1, Kind::near_identity},
                                                  {4096, 600},
                                                  {4160, 300},
                                                  {8192, 200},
                                                  {8260, 300},
                                                  {100, 5000},
                                                  {70'000, 70, 1, Kind::nearly_collinear},
                                                  {300'001, 3}})) {
    in_each_precision([&]<class T>(T, Accuracy) { check_factorization<T>(target, p); });
  }
}

CONTRACT_TEST("scaling a column by a power of two scales only its R") {
  for (const QrProblem& p : problems_for(target, {{20, 10}, {50, 10}, {90, 70}, {8300, 35}})) {
    INFO(p.describe());
    const auto a = p.make<float>();
    const auto power = [](Index j) { return j % 2 == 0 ? 0x1p120 : 0x1p-80; };
    const auto scaled = tabulate<float>(p.m, p.n, 1, [&](Index i, Index j, Index) { return a(i, j) * power(j); });
    const auto plain = batched_qr(target.device, a.view()).value();
    const auto wanted =
        tabulate<float>(p.m, p.n, 1, [&](Index i, Index j, Index) { return plain.qr(i, j) * (i <= j ? power(j) : 1); });
    expect(same_bits(batched_qr(target.device, scaled.view()).value().qr, wanted), "the same bits");
  }
}

CONTRACT_TEST("a member that is not finite fails alone") {
  for (const QrProblem& p : problems_for(
           target,
           {{1, 1, 6}, {5, 3, 6}, {32, 20, 6}, {40, 9, 6}, {33, 33, 6}, {20, 70, 6}, {600, 40, 6}, {8300, 35, 6}})) {
    INFO(p.describe());
    in_each_precision([&]<class T>(T, Accuracy) {
      auto a = p.make<T>();
      const auto sound = batched_qr(target.device, a.view()).value();
      a(p.m - 1, p.n - 1, 1) = std::numeric_limits<T>::quiet_NaN();
      a(p.m - 1, 0, 2) = std::numeric_limits<T>::infinity();
      a(0, p.n - 1, 4) = -std::numeric_limits<T>::infinity();
      expect_error(batched_qr(target.device, a.view()), Errc::not_finite, no_index, 1);
      const auto result = batched_qr(target.device, a.view(), {.partial = true}).value();
      for (const Index k : {0, 3, 5}) {
        expect(result.status[k].ok() && same_bits(result.qr.view().member(k), sound.qr.view().member(k)),
               "a sound member is exact");
      }
      for (const Index k : {1, 2, 4}) {
        expect(result.status[k].code == Errc::not_finite && std::isnan(result.qr(0, 0, k)), "a bad member is marked");
      }
    });
  }
}

CONTRACT_TEST("an R that overflows is an error") {
  for (const QrProblem& p : problems_for(target, {{2, 1}, {40, 2}, {40, 40}, {8300, 2}})) {
    in_each_precision([&]<class T>(T, Accuracy) {
      const auto a = tabulate<T>(p.m, p.n, 1, [](Index, Index, Index) { return std::numeric_limits<T>::max(); });
      expect_error(batched_qr(target.device, a.view()), Errc::not_finite);
    });
  }
}

CONTRACT_TEST("huge batches") {
  for (const QrProblem& p : problems_for(target, {{6, 5, 65'536}, {3, 2, 524'281}, {2, 33, 66'000}})) {
    check_factorization<float>(target, p);
  }
}

CONTRACT_TEST("copies of one matrix give the same bits every time") {
  for (const QrProblem& p :
       problems_for(target, {{12, 9, 10'240}, {70, 70, 700}, {600, 100, 50}, {2100, 130, 5}, {8300, 40, 3}})) {
    INFO(p.describe());
    const auto a = QrProblem{p.m, p.n}.make<float>();
    const auto first = batched_qr(target.device, a.view().batched(p.batch, 0)).value();
    const auto second = batched_qr(target.device, a.view().batched(p.batch, 0)).value();
    expect(same_bits(first.qr, first.qr.view().batched(p.batch, 0)), "the members agree");
    expect(same_bits(first.qr, second.qr) && same_bits(first.tau, second.tau), "the calls agree");
  }
}

CUDA_TEST("huge: a batch of over 2^31 elements") {
  need_huge();
  for (const QrProblem& p : {QrProblem{32, 32, 2'100'000}, QrProblem{64, 48, 700'000}}) {
    const auto a = QrProblem{p.m, p.n}.make<float>();
    auto qr = upload(target.device, a.view().batched(p.batch, 0)).value();
    auto tau = DeviceMatrix<float>::create(target.device, p.n, 1, p.batch).value();
    auto plan = QrPlan<float>::create(target.device, p.m, p.n, {.batch = p.batch}).value();
    plan.factor(qr, tau).value();
    plan.check().value();
    const auto last_qr = download(target.device, qr.view().member(p.batch - 1)).value();
    const auto last_tau = download(target.device, tau.view().member(p.batch - 1)).value();
    Factors<float>{last_qr, last_tau}.expect_factors_of(a);
  }
}

}  // namespace
}  // namespace gamhal::test
