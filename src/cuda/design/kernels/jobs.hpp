// The kernels of a Design's products, and the lists of jobs that they work through. route.hpp explains the terms.
//
// A launch takes a list of jobs in device memory. Each job has some work items, numbered on from `first_item`. Partial
// sums live in one workspace, and jobs name them by their offsets in it.
#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>

#include "cuda/design/kernels/shape.hpp"
#include "cuda/primitives/report.hpp"

namespace gamhal::cuda::design {

/// Integers of 2 or 4 bytes. Without data, element i is i.
struct Indices {
  const void* data = nullptr;
  int bytes = 0;

  [[nodiscard]] constexpr int operator[](Index i) const {
    if (bytes == 2) return static_cast<const std::uint16_t*>(data)[i];
    return bytes == 0 ? static_cast<int>(i) : static_cast<const int*>(data)[i];
  }
  [[nodiscard]] constexpr Indices from(Index i) const { return {static_cast<const char*>(data) + i * bytes, bytes}; }
};

/// A matrix whose element (r, c) is element (rows[r], cols[c]) of a table.
struct Factor {
  const double* table = nullptr;  ///< Without it, the table is in the workspace, or with no offset, the identity.
  Index offset = no_index;
  int row_stride = 0;
  int col_stride = 0;
  Indices rows{};
  Indices cols{};
  /// From one set of a summed term to the next: in `rows`, and in the table.
  int rows_per_set = 0;
  int elements_per_set = 0;
};

/// The elementwise product of some factors, summed over the sets.
struct Side {
  const Factor* factors = nullptr;
  int count = 0;
  int sets = 1;
  int width = 1;
};

/// Adjacent places in an order of the rows, all of one level. Its partial sum goes to `slot`, which for the first piece
/// of a level is the level itself.
struct Piece {
  int begin;
  int end;
  int level;
  int slot;
};

template <class Job>
struct Jobs {
  const Job* data = nullptr;
  int count = 0;
  Index items = 0;
};

/// What the launches of one call share.
struct Call {
  cudaStream_t stream = nullptr;
  int multiprocessors = 0;
  double* workspace = nullptr;
  double* weights = nullptr;  ///< In the order that the latest `gather_weights` took.
  /// The rows' weights are the diagonal of W, or with z, W z. Each view may be empty.
  DeviceView<const double> diagonal{};
  DeviceView<const double> off_diagonal{};
  DeviceView<const double> z{};
  DeviceView<double> raw{};   ///< The raw Gram matrix or column, or the raw coefficients.
  DeviceView<double> rows{};  ///< The result that has an element for each row.
  Reporter reporter{};
};

/// The rows, sorted by a key. Without a key, both arrays are null.
struct Order {
  Index count = 0;
  const int* rows = nullptr;
  const int* groups = nullptr;  ///< Its groups of `gathered_rows` places, sorted by their first rows.
};

/// Puts the rows' weights in this order, and reports any that is not finite.
cudaError_t gather_weights(const Call& call, const Order& order);

/// Slot s of `out` becomes Uᵀ W V over a piece's rows, row-major. An item is a tile of one piece.
struct SumJob {
  Side u{};
  Side v{};
  const Piece* pieces{};
  Index out{};
  bool weighted{};
  Index first_item = 0;
};
cudaError_t sum_products(const Call& call, const Jobs<SumJob>& jobs);

/// Row i gains u(i) D v(i)ᵀ, where D is slot l of `data` for the rows of level l.
struct SpreadJob {
  Side u{};
  Side v{};
  Index data{};
  Index first_item = 0;
};
/// Without `adds`, the rows start from zero. The items are the pieces.
cudaError_t spread_products(const Call& call, const Jobs<SpreadJob>& jobs, const Order& order, const Piece* pieces,
                            bool adds);

/// Slot s of `out` becomes the sums of a piece's weights in each cell. The list has, cell by cell, the places of the
/// cell's rows within the piece, and then `end_of_cell`.
struct CellJob {
  const std::uint16_t* list;
  int cells;
  Index out;
  Index first_item = 0;
};
inline constexpr std::uint16_t end_of_cell = 0xffff;
/// The items are the pieces, of at most `longest` rows.
cudaError_t sum_cells(const Call& call, const Jobs<CellJob>& jobs, const Piece* pieces, int longest);
/// The reverse: each row gains its cell's element of `out`, which has a row for each level. It overwrites the weights.
cudaError_t spread_cells(const Call& call, const Jobs<CellJob>& jobs, const Order& order, const Piece* pieces,
                         int longest, bool adds);

/// Row i gains element first[i] · first_stride + second[i] · second_stride of a table.
struct LookupJob {
  Index table;
  Index size;
  Indices first;
  Indices second;
  int first_stride;
  int second_stride;
  Index first_item = 0;  ///< The items are the tables' elements.
};
cudaError_t look_up(const Call& call, const Jobs<LookupJob>& jobs, bool adds);

/// Slot `target` gains slots first, first + step, ...
struct Fold {
  int target;
  int first;
  int count;
  int step;
};
/// An item is `warp_size` elements of one fold.
struct FoldJob {
  const Fold* folds;
  Index data;
  Index width;
  Index first_item = 0;
};
cudaError_t fold_slots(const Call& call, const Jobs<FoldJob>& jobs);

/// Where a block of sums belongs in `raw`. An item is `placed_elements` of them.
struct PlaceJob {
  const Digit* digits;  ///< The fastest first.
  int digit_count;
  Index data;
  Index size;
  Index row;
  Index col;
  double copies;  ///< 2 for a block that also stands for its mirror image.
  Index first_item = 0;
};
inline constexpr int placed_elements = 1024;
/// Adds the blocks to the lower triangle. No two may overlap.
cudaError_t place_blocks(const Call& call, const Jobs<PlaceJob>& jobs);
/// Fills the blocks from `raw`, times their `copies`.
cudaError_t fetch_blocks(const Call& call, const Jobs<PlaceJob>& jobs);

}  // namespace gamhal::cuda::design
