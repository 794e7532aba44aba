// The factorization of large matrices in panels: products update a panel from the columns before it, and a tile kernel
// factors it.
//
// With wide tiles a panel is thousands of columns. Otherwise panels come in groups, since the products are best when
// wide and the narrow tiles on narrow panels. In fp32 the products run on fp16 tensor cores, for which the matrix must
// have a diagonal of about 1 to 4.
#pragma once

#include <functional>

#include "cuda/cholesky/kernels/fp64_source.hpp"
#include "cuda/cholesky/kernels/halves.hpp"
#include "cuda/cholesky/kernels/weak_pivots.hpp"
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
  /// If positive, for one fp32 matrix: it waits now and then, and stops early once the log has a failure. That is
  /// `not_converged` if this, as `WeakPivots::least`, fails.
  float weak_pivot = 0;
  const T* scales = nullptr;  ///< In fp32, what the matrix was scaled by. The factor comes out unscaled.
  FetchColumns fetch{};       ///< If given, it is called for each group of panels, just before that is first needed.
  /// With one product, the factor then need not be stable, nor be kept where `preconditions_by_halves` does not read
  /// it.
  bool preconditioner = false;
  Fp64Source source{};  ///< With one product and wide tiles, it may stand for the storage's contents.
};

Index panel_flag_words(const CholeskyRoute& route, Index n, Index batch);

/// Whether the mixed-precision solve, with a factor of one product, reads the halves outside the diagonal blocks.
inline bool preconditions_by_halves(const CholeskyRoute& route) { return route.panel == halves_block; }

/// Where an fp32 factorization by panels leaves the high halves of L. Row i lies in the unused top of column i, and
/// exists left of its panel, or of its wide tile on the diagonal.
DeviceView<HalfBits> high_halves_in(DeviceView<float> storage);

template <class T>
class CholeskyPanels {
 public:
  /// The GPU must be current in every call. The context must outlive this object.
  static Result<CholeskyPanels> create(Context& context, const CholeskyRoute& route, DeviceView<T> storage,
                                       Index spare_words);

  /// In fp32: at least `spare_words`, which only a factorization uses.
  [[nodiscard]] int* spare() const { return reinterpret_cast<int*>(low_halves_.get()); }

  /// Factors the storage in place.
  [[nodiscard]] Result<> factor(const PanelPass<T>& pass) const;
  /// The same for one matrix whose work takes as long as its upload. Each panel updates all the later ones at once,
  /// before they have arrived, so the GPU waits for the first alone. `fetch` must add a panel to the storage.
  [[nodiscard]] Result<> factor_ahead(const PanelPass<T>& pass) const;

 private:
  /// Up to `width` columns, from the diagonal down.
  [[nodiscard]] DeviceView<T> columns_at(Index first, Index width) const;
  [[nodiscard]] Result<> factor_by_wide_tiles(const PanelPass<T>& pass) const;
  [[nodiscard]] Result<> factor_by_groups(const PanelPass<T>& pass) const;
  [[nodiscard]] Index wide_panel_end(Index first, const PanelPass<T>& pass) const;
  [[nodiscard]] WeakPivots weak_pivots(const PanelPass<T>& pass) const;
  /// Updates columns [first, end) from all the earlier ones. With `weak_pivot` the host meanwhile waits for the work
  /// before, and gives false if the log has a failure.
  [[nodiscard]] Result<bool> update_and_look(Index first, Index end, const PanelPass<T>& pass) const;
  [[nodiscard]] Result<> factor_panel(Index first, const PanelPass<T>& pass) const;
  /// Subtracts from such columns the products of the earlier columns [from, end). With a source, it writes the
  /// products.
  [[nodiscard]] Result<> update(DeviceView<T> panel, Index from, Index end, const PanelPass<T>& pass) const;

  /// In fp32: the factor's low halves. They exist where the high ones do.
  [[nodiscard]] DeviceView<HalfBits> low_halves() const;

  Context* context_ = nullptr;
  CholeskyRoute route_;
  DeviceView<T> storage_;
  Buffer<HalfBits> low_halves_;
  std::shared_ptr<CUevent_st> looked_;  ///< In fp32: follows the work that a look at the log must see.
};

}  // namespace gamhal::cuda
