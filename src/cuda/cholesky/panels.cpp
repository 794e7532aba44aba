#include "cuda/cholesky/panels.hpp"

#include <algorithm>
#include <type_traits>

#include "cuda/cholesky/kernels/tiles.hpp"
#include "cuda/cholesky/kernels/trailing.hpp"
#include "cuda/cholesky/kernels/wide_tiles.hpp"
#include "cuda/runtime/blas.hpp"
#include "cuda/runtime/tuning.hpp"

namespace gamhal::cuda {
namespace {

/// The most terms that cuBLAS sums before they are added to the panel. In fp16 the tensor cores truncate as they
/// accumulate, which costs an ulp for every 30 terms; in fp64 like terms cost one for every 10.
template <class T>
constexpr Index longest_product = std::is_same_v<T, float> ? 1024 : 512;

static_assert(trailing_shared_kib <= wide_shared_kib, "a route with wide tiles also takes our update kernels");

}  // namespace

Index panel_flag_words(const CholeskyRoute& route, Index n, Index batch) {
  return (route.solves_in_halves ? 1 : ceil_div(n, route.panel)) * tile_flag_words(n, batch);
}

DeviceView<HalfBits> high_halves_in(DeviceView<float> storage) {
  auto* data = reinterpret_cast<HalfBits*>(storage.data);
  return DeviceView<HalfBits>::row_major(data, storage.rows, storage.cols, 2 * storage.col_stride)
      .batched(storage.batch, 2 * storage.batch_stride);
}

template <class T>
Result<CholeskyPanels<T>> CholeskyPanels<T>::create(Context& context, const CholeskyRoute& route, DeviceView<T> storage,
                                                    Index spare_words) {
  CholeskyPanels panels;
  panels.context_ = &context;
  panels.route_ = route;
  panels.storage_ = storage;
  if constexpr (std::is_same_v<T, float>) {
    const Index halves = panels.low_halves().batch_stride * storage.batch;
    GAMHAL_TRY(panels.low_halves_, context.allocate<HalfBits>(std::max(halves, 2 * spare_words)));
    GAMHAL_TRY(panels.looked_, make_event(context.primary()));
  }
  if (std::is_same_v<T, float> || !route.wide_tiles) {
    GAMHAL_TRY(context.blas());
  }
  return panels;
}

template <class T>
Result<> CholeskyPanels<T>::factor(const PanelPass<T>& pass) const {
  return route_.wide_tiles ? factor_by_wide_tiles(pass) : factor_by_groups(pass);
}

template <class T>
Result<> CholeskyPanels<T>::factor_by_wide_tiles(const PanelPass<T>& pass) const {
  const Index n = storage_.cols;
  if constexpr (std::is_same_v<T, double>) {
    const CholeskyTuning& tuning = context_->gpu().tuning->cholesky;
    // Right-looking, so that the update's blocks have equal work, and keep in step.
    WideJob<T> job{storage_, storage_, pass.log.extra(), pass.reporter};
    job.scan = false;
    for (; job.first < n; job.first = job.end) {
      job.end = n - job.first > tuning.last_wide_panel ? job.first + tuning.wide_panel : n;
      GAMHAL_TRY(checked(factor_wide_tiles(context_->stream(), job), "the wide tile kernel"));
      if (job.end == n) break;
      GAMHAL_TRY(update(columns_at(job.end, n), job.first, job.end, pass));
    }
  } else {
    const Index kept = (n - 1) / wide_side * wide_side;
    WideHalvesJob job{{storage_, storage_, pass.log.extra(), pass.reporter}};
    job.halves.high = high_halves_in(storage_).block(0, 0, n, kept);
    if (!pass.one_product) job.halves.low = low_halves().block(0, 0, n, kept);
    if (pass.scales != nullptr) job.halves.scales = DeviceView<const T>::col_major(pass.scales, n, storage_.batch);
    job.weak = weak_pivots(pass);
    if (pass.preconditioner) job.rough_block = preconditions_by_halves(route_) ? halves_block : static_cast<int>(n);
    job.source = pass.source;
    for (; job.first < n; job.first = job.end) {
      job.end = wide_panel_end(job.first, pass);
      GAMHAL_TRY(const bool sound, update_and_look(job.first, job.end, pass));
      if (!sound) return ok();
      GAMHAL_TRY(checked(factor_wide_tiles(context_->stream(), job), "the wide tile kernel"));
    }
    if (pass.scales != nullptr) return checked(unscale_wide_diagonal(context_->stream(), job), "unscaling the factor");
  }
  return ok();
}

template <class T>
Index CholeskyPanels<T>::wide_panel_end(Index first, const PanelPass<T>& pass) const {
  const Index rows = storage_.rows - first;
  if (pass.fetch) return first + std::min(rows, route_.panel_group);
  const CholeskyTuning& tuning = context_->gpu().tuning->cholesky;
  Index elements = pass.one_product ? tuning.wide_panel_elements : tuning.split_panel_elements;
  const Index width = std::max<Index>(1, elements / storage_.batch / rows / route_.panel_group) * route_.panel_group;
  // A narrow rest is not worth its launches.
  return first + (2 * rows < 3 * width ? rows : width);
}

template <class T>
Result<> CholeskyPanels<T>::factor_by_groups(const PanelPass<T>& pass) const {
  const Index n = storage_.cols;
  // One product is so quick that the diagonal block of a whole group would waste more than the group saves.
  const Index width = pass.one_product ? route_.panel : route_.panel_group;
  for (Index first = 0; first < n; first += width) {
    if constexpr (std::is_same_v<T, float>) {
      if (const WeakPivots rule = weak_pivots(pass); rule.looks_after(first, n)) {
        GAMHAL_TRY(checked(report_weak_pivots(context_->stream(), storage_, first, rule, pass.reporter),
                           "judging the pivots"));
      }
    }
    const Index end = std::min(n, first + width);
    GAMHAL_TRY(const bool sound, update_and_look(first, end, pass));
    if (!sound) return ok();
    for (Index panel = first; panel < end; panel += route_.panel) {
      GAMHAL_TRY(update(columns_at(panel, route_.panel), first, panel, pass));
      GAMHAL_TRY(factor_panel(panel, pass));
    }
  }
  return ok();
}

template <class T>
WeakPivots CholeskyPanels<T>::weak_pivots(const PanelPass<T>& pass) const {
  return {pass.weak_pivot, static_cast<int>(route_.panel_group), static_cast<int>(route_.panel)};
}

template <class T>
Result<bool> CholeskyPanels<T>::update_and_look(Index first, Index end, const PanelPass<T>& pass) const {
  if (pass.fetch) {
    GAMHAL_TRY(pass.fetch(first, end));
  }
  const bool looks = weak_pivots(pass).looks_after(first, storage_.cols);
  if (looks) {
    GAMHAL_TRY(checked(cudaEventRecord(looked_.get(), context_->stream()), "cudaEventRecord"));
  }
  // cuBLAS would update the upper triangle of a wider block too.
  const Index width = pass.one_product ? route_.panel_group : end - first;
  for (Index part = first; part < end; part += width) {
    GAMHAL_TRY(update(columns_at(part, std::min(width, end - part)), 0, first, pass));
    // The first part keeps the GPU busy while the host looks.
    if (!looks || part > first) continue;
    GAMHAL_TRY(checked(cudaEventSynchronize(looked_.get()), "cudaEventSynchronize"));
    if (*pass.reporter.raised != 0) return false;
  }
  return true;
}

template <class T>
Result<> CholeskyPanels<T>::factor_ahead(const PanelPass<T>& pass) const {
  const Index n = storage_.cols;
  const Index width = route_.wide_tiles ? n : route_.panel;
  GAMHAL_TRY(context_->fill_bytes(storage_.data, storage_.col_stride * n));
  for (Index first = 0; first < n; first += route_.panel) {
    const Index end = std::min(n, first + route_.panel);
    GAMHAL_TRY(pass.fetch(first, end));
    GAMHAL_TRY(factor_panel(first, pass));
    for (Index later = end; later < n; later += width) {
      GAMHAL_TRY(update(columns_at(later, width), first, end, pass));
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
    if (below > 0 && !pass.one_product) job.halves.low = low_halves().block(next, first, below, panel.cols);
    if (pass.scales != nullptr) {
      job.halves.scales = DeviceView<const T>::col_major(pass.scales + first, panel.rows, panel.batch, storage_.rows);
    }
  }
  return checked(factor_tiles(context_->stream(), job), "the tile kernel");
}

template <class T>
Result<> CholeskyPanels<T>::update(DeviceView<T> panel, Index from, Index end,
                                   [[maybe_unused]] const PanelPass<T>& pass) const {
  auto* const stream = context_->stream();
  const Index first = storage_.rows - panel.rows;
  const bool writes = pass.source.a.data != nullptr;
  // Each operand starts at the panel's first row.
  const auto subtract = [&](T scale, auto rows, auto cols, Index most) -> Result<> {
    for (Index k = from; k < end; k += most) {
      const Index count = std::min(most, end - k);
      const BlasProduct<std::conditional_t<std::is_same_v<T, float>, HalfBits, T>, T> product{
          rows.block(0, k, panel.rows, count), cols.block(0, k, panel.cols, count).transposed(), panel,
          writes ? 1 : -scale, writes ? T{0} : T{1}};
      GAMHAL_TRY(multiply_with_blas(*context_, product));
    }
    return ok();
  };
  if (from == end) return ok();
  if constexpr (std::is_same_v<T, float>) {
    constexpr float scale = 1 / (half_scale * half_scale);
    const auto high = high_halves_in(storage_).block(first, 0, panel.rows, first);
    if (pass.one_product) {
      // cuBLAS is three times as quick on a multiple of eight rows, so it updates the padding too.
      panel.rows += route_.spare_columns;
      return subtract(scale, high, high, end);
    }
    const auto low = low_halves().block(first, 0, panel.rows, first);
    if (route_.wide_tiles) {
      return checked(update_trailing(stream, panel, high.block(0, from, panel.rows, end - from),
                                     low.block(0, from, panel.rows, end - from)),
                     "the update kernel");
    }
    GAMHAL_TRY(subtract(scale, high, high, longest_product<T>));
    GAMHAL_TRY(subtract(scale, high, low, end));
    return subtract(scale, low, high, end);
  } else {
    const auto history = storage_.block(first, 0, panel.rows, first);
    if (!route_.wide_tiles) return subtract(1, history, history, longest_product<T>);
    return checked(update_trailing(stream, panel, history.block(0, from, panel.rows, end - from)), "the update kernel");
  }
}

// The columns of the last panel or wide tile are left out.
template <class T>
DeviceView<HalfBits> CholeskyPanels<T>::low_halves() const {
  // The first rows have nothing to their left, and get no memory.
  const Index width = route_.wide_tiles ? wide_side : route_.panel;
  const Index cols = (storage_.cols - 1) / width * width;
  HalfBits* const corner = low_halves_ ? low_halves_.get() - width * cols : nullptr;
  return DeviceView<HalfBits>::row_major(corner, storage_.rows, cols)
      .batched(storage_.batch, (storage_.rows - width) * cols);
}

template class CholeskyPanels<float>;
template class CholeskyPanels<double>;

}  // namespace gamhal::cuda
