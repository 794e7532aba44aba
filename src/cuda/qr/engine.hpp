// The CUDA engines of QrPlan. They differ in how they factor, and share the calls that use the factors.
#pragma once

#include <memory>
#include <utility>

#include "cuda/qr/kernels/kernels.hpp"
#include "cuda/qr/route.hpp"
#include "cuda/runtime/failure_log.hpp"
#include "hal/qr.hpp"

namespace gamhal::cuda {

/// What an engine is made of.
template <class T>
struct QrParts {
  std::shared_ptr<Context> context;
  FailureLog log;
  hal::QrShape shape;
  QrRoute route;
  Buffer<T> scratch;
  Buffer<int> words;
};

template <class T>
class QrEngine : public LoggingEngine<hal::QrEngine<T>> {
 public:
  explicit QrEngine(const QrParts<T>& parts)
      : LoggingEngine<hal::QrEngine<T>>(parts.context, parts.log),
        shape_(parts.shape),
        route_(parts.route),
        scratch_(parts.scratch),
        words_(parts.words) {}

  Result<> factor(hal::CallId call, DeviceView<T> a, DeviceView<T> tau) final;
  Result<> apply_q(hal::CallId call, const hal::QrFactors<T>& factors, DeviceView<T> c, bool transpose) final;
  Result<> form_q(hal::CallId call, const hal::QrFactors<T>& factors, DeviceView<T> q) final;
  Result<> least_squares(hal::CallId call, const hal::QrFactors<T>& factors, const hal::LeastSquares<T>& work) final;

 protected:
  /// Factors the members of one pass. The GPU is current. Their status has been cleared, unless the route is
  /// `tiny`, `small` or `panel`, whose kernels do that.
  virtual Result<> factor_pass(DeviceView<T> a, DeviceView<T> tau, const qr::Status& status) = 0;

  [[nodiscard]] const QrRoute& route() const noexcept { return route_; }
  [[nodiscard]] cudaStream_t stream() const noexcept { return this->context().stream(); }
  [[nodiscard]] T* scratch() const noexcept { return scratch_.get(); }
  [[nodiscard]] int* words() const noexcept { return words_.get(); }
  [[nodiscard]] Index panel_width() const noexcept { return route_.wide_blocks > 0 ? qr::wide_size : qr::tile_size; }

  /// Applies the reflectors of the panel that starts at column `first` to the same rows of `c`, which is scaled.
  Result<> apply_panel(const hal::QrFactors<T>& factors, Index first, DeviceView<T> c, bool transpose) const;
  /// The same for a panel of at most 32 columns that has been cut out, with the rows of `c` that it has.
  Result<> apply_narrow(const hal::QrFactors<T>& panel, DeviceView<T> c, bool transpose, qr::Skipped skipped) const;

 private:
  Result<> multiply(hal::CallId call, const hal::QrFactors<T>& factors, DeviceView<T> c, qr::Product product) const;
  /// For the members of one pass, and the columns of C from `first_column` on that fit the workspace.
  Result<> multiply_blocked(const hal::QrFactors<T>& factors, DeviceView<T> c, Index first_column, qr::Product product,
                            const qr::Status& status) const;

  hal::QrShape shape_;
  QrRoute route_;
  Buffer<T> scratch_;
  Buffer<int> words_;
};

/// Defined in vendor_engine.cpp and tuned_engine.cpp. The GPU must be current.
template <class T>
Result<std::unique_ptr<hal::QrEngine<T>>> make_vendor_qr(const QrParts<T>& parts);
template <class T>
Result<std::unique_ptr<hal::QrEngine<T>>> make_tuned_qr(const QrParts<T>& parts);

}  // namespace gamhal::cuda
