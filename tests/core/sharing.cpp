// Sharing a process: other users' contexts, captures and resets, the environment, and libraries that are opened late.
#include <algorithm>
#include <cmath>
#include <fstream>
#include <future>
#include <iterator>
#include <numeric>
#include <optional>
#include <string>

#include "gamhal/cholesky.hpp"
#include "gamhal/model_matrix.hpp"
#include "support/child.hpp"
#include "support/context_tools.hpp"
#include "support/cuda_tools.hpp"
#include "support/harness.hpp"
#include "support/spd.hpp"

namespace gamhal::test {
namespace {

constexpr Index order = 70;

template <class T>
bool all_equal(const Matrix<T>& matrix, T value) {
  return std::ranges::all_of(matrix.elements(), [&](T element) { return element == value; });
}

/// Whether the solution of 4I x = 1 is right.
template <class T = double>
Result<bool> solves(Device& device) {
  const auto solved = batched_cholesky_solve(device, identity<T>(order, 1, 4).view(), ones<T>(order).view());
  if (!solved) return solved.error();
  return all_equal(solved.value().x, T{0.25});
}

Device open_vendor() { return open_cuda({.kernels = Kernels::vendor}).value(); }

template <class T>
void expect_unavailable(const Result<T>& result, const std::string& cause) {
  expect_error(result, Errc::device_unavailable);
  if (!result) CHECK_MESSAGE(result.error().message().find(cause) != std::string::npos, result.error().message());
}

HOST_TEST("the per-thread stream is refused") {
  expect_error(open_cuda({.stream = per_thread_stream()}), Errc::invalid_argument);
}

CUDA_TEST("a capture on another stream survives a Device's whole life") {
  const auto stream = make_stream();
  auto marks = upload(target.device, ones<float>(8).view()).value();
  target.device.synchronize().value();
  const auto whole_life = [&] {
    Device device = target.open();
    return solves(device).value() && device.release_workspace() && solves(device).value();
  };
  const auto replay = capture(stream.get(), [&] {
    queue_fill(stream.get(), marks.data(), 0, 8 * sizeof(float));
    CHECK(std::async(std::launch::async, whole_life).get());
    CHECK(whole_life());
  });
  replay();
  Device reader = target.open({.stream = stream.get()});
  CHECK(all_equal(download(reader, marks).value(), 0.0F));
}

CUDA_TEST("a product that first needs cuBLAS during a capture is captured") {
  const auto stream = make_blocking_stream();
  Device device = target.open({.stream = stream.get()});
  const auto x = upload(device, ones<double>(order, order).view()).value();
  auto out = DeviceMatrix<double>::create(device, order, order).value();
  auto plan = ModelMatrixPlan::create(device, order, order).value();
  capture(stream.get(), [&] { plan.multiply(x, x, out).value(); })();
  plan.check().value();
  CHECK(all_equal(download(device, out).value(), double{order}));
}

CUDA_TEST("a thread keeps its own context or its lack of one") {
  const auto keeps = [&](CUctx_st* context) {
    std::optional device = target.open();
    const bool kept = current_context() == context && solves(*device).value() && current_context() == context;
    device.reset();
    return kept && current_context() == context;
  };
  CHECK(std::async(std::launch::async, keeps, nullptr).get());
  CHECK(std::async(std::launch::async, [&] { return keeps(make_own_context().get()); }).get());
}

CHILD_TEST("a reset") {
  const auto a = identity<double>(order);
  std::optional device = open_vendor();
  std::optional matrix = upload(*device, a).value();
  std::optional plan = CholeskyPlan<double>::create(*device, order).value();
  CHECK(solves(*device).value());
  CHECK(cholesky_logdet(a).value() == 0);

  reset_gpu();
  expect_unavailable(solves(*device), "reset");
  CHECK(cholesky_logdet(a).value() == 0);
  Device fresh = open_vendor();
  const auto kept = upload(fresh, ones<double>(order, order).view()).value();
  expect_error(plan->factor(*matrix), Errc::device_unavailable);
  expect_error(plan->check(), Errc::device_unavailable);

  // The old objects' addresses may now be the new ones'.
  plan.reset();
  matrix.reset();
  device.reset();
  CHECK(solves(fresh).value());
  CHECK(all_equal(download(fresh, kept).value(), 1.0));
  reset_gpu();  // As many programs do before they exit, with the default Device still open.
}

HOST_TEST("a reset ends the open Devices and the default one opens again") {
  need_gpu();
  CHECK(child_passes("a reset"));
}

CHILD_TEST("a static Device") {
  static std::optional<Device> device;
  device = open_vendor();
  CHECK(solves(*device).value());
}

HOST_TEST("a Device may outlive the libraries at exit") {
  need_gpu();
  CHECK(child_passes("a static Device"));
}

CHILD_TEST("fp64 is emulated") {
  Device tuned = open_cuda().value();
  Device vendor = open_vendor();
  expect_unavailable(solves<double>(vendor), "CUBLAS_EMULATE_DOUBLE_PRECISION");
  CHECK(solves<float>(vendor).value());
  CHECK(solves<double>(tuned).value());
  if (on_emulator()) return;

  // On some cards the route of the largest orders updates by cuBLAS. A is n I + v vᵀ, and X is all ones.
  constexpr Index n = 12288;
  std::vector<double> v(n);
  for (Index i = 0; i < n; ++i) v[i] = std::sin(static_cast<double>(i));
  const double sum = std::reduce(v.begin(), v.end());
  auto a = Matrix<double>::create(n, n).value();
  auto b = Matrix<double>::create(n, 200).value();
  for (Index j = 0; j < n; ++j) {
    double* const column = &a(0, j);
    for (Index i = j; i < n; ++i) column[i] = v[i] * v[j] + (i == j ? n : 0);
    for (Index k = 0; k < b.cols(); ++k) b(j, k) = n + v[j] * sum;
  }
  const auto solved = cholesky_solve(tuned, a, b);
  if (solved) {
    CHECK(std::ranges::all_of(solved.value().x.elements(), [](double x) { return std::abs(x - 1) < 1e-13; }));
  } else {
    expect_unavailable(solved, "CUBLAS_EMULATE_DOUBLE_PRECISION");
  }
}

CHILD_TEST("fp32 is overridden") {
  Device vendor = open_vendor();
  expect_unavailable(solves<float>(vendor), "NVIDIA_TF32_OVERRIDE");
  CHECK(solves<double>(vendor).value());
}

HOST_TEST("a variable that lowers the accuracy of cuBLAS is named and only its calls are refused") {
  need_gpu();
  CHECK(child_passes("fp64 is emulated",
                     {"CUBLAS_EMULATE_DOUBLE_PRECISION=1", "CUBLAS_FIXEDPOINT_EMULATION_MANTISSA_BIT_COUNT=16",
                      "CUBLAS_EMULATION_STRATEGY=eager", "NVIDIA_TF32_OVERRIDE=0"}));
  CHECK(child_passes("fp32 is overridden", {"NVIDIA_TF32_OVERRIDE=1"}));
}

/// The calls of a small fit, on gamhal's own kernels.
void use_own_kernels() {
  Device device = open_cuda().value();
  CHECK(solves(device).value());
  const auto by_vendor = [](const KernelRoute& route) {
    return route.family == "model_matrix" && route.kernels == Kernels::vendor;
  };
  if (std::ranges::any_of(device.info().routes, by_vendor)) return;  // As where fp64 is slow.
  const auto x = upload(device, ones<double>(order, 3).view()).value();
  auto gram = DeviceMatrix<double>::create(device, 3, 3).value();
  ModelMatrixPlan::create(device, order, 3).value().gram(x, {.xtwx = gram}).value();
  CHECK(all_equal(download(device, gram).value(), double{order}));
}

bool is_loaded(const std::string& library) {
  std::ifstream maps("/proc/self/maps");
  return std::string(std::istreambuf_iterator<char>(maps), {}).find(library) != std::string::npos;
}

CHILD_TEST("libraries on demand") {
  use_own_kernels();
  CHECK((!is_loaded("libcublas") && !is_loaded("libcusolver")));
  Device vendor = open_vendor();
  CHECK(solves(vendor).value());
  CHECK((is_loaded("libcublas") && is_loaded("libcusolver")));
}

CHILD_TEST("no libraries") {
  use_own_kernels();
  Device vendor = open_vendor();
  expect_unavailable(solves(vendor), "libabsent.so");
}

HOST_TEST("only a call that needs cuBLAS or cuSOLVER opens them") {
  need_gpu();
  CHECK((on_emulator() ? child_passes("no libraries", {"GAMHAL_EMULATOR_VENDOR=absent"})
                       : child_passes("libraries on demand")));
}

}  // namespace
}  // namespace gamhal::test
