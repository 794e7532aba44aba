#include "cuda/cholesky/panels.hpp"

#include <algorithm>
#include <type_traits>

#include "cuda/cholesky/kernels/tiles.hpp"
#include "cuda/runtime/blas.hpp"

namespace gamhal::cuda {
namespace {

/// The most terms that a product sums before it is added to the panel. In fp16 the tensor cores truncate as they
/// accumulate, which costs an ulp for every 30 terms; in fp64 the error grows with the root of the length.
template <class T>
constexpr Index longest_product = std::is_same_v<T, float> ? 1024 : 8192;

/// A factorization that may stop early looks at its log this often.
constexpr Index columns_between_looks = 4096;

}  // namespace

Index panel_flag_words(const CholeskyRoute& route, Index n, Index batch) {
  return ceil_div(n, route.panel) * tile_flag_words(n, batch);
}

DeviceView<HalfBits> high_halves_in(DeviceView<float> storage) {
  auto* data = reinterpret_cast<HalfBits*>(storage.data);
  return DeviceView<HalfBits>::row_major(data, storage.rows, storage.cols, 2 * storage.col_stride)
      .batched(storage.batch, 2 * storage.batch_stride);
}

template <class T>
Result<CholeskyPanels<T>> CholeskyPanels<T>::create(Context& context, const CholeskyRoute& route,
                                                    DeviceView<T> storage) {
  CholeskyPanels panels;
  panels.context_ = &context;
  panels.route_ = route;
  panels.storage_ = storage;
  GAMHAL_TRY(context.blas());

  if constexpr (std::is_same_v<T, float>) {
    GAMHAL_TRY(panels.low_halves_,
               context.allocate<HalfBits>(panels.low_halves(route.panel, 0).batch_stride * storage.batch));
  }
  return panels;
}

template <class T>
Result<> CholeskyPanels<T>::factor(const PanelPass<T>& pass) const {
  for (Index first = 0; first < storage_.cols; first += route_.panel) {
    if (pass.stops_early && first > 0 && first % columns_between_looks == 0) {
      GAMHAL_TRY(const bool failed, pass.log.raised());
      if (failed) break;
    }
    const Index group = first / route_.panel_group * route_.panel_group;
    if (first == group) {
      const auto columns = columns_at(group, route_.panel_group);
      if (pass.fetch) {
        GAMHAL_TRY(pass.fetch(group, group + columns.cols));
      }
      GAMHAL_TRY(update(columns, 0, group, pass));
    } else {
      GAMHAL_TRY(update(columns_at(first, route_.panel), group, first, pass));
    }
    GAMHAL_TRY(factor_panel(first, pass));
  }
  return ok();
}

template <class T>
Result<> CholeskyPanels<T>::factor_ahead(const PanelPass<T>& pass) const {
  const Index n = storage_.cols;
  GAMHAL_TRY(context_->fill_bytes(storage_.data, storage_.col_stride * n));
  for (Index first = 0; first < n; first += route_.panel) {
    const Index end = std::min(n, first + route_.panel);
    GAMHAL_TRY(pass.fetch(first, end));
    GAMHAL_TRY(factor_panel(first, pass));
    for (Index later = end; later < n; later += route_.panel) {
      GAMHAL_TRY(update(columns_at(later, route_.panel), first, end, pass));
    }
  }
  return ok();
}

template <class T>
DeviceView<T> CholeskyPanels<T>::columns_at(Index first, Index width) const {
  return storage_.block(first, first, storage_.rows - first, std::min(width, storage_.cols - first));
}

template <class T>
Result<> CholeskyPanels<T>::factor_panel(Index first, const PanelPass<T>& pass) const {
  const auto panel = columns_at(first, route_.panel);
  int* flags = pass.log.extra() + first / route_.panel * tile_flag_words(storage_.rows, storage_.batch);
  TileJob<T> job{panel, panel, flags, pass.reporter, pass.one_product, first, false};
  if constexpr (std::is_same_v<T, float>) {
    const Index below = panel.rows - panel.cols;
    const Index next = first + panel.cols;
    if (below > 0) job.halves.high = high_halves_in(storage_).block(next, first, below, panel.cols);
    if (below > 0 && !pass.one_product) job.halves.low = low_halves(next, below).block(0, first, below, panel.cols);
    if (pass.scales != nullptr) {
      job.halves.scales = DeviceView<const T>::col_major(pass.scales + first, panel.rows, panel.batch, storage_.rows);
    }
  }
  return checked(factor_tiles(context_->stream(), job), "the tile kernel");
}

template <class T>
Result<> CholeskyPanels<T>::update(DeviceView<T> panel, Index from, Index end,
                                   [[maybe_unused]] const PanelPass<T>& pass) const {
  const Index first = storage_.rows - panel.rows;
  // Each operand starts at the panel's first row.
  const auto subtract = [&](T scale, auto rows, auto cols, Index most) -> Result<> {
    for (Index k = from; k < end; k += most) {
      const Index count = std::min(most, end - k);
      const BlasProduct<std::conditional_t<std::is_same_v<T, float>, HalfBits, T>, T> product{
          rows.block(0, k, panel.rows, count), cols.block(0, k, panel.cols, count).transposed(), panel, -scale, 1};
      GAMHAL_TRY(multiply_with_blas(*context_, product));
    }
    return ok();
  };
  if (from == end) return ok();
  if constexpr (std::is_same_v<T, float>) {
    constexpr float scale = 1 / (half_scale * half_scale);
    const auto high = high_halves_in(storage_).block(first, 0, panel.rows, first);
    if (pass.one_product) return subtract(scale, high, high, end);
    const auto low = low_halves(first, panel.rows);
    GAMHAL_TRY(subtract(scale, high, high, longest_product<T>));
    GAMHAL_TRY(subtract(scale, high, low, end));
    return subtract(scale, low, high, end);
  } else {
    const auto history = storage_.block(first, 0, panel.rows, first);
    return subtract(1, history, history, longest_product<T>);
  }
}

// Only the rows below the first panel and the columns before the last are kept.
template <class T>
DeviceView<HalfBits> CholeskyPanels<T>::low_halves(Index first, Index count) const {
  const Index cols = (storage_.cols - 1) / route_.panel * route_.panel;
  return DeviceView<HalfBits>::row_major(low_halves_.get() + (first - route_.panel) * cols, count, cols)
      .batched(storage_.batch, (storage_.rows - route_.panel) * cols);
}

template class CholeskyPanels<float>;
template class CholeskyPanels<double>;

}  // namespace gamhal::cuda
