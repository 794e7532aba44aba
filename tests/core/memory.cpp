// The workspace cache, the bounds on a plan's memory, and failures that must leak nothing.
#include <malloc.h>

#include "gamhal/cholesky.hpp"
#include "gamhal/refinement.hpp"
#include "support/cuda_tools.hpp"
#include "support/harness.hpp"
#include "support/spd.hpp"

namespace gamhal::test {
namespace {

constexpr std::size_t mebibyte = std::size_t{1} << 20U;

CUDA_TEST("the cache is reused and bounded and can be released") {
  Device device = target.open({.cache_bytes = 4 * mebibyte});
  const auto allocate = [&](std::size_t bytes) {
    return DeviceMatrix<float>::create(device, static_cast<Index>(bytes / sizeof(float)), 1).value();
  };
  CHECK(device.cached_bytes() == 0);
  allocate(mebibyte);
  CHECK(device.cached_bytes() == mebibyte);
  {
    const auto again = allocate(mebibyte);
    CHECK(device.cached_bytes() == 0);
  }
  for (const std::size_t mebibytes : {2U, 3U, 9U, 1U}) {
    allocate(mebibytes * mebibyte);
    CHECK(device.cached_bytes() <= 4 * mebibyte);
  }
  CHECK(device.cached_bytes() > 0);
  device.release_workspace().value();
  CHECK(device.cached_bytes() == 0);
}

CONTRACT_TEST("a Device works with no cache and after a release") {
  Device device = target.open({.cache_bytes = 0});
  const auto a = identity<double>(70);
  auto plan = CholeskyPlan<double>::create(device, 70).value();
  auto square = upload(device, a).value();
  plan.factor(square).value();
  for (int round = 0; round < 2; ++round) {
    CHECK(cholesky_logdet(device, a).value() == 0);
    CHECK(device.cached_bytes() == 0);
    device.release_workspace().value();
  }
  plan.inverse(square).value();
  CHECK(download(device, square).value()(69, 69) == 1);
}

template <class T>
void check_workspace(Device& device, Index n, Index batch) {
  INFO("n " << n << ", batch " << batch << ", elements of " << sizeof(T) << " bytes");
  device.release_workspace().value();
  CholeskyPlan<T>::create(device, n, {.batch = batch}).value();
  // The plan's memory is now in the cache.
  expect_at_most(static_cast<double>(device.cached_bytes()) / static_cast<double>(n * n * batch) / sizeof(T), 1.5,
                 "a plan's memory over its input's");
}

CUDA_TEST("a plan holds at most 1.5 times its input") {
  constexpr std::array<std::array<Index, 2>, 8> shapes{
      {{12, 10'000}, {33, 2000}, {65, 500}, {200, 50}, {2049, 1}, {4097, 1}, {8301, 1}, {12'289, 1}}};
  for (const auto& [n, batch] : shapes) {
    if (!fits(n) || !fits(batch)) continue;
    check_workspace<float>(target.device, n, batch);
    check_workspace<double>(target.device, n, batch);
  }
}

double heap_in_use() {
  const auto heap = mallinfo2();
  return static_cast<double>(heap.uordblks + heap.hblkhd);
}

CONTRACT_TEST("10000 failed factorizations leave memory flat") {
  need_size(10'000);
  Device& device = target.device;
  const auto a = identity<double>(33, 1, -1);
  const auto device_a = upload(device, a).value();
  auto plan = CholeskyPlan<double>::create(device, 33).value();
  const auto count_failures = [&](int rounds) {
    int failures = 0;
    const auto count = [&](const auto& result) {
      failures += !result && result.error().code == Errc::not_positive_definite ? 1 : 0;
    };
    // A round has 100 failed factorizations, most of them queued together, since a wait costs far more than a launch.
    for (int round = 0; round < rounds; ++round) {
      count(iterative_refinement_cholesky_solve(device, a, a));
      count(cholesky_solve(device, a, a));
      count(cholesky_lower(device, a));
      for (int queued = 0; queued < 97; ++queued) plan.factor(device_a).value();
      count(plan.check());
    }
    return failures;
  };
  CHECK(count_failures(5) == 4 * 5);
  const std::size_t cached = device.cached_bytes();
  const std::size_t available = target.is_cuda() ? free_device_bytes() : 0;
  const double heap = heap_in_use();
  CHECK(count_failures(100) == 4 * 100);
  expect_at_most(heap_in_use() - heap, 256 * 1024, "growth of the heap, in bytes");
  CHECK(device.cached_bytes() == cached);
  if (target.is_cuda()) CHECK(free_device_bytes() >= available);
  CHECK(cholesky_logdet(device, identity<double>(33).view()).value() == 0);
}

CONTRACT_TEST("a request that is too large is refused and the next call works") {
  Device& device = target.device;
  // Beyond any card, or for the reference beyond any address space.
  const Index n = target.is_cuda() ? 1'000'000 : 10'000'000;
  constexpr double one = 1;
  const HostView<const double> a{&one, n, n, 0, 0};
  const auto expect_recovery = [&](const auto& result) {
    expect_error(result, Errc::out_of_memory);
    CHECK(cholesky_logdet(device, identity<double>(5).view()).value() == 0);
  };
  expect_recovery(DeviceMatrix<double>::create(device, n, n));
  expect_recovery(CholeskyPlan<double>::create(device, n));
  expect_recovery(CholeskyPlan<float>::create(device, 10 * n / 1000, {.batch = 100'000}));
  expect_recovery(CholeskyPlan<float>::create(device, Index{1} << 40));
  expect_recovery(RefinementPlan::create(device, n));
  expect_recovery(cholesky_solve(device, a, a.block(0, 0, n, 1)));
  expect_recovery(cholesky_solve_only(device, a, a.block(0, 0, n, 1)));
  expect_recovery(cholesky_solve(device, a.block(0, 0, 1, 1), {&one, 1, n * n, 0, 0}));
}

CUDA_TEST("huge: the cache gives way to a request that needs its memory") {
  need_huge();
  target.device.release_workspace().value();
  Device device = target.open({.cache_bytes = target.device.info().memory_bytes});
  const auto tenth = static_cast<Index>(free_device_bytes() / sizeof(float) / 10);
  DeviceMatrix<float>::create(device, 5 * tenth, 1).value();
  CHECK(device.cached_bytes() > 0);
  CHECK(DeviceMatrix<float>::create(device, 7 * tenth, 1).has_value());
}

}  // namespace
}  // namespace gamhal::test
