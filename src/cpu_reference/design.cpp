// The reference Design writes out the non-zeros of one raw row at a time, and sums in long double.
#include "hal/design.hpp"

#include <cmath>

#include "cpu_reference/backend.hpp"
#include "cpu_reference/common.hpp"

namespace gamhal::reference {
namespace {

using Input = DeviceView<const double>;
using Wide = Dense<long double>;

struct Element {
  Index col;
  long double value;
};
/// A column may occur several times, and its values add up.
using Row = std::vector<Element>;

Row row_of(const Dense<double>& table, Index i) {
  Row row;
  for (Index j = 0; j < table.cols(); ++j) row.push_back({j, table(i, j)});
  return row;
}

/// a ⊗ b, where b has `cols` columns.
Row kronecker(const Row& a, const Row& b, Index cols) {
  Row product;
  for (const Element& x : a) {
    for (const Element& y : b) product.push_back({x.col * cols + y.col, x.value * y.value});
  }
  return product;
}

class StoredTerm {
 public:
  StoredTerm(const hal::CheckedTerm& term, int index_base)
      : dense_(member_of(term.dense)), multiplier_(member_of(term.multiplier)), sets_(term.sets), first_(term.first) {
    for (const Marginal& marginal : term.marginals) {
      const HostView<const double> t = marginal.table;
      marginals_.push_back({member_of(marginal.indices).array() - index_base,
                            member_of(Input{t.data, t.rows, t.cols, t.row_stride, t.col_stride}), marginal.levels});
    }
  }

  void append_row(Index i, Row& row) const {
    for (Index set = 0; set < sets_; ++set) {
      Row product{{0, multiplier_.size() == 0 ? 1 : multiplier_(i, set % multiplier_.cols())}};
      if (dense_.size() != 0) product = kronecker(product, row_of(dense_, i), dense_.cols());
      for (const auto& [indices, table, levels] : marginals_) {
        const Index level = indices(i, set % indices.cols());
        product = table.size() == 0 ? kronecker(product, {{level, 1}}, levels)
                                    : kronecker(product, row_of(table, level), table.cols());
      }
      for (const Element& x : product) row.push_back({first_ + x.col, x.value});
    }
  }

 private:
  struct StoredMarginal {
    Dense<std::int32_t> indices;
    Dense<double> table;
    Index levels;
  };

  Dense<double> dense_;
  Dense<double> multiplier_;
  std::vector<StoredMarginal> marginals_;
  Index sets_;
  Index first_;
};

class Engine final : public RecordingEngine<hal::DesignEngine> {
 public:
  explicit Engine(const hal::CheckedDesign& design) : RecordingEngine(1), n_(design.rows), z_(design.constraints) {
    for (const hal::CheckedTerm& term : design.terms) terms_.emplace_back(term, design.index_base);
  }

  Result<> gram(hal::CallId call, const hal::RowWeights& w, DeviceView<double> out, bool accumulate) override {
    const Wide raw = weighted_sum(call, w, z_.raw, [&](Wide& sum, Index i, Index k, long double weight) {
      const Row right = row(k);
      for (const Element& a : row(i)) {
        for (const Element& b : right) sum(b.col, a.col) += weight * a.value * b.value;
      }
    });
    Dense<double> result = constrained(constrained(raw).transpose()).cast<double>();
    if (accumulate) result.triangularView<Eigen::Lower>() += member_of(out);
    write(call, result.selfadjointView<Eigen::Lower>(), out);
    return ok();
  }

  Result<> multiply_transposed(hal::CallId call, const hal::RowWeights& w, Input r, DeviceView<double> out,
                               bool accumulate) override {
    if (!member_of(r).allFinite()) failed(call, 0, {Errc::not_finite});
    const Wide raw = weighted_sum(call, w, r.cols, [&](Wide& sum, Index i, Index k, long double weight) {
      for (const Element& a : row(i)) {
        for (Index j = 0; j < r.cols; ++j) sum(a.col, j) += weight * a.value * *r.address(k, j);
      }
    });
    Dense<double> result = constrained(raw).cast<double>();
    if (accumulate) result += member_of(out);
    write(call, result, out);
    return ok();
  }

