// The one-call QR functions: upload, plan, download, check.
#include "gamhal/qr.hpp"

#include <algorithm>

#include "hal/device.hpp"
#include "hal/qr.hpp"
#include "hal/staging.hpp"

namespace gamhal {
namespace {

template <class T>
Result<BatchedQr<T>> factor_batch(Device& device, HostView<const T> a, const BatchOptions& options) noexcept {
  return hal::public_call("batched_qr", [&]() -> Result<BatchedQr<T>> {
    GAMHAL_TRY(auto* backend, hal::backend_of(device));
    GAMHAL_TRY(hal::check_host_view("a", a));
    GAMHAL_TRY(auto plan, QrPlan<T>::create(device, a.rows, a.cols, {.batch = a.batch, .accuracy = options.accuracy}));

    BatchedQr<T> out;
    hal::Staging staging(*backend);
    GAMHAL_TRY(const auto device_a, staging.input(a));
    GAMHAL_TRY(out.qr, Matrix<T>::create(a.rows, a.cols, a.batch));
    staging.fetch(device_a, out.qr.view());
    GAMHAL_TRY(out.tau, Matrix<T>::create(std::min(a.rows, a.cols), 1, a.batch));
    GAMHAL_TRY(const auto device_tau, staging.output(out.tau.view()));

    GAMHAL_TRY(staging.upload());
    GAMHAL_TRY(plan.factor(device_a, device_tau));
    GAMHAL_TRY(staging.download());

    GAMHAL_TRY(out.status, hal::batch_outcome(plan, a.batch, options.partial));
    hal::poison_failed(out.qr.elements(), out.status);
    hal::poison_failed(out.tau.elements(), out.status);
    return out;
  });
}

template <class T>
Result<LeastSquaresSolution<T>> solve_batch(Device& device, HostView<const T> a, HostView<const T> b,
                                            const BatchOptions& options) noexcept {
  return hal::public_call("least_squares", [&]() -> Result<LeastSquaresSolution<T>> {
    GAMHAL_TRY(auto* backend, hal::backend_of(device));
    GAMHAL_TRY(hal::check_host_view("a", a));
    GAMHAL_TRY(hal::check_host_view("b", b));
    GAMHAL_TRY(hal::check_same_rows(hal::shape_of(a), "b", hal::shape_of(b)));
    GAMHAL_TRY(auto plan, QrPlan<T>::create(device, a.rows, a.cols, {.batch = a.batch, .accuracy = options.accuracy}));

    LeastSquaresSolution<T> out;
    hal::Staging staging(*backend);
    GAMHAL_TRY(const auto device_a, staging.input(a));
    GAMHAL_TRY(const auto device_b, staging.input(b));
    GAMHAL_TRY(const auto device_tau, staging.scratch<T>({std::min(a.rows, a.cols), 1, a.batch}));
    GAMHAL_TRY(out.x, Matrix<T>::create(a.cols, b.cols, a.batch));
    GAMHAL_TRY(const auto device_x, staging.output(out.x.view()));
    GAMHAL_TRY(const std::size_t norm_bytes, hal::dense_bytes({b.cols, 1, a.batch}, sizeof(double)));
    out.residual_norm.resize(norm_bytes / sizeof(double));
    GAMHAL_TRY(const auto device_norms,
               staging.output(HostView<double>::column(out.residual_norm.data(), b.cols).batched(a.batch, b.cols)));

    GAMHAL_TRY(staging.upload());
    GAMHAL_TRY(plan.factor(device_a, device_tau));
    GAMHAL_TRY(plan.least_squares(device_a, device_tau, device_b, device_x, device_norms));
    GAMHAL_TRY(staging.download());

    GAMHAL_TRY(out.status, hal::batch_outcome(plan, a.batch, options.partial));
    hal::poison_failed(out.x.elements(), out.status);
    hal::poison_failed(std::span(out.residual_norm), out.status);
    return out;
  });
}

}  // namespace

Result<BatchedQr<float>> batched_qr(Device& device, HostView<const float> a, const BatchOptions& options) noexcept {
  return factor_batch(device, a, options);
}
Result<BatchedQr<double>> batched_qr(Device& device, HostView<const double> a, const BatchOptions& options) noexcept {
  return factor_batch(device, a, options);
}
Result<LeastSquaresSolution<float>> least_squares(Device& device, HostView<const float> a, HostView<const float> b,
                                                  const BatchOptions& options) noexcept {
  return solve_batch(device, a, b, options);
}
Result<LeastSquaresSolution<double>> least_squares(Device& device, HostView<const double> a, HostView<const double> b,
                                                   const BatchOptions& options) noexcept {
  return solve_batch(device, a, b, options);
}

// The same on the default device.

Result<BatchedQr<float>> batched_qr(HostView<const float> a, const BatchOptions& options) noexcept {
  return hal::on_default_device("batched_qr", [&](Device& device) { return factor_batch(device, a, options); });
}
Result<BatchedQr<double>> batched_qr(HostView<const double> a, const BatchOptions& options) noexcept {
  return hal::on_default_device("batched_qr", [&](Device& device) { return factor_batch(device, a, options); });
}
Result<LeastSquaresSolution<float>> least_squares(HostView<const float> a, HostView<const float> b,
                                                  const BatchOptions& options) noexcept {
  return hal::on_default_device("least_squares", [&](Device& device) { return solve_batch(device, a, b, options); });
}
Result<LeastSquaresSolution<double>> least_squares(HostView<const double> a, HostView<const double> b,
                                                   const BatchOptions& options) noexcept {
  return hal::on_default_device("least_squares", [&](Device& device) { return solve_batch(device, a, b, options); });
}

}  // namespace gamhal
