// Inputs whose right result is known exactly, and inputs that must be refused.
#include <algorithm>
#include <cmath>
#include <limits>

#include "cholesky/checks.hpp"

namespace gamhal::test {
namespace {

constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();
constexpr double infinity = std::numeric_limits<double>::infinity();

/// Every one-call function that can take this precision gives the error.
template <class T>
void expect_refused(Device& device, const Matrix<T>& a, Accuracy accuracy, Errc code, Index pivot) {
  const auto b = ones<T>(a.rows());
  expect_error(batched_cholesky_solve(device, a, b, {.accuracy = accuracy}), code, pivot);
  if (a.rows() > 500) return;
  expect_error(batched_cholesky(device, a, {.accuracy = accuracy}), code, pivot);
  if constexpr (std::is_same_v<T, double>) {
    expect_error(cholesky_solve(device, a, b), code, pivot);
    expect_error(cholesky_solve_only(device, a, b), code, pivot);
    expect_error(cholesky_logdet(device, a), code, pivot);
    expect_error(cholesky_lower(device, a), code, pivot);
  }
}

CONTRACT_TEST("NaN or infinity in A") {
  for (const Index n : sizes({2, 33, 130, 1000})) {
    in_each_precision([&]<class T>(T, Accuracy accuracy) {
      auto a = identity<T>(n);
      for (const double bad : {not_a_number, infinity, -infinity}) {
        for (const auto& at : {std::array{n - 1, n - 1}, {n - 1, 0}, {0, 0}, {n / 2, n / 3}}) {
          INFO("n " << n << ", " << bad << " at (" << at[0] << ", " << at[1] << ")");
          const T kept = std::exchange(a(at[0], at[1]), static_cast<T>(bad));
          expect_refused(target.device, a, accuracy, Errc::not_finite, no_index);
          a(at[0], at[1]) = kept;
        }
      }
      INFO("n " << n << ", a failing first pivot and NaN in the last");
      a(0, 0) = -1;
      a(n - 1, n - 1) = static_cast<T>(not_a_number);
      expect_refused(target.device, a, accuracy, Errc::not_finite, no_index);
    });
  }
}

CONTRACT_TEST("NaN or infinity in B") {
  for (const Index n : sizes({2, 33, 1000})) {
    in_each_precision([&]<class T>(T, Accuracy accuracy) {
      const auto a = identity<T>(n);
      for (const Index columns : {1, 6, 70}) {
        for (const double bad : {not_a_number, infinity, -infinity}) {
          INFO("n " << n << ", " << bad << " in the last of " << columns << " columns");
          if (n > 500 && columns > 1 && bad != infinity) continue;
          auto b = ones<T>(n, columns);
          b(bad < 0 ? 0 : n - 1, columns - 1) = static_cast<T>(bad);
          expect_error(batched_cholesky_solve(target.device, a, b, {.accuracy = accuracy}), Errc::not_finite);
        }
      }
    });
  }
}

CONTRACT_TEST("a solution that overflows") {
  for (const Index n : sizes({1, 20, 50, 130})) {
    in_each_precision([&]<class T>(T, Accuracy accuracy) {
      for (const Index columns : {1, 70}) {
        INFO("n " << n << ", " << columns << " right-hand sides");
        auto b = ones<T>(n, columns);
        b(0, columns - 1) = std::numeric_limits<T>::max() / 8;
        const auto a = identity<T>(n, 1, 1.0 / 16);
        expect_error(batched_cholesky_solve(target.device, a, b, {.accuracy = accuracy}), Errc::not_finite);
      }
    });
  }
}

CONTRACT_TEST("a negative last pivot") {
  for (const Index n : sizes({1, 2, 9, 32, 33, 64, 65, 128, 1000})) {
    in_each_precision([&]<class T>(T, Accuracy accuracy) {
      INFO("n " << n);
      auto a = identity<T>(n);
      a(n - 1, n - 1) = -5;
      expect_refused(target.device, a, accuracy, Errc::not_positive_definite, n - 1);
    });
  }
}

CONTRACT_TEST("the first failing pivot is reported") {
  Random random(1);
  for (const Index n : sizes({6, 16, 30, 64, 200, 614})) {
    in_each_precision([&]<class T>(T, Accuracy accuracy) {
      // The last is positive, and only fails once the earlier columns are taken from it.
      for (const double diagonal : {-1.0, 0.0, 1e-6}) {
        const Index pivot = diagonal < 0 ? random.pick<Index>({0, n / 2}) : random.between(3, n - 2);
        INFO("n " << n << ", " << diagonal << " on the diagonal at " << pivot);
        auto a = make_spd<T>({.n = n});
        a(pivot, pivot) = static_cast<T>(diagonal);
        a(n - 1, n - 1) = -1;
        expect_refused(target.device, a, accuracy, Errc::not_positive_definite, pivot);
      }
      INFO("n " << n << ", all zeros, then all ones");
      expect_refused(target.device, identity<T>(n, 1, 0), accuracy, Errc::not_positive_definite, 0);
      expect_refused(target.device, ones<T>(n, n), accuracy, Errc::not_positive_definite, 1);
    });
  }
}

CONTRACT_TEST("finite input whose factorization overflows is not positive definite") {
  for (const Index n : sizes({2, 40, 130})) {
    in_each_precision([&]<class T>(T, Accuracy accuracy) {
      INFO("n " << n);
      auto a = identity<T>(n);
      a(n - 1, 0) = std::numeric_limits<T>::max() / 2;
      expect_refused(target.device, a, accuracy, Errc::not_positive_definite, n - 1);
    });
  }
}

CONTRACT_TEST("min(i j) has a factor of ones") {
  for (const Index n : sizes({1, 31, 33, 255, 257, 1025, 2049})) {
    in_each_precision([&]<class T>(T, Accuracy accuracy) {
      INFO("n " << n);
      const auto a = tabulate<T>(n, n, 1, [](Index i, Index j, Index) { return std::min(i, j) + 1; });
      const auto factored = batched_cholesky(target.device, a, {.accuracy = accuracy}).value();
      if (accuracy == Accuracy::fast) return Judge<T>{target, a, accuracy}.factor(factored.lower);
      const auto wrong_in_column = [&](Index j) {
        double count = 0;
        for (Index i = 0; i < n; ++i) count += factored.lower(i, j) == (i >= j ? 1 : 0) ? 0 : 1;
        return count;
      };
      const Largest wrong = parallel_max(n, 2 * n, wrong_in_column);
      INFO("column " << wrong.at);
      expect_at_most(wrong.value, 0, "elements that are not exactly right");
      expect_at_most(std::abs(factored.logdet.at(0)), 0, "logdet");
    });
  }
}

CONTRACT_TEST("the upper triangle changes no bit") {
  for (const Index n : sizes({3, 32, 33, 64, 200})) {
    in_each_precision([&]<class T>(T, Accuracy accuracy) {
      auto plan = CholeskyPlan<T>::create(target.device, n, {.accuracy = accuracy}).value();
      const auto b = ones<T>(n);
      // L, x and logdet from a plan, then x from a one-call function.
      const auto results = [&](std::optional<double> above) {
        const auto a = tabulate<T>(n, n, 1, [&](Index i, Index j, Index) -> double {
          if (i < j && above) return *above;
          if (i == j) return 4;
          return std::abs(i - j) == 1 ? -1 : 0;
        });
        auto l = upload(target.device, a).value();
        auto x = upload(target.device, b).value();
        plan.factor_and_solve(l, x, x).value();
        plan.lower(l).value();
        plan.check().value();
        return std::tuple{download(target.device, l).value(), download(target.device, x).value(),
                          batched_cholesky_solve(target.device, a, b, {.accuracy = accuracy}).value()};
      };
      const auto [l, x, one_call] = results({});
      for (const double above : {0.0, 999.0, not_a_number}) {
        INFO("n " << n << ", " << above << " above the diagonal");
        const auto [other_l, other_x, other_call] = results(above);
        expect(same_bits(l, other_l) && same_bits(x, other_x), "the same bits from a plan");
        expect(same_bits(one_call.x, other_call.x) && one_call.logdet == other_call.logdet, "the same from one call");
      }
    });
  }
}

CONTRACT_TEST("a 2 x 2 matrix inside NaN padding") {
  in_each_precision([&]<class T>(T, Accuracy accuracy) {
    constexpr std::array<T, 4> values{4, 2, 2, 10};
    const auto expect_factor = [](HostView<const T> l) {
      expect(l(0, 1) == 0, "zero above the diagonal");
      expect_at_most(std::abs(l(0, 0) / 2 - 1) + std::abs(l(1, 0) - 1) + std::abs(l(1, 1) / 3 - 1), 2 * epsilon<T>,
                     "distance from [2 0; 1 3]");
    };
    for (const bool row_major : {false, true}) {
      const Layout layout{.row_major = row_major, .padding = 3};
      INFO(layout.describe());
      auto a = HostArray<T>::copy_of(HostView<const T>::col_major(values.data(), 2, 2), layout);
      expect_factor(batched_cholesky(target.device, a.view(), {.accuracy = accuracy}).value().lower.view());

      DeviceArray<T> device_a(target.device, std::move(a));
      auto plan = CholeskyPlan<T>::create(target.device, 2, {.accuracy = accuracy}).value();
      plan.factor(device_a.view()).value();
      plan.lower(device_a.view()).value();
      plan.check().value();
      expect_factor(device_a.fetch().view());
    }
  });
}

CONTRACT_TEST("a determinant that underflows") {
  need_size(100);
  const auto a = tabulate<double>(100, 100, 1, [](Index i, Index j, Index) {
    return i == j ? std::pow(10.0, -4 + static_cast<double>(i) / 99) : 0;
  });
  expect_at_most(std::abs(cholesky_logdet(target.device, a).value() + 805.904782547916), 2e-12, "error of logdet");
}

CONTRACT_TEST("a Gaussian kernel of 2048 points factors in fp32") {
  need_size(2048);
  for (const Precision precision : {Precision::fp32, Precision::fp32_fast}) {
    Trial{{.family = Family::kernel, .n = 2048, .condition = 1e3}, precision, 1, Calls::in_place}.run(target);
  }
}

}  // namespace
}  // namespace gamhal::test
