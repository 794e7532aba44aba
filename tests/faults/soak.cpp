// Eight threads compete for one device with random work, some of it bad. Every result is checked.
#include <unistd.h>

#include <array>
#include <atomic>
#include <chrono>
#include <cmath>
#include <thread>

#include "c_abi/scenarios.hpp"
#include "cholesky/checks.hpp"
#include "qr/checks.hpp"
#include "refinement/checks.hpp"
#include "support/cuda_tools.hpp"
#include "support/run_state.hpp"

namespace gamhal::test {
namespace {

using Clock = std::chrono::steady_clock;

/// About as likely in each octave, up to a size that the target does quickly.
Index any_size(const Target& target, Random& random, Index most) {
  most = target.is_cuda() ? most : most / 16;
  return random.between(1, std::max<Index>(1, most >> random.between(0, 5)));
}

Problem any_problem(const Target& target, Random& random, Index most) {
  return {.family = random.pick({Family::dense, Family::tridiagonal, Family::low_rank, Family::row_scaled}),
          .n = any_size(target, random, most),
          .seed = random.seed()};
}

void cholesky(const Target& target, Random& random) {
  Trial trial{any_problem(target, random, 1000), all_precisions.at(random.between(0, 2)), random.between(1, 5),
              all_calls.at(random.between(0, 2))};
  trial.problem.batch = random.between(1, 1 + 600 / trial.problem.n);
  trial.scattered(random).run(target);
}

/// Keeps the card full of blocks that wait for each other.
void cholesky_burst(const Target& target, Random& random) {
  const auto a = make_spd<double>(any_problem(target, random, 2500));
  const auto b = make_right_hand_sides(a, 1);
  const auto first = cholesky_solve(target.device, a, b).value();
  Judge<double>{target, a}.solution(b, first.x);
  constexpr Index repeats = 40;
  const auto device_a = upload(target.device, a).value();
  const auto device_b = upload(target.device, b).value();
  auto x = DeviceMatrix<double>::create(target.device, a.rows(), repeats).value();
  auto plan = CholeskyPlan<double>::create(target.device, a.rows()).value();
  for (Index j = 0; j < repeats; ++j)
    plan.factor_and_solve(device_a, device_b, x.view().block(0, j, a.rows(), 1)).value();
  plan.check().value();
  const HostView<const double> repeated{first.x.data(), a.rows(), repeats, 1, 0};
  expect(same_bits(download(target.device, x).value(), repeated), "each repeat gives the same bits");
}

void bad_input(const Target& target, Random& random) {
  auto a = make_spd<double>(any_problem(target, random, 1500));
  const auto b = ones<double>(a.rows());
  const Index pivot = random.between(0, a.rows() - 1);
  a(pivot, pivot) = -1;
  expect_error(cholesky_solve(target.device, a, b), Errc::not_positive_definite, pivot);
  a(random.between(pivot, a.rows() - 1), pivot) = std::nan("");
  expect_error(cholesky_logdet(target.device, a), Errc::not_finite);
  expect_error(iterative_refinement_cholesky_solve(target.device, a, b), Errc::not_finite);
  expect_error(batched_qr(target.device, a.view()), Errc::not_finite);
  expect_error(cholesky_solve_only(target.device, a, ones<double>(a.rows() + 1)), Errc::invalid_argument);
  expect_error(CholeskyPlan<double>::create(target.device, Index{1} << 31), Errc::out_of_memory);
}

void refinement(const Target& target, Random& random) {
  const auto a = make_spd<double>(any_problem(target, random, random.between(0, 9) == 0 ? 5000 : 1500));
  solve_and_check(target, a, make_right_hand_sides(a, random.between(1, 3)));
}

void qr(const Target& target, Random& random) {
  QrProblem problem{any_size(target, random, 1500), any_size(target, random, 200), 1, Kind::mixed, random.seed()};
  problem.batch = random.between(1, 1 + std::min<Index>(40, 30'000 / problem.m / problem.n));
  const bool single = random.between(0, 1) == 0;
  (single ? check_factorization<float> : check_factorization<double>)(target, problem, Accuracy::full);
}

/// This brings in the fitting plans.
void c_scenario(const Target& target, Random& random) {
  const auto device = handle_for(Device(target.device.backend()));
  const Scenario& scenario = scenarios()[random.between(0, std::ssize(scenarios()) - 1)];
  INFO(std::string(scenario.name));
  scenario.run({device.get(), scenario.uses_plans ? GAMHAL_DEVICE : GAMHAL_HOST}, 2 + any_size(target, random, 200));
}

class Worker {
 public:
  Worker(Route route, Device device, Seed seed) : route_(route), device_(std::move(device)), seed_(seed) {}

  /// Does new work until the deadline, or without one, all of that work again.
  void run(std::optional<Clock::time_point> deadline) {
    const Target target{route_, device_};
    Index turn = 0;
    for (; deadline ? Clock::now() < *deadline : turn < turns_; ++turn) {
      INFO("seed " << seed_ << ", turn " << turn);
      Random random(derive(seed_, turn));
      try {
        random.pick({cholesky, cholesky_burst, bad_input, refinement, qr, c_scenario})(target, random);
      } catch (const std::exception& error) {
        FAIL_CHECK(std::string(error.what()));
      } catch (...) {
        FAIL_CHECK("stopped; the last error of the C ABI is: " << std::string(gamhal_last_message()));
        break;
      }
    }
    turns_ = turn;
    CHECK(device_.release_workspace());
  }

  [[nodiscard]] Index turns() const { return turns_; }

 private:
  Route route_;
  Device device_;
  Seed seed_;
  Index turns_ = 0;
};

// The second half repeats the first, so it loads no new kernel and may take no more memory.
CONTRACT_TEST("a soak: for a minute with --huge, and else for a few seconds") {
  need_size(5000);
  const auto half = std::chrono::seconds(run_state().huge && target.route == Route::cuda_tuned ? 30 : 1);
  std::vector<Worker> workers;
  for (Seed seed = 1; seed <= 8; ++seed) workers.emplace_back(target.route, target.open(), seed);
  const auto free_bytes_after = [&](std::optional<Clock::time_point> deadline) {
    std::vector<std::jthread> threads;
    threads.reserve(workers.size());
    for (Worker& worker : workers) threads.emplace_back([&] { worker.run(deadline); });
    threads.clear();
    return target.is_cuda() ? static_cast<double>(free_device_bytes()) : 0;
  };
  alarm(600);  // A hang ends the program.
  const double halfway = free_bytes_after(Clock::now() + half);
  expect_at_most(halfway - free_bytes_after({}), 0, "the growth of device memory");
  alarm(0);
  Index turns = 0;
  for (const Worker& worker : workers) turns += 2 * worker.turns();
  CHECK(turns > 0);
  if (run_state().huge) MESSAGE(turns << " operations");
}

}  // namespace
}  // namespace gamhal::test
