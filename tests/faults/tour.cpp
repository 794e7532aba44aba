// Reaches each kernel of the solvers and the fitting plans in few launches, since compute-sanitizer makes them slow.
#include "c_abi/scenarios.hpp"
#include "cholesky/checks.hpp"
#include "qr/checks.hpp"
#include "refinement/checks.hpp"

namespace gamhal::test {
namespace {

CUDA_TEST("tour: Cholesky") {
  Random random(1);
  for (const Precision precision : all_precisions) {
    for (const Index n : sizes({3, 7, 12, 30, 50, 100, 128, 200, 530})) {
      Trial{{.n = n, .batch = 3}, precision, n % 4 == 0 ? 3 : 1}.scattered(random).run(target);
    }
    if (fits(150)) Trial{{.n = 150}, precision, 130}.scattered(random).run(target);
  }
  // The short chain leaves only a deep batch to the plain tiles, and a lone system of two tiles has a kernel of its
  // own.
  if (fits(130)) Trial{{.n = 130, .batch = 30}}.run(target);
  if (fits(100)) Trial{{.n = 100}}.run(target);
}

CUDA_TEST("tour: refinement") {
  for (const Index n : sizes({200, 1100})) {
    const auto a = make_spd<double>({.n = n});
    for (const Index columns : {1, 3}) solve_and_check(target, a, make_right_hand_sides(a, columns));
  }
}

CUDA_TEST("tour: panels of one product") {
  need_size(4200);
  const auto a = make_spd<double>({.n = 4200});
  solve_and_check(target, a, make_right_hand_sides(a, 1));
}

CUDA_TEST("tour: panels of split products") {
  need_size(4200);
  Trial{{.n = 4200}, Precision::fp32}.run(target);
}

template <class T>
void factor_and_fit(const Target& target, const QrProblem& problem) {
  check_factorization<T>(target, problem);
  const auto a = problem.make<T>();
  const auto b = QrProblem{problem.m, problem.n % 2 == 0 ? 1 : 5, problem.batch, Kind::dense, 2}.make<T>();
  const auto fit = least_squares(target.device, a.view(), b.view()).value();
  expect_least_squares<T>(a, b, fit.x, fit.residual_norm);
}

template <class T>
void tour_qr(const Target& target, const std::vector<QrProblem>& all) {
  for (const QrProblem& problem : problems_for(target, all)) factor_and_fit<T>(target, problem);
}

CUDA_TEST("tour: short QR") {
  const std::vector<QrProblem> all{{4, 3, 9}, {8, 8, 5}, {12, 7, 3}, {30, 30, 2}, {60, 16, 2}, {100, 37, 2}};
  tour_qr<float>(target, all);
  tour_qr<double>(target, all);
}

CUDA_TEST("tour: QR in clusters in fp32") { tour_qr<float>(target, {{200, 70, 2}, {500, 31, 1}, {1100, 34, 1}}); }
CUDA_TEST("tour: QR in clusters in fp64") { tour_qr<double>(target, {{200, 70, 2}, {500, 31, 1}, {1100, 34, 1}}); }
CUDA_TEST("tour: tall QR in fp32") { tour_qr<float>(target, {{8300, 34, 1}}); }
CUDA_TEST("tour: tall QR in fp64") { tour_qr<double>(target, {{8300, 34, 1}}); }

CUDA_TEST("tour: plans") {
  const auto device = handle_for(Device(target.device.backend()));
  for (const Scenario& scenario : scenarios()) {
    for (const Index n : sizes({5, 70, 270})) {
      if (scenario.uses_plans) scenario.run({device.get(), GAMHAL_DEVICE}, n);
    }
  }
}

}  // namespace
}  // namespace gamhal::test
