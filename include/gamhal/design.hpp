// A model matrix X of n × p that is stored as small tables and indices into them, and is never formed. See
// docs/design.md.
//
// Errors: `invalid_argument`; `not_finite` for NaN or infinity in the input, or a result that overflows;
// `out_of_memory`; and the device errors.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "gamhal/bin.hpp"
#include "gamhal/model_matrix.hpp"

namespace gamhal {

/// The n × c matrix whose row i is row `indices(i)` of a table.
struct Marginal {
  /// n × 1, or a column for each of the term's sets. Marginals that are given the same view share one copy.
  DeviceView<const std::int32_t> indices{};
  /// m × c. Without it the marginal is a factor, whose table is the identity and is never stored.
  HostView<const double> table{};
  /// A factor's number of levels. With a table, 0 or its rows.
  Index levels = 0;
  /// Constrains the coefficients to sum to zero along this marginal: the last of its columns is subtracted from each of
  /// the others, and left out.
  bool sum_to_zero = false;
};

/// Adjacent columns of X. Row i is multiplier(i) · dense(i, :) ⊗ marginals[0](i, :) ⊗ marginals[1](i, :) ⊗ ..., so the
/// last marginal's column changes fastest. Each part may be absent, and `Term{}` is the intercept.
///
/// Where indices or the multiplier have s > 1 columns, the row is the sum of s such products, one from each column. The
/// parts that have a single column are the same in all of them.
///
/// A term of c columns may have one constraint: `reflector`, `constraint`, or `sum_to_zero` in any of its marginals.
struct Term {
  std::string name{};  ///< For messages.
  DeviceView<const double> dense{};
  std::vector<Marginal> marginals{};
  DeviceView<const double> multiplier{};
  /// v, c × 1. The columns are multiplied by I − v vᵀ, and the first is left out.
  HostView<const double> reflector{};
  /// Z, c × k. The columns are multiplied by it.
  HostView<const double> constraint{};
};

struct DesignOptions {
  /// The index of a table's first row: 0, or 1 as in R. It applies to `Marginal::indices` alone.
  int index_base = 0;
  /// Columns to leave out, in any order. They count from 0, among the columns that the constraints leave.
  std::vector<Index> dropped{};
  /// Also prepares for a tridiagonal W, which takes more time and memory.
  bool tridiagonal = false;
};

/// A term's place in X, after constraints and dropped columns.
struct TermColumns {
  std::string name;
  Index first = 0;
  Index count = 0;
};

/// Adjacent terms.
struct TermRange {
  Index first = 0;
  Index count = 1;
};

/// Owns a copy of its terms on the device, and the workspace of its products. n is below 2³¹.
///
/// `create` allocates, sorts and waits. An index out of range, a wrong length or a non-finite value fails it, with a
/// message that names the term and the row. The other calls only queue work on the Device's stream, so they can be
/// captured in a CUDA graph; they report wrong arguments at once, and leave numerical failures to `check`. An output
/// may not overlap another view.
///
/// W has `weights` on its diagonal, n × 1 and of either sign, or else ones. With `off_diagonal`, (n − 1) × 1, it is
/// symmetric and tridiagonal; that needs `DesignOptions::tridiagonal`.
class GAMHAL_API Design {
 public:
  static Result<Design> create(Device& device, Index rows, std::span<const Term> terms,
                               const DesignOptions& options = {}) noexcept;
  Design(Design&&) noexcept;
  Design& operator=(Design&&) noexcept;
  Design(const Design&) = delete;
  Design& operator=(const Design&) = delete;
  ~Design();

  /// A moved-from Design has no rows, columns or terms.
  [[nodiscard]] Index rows() const noexcept;
  [[nodiscard]] Index cols() const noexcept;
  [[nodiscard]] std::span<const TermColumns> terms() const noexcept;

  /// XᵀWX and, if asked for, XᵀWz.
  Result<> gram(const GramArguments& arguments, DeviceView<const double> off_diagonal = {}) noexcept;
  /// out = X B, for B of p × r. With `only`, the other terms count as zero, and their rows of B are not read.
  Result<> multiply(DeviceView<const double> b, DeviceView<double> out, std::optional<TermRange> only = {}) noexcept;
  /// out = Xᵀ W R, for R of n × r.
  Result<> multiply_transposed(DeviceView<const double> r, DeviceView<double> out,
                               DeviceView<const double> weights = {},
                               DeviceView<const double> off_diagonal = {}) noexcept;
  /// out = diag(X M Xᵀ), n × 1, from the lower triangle of a symmetric M of p × p. `only` is as in `multiply`.
  Result<> leverages(DeviceView<const double> inverse, DeviceView<double> out,
                     std::optional<TermRange> only = {}) noexcept;

  /// Waits, and returns the first failure since the previous check, and which call it was.
  Result<> check() noexcept;

 private:
  struct State;
  explicit Design(std::unique_ptr<State> state) noexcept;
  std::unique_ptr<State> state_;
};

}  // namespace gamhal
