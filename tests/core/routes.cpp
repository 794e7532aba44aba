// DeviceInfo's routes, GAMHAL_PROFILE, and the known-answer checks of an architecture that is not tested.
#include <algorithm>

#include "gamhal/gamhal.h"
#include "gamhal/gamhal.hpp"
#include "gamhal/handle.hpp"
#include "support/child.hpp"
#include "support/harness.hpp"

namespace gamhal::test {
namespace {

using Names = std::vector<std::string>;

/// The families that are left to the vendor, for a reason that has this phrase.
Names given_up(const Device& device, const std::string& phrase = "") {
  Names names;
  for (const auto& [family, kernels, reason] : device.info().routes) {
    if (kernels == Kernels::vendor && reason.find(phrase) != std::string::npos) names.push_back(family);
  }
  return names;
}

void expect_right_solve(Device& device) {
  constexpr Index n = 150;
  auto a = Matrix<double>::create(n, n).value();
  for (Index e = 0; e < n * n; ++e) a(e % n, e / n) = e % n == e / n ? n + 1 : 1;
  const auto x = cholesky_solve_only(device, a, view(std::vector<double>(n, 2 * n))).value();
  CHECK(std::ranges::all_of(x.elements(), [](double value) { return std::abs(value - 1) < 1e-13; }));
}

CONTRACT_TEST("a Device says whose kernels it uses, also in C") {
  const auto& routes = target.device.info().routes;
  REQUIRE(routes.size() == (target.is_cuda() ? 6 : 0));
  CHECK(given_up(target.device, "failed").empty());
  CHECK(given_up(target.device, "asked for").size() == (target.route == Route::cuda_vendor ? 5 : 0));

  gamhal_device* handle = nullptr;
  REQUIRE(make_handle(Device(target.device.backend()), &handle) == GAMHAL_OK);
  CHECK(gamhal_device_route_count(handle) == std::ssize(routes));
  gamhal_route route{sizeof(route), nullptr, 0, nullptr};
  for (std::int64_t k = 0; const KernelRoute& wanted : routes) {
    CHECK(gamhal_device_route(handle, k++, &route) == GAMHAL_OK);
    CHECK((route.family == wanted.family && route.reason == wanted.reason));
    CHECK(route.kernels == (wanted.kernels == Kernels::tuned ? GAMHAL_KERNELS_TUNED : GAMHAL_KERNELS_VENDOR));
  }
  CHECK(gamhal_device_route(handle, std::ssize(routes), &route) == GAMHAL_INVALID_ARGUMENT);
  gamhal_device_destroy(handle);
}

CHILD_TEST("slow fp64") {
  Device device = open_cuda().value();
  CHECK(given_up(device) == Names{"model_matrix", "fp4"});
  CHECK(given_up(device, "fp64 is slow") == Names{"model_matrix"});
  CHECK(device.info().routes[0].reason == "they passed their check on this card");
  expect_right_solve(device);
}

CHILD_TEST("an unknown profile") {
  const auto device = open_cuda();
  expect_error(device, Errc::invalid_argument);
  CHECK(device.error().detail.starts_with("GAMHAL_PROFILE is none of a100"));
}

HOST_TEST("a profile gives the routes of its card") {
  need_gpu();
  CHECK(child_passes("slow fp64", {"GAMHAL_PROFILE=l4"}));
  CHECK(child_passes("an unknown profile", {"GAMHAL_PROFILE=A-100"}));
}

CHILD_TEST("wrong products") {
  Device device = open_cuda().value();
  CHECK(given_up(device, "failed their check") == Names{"cholesky", "qr", "pivoting", "model_matrix", "design"});
  expect_right_solve(device);
  expect_error(Design::create(device, 3, std::array{Term{}}), Errc::device_unavailable);
}

CHILD_TEST("failing launches") {
  Device device = open_cuda().value();
  const Names failed = given_up(device, "failed their check");
  CHECK((std::ranges::count(failed, "cholesky") == 1 && std::ranges::count(failed, "qr") == 1));
  expect_right_solve(device);
}

CHILD_TEST("no code") {
  const auto device = open_cuda();
  expect_error(device, Errc::device_unavailable);
  CHECK(device.error().detail.ends_with("add 90 to the option gpu_archs"));
}

// Only the emulator can be made to fail, so its suite runs this by name.
CHILD_TEST("faults of a card") {
  CHECK(child_passes("wrong products", {"GAMHAL_PROFILE=a100", "GAMHAL_EMULATOR_FAULT=products"}));
  CHECK(child_passes("failing launches", {"GAMHAL_PROFILE=a100", "GAMHAL_EMULATOR_FAULT=shared"}));
  CHECK(child_passes("no code", {"GAMHAL_EMULATOR_FAULT=code"}));
}

}  // namespace
}  // namespace gamhal::test
