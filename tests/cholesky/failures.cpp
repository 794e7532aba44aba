// Bad members in a batch, and the failures that a plan defers to check().
#include <algorithm>
#include <cmath>
#include <limits>
#include <string_view>

#include "cholesky/checks.hpp"

namespace gamhal::test {
namespace {

template <class T>
bool all_nan(HostView<const T> member) {
  return std::all_of(member.data, member.data + member.rows * member.cols, [](T value) { return std::isnan(value); });
}

void expect_failed_call(const Result<>& checked, Errc code, Index call, std::string_view operation) {
  expect_error(checked, code);
  if (checked) return;
  INFO("expected call " << call << ", " << std::string(operation) << "; got " << checked.error().message());
  expect(checked.error().call == call && checked.error().operation == operation, "the failing call is named");
}

CONTRACT_TEST("only the middle of {I; ones; I} fails") {
  for (const Index n : sizes({2, 7, 33, 130})) {
    in_each_precision([&]<class T>(T, Accuracy accuracy) {
      INFO("n " << n);
      const auto a = tabulate<T>(n, n, 3, [](Index i, Index j, Index k) { return i == j || k == 1 ? 1 : 0; });
      expect_error(batched_cholesky(target.device, a, {.accuracy = accuracy}), Errc::not_positive_definite, 1, 1);

      const auto out = batched_cholesky(target.device, a, {.accuracy = accuracy, .partial = true}).value();
      expect(out.status == std::vector<MemberStatus>{{}, {Errc::not_positive_definite, 1}, {}}, "the statuses");
      expect(all_nan(out.lower.view().member(1)) && std::isnan(out.logdet.at(1)),
             "the failed member's outputs are NaN");
      for (const Index k : {0, 2}) {
        Judge<T>{target, a.view().member(k)}.lower(out.lower.view().member(k));
        expect(out.logdet.at(static_cast<std::size_t>(k)) == 0, "logdet is 0");
      }
    });
  }
}

/// Spoils about half of the members, but not the first two, and gives the statuses to expect.
template <class T>
std::vector<MemberStatus> spoil(Matrix<T>& a, Matrix<T>& b, Random& random) {
  std::vector<MemberStatus> status(2);
  for (Index k = 2; k < a.batch(); ++k) {
    const Index i = random.between(0, a.rows() - 1);
    const Index fault = k < 6 ? k - 2 : random.between(0, 7);
    if (fault == 0) a(i, i, k) = -1;
    if (fault == 1) a(i, random.between(0, i), k) = std::numeric_limits<T>::quiet_NaN();
    if (fault == 2) a(i, random.between(0, i), k) = std::numeric_limits<T>::infinity();
    if (fault == 3) b(i, b.cols() - 1, k) = std::numeric_limits<T>::quiet_NaN();
    status.emplace_back();
    if (fault <= 3) status.back() = {Errc::not_finite};
    if (fault == 0) status.back() = {Errc::not_positive_definite, i};
  }
  return status;
}

CONTRACT_TEST("bad members leave the others exact") {
  Random random(1);
  for (const Index n : sizes({1, 3, 8, 13, 32, 50, 65, 200, 330})) {
    in_each_precision([&]<class T>(T, Accuracy accuracy) {
      const Problem problem{.n = n, .batch = n == 200 ? 9 : 37, .seed = random.seed()};
      const Index columns = random.pick({1, 5, 70});
      INFO(problem.describe() << ", " << columns << " right-hand sides");
      auto a = make_spd<T>(problem);
      auto b = make_right_hand_sides(a, columns);
      const auto sound = batched_cholesky_solve(target.device, a, b, {.accuracy = accuracy}).value();
      Judge<T>{target, a, accuracy}.solution(b, sound.x);

      const auto expected = spoil(a, b, random);
      expect_error(batched_cholesky_solve(target.device, a, b, {.accuracy = accuracy}), expected[2].code,
                   expected[2].pivot, 2);
      const auto out = batched_cholesky_solve(target.device, a, b, {.accuracy = accuracy, .partial = true}).value();
      for (Index k = 0; k < problem.batch; ++k) {
        const auto at = static_cast<std::size_t>(k);
        const MemberStatus got = out.status.at(at);
        INFO("member " << k << ": expected " << std::string(describe(expected[at].code)) << " at " << expected[at].pivot
                       << ", got " << std::string(describe(got.code)) << " at " << got.pivot);
        expect(got == expected[at], "the status");
        if (expected[at].ok()) {
          expect(same_bits(out.x.view().member(k), sound.x.view().member(k)) && out.logdet[at] == sound.logdet[at],
                 "the same bits as in a sound batch");
        } else {
          expect(all_nan(out.x.view().member(k)) && std::isnan(out.logdet[at]), "the outputs are NaN");
        }
      }
    });
  }
}

template <class T>
void check_deferred_failures(const Target& target, Index n, Accuracy accuracy) {
  Device& device = target.device;
  auto plan = CholeskyPlan<T>::create(device, n, {.accuracy = accuracy}).value();
  const auto a = make_spd<T>({.n = n});
  auto b = ones<T>(n);
  const auto good = upload(device, a).value();
  const auto good_b = upload(device, b).value();
  const auto negative = upload(device, identity<T>(n, 1, -1).view()).value();
  auto x = DeviceMatrix<T>::create(device, n, 1).value();
  auto square = DeviceMatrix<T>::create(device, n, n).value();
  auto logdet = DeviceMatrix<double>::create(device, 1, 1).value();
  b(0) = std::numeric_limits<T>::infinity();
  const auto bad_b = upload(device, b).value();

  plan.factor(negative).value();
  plan.factor(good).value();
  expect_failed_call(plan.check(), Errc::not_positive_definite, 0, "CholeskyPlan::factor");
  expect(plan.check().has_value(), "a failure is reported once");
  expect(plan.member_status().value().at(0).ok(), "the status is that of the latest factorization");

  plan.solve(good_b, x).value();
  plan.solve(bad_b, x).value();
  plan.factor(negative).value();
  expect_failed_call(plan.check(), Errc::not_finite, 1, "CholeskyPlan::solve");

  // The failed factor is still there, and fails each call that uses it.
  plan.solve(good_b, x).value();
  expect_failed_call(plan.check(), Errc::not_positive_definite, 0, "CholeskyPlan::solve");
  plan.logdet(logdet).value();
  expect_failed_call(plan.check(), Errc::not_positive_definite, 0, "CholeskyPlan::logdet");
  plan.lower(square).value();
  expect_failed_call(plan.check(), Errc::not_positive_definite, 0, "CholeskyPlan::lower");
  plan.inverse(square).value();
  expect_failed_call(plan.check(), Errc::not_positive_definite, 0, "CholeskyPlan::inverse");
  expect(plan.member_status().value().at(0) == MemberStatus{Errc::not_positive_definite, 0}, "the factor's status");

  // A bad right-hand side does not spoil the factor.
  plan.factor_and_solve(good, bad_b, x).value();
  expect_failed_call(plan.check(), Errc::not_finite, 0, "CholeskyPlan::factor_and_solve");
  expect(plan.member_status().value().at(0).code == Errc::not_finite, "the solve's status");
  plan.solve(good_b, x).value();
  plan.check().value();
  Judge<T>{target, a, accuracy}.solution(ones<T>(n).view(), download(device, x).value().view());
}

CONTRACT_TEST("check gives the first failure and its call") {
  for (const Index n : sizes({4, 33, 130})) {
    INFO("n " << n);
    in_each_precision([&]<class T>(T, Accuracy accuracy) { check_deferred_failures<T>(target, n, accuracy); });
  }
}

CONTRACT_TEST("an earlier call's failure comes before a lower member's") {
  for (const Index n : sizes({4, 33, 130})) {
    INFO("n " << n);
    auto plan = CholeskyPlan<double>::create(target.device, n, {.batch = 5}).value();
    auto a = identity<double>(n, 5);
    a(2, 2, 3) = a(0, 0, 4) = -1;
    const auto first = upload(target.device, a).value();
    a(1, 1, 0) = -1;
    const auto second = upload(target.device, a).value();
    plan.factor(first).value();
    plan.factor(second).value();
    expect_error(plan.check(), Errc::not_positive_definite, 2, 3);
    constexpr Errc failed = Errc::not_positive_definite;
    expect(plan.member_status().value() == std::vector<MemberStatus>{{failed, 1}, {}, {}, {failed, 2}, {failed, 0}},
           "the statuses of the latest factorization");
  }
}

}  // namespace
}  // namespace gamhal::test
