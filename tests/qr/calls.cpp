// Arguments, empty sizes, deferred failures, and how the work is queued.
#include <algorithm>
#include <cmath>
#include <future>
#include <limits>

#include "qr/checks.hpp"
#include "support/cuda_tools.hpp"

namespace gamhal::test {
namespace {

/// A plan with everything that its calls need.
struct Fit {
  Fit(Device& on, const QrProblem& p)
      : device(&on),
        a(p.make<double>()),
        b(QrProblem{p.m, 4, p.batch, Kind::dense, 2}.make<double>()),
        qr(upload(on, a).value()),
        tau(DeviceMatrix<double>::create(on, std::min(p.m, p.n), 1, p.batch).value()),
        c(upload(on, b).value()),
        x(DeviceMatrix<double>::create(on, p.n, 4, p.batch).value()),
        plan(QrPlan<double>::create(on, p.m, p.n, {.batch = p.batch}).value()) {}

  void restore() {
    upload(*device, a, qr).value();
    upload(*device, b, c).value();
  }
  void queue() {
    plan.factor(qr, tau).value();
    plan.least_squares(qr, tau, c, x).value();
  }
  Matrix<double> solution() {
    plan.check().value();
    return download(*device, x).value();
  }

  Device* device;
  Matrix<double> a, b;
  DeviceMatrix<double> qr, tau, c, x;
  QrPlan<double> plan;
};

std::vector<QrProblem> one_of_each_route(const Target& target) {
  return problems_for(target, {{20, 10, 30}, {50, 10, 3}, {140, 70, 2}, {600, 70}, {4200, 35}, {8300, 70}});
}

CONTRACT_TEST("wrong arguments are refused at once") {
  Fit f(target.device, {6, 4});
  const auto refused = [](const auto& result) { expect_error(result, Errc::invalid_argument); };
  refused(QrPlan<double>::create(target.device, -1, 3));
  refused(QrPlan<double>::create(target.device, 3, 3, {.accuracy = Accuracy::fast}));
  expect_error(QrPlan<double>::create(target.device, Index{1} << 40, Index{1} << 40), Errc::out_of_memory);
  refused(f.plan.apply_q(f.qr, f.tau, f.c));
  refused(f.plan.member_status());
  refused(f.plan.factor(f.qr.view().transposed(), f.tau));
  refused(f.plan.factor(f.qr, f.qr.view().block(0, 0, 4, 1)));
  f.plan.factor(f.qr, f.tau).value();
  refused(f.plan.apply_q(f.qr, f.tau, f.qr));
  refused(f.plan.apply_q(f.qr, f.tau, f.x));
  refused(f.plan.form_q(f.qr, f.tau, DeviceMatrix<double>::create(target.device, 6, 7).value().view()));
  refused(f.plan.least_squares(f.qr, f.tau, f.c, f.c.view().block(0, 0, 4, 4)));
  refused(f.plan.least_squares(f.qr, f.tau, f.c, f.x, f.x.view().block(0, 0, 4, 1)));
  f.plan.check().value();

  const auto mismatch = least_squares(target.device, f.a.view(), ones<double>(5).view());
  refused(mismatch);
  CHECK(mismatch.error().detail == "a is 6 x 4, but b is 5 x 1");
}

CONTRACT_TEST("empty sizes") {
  for (const QrProblem& p : {QrProblem{0, 0}, QrProblem{0, 3}, QrProblem{3, 0}, QrProblem{3, 3, 0}}) {
    const auto result = batched_qr(target.device, p.make<float>().view()).value();
    CHECK((result.qr.rows() == p.m && result.qr.cols() == p.n && result.tau.size() == 0));
  }
  const auto norm_without_columns = [&](Index m) {
    return least_squares(target.device, ones<double>(m, 0).view(), ones<double>(m).view()).value().residual_norm.at(0);
  };
  CHECK(norm_without_columns(4) == 2);
  CHECK(norm_without_columns(0) == 0);
  const auto batch = least_squares(target.device, ones<double>(0, 0, 3).view(), ones<double>(0, 2, 3).view());
  CHECK(batch.value().residual_norm == std::vector<double>(6));
  expect_error(least_squares(target.device, ones<double>(0, 2).view(), ones<double>(0).view()), Errc::invalid_argument);
}

CONTRACT_TEST("the one-call functions take row-major, padded input") {
  for (const QrProblem& p : one_of_each_route(target)) {
    INFO(p.describe());
    const Layout layout{.row_major = true, .padding = 3, .gap = 5};
    const auto a = HostArray<float>::copy_of(p.make<float>(), layout);
    const auto b = HostArray<float>::copy_of(QrProblem{p.m, 2, p.batch, Kind::dense, 2}.make<float>(), layout);
    const auto factors = batched_qr(target.device, a.view()).value();
    Factors<float>{factors.qr, factors.tau}.expect_factors_of(a.view());
    const auto fit = least_squares(target.device, a.view(), b.view()).value();
    expect_least_squares<float>(a.view(), b.view(), fit.x, fit.residual_norm);
  }
}

HOST_TEST("the forms without a Device") {
  need_gpu();
  const auto a = QrProblem{30, 7, 2}.make<double>();
  const auto b = ones<double>(30, 1, 2);
  const auto factors = batched_qr(a.view()).value();
  Factors<double>{factors.qr, factors.tau}.expect_factors_of(a);
  const auto fit = least_squares(a.view(), b.view()).value();
  expect_least_squares<double>(a, b, fit.x, fit.residual_norm);
}

CONTRACT_TEST("check gives the first failure, and a failed factor fails its users") {
  for (const QrProblem& p : one_of_each_route(target)) {
    INFO(p.describe());
    Fit f(target.device, p);
    const auto spoil = [&](DeviceMatrix<double>& matrix) {
      upload(target.device, view(std::array{std::numeric_limits<double>::infinity()}),
             matrix.view().member(0).block(1, 1, 1, 1))
          .value();
    };
    spoil(f.qr);
    f.plan.factor(f.qr, f.tau).value();
    expect_error(f.plan.check(), Errc::not_finite);
    f.plan.form_q(f.qr, f.tau, f.c).value();
    expect_error(f.plan.check(), Errc::not_finite);

    f.restore();
    spoil(f.c);
    f.plan.factor(f.qr, f.tau).value();
    f.plan.apply_q(f.qr, f.tau, f.c).value();
    f.restore();
    f.queue();
    const auto outcome = f.plan.check();
    expect_error(outcome, Errc::not_finite);
    CHECK((outcome.error().call == 1 && std::string(outcome.error().operation) == "QrPlan::apply_q"));
    CHECK(f.plan.member_status().value().at(0).ok());
    f.plan.check().value();
  }
}

CUDA_TEST("a plan is captured in a graph, and allocates nothing") {
  Device device = target.open();
  for (const QrProblem& p : one_of_each_route(target)) {
    INFO(p.describe());
    Fit f(device, p);
    const auto replay = capture(device.stream(), [&] { f.queue(); });
    replay();
    auto half = f.solution();
    for (double& value : half.elements()) value /= 2;
    for (double& value : f.a.elements()) value *= 2;
    f.restore();
    replay();
    expect(same_bits(f.solution(), half), "x halves");
    for (Index i = 0; i < p.m; ++i) f.a(i, 5) = f.a(i, 2);
    f.restore();
    replay();
    expect_error(f.plan.check(), Errc::rank_deficient, 5);
  }
}

CUDA_TEST("work queued behind a delay on the caller's stream") {
  const auto stream = make_stream();
  Device device = target.open({.stream = stream.get()});
  for (const QrProblem& p : one_of_each_route(target)) {
    Fit f(device, p);
    const auto source = upload(device, f.a).value();
    const auto bytes = static_cast<std::size_t>(source.size()) * sizeof(double);
    f.queue();
    const auto wanted = f.solution();
    f.restore();
    queue_fill(stream.get(), f.qr.data(), 0xff, bytes);
    queue_delay(stream.get(), 5);
    queue_copy(stream.get(), f.qr.data(), source.data(), bytes);
    f.queue();
    expect(same_bits(f.solution(), wanted), "the same bits");
  }
}

CUDA_TEST("eight threads with a Device each give the same bits") {
  const auto problems = one_of_each_route(target);
  const auto solve_all = [&] {
    Device device = target.open();
    std::vector<double> all;
    for (const QrProblem& p : problems) {
      Fit f(device, p);
      f.queue();
      const auto x = f.solution();
      all.insert(all.end(), x.elements().begin(), x.elements().end());
    }
    return all;
  };
  const auto wanted = solve_all();
  std::array<std::future<std::vector<double>>, 8> threads;
  for (auto& thread : threads) thread = std::async(std::launch::async, solve_all);
  for (auto& thread : threads) expect(thread.get() == wanted, "the same bits");
}

}  // namespace
}  // namespace gamhal::test
