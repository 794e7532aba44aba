// The factorization of large matrices in wide panels: products update a panel, and the tile kernel factors it.
//
// Panels come in groups, since the products are best when wide and the tile kernel on narrow panels. Within a group
// they are left-looking. In fp64 each group then updates all that follows it. In fp32 the groups are left-looking too,
// since their products would outrun the memory. Those run on fp16 tensor cores, for which the matrix must have a
// diagonal of about 1 to 4.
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
  /// If positive, for one fp32 matrix: waits before each group, and stops once the log has a failure. It is
  /// `not_converged` when most pivots of a panel are less than this times the share of the columns that is left.
  float weak_pivot = 0;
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
  [[nodiscard]] Result<> factor_left_looking(const PanelPass<T>& pass) const;
  [[nodiscard]] Result<> factor_right_looking(const PanelPass<T>& pass) const;
  /// Queues the judgement of the pivots before column `done`, and then `looked_`.
  [[nodiscard]] Result<> start_look(Index done, const PanelPass<T>& pass) const;
  /// Factors the group from `first` on, which the earlier groups have updated.
  [[nodiscard]] Result<> factor_group(Index first, Index width, const PanelPass<T>& pass, cudaStream_t stream) const;
  [[nodiscard]] Result<> factor_panel(Index first, const PanelPass<T>& pass, cudaStream_t stream) const;
  /// Subtracts from such columns the products of the earlier columns [from, end). cuBLAS keeps to the main stream.
  [[nodiscard]] Result<> update(DeviceView<T> panel, Index from, Index end, const PanelPass<T>& pass,
                                cudaStream_t stream) const;

  /// In fp32: `count` rows of the factor's low halves, from row `first` on. They exist left of each panel.
  [[nodiscard]] DeviceView<HalfBits> low_halves(Index first, Index count) const;

  Context* context_ = nullptr;
  CholeskyRoute route_;
  DeviceView<T> storage_;
  Buffer<HalfBits> low_halves_;
  std::shared_ptr<CUevent_st> looked_;  ///< In fp32: follows the work that a look at the log must see.
  const SideStream* side_ = nullptr;    ///< Null unless the GPU runs our update kernels.
};

}  // namespace gamhal::cuda
