// The C ABI: its results, its errors, and its structs across releases.
#include <array>
#include <cmath>
#include <string>
#include <thread>

#include "c_abi/scenarios.hpp"
#include "support/cuda_tools.hpp"
#include "support/harness.hpp"

namespace gamhal::test {
namespace {

void expect_status(gamhal_status status, gamhal_status wanted, const std::string& phrase) {
  const std::string message = gamhal_last_message();
  INFO(message);
  CHECK(status == wanted);
  CHECK_MESSAGE(message.find(phrase) != std::string::npos, phrase);
}

void expect_invalid(gamhal_status status, const std::string& phrase) {
  expect_status(status, GAMHAL_INVALID_ARGUMENT, phrase);
}

gamhal_error last_error() {
  gamhal_error error{};
  error.size = sizeof error;
  REQUIRE(gamhal_last_error(&error) == GAMHAL_OK);
  return error;
}

/// [4 2; 2 10] x = (6, 12), so x = (1, 1).
struct Small {
  Owned<gamhal_device> owner;
  gamhal_device* device = owner.get();
  std::array<double, 4> entries{4, 2, 2, 10};
  std::array<double, 2> right{6, 12};
  std::array<double, 2> solution{-1, -1};
  gamhal_view a = gamhal_host_matrix(entries.data(), 2, 2);
  gamhal_view b = gamhal_host_matrix(right.data(), 2, 1);
  gamhal_view x = gamhal_host_matrix(solution.data(), 2, 1);
};

CONTRACT_TEST("every operation gives the known answer, on host and on device views") {
  const auto device = handle_for(target.open());
  CHECK(gamhal_device_name(device.get()) == target.device.info().name);
  for (const Scenario& scenario : scenarios()) {
    for (const Placement& at : scenario.placements(device.get())) {
      for (const Index n : sizes({3, 40, 140})) {
        INFO(std::string(scenario.name) << ", space " << at.space << ", type " << at.type << ", n " << n);
        try {
          scenario.run(at, n);
        } catch (const Refused&) {
          FAIL_CHECK(std::string(gamhal_last_message()));
        }
      }
    }
  }
}

CONTRACT_TEST("wrong arguments are named, and leave the outputs alone") {
  Small s{handle_for(target.open())};
  const auto solve = [&](gamhal_view a, gamhal_view x) { return gamhal_cholesky_solve_only(s.device, &a, &s.b, &x); };
  const auto with = [](gamhal_view view, auto field, auto value) {
    view.*field = value;
    return view;
  };
  expect_invalid(gamhal_cholesky_solve_only(nullptr, &s.a, &s.b, &s.x), "gamhal_cholesky_solve_only: ");
  expect_invalid(gamhal_cholesky_solve_only(s.device, &s.a, nullptr, &s.x), "b is NULL");
  expect_invalid(solve(with(s.a, &gamhal_view::type, GAMHAL_F32), s.x), "a must have the type GAMHAL_F64");
  expect_invalid(solve(with(s.a, &gamhal_view::space, GAMHAL_DEVICE), s.x), "a must have the space GAMHAL_HOST");
  expect_invalid(solve(with(s.a, &gamhal_view::rows, -2), s.x), "-2");
  expect_invalid(solve(s.a, with(s.x, &gamhal_view::rows, 1)), "1 x 1");
  expect_invalid(solve(s.a, with(s.x, &gamhal_view::row_stride, 0)), "x");
  expect_invalid(solve(s.a, with(s.x, &gamhal_view::data, nullptr)), "x");
  expect_invalid(gamhal_cholesky_logdet(s.device, &s.a, nullptr), "logdet is NULL");
  const gamhal_view untyped = with(s.a, &gamhal_view::type, 0);
  expect_invalid(gamhal_batched_cholesky(s.device, &untyped, &s.a, nullptr, nullptr, nullptr), "the type is 0");

  auto* plan = reinterpret_cast<gamhal_plan*>(s.device);
  expect_invalid(gamhal_family_plan_create(s.device, 3, &plan), "family is 3");
  CHECK(plan == nullptr);
  expect_invalid(gamhal_penalty_plan_create(s.device, 2, nullptr, 1, &plan), "blocks is NULL");
  expect_invalid(gamhal_refinement_plan_create(s.device, 2, nullptr), "out is NULL");
  expect_invalid(gamhal_plan_check(nullptr), "plan is NULL");
  const auto cholesky = make_plan(gamhal_cholesky_plan_create, s.device, GAMHAL_F64, 2, 1, nullptr);
  expect_invalid(gamhal_qr_plan_factor(cholesky.get(), &s.a, &s.x), "another kind");
  expect_invalid(gamhal_cholesky_plan_solve(cholesky.get(), &s.b, &s.x), "no factor");
  const gamhal_view nowhere = with(s.a, &gamhal_view::space, 0);
  expect_invalid(gamhal_cholesky_plan_factor(cholesky.get(), &nowhere), "GAMHAL_HOST or GAMHAL_DEVICE");
  call(gamhal_cholesky_plan_factor, cholesky.get(), &s.a);
  std::array<gamhal_member_status, 2> status{};
  expect_invalid(gamhal_plan_member_status(cholesky.get(), status.data(), 2), "the batch has 1");
  CHECK(s.solution == std::array{-1.0, -1.0});

  gamhal_buffer* buffer = nullptr;
  CHECK(gamhal_buffer_create(s.device, GAMHAL_F64, Index{1} << 40, Index{1} << 40, 1, &buffer) == GAMHAL_OUT_OF_MEMORY);
  gamhal_buffer_destroy(buffer);
}

CONTRACT_TEST("a numerical failure has its pivot, member and call, and belongs to its thread") {
  Small s{handle_for(target.open())};
  const std::array<double, 8> pair{4, 2, 2, 10, 1, 1, 1, 1};
  std::array<double, 8> lower{};
  const gamhal_view a{pair.data(), GAMHAL_F64, GAMHAL_HOST, 2, 2, 2, 1, 2, 4};
  gamhal_view l = a;
  l.data = lower.data();
  expect_status(gamhal_batched_cholesky(s.device, &a, &l, nullptr, nullptr, nullptr), GAMHAL_NOT_POSITIVE_DEFINITE,
                "at pivot 2 in batch member 2");
  CHECK((last_error().pivot == 1 && last_error().member == 1 && last_error().call == -1 && lower[0] == 0));
  std::jthread([] { CHECK((last_error().code == GAMHAL_OK && *gamhal_last_message() == '\0')); }).join();

  std::array<gamhal_member_status, 2> status{};
  call(gamhal_batched_cholesky, s.device, &a, &l, nullptr, nullptr, status.data());
  CHECK((status[0].code == GAMHAL_OK && status[1].code == GAMHAL_NOT_POSITIVE_DEFINITE && status[1].pivot == 1));
  CHECK((lower[3] == 3 && std::isnan(lower[4])));

  // A host output may not pass for a success, even though the failure came in an earlier call.
  const auto plan = make_plan(gamhal_cholesky_plan_create, s.device, GAMHAL_F64, 2, 1, nullptr);
  s.entries[3] = 1;
  call(gamhal_cholesky_plan_factor, plan.get(), &s.a);
  expect_status(gamhal_cholesky_plan_solve(plan.get(), &s.b, &s.x), GAMHAL_NOT_POSITIVE_DEFINITE, "factor");
  CHECK(last_error().call == 0);
  CHECK(gamhal_cholesky_plan_solve(plan.get(), &s.b, &s.x) == GAMHAL_NOT_POSITIVE_DEFINITE);
}

CONTRACT_TEST("structs may be shorter or longer than this release's") {
  Small s{handle_for(target.open())};
  struct {
    gamhal_refinement_options known;
    std::int64_t later;
  } options{};
  gamhal_refinement_report report{};
  const auto solve = [&] {
    return gamhal_iterative_refinement_cholesky_solve(s.device, &s.a, &s.b, &s.x, &options.known, &report);
  };
  report.size = 2 * sizeof(std::int64_t);
  report.fallback = -7;
  options.known.start = GAMHAL_ROUTE_FP64;
  expect_invalid(solve(), "options: size is 0");

  options.known.size = sizeof options;
  CHECK((solve() == GAMHAL_OK && report.route == GAMHAL_ROUTE_FP64 && report.fallback == -7));
  options.later = 1;
  expect_invalid(solve(), std::string("gamhal ") + gamhal_version() + " does not have");
  options.known.size = offsetof(gamhal_refinement_options, start);
  CHECK((solve() == GAMHAL_OK && report.route != GAMHAL_ROUTE_FP64));
  options.known.max_steps = Index{1} << 32;
  expect_invalid(solve(), "max_steps is 4294967296");
  report.size = 0;
  expect_invalid(solve(), "report: size is 0");
}

CONTRACT_TEST("a plan and a buffer outlive their device") {
  Small s{handle_for(target.open())};
  const auto plan = make_plan(gamhal_cholesky_plan_create, s.device, GAMHAL_F64, 2, 1, nullptr);
  const CArray a({s.device, GAMHAL_DEVICE}, 2, 2, [&](Index i, Index j) { return s.entries.at(i + 2 * j); });
  s.owner.reset();
  call(gamhal_cholesky_plan_factor_and_solve, plan.get(), a, &s.b, &s.x, nullptr);
  CHECK((s.solution[0] == doctest::Approx(1) && s.solution[1] == doctest::Approx(1)));
}

HOST_TEST("the devices open, or say why not") {
  gamhal_device* device = nullptr;
  call(gamhal_open_reference, &device);
  CHECK(std::string(gamhal_device_name(device)) == "reference (Eigen)");
  gamhal_device_destroy(device);

  Index count = -1;
  const BackendStatus status = backend_status();
  CHECK(gamhal_cuda_device_count(&count) == (status.devices.empty() ? GAMHAL_DEVICE_UNAVAILABLE : GAMHAL_OK));
  CHECK(count == std::ssize(status.devices));
  gamhal_cuda_options options{};
  options.size = sizeof options;
  options.ordinal = count;
  expect_status(gamhal_open_cuda(&options, &device), GAMHAL_DEVICE_UNAVAILABLE, status.reason);
  CHECK(device == nullptr);
  options.stream = 1;
  expect_invalid(gamhal_open_cuda(&options, &device), "has_stream");
}

CUDA_TEST("the options of a CUDA device take effect") {
  const auto stream = make_stream();
  gamhal_cuda_options options{};
  options.size = sizeof options;
  options.has_stream = options.has_cache_bytes = 1;
  options.stream = reinterpret_cast<std::uintptr_t>(stream.get());
  options.kernels = target.route == Route::cuda_vendor ? GAMHAL_KERNELS_VENDOR : GAMHAL_KERNELS_TUNED;
  gamhal_device* device = nullptr;
  call(gamhal_open_cuda, &options, &device);
  Small s{{device, gamhal_device_destroy}};
  call(gamhal_cholesky_solve_only, device, &s.a, &s.b, &s.x);
  CHECK(s.solution[1] == doctest::Approx(1));
  CHECK((gamhal_device_stream(device) == options.stream && gamhal_device_cached_bytes(device) == 0));
}

}  // namespace
}  // namespace gamhal::test
