#include "cuda/qr/engine.hpp"

#include <algorithm>
#include <type_traits>

#include "cuda/primitives/copy.hpp"
#include "cuda/qr/kernels/wide.hpp"
#include "cuda/runtime/backend.hpp"

namespace gamhal::cuda {
namespace {

template <class T>
Result<std::unique_ptr<hal::QrEngine<T>>> make(const std::shared_ptr<Context>& context, const hal::QrShape& shape) {
  GAMHAL_TRY(const auto scope, context->enter());
  int largest_cluster = 1;
  if (const GpuTraits& gpu = context->gpu(); gpu.runs(KernelFamily::qr) && gpu.clusters) {
    GAMHAL_TRY(
        checked(qr::find_largest_cluster<T>(most_qr_warps(gpu, sizeof(T)), largest_cluster), "loading the QR kernels"));
  }
  const QrRoute route = choose_qr_route(context->gpu(), shape, sizeof(T), largest_cluster);
  const bool looks_left = route.kernel == QrKernel::left_looking ||
                          (route.kernel == QrKernel::tall && route.tall_columns < shape.reflectors());
  const Index counters = looks_left ? 1 + route.factor.members * route.cluster.ranks : 0;
  GAMHAL_TRY(auto log, FailureLog::create(context, shape.batch, counters));
  QrParts<T> parts{context, std::move(log), shape, route, nullptr, nullptr};
  if (route.scratch_elements() > 0) {
    GAMHAL_TRY(parts.scratch, context->allocate<T>(route.scratch_elements()));
  }
  if (route.scratch_words() > 0) {
    GAMHAL_TRY(parts.words, context->allocate<int>(route.scratch_words()));
  }
  const bool vendor = route.kernel == QrKernel::vendor_batched || route.kernel == QrKernel::vendor_looped;
  return vendor ? make_vendor_qr(parts) : make_tuned_qr(parts);
}

}  // namespace

template <class T>
Result<> QrEngine<T>::factor(hal::CallId call, DeviceView<T> a, DeviceView<T> tau) {
  GAMHAL_TRY(const auto scope, this->context().enter());
  if (route_.kernel != QrKernel::tiny && route_.kernel != QrKernel::small && route_.kernel != QrKernel::panel) {
    GAMHAL_TRY(this->log().clear_members());
  }
  if (route_.kernel == QrKernel::none) return ok();
  for (Index first = 0; first < a.batch; first += route_.factor.members) {
    const Index count = std::min(route_.factor.members, a.batch - first);
    GAMHAL_TRY(
        factor_pass(a.members(first, count), tau.members(first, count), {this->log().reporter(call), first, true}));
  }
  return ok();
}

template <class T>
Result<> QrEngine<T>::apply_q(hal::CallId call, const hal::QrFactors<T>& factors, DeviceView<T> c, bool transpose) {
  GAMHAL_TRY(const auto scope, this->context().enter());
  return multiply(call, factors, c, transpose ? qr::Product::q_transposed : qr::Product::q);
}

template <class T>
Result<> QrEngine<T>::form_q(hal::CallId call, const hal::QrFactors<T>& factors, DeviceView<T> q) {
  GAMHAL_TRY(const auto scope, this->context().enter());
  return multiply(call, factors, q, qr::Product::form_q);
}

template <class T>
Result<> QrEngine<T>::least_squares(hal::CallId call, const hal::QrFactors<T>& factors,
                                    const hal::LeastSquares<T>& work) {
  GAMHAL_TRY(const auto scope, this->context().enter());
  const qr::Status status{this->log().reporter(call), 0, false};
  const qr::Substitution<T> job{factors.qr, work.b, work.x, work.residual_norm, hal::rank_tolerance<T>(shape_.m),
                                status};
  if (shape_.m <= qr::short_rows) return checked(qr::solve_short(stream(), factors.tau, work.b, job), "solving");
  if (!work.b.empty()) {
    GAMHAL_TRY(multiply(call, factors, work.b, qr::Product::q_transposed));
  }
  return checked(qr::substitute(stream(), job, reinterpret_cast<double*>(scratch())), "solving with R");
}

template <class T>
Result<> QrEngine<T>::apply_panel(const hal::QrFactors<T>& factors, Index first, DeviceView<T> c,
                                  bool transpose) const {
  const Index width = std::min(panel_width(), shape_.reflectors() - first);
  const Index rows = shape_.m - first;
  const hal::QrFactors<T> panel{factors.qr.block(first, first, rows, width), factors.tau.block(first, 0, width, 1)};
  c = c.block(first, 0, rows, c.cols);
  if constexpr (std::is_same_v<T, double>) {
    if (route_.wide_blocks > 0) {
      return checked(qr::update_wide(stream(), {panel.qr, panel.tau, c, transpose, {scratch(), route_.wide_blocks}}),
                     "applying a wide block of reflectors");
    }
  }
  return apply_narrow(panel, c, transpose, {});
}

template <class T>
Result<> QrEngine<T>::apply_narrow(const hal::QrFactors<T>& panel, DeviceView<T> c, bool transpose,
                                   qr::Skipped skipped) const {
  return checked(qr::update_blocked<T>(stream(), {panel.qr, panel.tau, c, transpose, scratch(),
                                                  route_.tuning.update_blocks, route_.updates_in_two_turns, skipped}),
                 "applying a block of reflectors");
}

template <class T>
Result<> QrEngine<T>::multiply(hal::CallId call, const hal::QrFactors<T>& factors, DeviceView<T> c,
                               qr::Product product) const {
  const Reporter reporter = this->log().reporter(call);
  if (!multiplies_blocked(route_, shape_, c.cols)) {
    const auto kernel = shape_.m <= qr::short_rows ? qr::multiply_short<T> : qr::multiply_unblocked<T>;
    return checked(kernel(stream(), factors.qr, factors.tau, c, product, {reporter, 0, false}),
                   "applying the reflectors");
  }
  for (Index first = 0; first < c.batch; first += route_.product.members) {
    const Index count = std::min(route_.product.members, c.batch - first);
    const hal::QrFactors<T> members{factors.qr.members(first, count), factors.tau.members(first, count)};
    if (product == qr::Product::form_q) {
      GAMHAL_TRY(checked(set_identity(stream(), c.members(first, count)), "writing the identity"));
    }
    for (Index column = 0; column < c.cols; column += route_.product_columns) {
      const auto part =
          c.members(first, count).block(0, column, c.rows, std::min(route_.product_columns, c.cols - column));
      GAMHAL_TRY(multiply_blocked(members, part, column, product, {reporter, first, false}));
    }
  }
  return ok();
}

template <class T>
Result<> QrEngine<T>::multiply_blocked(const hal::QrFactors<T>& factors, DeviceView<T> c, Index first_column,
                                       qr::Product product, const qr::Status& status) const {
  GAMHAL_TRY(checked(qr::scale_columns<T>(stream(), c, c, words(), status), "scaling the columns"));
  const bool transpose = product == qr::Product::q_transposed;
  const Index panels = ceil_div(shape_.reflectors(), panel_width());
  for (Index k = 0; k < panels; ++k) {
    const Index first = (transpose ? k : panels - 1 - k) * panel_width();
    // The columns of the identity to the left of a panel are still zero in its rows.
    const Index skipped = product == qr::Product::form_q ? std::max<Index>(0, first - first_column) : 0;
    if (skipped >= c.cols) continue;
    GAMHAL_TRY(apply_panel(factors, first, c.block(0, skipped, c.rows, c.cols - skipped), transpose));
  }
  return checked(qr::unscale_columns<T>(stream(), c, c, words(), status), "unscaling the columns");
}

template class QrEngine<float>;
template class QrEngine<double>;

hal::Made<hal::QrEngine<float>> Backend::make_qr(const hal::QrShape& shape, float /*precision*/) {
  return make<float>(context_, shape);
}

hal::Made<hal::QrEngine<double>> Backend::make_qr(const hal::QrShape& shape, double /*precision*/) {
  return make<double>(context_, shape);
}

}  // namespace gamhal::cuda
