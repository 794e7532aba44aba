// After a sticky CUDA error every call gives `device_lost`. A child process meets one, since nothing recovers from it.
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <string>

#include "faults/trap.hpp"
#include "gamhal/gamhal.hpp"
#include "support/harness.hpp"
#include "support/spd.hpp"

namespace gamhal::test {
namespace {

TEST_CASE("child: a lost device" * doctest::skip()) {
  constexpr Index n = 200;
  const auto a = identity<double>(n);
  Device tuned = open_cuda().value();
  Device vendor = open_cuda({.kernels = Kernels::vendor}).value();
  auto resident = upload(tuned, a).value();
  auto x = upload(tuned, a).value();
  auto plan = CholeskyPlan<double>::create(tuned, n).value();
  auto mixed = RefinementPlan::create(tuned, n).value();
  REQUIRE(cholesky_logdet(vendor, a).value() == 0);
  plan.factor(resident).value();

  queue_trap(tuned.stream());
  expect_error(plan.check(), Errc::device_lost);
  expect_error(plan.solve(resident, x), Errc::device_lost);
  expect_error(mixed.solve(resident, resident, x), Errc::device_lost);
  expect_error(download(tuned, x), Errc::device_lost);
  for (Device* device : {&tuned, &vendor}) {
    expect_error(cholesky_solve(*device, a, a), Errc::device_lost);
    expect_error(iterative_refinement_cholesky_solve(*device, a, a), Errc::device_lost);
    expect_error(least_squares(*device, a.view(), a.view()), Errc::device_lost);
    expect_error(device->synchronize(), Errc::device_lost);
    expect_error(device->release_workspace(), Errc::device_lost);
  }
  expect_error(open_cuda(), Errc::device_lost);
  expect_error(cholesky_logdet(a), Errc::device_lost);
}

HOST_TEST("after a sticky error, calls give device_lost") {
  need_gpu();
  if (on_emulator()) skip("the emulator has no sticky errors");
  std::array<std::string, 3> words{"/proc/self/exe", "--no-skip", "--test-case=child: a lost device"};
  const std::array<char*, 4> arguments{words[0].data(), words[1].data(), words[2].data(), nullptr};
  // The child's count would pass for this program's, so it goes to standard error.
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
  pid_t child = 0;
  const int spawned = posix_spawn(&child, arguments[0], &actions, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  int status = -1;
  REQUIRE((spawned == 0 && waitpid(child, &status, 0) == child));
  CHECK(status == 0);
  CHECK(cholesky_logdet(identity<double>(3).view()).value() == 0);
}

}  // namespace
}  // namespace gamhal::test
