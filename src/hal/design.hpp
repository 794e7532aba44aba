// The backend interface of the design capability. The contract of each call is that of Design.
//
// A term's *raw* columns are those of its Kronecker product. Backends see X = X_raw Z, where Z holds all the
// constraints and leaves out the dropped columns.
#pragma once

#include <vector>

#include "gamhal/design.hpp"
#include "hal/engine.hpp"

namespace gamhal::hal {

class Backend;

/// Z = S + A B, of `raw` × `cols`, as the entries of the sparse matrix [S A; B 0]. A has `hidden` columns, one for each
/// reflector, whose block of Z would be dense.
struct Constraints {
  struct Entry {
    Index row;
    Index col;
    double value;
  };

  Index raw = 0;
  Index cols = 0;
  Index hidden = 0;
  std::vector<Entry> entries{};
};

struct CheckedTerm {
  /// Each has its `levels`. A factor's table is empty.
  std::vector<Marginal> marginals;
  DeviceView<const double> dense;
  DeviceView<const double> multiplier;
  Index sets = 1;
  Index first = 0;  ///< Its first raw column.
  Index cols = 1;   ///< Its raw columns.
};

/// Every index is in range, and every value is finite. The views last only until the engine is made.
struct CheckedDesign {
  Index rows = 0;
  int index_base = 0;
  bool tridiagonal = false;
  std::vector<CheckedTerm> terms;  ///< Those that have raw columns.
  Constraints constraints;
};

/// Checks the arguments of `Design::create`, and gives each term's place in `columns`. Waits.
Result<CheckedDesign> check_design(Backend& backend, Index rows, std::span<const Term> terms,
                                   const DesignOptions& options, std::vector<TermColumns>& columns);

/// The columns of X from `first` up to `end`.
struct ColumnRange {
  Index first = 0;
  Index end = 0;
};

struct RowWeights {
  DeviceView<const double> diagonal;
  DeviceView<const double> off_diagonal;
};

class DesignEngine : public QueuedEngine {
 public:
  /// out = XᵀWX, or with `accumulate`, the lower triangle of `out` plus that.
  virtual Result<> gram(CallId call, const RowWeights& w, DeviceView<double> out, bool accumulate) = 0;
  virtual Result<> multiply_transposed(CallId call, const RowWeights& w, DeviceView<const double> r,
                                       DeviceView<double> out, bool accumulate) = 0;
  virtual Result<> multiply(CallId call, DeviceView<const double> b, ColumnRange only, DeviceView<double> out) = 0;
  virtual Result<> leverages(CallId call, DeviceView<const double> inverse, ColumnRange only,
                             DeviceView<double> out) = 0;
};

}  // namespace gamhal::hal
