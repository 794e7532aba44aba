#include "cuda/cholesky/panels.hpp"

#include <algorithm>
#include <type_traits>

#include "cuda/cholesky/kernels/tiles.hpp"
#include "cuda/cholesky/kernels/trailing.hpp"
#include "cuda/cholesky/kernels/weak_pivots.hpp"
#include "cuda/runtime/blas.hpp"

namespace gamhal::cuda {
namespace {

/// The most terms that cuBLAS sums before they are added to the panel. In fp16 the tensor cores truncate as they
/// accumulate, which costs an ulp for every 30 terms; in fp64 like terms cost one for every 10.
template <class T>
constexpr Index longest_product = std::is_same_v<T, float> ? 1024 : 512;

bool runs_update_kernel(const GpuTraits& gpu) {
  return gpu.runs(KernelFamily::cholesky, trailing_shared_kib) && gpu.fast_fp64 && gpu.tensor_copies &&
         gpu.warpgroup_products;
}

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
  if constexpr (std::is_same_v<T, float>) {
    GAMHAL_TRY(panels.low_halves_,
               context.allocate<HalfBits>(panels.low_halves(route.panel, 0).batch_stride * storage.batch));
    GAMHAL_TRY(panels.looked_, make_event(context.primary()));
  }
  if (runs_update_kernel(context.gpu())) {
    GAMHAL_TRY(panels.side_, context.side_stream());
  }
  if (std::is_same_v<T, float> || panels.side_ == nullptr) {
    GAMHAL_TRY(context.blas());
  }
  return panels;
}

template <class T>
Result<> CholeskyPanels<T>::factor(const PanelPass<T>& pass) const {
  return std::is_same_v<T, double> && side_ != nullptr ? factor_right_looking(pass) : factor_left_looking(pass);
}

// With our update kernel, a group is finished on the side stream while the older columns update the next. That gains
// nothing beside cuBLAS, whose blocks keep their multiprocessors to the end.
template <class T>
Result<> CholeskyPanels<T>::factor_left_looking(const PanelPass<T>& pass) const {
  auto* const stream = context_->stream();
  const Index n = storage_.cols;
  // One product is so quick that the diagonal block of a whole group would waste more than the group saves.
  const Index width = pass.one_product ? route_.panel : route_.panel_group;
  const bool ahead = side_ != nullptr && !pass.one_product && !pass.fetch;
  auto* const lane = ahead ? side_->get() : stream;
  for (Index first = 0; first < n; first += width) {
    const auto group = columns_at(first, width);
    if (pass.fetch) {
      GAMHAL_TRY(pass.fetch(first, first + group.cols));
    }
    const bool looks = pass.weak_pivot > 0 && first > 0 && first % route_.panel_group == 0;
    if (looks) {
      GAMHAL_TRY(start_look(first, pass));
    }
    if (ahead) {
      GAMHAL_TRY(side_->fork_from(stream));
    }
    // This keeps the GPU busy while the host looks.
    GAMHAL_TRY(update(group, ahead ? std::max<Index>(0, first - width) : 0, first, pass, lane));
    if (looks) {
      GAMHAL_TRY(checked(cudaEventSynchronize(looked_.get()), "cudaEventSynchronize"));
      if (*pass.reporter.raised != 0) return ahead ? side_->join(stream) : ok();
    }
    GAMHAL_TRY(factor_group(first, width, pass, lane));
    if (!ahead) continue;
    if (first + width < n) {
      GAMHAL_TRY(update(columns_at(first + width, width), 0, first, pass, stream));
    }
    GAMHAL_TRY(side_->join(stream));
  }
  return ok();
}

template <class T>
Result<> CholeskyPanels<T>::start_look([[maybe_unused]] Index done, [[maybe_unused]] const PanelPass<T>& pass) const {
  if constexpr (std::is_same_v<T, float>) {
    const auto last = storage_.block(done - route_.panel, done - route_.panel, route_.panel, route_.panel);
    const float bound = pass.weak_pivot * static_cast<float>(storage_.cols - done) / static_cast<float>(storage_.cols);
    GAMHAL_TRY(checked(report_weak_pivots(context_->stream(), last, bound, pass.reporter), "judging the pivots"));
  }
  return checked(cudaEventRecord(looked_.get(), context_->stream()), "cudaEventRecord");
}

// The next group is updated and factored on the side stream, while the rest is updated. So neither its chain of tiles
// nor a kernel's last wave of blocks leaves the GPU idle.
template <class T>
Result<> CholeskyPanels<T>::factor_right_looking(const PanelPass<T>& pass) const {
  auto* const stream = context_->stream();
  const Index n = storage_.cols;
  const Index width = route_.panel_group;
  GAMHAL_TRY(factor_group(0, width, pass, stream));
  for (Index next = width; next < n; next += width) {
    GAMHAL_TRY(side_->fork_from(stream));
    GAMHAL_TRY(update(columns_at(next, width), next - width, next, pass, side_->get()));
    GAMHAL_TRY(factor_group(next, width, pass, side_->get()));
    if (next + width < n) {
      GAMHAL_TRY(update(columns_at(next + width, n), next - width, next, pass, stream));
    }
    GAMHAL_TRY(side_->join(stream));
  }
  return ok();
}

template <class T>
Result<> CholeskyPanels<T>::factor_ahead(const PanelPass<T>& pass) const {
  auto* const stream = context_->stream();
  const Index n = storage_.cols;
  // cuBLAS would update the upper triangle of a wider block too.
  const Index width = side_ == nullptr ? route_.panel : n;
  GAMHAL_TRY(context_->fill_bytes(storage_.data, storage_.col_stride * n));
  for (Index first = 0; first < n; first += route_.panel) {
    const Index end = std::min(n, first + route_.panel);
    GAMHAL_TRY(pass.fetch(first, end));
    GAMHAL_TRY(factor_panel(first, pass, stream));
    for (Index later = end; later < n; later += width) {
      GAMHAL_TRY(update(columns_at(later, width), first, end, pass, stream));
    }
  }
  return ok();
}

template <class T>
Result<> CholeskyPanels<T>::factor_group(Index first, Index width, const PanelPass<T>& pass,
                                         cudaStream_t stream) const {
  for (Index panel = first; panel < std::min(storage_.cols, first + width); panel += route_.panel) {
    GAMHAL_TRY(update(columns_at(panel, route_.panel), first, panel, pass, stream));
    GAMHAL_TRY(factor_panel(panel, pass, stream));
  }
  return ok();
}

template <class T>
DeviceView<T> CholeskyPanels<T>::columns_at(Index first, Index width) const {
  return storage_.block(first, first, storage_.rows - first, std::min(width, storage_.cols - first));
}

template <class T>
Result<> CholeskyPanels<T>::factor_panel(Index first, const PanelPass<T>& pass, cudaStream_t stream) const {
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
  return checked(factor_tiles(stream, job), "the tile kernel");
}

template <class T>
Result<> CholeskyPanels<T>::update(DeviceView<T> panel, Index from, Index end,
                                   [[maybe_unused]] const PanelPass<T>& pass,
                                   [[maybe_unused]] cudaStream_t stream) const {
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
    if (pass.one_product) {
      // cuBLAS is three times as quick on a multiple of eight rows, so it updates the padding too.
      panel.rows += route_.spare_columns;
      return subtract(scale, high, high, end);
    }
    const auto low = low_halves(first, panel.rows);
    if (side_ != nullptr) {
      return checked(update_trailing(stream, panel, high.block(0, from, panel.rows, end - from),
                                     low.block(0, from, panel.rows, end - from)),
                     "the update kernel");
    }
    GAMHAL_TRY(subtract(scale, high, high, longest_product<T>));
    GAMHAL_TRY(subtract(scale, high, low, end));
    return subtract(scale, low, high, end);
  } else {
    const auto history = storage_.block(first, 0, panel.rows, first);
    if (side_ == nullptr) return subtract(1, history, history, longest_product<T>);
    return checked(update_trailing(stream, panel, history.block(0, from, panel.rows, end - from)), "the update kernel");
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
