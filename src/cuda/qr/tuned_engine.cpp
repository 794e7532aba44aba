// QR by our own kernels.
#include <algorithm>
#include <type_traits>

#include "cuda/qr/engine.hpp"
#include "cuda/qr/kernels/wide.hpp"

namespace gamhal::cuda {
namespace {

template <class T>
class TunedQr final : public QrEngine<T> {
 public:
  using QrEngine<T>::QrEngine;

 private:
  Result<> factor_pass(DeviceView<T> a, DeviceView<T> tau, const qr::Status& status) override {
    const QrRoute& route = this->route();
    if (route.kernel == QrKernel::tall) return factor_tall(a, tau, status);
    if (route.kernel == QrKernel::tiny) {
      return checked(qr::factor_tiny(this->stream(), a, tau, status), "factoring the members");
    }
    if (route.kernel == QrKernel::small) {
      return checked(qr::factor_small(this->stream(), a, tau, status), "factoring the members");
    }
    if (route.kernel == QrKernel::panel) {
      return checked(qr::factor_panels<T>(this->stream(), {a, tau, route.cluster, status, true}),
                     "factoring the panels");
    }
    return factor_left_looking(a, tau, status);
  }

  Result<> factor_left_looking(DeviceView<T> a, DeviceView<T> tau, const qr::Status& status) const {
    const QrRoute& route = this->route();
    int* counters = this->log().extra();
    if (status.first_member > 0) {
      GAMHAL_TRY(this->context().fill_bytes(counters, 1 + a.batch * route.cluster.ranks));
    }
    qr::LeftLookingJob<T> job{a,        tau,   route.cluster, route.most_warps, this->scratch(), route.factor.elements,
                              counters, status};
    if constexpr (std::is_same_v<T, double>) {
      if (route.in_halves) {
        job.most_mailboxes = static_cast<int>(route.mailboxes);
        job.mailboxes = this->scratch() + route.mailbox_offset();
        return checked(qr::factor_left_looking_in_halves(this->stream(), job), "factoring the block columns in halves");
      }
    }
    return checked(qr::factor_left_looking<T>(this->stream(), job), "factoring the block columns");
  }

  Result<> factor_tall(DeviceView<T> a, DeviceView<T> tau, qr::Status status) const {
    // The Gram route refuses extreme scales, so if there is nothing to update, only those members need scaling.
    if (this->route().wide_blocks > 0 && a.cols <= qr::wide_size) {
      GAMHAL_TRY(status.skipped, try_gram(a, tau, a.cols, status));
      return scaled(a, status, [&] { return factor_by_leaves(a, tau, status); });
    }
    return scaled(a, status, [&] { return factor_in_panels(a, tau, status); });
  }

  template <class Factor>
  Result<> scaled(DeviceView<T> a, const qr::Status& status, const Factor& factor_scaled) const {
    GAMHAL_TRY(checked(qr::scale_columns<T>(this->stream(), a, a, this->words(), status), "scaling the columns"));
    GAMHAL_TRY(factor_scaled());
    return checked(qr::unscale_columns<T>(this->stream(), a, a, this->words(), status), "unscaling the columns");
  }

  Result<> factor_in_panels(DeviceView<T> a, DeviceView<T> tau, qr::Status status) const {
    for (Index first = 0; first < tau.rows; first += this->panel_width()) {
      if (first == this->route().tall_columns) {
        return factor_left_looking(a.block(first, first, a.rows - first, a.cols - first),
                                   tau.block(first, 0, tau.rows - first, 1), status);
      }
      const Index width = std::min(this->panel_width(), tau.rows - first);
      const Index next = first + width;
      const auto panel = a.block(first, first, a.rows - first, width);
      GAMHAL_TRY(status.skipped, try_gram(panel, tau.block(first, 0, width, 1), a.cols, status));
      GAMHAL_TRY(factor_by_leaves(panel, tau.block(first, 0, width, 1), status));
      if (next == a.cols) break;
      GAMHAL_TRY(this->apply_panel({a, tau}, first, a.block(0, next, a.rows, a.cols - next), true));
    }
    return ok();
  }

  /// Gives the members that it has factored. Their words follow the `exponents` of each member.
  Result<qr::Skipped> try_gram(DeviceView<T> panel, DeviceView<T> tau, Index exponents,
                               const qr::Status& status) const {
    if constexpr (std::is_same_v<T, double>) {
      if (this->route().wide_blocks > 0) {
        int* factored = this->words() + exponents * panel.batch;
        GAMHAL_TRY(
            checked(qr::factor_by_gram(this->stream(),
                                       {panel, tau, {this->scratch(), this->route().wide_blocks}, factored, status}),
                    "factoring a panel from its Gram matrix"));
        return qr::Skipped{factored};
      }
    }
    return qr::Skipped{};
  }

  /// For a panel of one or two block columns.
  Result<> factor_by_leaves(DeviceView<T> panel, DeviceView<T> tau, const qr::Status& status) const {
    const Index width = std::min<Index>(qr::tile_size, panel.cols);
    const Index rest = panel.cols - width;
    const auto left = panel.block(0, 0, panel.rows, width);
    GAMHAL_TRY(factor_panel(left, tau.block(0, 0, width, 1), this->scratch(), status));
    if (rest == 0) return ok();
    GAMHAL_TRY(this->apply_narrow({left, tau.block(0, 0, width, 1)}, panel.block(0, width, panel.rows, rest), true,
                                  status.skipped));
    return factor_panel(panel.block(width, width, panel.rows - width, rest), tau.block(width, 0, rest, 1),
                        this->scratch(), status);
  }

  Result<> factor_panel(DeviceView<T> panel, DeviceView<T> tau, T* scratch, const qr::Status& status) const {
    const QrRoute& route = this->route();
    if (panel.rows <= route.cluster_rows()) {
      const qr::ClusterShape cluster = qr::cluster_for(panel.rows, route.tuning.block_rows, true);
      return checked(qr::factor_panels<T>(this->stream(), {panel, tau, cluster, status, false}), "factoring a panel");
    }
    const Index width = panel.cols;
    const Index rows = route.stacked_rows(panel.rows, width);
    const Index size = rows * width;
    const qr::Reduction<T> reduction{
        panel, DeviceView<T>::col_major(scratch, rows, width).batched(panel.batch, size),
        DeviceView<T>::col_major(scratch + size * panel.batch, width, rows - width).batched(panel.batch, size),
        status.skipped};
    GAMHAL_TRY(checked(qr::reduce_leaves(this->stream(), reduction), "factoring a panel's leaves"));
    GAMHAL_TRY(factor_panel(reduction.stack, tau, scratch + 2 * size * panel.batch, status));
    return checked(qr::expand_leaves(this->stream(), reduction), "rebuilding a panel's reflectors");
  }
};

}  // namespace

template <class T>
Result<std::unique_ptr<hal::QrEngine<T>>> make_tuned_qr(const QrParts<T>& parts) {
  return std::make_unique<TunedQr<T>>(parts);
}

template Result<std::unique_ptr<hal::QrEngine<float>>> make_tuned_qr(const QrParts<float>&);
template Result<std::unique_ptr<hal::QrEngine<double>>> make_tuned_qr(const QrParts<double>&);

}  // namespace gamhal::cuda
