// A Design's own copy of its terms, as tables and indices that they share.
#pragma once

#include <vector>

#include "cuda/design/route.hpp"
#include "cuda/design/storage.hpp"
#include "hal/design.hpp"

namespace gamhal::cuda::design {

struct StoredIndex {
  Indices values;  ///< Set after set, `Terms::set_stride` apart.
  Index levels;
  int sets;
};

struct Terms {
  Index rows = 0;
  Index set_stride = 0;
  /// Row-major. A multiplier's has a column for each set.
  std::vector<DeviceView<const double>> tables{};
  std::vector<StoredIndex> indices{};
  std::vector<Summand> summands{};

  /// The blocks of the lower triangle of XᵀWX, and of Xᵀw.
  [[nodiscard]] std::vector<Pair> pairs() const;
  [[nodiscard]] std::vector<Pair> singles() const;
};

Result<Terms> store_terms(Storage& storage, const hal::CheckedDesign& design);

/// What the off-diagonal of W adds to XᵀWX: blocks that pair each row but the last with the next.
struct Neighbours {
  Terms terms;  ///< The same tables and indices, and then each from its second row on.
  std::vector<Pair> pairs;
};
Neighbours neighbours_of(const Terms& terms);

/// Whether a term is dense columns and nothing else.
bool is_plain(const hal::CheckedTerm& term);
/// Queues the copies of such terms to adjacent columns.
Result<> copy_side_by_side(Context& context, std::span<const hal::CheckedTerm> terms, DeviceView<double> target);

}  // namespace gamhal::cuda::design