  Result<> multiply(hal::CallId call, Input b, hal::ColumnRange only, DeviceView<double> out) override {
    const Index count = only.end - only.first;
    Wide chosen = Wide::Zero(b.rows, b.cols);
    chosen.middleRows(only.first, count) = member_of(b).middleRows(only.first, count).cast<long double>();
    if (!chosen.allFinite()) failed(call, 0, {Errc::not_finite});
    const Wide raw = expanded(chosen);
    Wide result = Wide::Zero(n_, b.cols);
    for (Index i = 0; i < n_; ++i) {
      for (const Element& a : row(i)) result.row(i) += a.value * raw.row(a.col);
    }
    write(call, result.cast<double>(), out);
    return ok();
  }

  Result<> leverages(hal::CallId call, Input inverse, hal::ColumnRange only, DeviceView<double> out) override {
    Wide chosen = Wide::Zero(z_.cols, z_.cols);
    for (Index j = only.first; j < only.end; ++j) {
      for (Index i = j; i < only.end; ++i) chosen(i, j) = chosen(j, i) = *inverse.address(i, j);
    }
    if (!chosen.allFinite()) failed(call, 0, {Errc::not_finite});
    const Wide raw = expanded(expanded(chosen).transpose());
    Wide result = Wide::Zero(n_, 1);
    for (Index i = 0; i < n_; ++i) {
      const Row x = row(i);
      for (const Element& a : x) {
        for (const Element& b : x) result(i) += a.value * raw(b.col, a.col) * b.value;
      }
    }
    write(call, result.cast<double>(), out);
    return ok();
  }

 private:
  [[nodiscard]] Row row(Index i) const {
    Row result;
    for (const StoredTerm& term : terms_) term.append_row(i, result);
    return result;
  }

  /// Calls `add(sum, i, k, W(i, k))` for each element in the band of W. A sum for each block of rows keeps the error of
  /// like terms from growing with n.
  template <class Add>
  Wide weighted_sum(hal::CallId call, const hal::RowWeights& w, Index cols, const Add& add) {
    if (!member_of(w.diagonal).allFinite() || !member_of(w.off_diagonal).allFinite()) {
      failed(call, 0, {Errc::not_finite});
    }
    constexpr Index block_rows = 65536;
    Wide total = Wide::Zero(z_.raw, cols);
    for (Index first = 0; first < n_; first += block_rows) {
      Wide sum = Wide::Zero(z_.raw, cols);
      for (Index i = first; i < std::min(n_, first + block_rows); ++i) {
        add(sum, i, i, w.diagonal.empty() ? 1 : *w.diagonal.address(i, 0));
        if (i >= w.off_diagonal.rows) continue;
        add(sum, i, i + 1, *w.off_diagonal.address(i, 0));
        add(sum, i + 1, i, *w.off_diagonal.address(i, 0));
      }
      total += sum;
    }
    return total;
  }

  /// Z M, as S M + A (B M).
  [[nodiscard]] Wide expanded(const Wide& m) const {
    Wide hidden = Wide::Zero(z_.hidden, m.cols());
    Wide result = Wide::Zero(z_.raw, m.cols());
    for (const auto& [i, j, value] : z_.entries) {
      if (i >= z_.raw) hidden.row(i - z_.raw) += value * m.row(j);
    }
    for (const auto& [i, j, value] : z_.entries) {
      if (i < z_.raw) result.row(i) += value * (j < z_.cols ? m.row(j) : std::as_const(hidden).row(j - z_.cols));
    }
    return result;
  }

  /// Zᵀ M, as Sᵀ M + Bᵀ (Aᵀ M).
  [[nodiscard]] Wide constrained(const Wide& m) const {
    Wide hidden = Wide::Zero(z_.hidden, m.cols());
    Wide result = Wide::Zero(z_.cols, m.cols());
    for (const auto& [i, j, value] : z_.entries) {
      if (j >= z_.cols) hidden.row(j - z_.cols) += value * m.row(i);
    }
    for (const auto& [i, j, value] : z_.entries) {
      if (j < z_.cols) result.row(j) += value * (i < z_.raw ? m.row(i) : std::as_const(hidden).row(i - z_.raw));
    }
    return result;
  }

  Index n_;
  hal::Constraints z_;
  std::vector<StoredTerm> terms_;
};

}  // namespace

hal::Made<hal::DesignEngine> Backend::make_design(const hal::CheckedDesign& design) {
  return std::make_unique<Engine>(design);
}

}  // namespace gamhal::reference
