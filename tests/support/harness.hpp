// Test cases that run on every backend and route, and skips that are counted as skips.
#pragma once

#include <doctest/doctest.h>

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "gamhal/device.hpp"

namespace gamhal::test {

enum class Route : std::uint8_t { reference, cuda_tuned, cuda_vendor };

/// Where a contract test runs.
struct Target {
  Route route;
  Device& device;  ///< Shared by all the cases of this route.

  [[nodiscard]] bool is_cuda() const { return route != Route::reference; }
  /// Another Device on this route. The route sets `kernels`; the reference ignores all the options.
  [[nodiscard]] Device open(CudaOptions options = {}) const;
};

/// Ends the case, which counts as skipped. For use in the macros below, not in a plain TEST_CASE.
[[noreturn]] void skip(const std::string& reason);
/// Skips without a GPU, or fails under --require-gpu.
void need_gpu();
/// Whether "the GPU" is the CPU emulation of tests/emulator, which has no cuSOLVER and no graphs.
bool on_emulator();
/// Skips without --huge.
void need_huge();
/// Skips if `size` is above --max-size. A size is a matrix's longer side, or a count of members or of repeats.
void need_size(Index size);
/// A path under $GAMHAL_DATA, such as "gam/coal_pois_ps/H.mtx". Skips if that folder is absent.
std::filesystem::path data_path(const std::string& relative);

/// Whether a sweep should include `size`. A case that is left with nothing to check counts as skipped.
bool fits(Index size);
/// Those of `all` that fit.
std::vector<Index> sizes(std::vector<Index> all);

/// Checks `measured <= limit`, which NaN fails. Like the other `expect` functions, it ends a case that keeps failing.
void expect_at_most(double measured, double limit, const char* what);
void expect(bool holds, const char* what);

namespace detail {
void expect_error(const Error* error, Errc code, std::optional<Index> pivot, std::optional<Index> member);
void run_on(Route route, void (*body)(const Target&));
void run_skippable(void (*body)());
}  // namespace detail

/// Checks that the call failed with this code and, where they are given, at this pivot and member.
template <class T>
void expect_error(const Result<T>& result, Errc code, std::optional<Index> pivot = {},
                  std::optional<Index> member = {}) {
  detail::expect_error(result ? nullptr : &result.error(), code, pivot, member);
}

}  // namespace gamhal::test

#define GAMHAL_TEST_ON(label, route, body) \
  TEST_CASE(label) { ::gamhal::test::detail::run_on(::gamhal::test::Route::route, body); }

#define GAMHAL_TEST_BODY(body) static void body([[maybe_unused]] const ::gamhal::test::Target& target)

#define GAMHAL_CUDA_TEST(name, body)                      \
  GAMHAL_TEST_BODY(body);                                 \
  GAMHAL_TEST_ON("cuda-tuned: " name, cuda_tuned, body)   \
  GAMHAL_TEST_ON("cuda-vendor: " name, cuda_vendor, body) \
  GAMHAL_TEST_BODY(body)

#define GAMHAL_CONTRACT_TEST(name, body)              \
  GAMHAL_TEST_BODY(body);                             \
  GAMHAL_TEST_ON("reference: " name, reference, body) \
  GAMHAL_CUDA_TEST(name, body)

#define GAMHAL_HOST_TEST(name, body)                                        \
  static void body();                                                       \
  TEST_CASE("host: " name) { ::gamhal::test::detail::run_skippable(body); } \
  static void body()

/// The cases "reference: NAME", "cuda-tuned: NAME" and "cuda-vendor: NAME". The body has a `const Target& target`.
#define CONTRACT_TEST(name) GAMHAL_CONTRACT_TEST(name, DOCTEST_ANONYMOUS(contract_test_))
/// The two CUDA cases alone.
#define CUDA_TEST(name) GAMHAL_CUDA_TEST(name, DOCTEST_ANONYMOUS(cuda_test_))
/// The one case "host: NAME", which has no route.
#define HOST_TEST(name) GAMHAL_HOST_TEST(name, DOCTEST_ANONYMOUS(host_test_))
