// The one-call Cholesky functions: upload, plan, download, check.
#include "gamhal/cholesky.hpp"

#include <utility>

#include "gamhal/refinement.hpp"
#include "hal/cholesky.hpp"
#include "hal/device.hpp"
#include "hal/host_solve.hpp"
#include "hal/refinement.hpp"
#include "hal/staging.hpp"

namespace gamhal {
namespace {

using Input = HostView<const double>;

/// An empty `b` with the rows and batch size of `a`.
template <class T>
HostView<const T> no_right_hand_side(HostView<const T> a) {
  return HostView<const T>::col_major(nullptr, a.rows, 0).batched(a.batch, 0);
}

struct Wanted {
  bool logdet = false;
  bool lower = false;
};

template <class T>
struct Outputs {
  Matrix<T> x;
  Matrix<T> lower;
  std::vector<double> logdet;
  std::vector<MemberStatus> status;
};

template <class T>
Result<> check_arguments(HostView<const T> a, HostView<const T> b) {
  GAMHAL_TRY(hal::check_host_view("a", a));
  GAMHAL_TRY(hal::check_host_view("b", b));
  return hal::check_system(hal::shape_of(a), hal::shape_of(b));
}

template <class T>
Result<Outputs<T>> run(Device& device, HostView<const T> a, HostView<const T> b, Wanted wanted,
                       const BatchOptions& options) {
  GAMHAL_TRY(auto* backend, hal::backend_of(device));
  GAMHAL_TRY(check_arguments(a, b));
  GAMHAL_TRY(auto plan, CholeskyPlan<T>::create(device, a.rows, {.batch = a.batch, .accuracy = options.accuracy}));

  Outputs<T> out;
  hal::Staging staging(*backend);
  GAMHAL_TRY(const auto device_a, staging.room_for(a));
  GAMHAL_TRY(auto upload_lines, staging.send_lower(a, device_a));
  GAMHAL_TRY(const auto device_x, staging.input(b));
  GAMHAL_TRY(out.x, Matrix<T>::create(b.rows, b.cols, b.batch));
  staging.fetch(device_x, out.x.view());
  out.logdet.resize(wanted.logdet ? static_cast<std::size_t>(a.batch) : 0);
  GAMHAL_TRY(const auto device_logdet, staging.output(view(out.logdet)));

  GAMHAL_TRY(staging.upload());
  GAMHAL_TRY(hal::CholeskyPlanAccess<T>::factor_and_solve(plan, {device_a, std::move(upload_lines)}, device_x, device_x,
                                                          device_logdet));
  if (wanted.lower) {
    // The copy of A is spent, so L can take its place.
    const auto device_lower = DeviceView<T>::col_major(device_a.data, a.rows, a.rows).batched(a.batch, a.rows * a.rows);
    GAMHAL_TRY(out.lower, Matrix<T>::create(a.rows, a.rows, a.batch));
    GAMHAL_TRY(plan.lower(device_lower));
    staging.fetch(device_lower, out.lower.view());
  }
  GAMHAL_TRY(staging.download());

  GAMHAL_TRY(out.status, hal::batch_outcome(plan, a.batch, options.partial));
  hal::poison_failed(out.x.elements(), out.status);
  hal::poison_failed(out.lower.elements(), out.status);
  hal::poison_failed(std::span(out.logdet), out.status);
  return out;
}

Result<> check_single(Input a) {
  return a.batch == 1 ? ok() : hal::invalid("a is " + hal::to_string(hal::shape_of(a)) + ", but must be one matrix");
}

Result<CholeskySolution> solve_single(Device& device, Input a, Input b, bool with_logdet) {
  GAMHAL_TRY(check_single(a));
  GAMHAL_TRY(auto* backend, hal::backend_of(device));
  GAMHAL_TRY(check_arguments(a, b));
  if (!a.empty()) {
    CholeskySolution solution{};
    GAMHAL_TRY(const bool solved, backend->solve_on_host_memory({a, b, with_logdet, &solution}));
    if (solved) return solution;
  }
  GAMHAL_TRY(auto out, run(device, a, b, {.logdet = with_logdet}, {}));
  return CholeskySolution{std::move(out.x), with_logdet ? out.logdet.front() : 0};
}

template <class T>
Result<BatchedCholesky<T>> factor_batch(Device& device, HostView<const T> a, const BatchOptions& options) noexcept {
  return hal::public_call("batched_cholesky", [&]() -> Result<BatchedCholesky<T>> {
    GAMHAL_TRY(auto out, run(device, a, no_right_hand_side(a), {.logdet = true, .lower = true}, options));
    return BatchedCholesky<T>{std::move(out.lower), std::move(out.logdet), std::move(out.status)};
  });
}

template <class T>
Result<BatchedCholeskySolution<T>> solve_batch(Device& device, HostView<const T> a, HostView<const T> b,
                                               const BatchOptions& options) noexcept {
  return hal::public_call("batched_cholesky_solve", [&]() -> Result<BatchedCholeskySolution<T>> {
    GAMHAL_TRY(auto out, run(device, a, b, {.logdet = true}, options));
    return BatchedCholeskySolution<T>{std::move(out.x), std::move(out.logdet), std::move(out.status)};
  });
}

}  // namespace

Result<CholeskySolution> cholesky_solve(Device& device, Input a, Input b) noexcept {
  return hal::public_call("cholesky_solve", [&] { return solve_single(device, a, b, true); });
}

Result<Matrix<double>> cholesky_solve_only(Device& device, Input a, Input b) noexcept {
  return hal::public_call("cholesky_solve_only", [&]() -> Result<Matrix<double>> {
    GAMHAL_TRY(auto* backend, hal::backend_of(device));
    if (backend->refinement_pays(a.rows, b.cols)) {
      GAMHAL_TRY(auto refined, iterative_refinement_cholesky_solve(device, a, b));
      return std::move(refined.x);
    }
    GAMHAL_TRY(auto out, solve_single(device, a, b, false));
    return std::move(out.x);
  });
}

Result<double> cholesky_logdet(Device& device, Input a) noexcept {
  return hal::public_call("cholesky_logdet", [&]() -> Result<double> {
    GAMHAL_TRY(const auto out, solve_single(device, a, no_right_hand_side(a), true));
    return out.logdet;
  });
}

Result<Matrix<double>> cholesky_lower(Device& device, Input a) noexcept {
  return hal::public_call("cholesky_lower", [&]() -> Result<Matrix<double>> {
    GAMHAL_TRY(check_single(a));
    GAMHAL_TRY(auto out, run(device, a, no_right_hand_side(a), {.lower = true}, {}));
    return std::move(out.lower);
  });
}

Result<BatchedCholesky<float>> batched_cholesky(Device& device, HostView<const float> a,
                                                const BatchOptions& options) noexcept {
  return factor_batch(device, a, options);
}
Result<BatchedCholesky<double>> batched_cholesky(Device& device, Input a, const BatchOptions& options) noexcept {
  return factor_batch(device, a, options);
}
Result<BatchedCholeskySolution<float>> batched_cholesky_solve(Device& device, HostView<const float> a,
                                                              HostView<const float> b,
                                                              const BatchOptions& options) noexcept {
  return solve_batch(device, a, b, options);
}
Result<BatchedCholeskySolution<double>> batched_cholesky_solve(Device& device, Input a, Input b,
                                                               const BatchOptions& options) noexcept {
  return solve_batch(device, a, b, options);
}

// The same on the default device.

Result<CholeskySolution> cholesky_solve(Input a, Input b) noexcept {
  return hal::on_default_device("cholesky_solve", [&](Device& device) { return cholesky_solve(device, a, b); });
}
Result<Matrix<double>> cholesky_solve_only(Input a, Input b) noexcept {
  return hal::on_default_device("cholesky_solve_only",
                                [&](Device& device) { return cholesky_solve_only(device, a, b); });
}
Result<double> cholesky_logdet(Input a) noexcept {
  return hal::on_default_device("cholesky_logdet", [&](Device& device) { return cholesky_logdet(device, a); });
}
Result<Matrix<double>> cholesky_lower(Input a) noexcept {
  return hal::on_default_device("cholesky_lower", [&](Device& device) { return cholesky_lower(device, a); });
}
Result<BatchedCholesky<float>> batched_cholesky(HostView<const float> a, const BatchOptions& options) noexcept {
  return hal::on_default_device("batched_cholesky", [&](Device& device) { return factor_batch(device, a, options); });
}
Result<BatchedCholesky<double>> batched_cholesky(Input a, const BatchOptions& options) noexcept {
  return hal::on_default_device("batched_cholesky", [&](Device& device) { return factor_batch(device, a, options); });
}
Result<BatchedCholeskySolution<float>> batched_cholesky_solve(HostView<const float> a, HostView<const float> b,
                                                              const BatchOptions& options) noexcept {
  return hal::on_default_device("batched_cholesky_solve",
                                [&](Device& device) { return solve_batch(device, a, b, options); });
}
Result<BatchedCholeskySolution<double>> batched_cholesky_solve(Input a, Input b, const BatchOptions& options) noexcept {
  return hal::on_default_device("batched_cholesky_solve",
                                [&](Device& device) { return solve_batch(device, a, b, options); });
}

}  // namespace gamhal
