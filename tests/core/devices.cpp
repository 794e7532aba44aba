// Opening devices, the default device, lifetimes, and processes in which CUDA cannot be used.
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <future>

#include "gamhal/cholesky.hpp"
#include "gamhal/refinement.hpp"
#include "support/cuda_tools.hpp"
#include "support/harness.hpp"
#include "support/spd.hpp"

namespace gamhal::test {
namespace {

/// Calls `check(result)` on each form without a Device.
template <class Check>
void call_default_forms(const Check& check) {
  const auto a = identity<double>(3);
  const auto single = identity<float>(3, 2);
  check(cholesky_solve(a, a));
  check(cholesky_solve_only(a, a));
  check(cholesky_logdet(a));
  check(cholesky_lower(a));
  check(batched_cholesky(a));
  check(batched_cholesky(single));
  check(batched_cholesky_solve(a, a));
  check(batched_cholesky_solve(single, single));
  check(iterative_refinement_cholesky_solve(a, a));
}

HOST_TEST("the status agrees with what the calls do") {
  const BackendStatus status = backend_status();
  INFO(status.reason);
  if (status.state == BackendState::ready) {
    CHECK((status.reason.empty() && !status.devices.empty()));
    call_default_forms([](const auto& result) { CHECK(result.has_value()); });
    return;
  }
  CHECK((!status.reason.empty() && status.devices.empty()));
  const auto expect_unavailable = [&](const auto& result) {
    expect_error(result, Errc::device_unavailable);
    if (!result) CHECK(result.error().message().find(status.reason) != std::string::npos);
  };
  expect_unavailable(open_cuda());
  call_default_forms(expect_unavailable);
}

HOST_TEST("wrong CUDA options are refused") {
  expect_error(open_cuda({.ordinal = -1}), Errc::invalid_argument);
  expect_error(open_cuda({.copy_threads = -1}), Errc::invalid_argument);
  expect_error(open_cuda({.kernels = Kernels{7}}), Errc::invalid_argument);
  expect_error(open_cuda({.ordinal = static_cast<int>(backend_status().devices.size())}), Errc::device_unavailable);
}

HOST_TEST("the default device serves any thread") {
  need_gpu();
  std::array<std::future<double>, 4> threads;
  for (auto& thread : threads) {
    thread = std::async(std::launch::async, [] { return cholesky_logdet(identity<double>(70, 1, 4).view()).value(); });
  }
  for (auto& thread : threads) expect_at_most(std::abs(thread.get() - 70 * std::log(4.0)), 1e-12, "error of logdet");
}

CUDA_TEST("every ordinal works and leaves the caller's selected") {
  for (const DeviceInfo& info : backend_status().devices) {
    const int selected = current_ordinal();
    Device device = target.open({.ordinal = info.ordinal});
    CHECK((device.info().ordinal == info.ordinal && device.info().name == info.name && !info.name.empty()));
    CHECK((info.compute_capability > 0 && info.memory_bytes > 0));
    CHECK(cholesky_logdet(device, identity<double>(70).view()).value() == 0);
    CHECK(current_ordinal() == selected);
  }
}

CUDA_TEST("the default stream can be the caller's") {
  Device device = target.open({.stream = nullptr});
  CHECK(device.stream() == nullptr);
  CHECK(target.device.stream() != nullptr);
  CHECK(cholesky_logdet(device, identity<double>(70).view()).value() == 0);
}

CONTRACT_TEST("devices and plans and matrices are destroyed in any order") {
  constexpr Index n = 70;
  std::array order{0, 1, 2};
  for (bool more = true; more; more = std::ranges::next_permutation(order).found) {
    INFO("order " << order[0] << order[1] << order[2]);
    std::optional device = target.open();
    std::optional matrix = upload(*device, identity<double>(n).view()).value();
    std::optional plan = CholeskyPlan<double>::create(*device, n).value();
    for (const int victim : order) {
      // Work is still queued when each of them goes.
      if (plan && matrix) plan->factor_in_place(*matrix).value();
      if (victim == 0) device.reset();
      if (victim == 1) matrix.reset();
      if (victim == 2) plan.reset();
      if (plan) CHECK(plan->check().has_value());
      if (device && matrix) CHECK(download(*device, *matrix).value()(n - 1, n - 1) == 1);
    }
  }
  CHECK(cholesky_logdet(target.device, identity<double>(n).view()).value() == 0);
}

// NOLINTBEGIN(bugprone-use-after-move,clang-analyzer-cplusplus.Move): the moved-from state is what is tested.
CONTRACT_TEST("moved-from objects refuse calls") {
  const auto a = identity<double>(2);
  Device old_device = target.open();
  Device device = std::move(old_device);
  expect_error(cholesky_solve(old_device, a, a), Errc::invalid_argument);
  expect_error(iterative_refinement_cholesky_solve(old_device, a, a), Errc::invalid_argument);
  expect_error(upload(old_device, a), Errc::invalid_argument);
  expect_error(CholeskyPlan<float>::create(old_device, 2), Errc::invalid_argument);
  expect_error(old_device.synchronize(), Errc::invalid_argument);
  expect_error(old_device.release_workspace(), Errc::invalid_argument);
  CHECK((old_device.cached_bytes() == 0 && old_device.stream() == nullptr && old_device.info().name.empty()));

  auto old_matrix = upload(device, a).value();
  const auto matrix = std::move(old_matrix);
  CHECK((old_matrix.size() == 0 && old_matrix.data() == nullptr));
  auto x = DeviceMatrix<double>::create(device, 2, 2).value();

  auto old_plan = CholeskyPlan<double>::create(device, 2).value();
  old_plan.factor(matrix).value();
  auto plan = std::move(old_plan);
  expect_error(old_plan.factor(matrix), Errc::invalid_argument);
  expect_error(old_plan.check(), Errc::invalid_argument);
  expect_error(old_plan.member_status(), Errc::invalid_argument);
  plan.solve(matrix, x).value();
  CHECK(download(device, x).value()(1, 1) == 1);

  auto old_mixed = RefinementPlan::create(device, 2).value();
  auto mixed = std::move(old_mixed);
  expect_error(old_mixed.solve(matrix, matrix, x), Errc::invalid_argument);
  CHECK(mixed.solve(matrix, matrix, x).has_value());
}
// NOLINTEND(bugprone-use-after-move,clang-analyzer-cplusplus.Move)

CUDA_TEST("a child forked after CUDA started is told so") {
  const auto a = identity<double>(70);
  std::optional device = target.open();
  std::optional matrix = upload(*device, a).value();
  std::optional plan = CholeskyPlan<double>::create(*device, 70).value();
  plan->factor(*matrix).value();
  plan->check().value();

  const pid_t child = fork();
  REQUIRE(child >= 0);
  if (child == 0) {
    alarm(10);
    const auto told = [](const auto& result) { return !result && result.error().code == Errc::device_unavailable; };
    const std::array outcomes{told(open_cuda()),
                              told(cholesky_logdet(a)),
                              told(cholesky_logdet(*device, a)),
                              told(download(*device, *matrix)),
                              told(plan->factor(*matrix)),
                              told(plan->check()),
                              told(device->release_workspace()),
                              backend_status().state != BackendState::ready};
    plan.reset();
    matrix.reset();
    device.reset();
    const auto* wrong = std::ranges::find(outcomes, false);
    _exit(wrong == outcomes.end() ? 0 : 1 + static_cast<int>(wrong - outcomes.begin()));
  }
  int status = 0;
  REQUIRE(waitpid(child, &status, 0) == child);
  INFO("an exit status is the first wrong outcome, from 1; signal " << (WIFSIGNALED(status) ? WTERMSIG(status) : 0));
  CHECK(WIFEXITED(status));
  CHECK(WEXITSTATUS(status) == 0);
  CHECK(cholesky_logdet(*device, a).value() == 0);
}

}  // namespace
}  // namespace gamhal::test
