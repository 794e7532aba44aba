// After a sticky CUDA error every call gives `device_lost`. A child process meets one, since nothing recovers from it.
#include "faults/trap.hpp"
#include "gamhal/gamhal.hpp"
#include "support/child.hpp"
#include "support/harness.hpp"
#include "support/spd.hpp"

namespace gamhal::test {
namespace {

CHILD_TEST("a lost device") {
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
  CHECK(child_passes("a lost device"));
  CHECK(cholesky_logdet(identity<double>(3).view()).value() == 0);
}

}  // namespace
}  // namespace gamhal::test
