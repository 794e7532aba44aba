// The factorization of large matrices in wide panels: cuBLAS updates a panel, and the tile kernel factors it.
//
// But for `factor_ahead`, panels are left-looking. An update touches only the lower triangle and a diagonal block. They
// come in groups that share the update from earlier groups, since cuBLAS is best on wide products and the tile kernel
// on narrow panels. In fp32 it runs on fp16 tensor cores, for which the matrix must have a diagonal of about 1 to 4.
#pragma once

#include <functional>

#include "cuda/cholesky/kernels/halves.hpp"
#include "cuda/cholesky/route.hpp"
#include "cuda/runtime/failure_log.hpp"

namespace gamhal::cuda {

/// For a matrix that is still arriving: queues whatever brings columns [first, end) into the storage.
using FetchColumns = std::function<Result<>(Index first, Index end)>;

template <class T>
struct PanelPass {
  const FailureLog& log;  ///< Its extra words start with `panel_flag_words` zeros.
  Reporter reporter;
  bool one_product = false;
  bool stops_early = false;   ///< Whether to wait now and then, and stop once the log has a failure.
  const T* scales = nullptr;  ///< In fp32, what the matrix was scaled by. The factor comes out unscaled.
  FetchColumns fetch{};       ///< If given, it is called for each group of panels, just before that is first needed.
};

Index panel_flag_words(const CholeskyRoute& route, Index n, Index batch);

/// Where an fp32 factorization by panels leaves the high halves of L. Row i lies in the unused top of column i, and
/// exists left of its panel.
DeviceView<HalfBits> high_halves_in(DeviceView<float> storage);

template <class T>
class CholeskyPanels {
 public:
  /// The GPU must be current in every call. The context must outlive this object.
  static Result<CholeskyPanels> create(Context& context, const CholeskyRoute& route, DeviceView<T> storage);

  /// Factors the storage in place.
  [[nodiscard]] Result<> factor(const PanelPass<T>& pass) const;
  /// The same for one matrix whose work takes as long as its upload. Each panel updates all the later ones at once,
  /// before they have arrived, so the GPU waits for the first alone. `fetch` must add a panel to the storage.
  [[nodiscard]] Result<> factor_ahead(const PanelPass<T>& pass) const;

 private:
  /// Up to `width` columns, from the diagonal down.
  [[nodiscard]] DeviceView<T> columns_at(Index first, Index width) const;
  [[nodiscard]] Result<> factor_panel(Index first, const PanelPass<T>& pass) const;
  /// Subtracts from such columns the products of the earlier columns [from, end).
  [[nodiscard]] Result<> update(DeviceView<T> panel, Index from, Index end, const PanelPass<T>& pass) const;

  /// In fp32: `count` rows of the factor's low halves, from row `first` on. They exist left of each panel.
  [[nodiscard]] DeviceView<HalfBits> low_halves(Index first, Index count) const;

  Context* context_ = nullptr;
  CholeskyRoute route_;
  DeviceView<T> storage_;
  Buffer<HalfBits> low_halves_;
};

}  // namespace gamhal::cuda
