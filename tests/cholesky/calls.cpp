// The one-call functions on host views of every kind, real problems, empty sizes, and the reuse of a plan.
#include <cmath>

#include "cholesky/checks.hpp"
#include "support/real_data.hpp"

namespace gamhal::test {
namespace {

void check_single_calls(const Target& target, const Matrix<double>& a, const Matrix<double>& b,
                        HostView<const double> given_a, HostView<const double> given_b) {
  const Judge<double> judge{target, a};
  const auto l = cholesky_lower(target.device, given_a).value();
  judge.lower(l);
  const auto solved = cholesky_solve(target.device, given_a, given_b).value();
  judge.solution(b, solved.x);
  judge.logdet(l, view(std::array{solved.logdet}));
  judge.logdet(l, view(std::array{cholesky_logdet(target.device, given_a).value()}));
  judge.solution(b, cholesky_solve_only(target.device, given_a, given_b).value().view());
}

CONTRACT_TEST("one-call functions in any layout") {
  Random random(1);
  for (const Index n : sizes({1, 2, 5, 20, 37, 64, 65, 129, 300, 614})) {
    for (const bool row_major : {false, true}) {
      const auto a = make_spd<double>({.n = n});
      const auto b = make_right_hand_sides(a, random.pick({0, 1, 1, 3, 17}));
      Layout a_layout = Layout::any(random);
      a_layout.row_major = row_major;
      const Layout b_layout = Layout::any(random);
      INFO("n " << n << ", " << b.cols() << " columns, a " << a_layout.describe() << ", b " << b_layout.describe());
      const auto given_a = HostArray<double>::lower_of(a, a_layout);
      const auto given_b = HostArray<double>::copy_of(b, b_layout);
      check_single_calls(target, a, b, given_a.view(), given_b.view());
      expect(same_bits(given_a.storage(), HostArray<double>::lower_of(a, a_layout).storage()) &&
                 same_bits(given_b.storage(), HostArray<double>::copy_of(b, b_layout).storage()),
             "the inputs are unchanged");
    }
  }
}

CONTRACT_TEST("one-call functions with negative and zero strides") {
  for (const Index n : sizes({6, 150})) {
    INFO("n " << n);
    const auto a = make_spd<double>({.n = n});
    auto spread = HostArray<double>(2 * n, n, 1, {});
    const HostView<double> backwards{spread.view().address(2 * n - 1, n - 1), n, n, -2, -2 * n};
    for (Index j = 0; j < n; ++j) {
      for (Index i = j; i < n; ++i) backwards(i, j) = a(i, j);
    }
    constexpr double one = 1;
    check_single_calls(target, a, ones<double>(n, 2), backwards, {&one, n, 2, 0, 0});
  }
}

CONTRACT_TEST("batched one-call functions in any layout") {
  Random random(2);
  for (const Index n : sizes({1, 4, 12, 33, 70, 150})) {
    in_each_precision([&]<class T>(T, Accuracy accuracy) {
      const Problem problem{.n = n, .batch = random.pick({1, 2, 11}), .seed = random.seed()};
      const auto a = make_spd<T>(problem);
      const auto b = make_right_hand_sides(a, random.pick({0, 1, 5}));
      const Layout a_layout = Layout::any(random);
      const Layout b_layout = Layout::any(random);
      INFO(problem.describe() << ", " << b.cols() << " columns, a " << a_layout.describe() << ", b "
                              << b_layout.describe());
      const auto given_a = HostArray<T>::lower_of(a, a_layout);
      const auto given_b = HostArray<T>::copy_of(b, b_layout);
      const auto factored = batched_cholesky(target.device, given_a.view(), {.accuracy = accuracy}).value();
      const auto solved =
          batched_cholesky_solve(target.device, given_a.view(), given_b.view(), {.accuracy = accuracy}).value();
      const Judge<T> judge{target, a, accuracy};
      judge.lower(factored.lower);
      judge.logdet(factored.lower, view(factored.logdet));
      judge.solution(b, solved.x);
      judge.logdet(factored.lower, view(solved.logdet));
      const std::vector<MemberStatus> sound(static_cast<std::size_t>(problem.batch));
      expect(factored.status == sound && solved.status == sound, "every member is sound");
    });
  }
}

CONTRACT_TEST("empty sizes succeed") {
  const Matrix<double> none;
  const auto solved = cholesky_solve(target.device, none, ones<double>(0, 3).view()).value();
  CHECK((solved.x.rows() == 0 && solved.x.cols() == 3 && solved.logdet == 0));
  CHECK(cholesky_solve_only(target.device, none, none).value().size() == 0);
  CHECK(cholesky_logdet(target.device, none).value() == 0);
  CHECK(cholesky_lower(target.device, none).value().size() == 0);
  CHECK(batched_cholesky(target.device, identity<float>(0, 3).view()).value().logdet == std::vector<double>(3));
  CHECK(batched_cholesky(target.device, identity<float>(4, 0).view()).value().status.empty());
  for (const Calls calls : all_calls) {
    Trial{{.n = 0, .batch = 3}, Precision::fp64, 2, calls}.run(target);
    Trial{{.n = 5, .batch = 0}, Precision::fp32, 2, calls}.run(target);
  }
}

CONTRACT_TEST("a plan keeps its factor and forgets the one before") {
  for (const Index n : sizes({5, 40, 200})) {
    in_each_precision([&]<class T>(T, Accuracy accuracy) {
      auto plan = CholeskyPlan<T>::create(target.device, n, {.batch = 2, .accuracy = accuracy}).value();
      for (const double scale : {1e10, 1e-10, 1.0}) {
        const Problem problem{.n = n, .batch = 2, .scale = scale};
        const auto a = make_spd<T>(problem);
        auto device_a = upload(target.device, a).value();
        scale == 1 ? plan.factor_in_place(device_a).value() : plan.factor(device_a).value();
        upload(target.device, HostArray<T>(n, n, 2, {}).view(), device_a).value();
        for (const Index columns : {1, 70, 3}) {
          INFO(problem.describe() << ", " << columns << " right-hand sides");
          const auto b = make_right_hand_sides(a, columns);
          auto x = upload(target.device, b).value();
          plan.solve(x, x).value();
          Judge<T>{target, a, accuracy}.solution(b, download(target.device, x).value().view());
        }
      }
      plan.check().value();
    });
  }
}

CONTRACT_TEST("mgcv's coefficients and logdets") {
  for (const FittedGam& gam : fitted_gams()) {
    if (!fits(gam.hessian.rows())) continue;
    INFO(gam.name);
    const auto solved = cholesky_solve(target.device, gam.hessian, gam.gradient).value();
    const auto step = cholesky_solve_only(target.device, gam.hessian, gam.gradient).value();
    Judge<double>{target, gam.hessian}.solution(gam.gradient, solved.x);
    const double limit = 100 * gam.scaled_condition * epsilon<double>;
    expect_at_most(forward_error(solved.x, gam.coefficients), limit, "error of the coefficients");
    expect_at_most(forward_error(step, gam.coefficients), limit, "error of the Newton step");
    expect_at_most(std::abs(solved.logdet / gam.logdet - 1), 1e-12, "relative error of logdet");
  }
}

CONTRACT_TEST("the Harwell-Boeing matrices") {
  for (const CollectedMatrix& matrix : collected_matrices()) {
    if (!fits(matrix.a.rows())) continue;
    INFO(matrix.name);
    const auto b = ones<double>(matrix.a.rows());
    const auto solved = cholesky_solve(target.device, matrix.a, b).value();
    const Judge<double> judge{target, matrix.a};
    judge.solution(b, solved.x);
    judge.lower(cholesky_lower(target.device, matrix.a).value().view());
    expect_at_most(std::abs(solved.logdet / matrix.logdet - 1), 1e-12, "relative error of logdet");
  }
}

}  // namespace
}  // namespace gamhal::test
