// Checking the terms of a Design, and gathering their constraints into one matrix.
#include <algorithm>
#include <cmath>
#include <string>

#include "hal/arguments.hpp"
#include "hal/bin.hpp"
#include "hal/design.hpp"

namespace gamhal::hal {
namespace {

using Table = HostView<const double>;

/// Of a marginal whose `levels` is set.
Index raw_columns(const Marginal& marginal) { return given(marginal.table) ? marginal.table.cols : marginal.levels; }

std::string in_row(Index row) { return " in row " + std::to_string(row + 1); }

Error not_finite(const std::string& name, Index row) {
  return {.code = Errc::not_finite, .detail = name + in_row(row)};
}

Error too_wide() { return {.code = Errc::out_of_memory, .detail = "X would have 2^31 columns or more"}; }

Result<> check_table(const std::string& name, Table table, const Shape& shape) {
  GAMHAL_TRY(check_host_view(name.c_str(), table));
  GAMHAL_TRY(check_shape(name.c_str(), shape_of(table), shape));
  for (Index i = 0; i < table.rows && table.cols > 0; ++i) {
    for (Index j = 0; j < table.cols; ++j) {
      if (!std::isfinite(table(i, j))) return not_finite(name, i);
    }
  }
  return ok();
}

/// Checks the parts of terms. Its messages leave the term to the caller.
class TermChecker {
 public:
  TermChecker(Backend& backend, BinEngine& scanner, Index rows, int index_base)
      : backend_(backend), scanner_(scanner), rows_(rows), index_base_(index_base) {}

  Result<CheckedTerm> check(const Term& term) {
    CheckedTerm checked{term.marginals, term.dense, term.multiplier};
    checked.sets = std::max<Index>(1, term.multiplier.cols);
    for (const Marginal& marginal : term.marginals) checked.sets = std::max(checked.sets, marginal.indices.cols);

    if (given(term.dense)) {
      GAMHAL_TRY(check_values("dense", checked.dense, term.dense.cols));
      checked.cols = term.dense.cols;
    }
    if (given(term.multiplier)) {
      GAMHAL_TRY(check_values("the multiplier", checked.multiplier, term.multiplier.cols == 1 ? 1 : checked.sets));
    }
    int number = 0;
    for (Marginal& marginal : checked.marginals) {
      GAMHAL_TRY(check_marginal(" of marginal " + std::to_string(++number), marginal, checked.sets));
      const Index cols = raw_columns(marginal);
      if (cols > 0 && checked.cols > most_indexed_rows / cols) return too_wide();
      checked.cols *= cols;
    }
    GAMHAL_TRY(check_constraint(term, checked.cols));
    return checked;
  }

 private:
  Result<> check_values(const char* name, DeviceView<const double>& values, Index cols) {
    GAMHAL_TRY(Arguments(backend_).required(name, values, {rows_, cols}));
    if (values.empty()) return ok();
    GAMHAL_TRY(const Index bad, scanner_.first_not_finite(values));
    if (bad != no_index) return not_finite(name, bad);
    return ok();
  }

  Result<> check_marginal(const std::string& of, Marginal& marginal, Index sets) {
    const Table table = marginal.table;
    if (given(table)) {
      if (marginal.levels == 0) marginal.levels = table.rows;
      GAMHAL_TRY(check_table("the table" + of, table, {marginal.levels, table.cols}));
    }
    if (marginal.levels < 0 || marginal.levels > most_indexed_rows || (marginal.levels == 0 && rows_ > 0)) {
      return invalid("the number of levels" + of + " is " + std::to_string(marginal.levels));
    }
    const std::string name = "the index" + of;
    GAMHAL_TRY(
        Arguments(backend_).required(name.c_str(), marginal.indices, {rows_, marginal.indices.cols == 1 ? 1 : sets}));
    if (rows_ == 0) return ok();
    const Index last = index_base_ + marginal.levels - 1;
    GAMHAL_TRY(const Index bad, scanner_.first_outside(marginal.indices, index_base_, last));
    if (bad == no_index) return ok();
    return invalid(name + in_row(bad) + " is outside " + std::to_string(index_base_) + " to " + std::to_string(last));
  }

  static Result<> check_constraint(const Term& term, Index cols) {
    const bool contrasts = std::ranges::any_of(term.marginals, &Marginal::sum_to_zero);
    if (std::ranges::count(std::array{contrasts, given(term.reflector), given(term.constraint)}, true) > 1) {
      return invalid("give only one of sum_to_zero, reflector and constraint");
    }
    if (given(term.reflector)) return check_table("the reflector", term.reflector, {cols, 1});
    if (given(term.constraint)) return check_table("the constraint", term.constraint, {cols, term.constraint.cols});
    return ok();
  }

  Backend& backend_;
  BinEngine& scanner_;
  Index rows_;
  int index_base_;
};

/// One term's block of Z. Until the sizes are known, hidden row or column h is numbered -1 - h.
struct Block {
  Index cols = 0;
  std::vector<Constraints::Entry> entries;
};

/// The Kronecker product of an identity for each part of the term, with a last row of -1 where it sums to zero.
Block contrasts_of(const CheckedTerm& term) {
  Block block{1, {{0, 0, 1}}};
  const auto extend = [&](Index rows, bool sum_to_zero) {
    const Index cols = sum_to_zero ? rows - 1 : rows;
    Block product{block.cols * cols, {}};
    for (const auto& [row, col, value] : block.entries) {
      for (Index j = 0; j < cols; ++j) {
        product.entries.push_back({row * rows + j, col * cols + j, value});
        if (sum_to_zero) product.entries.push_back({row * rows + cols, col * cols + j, -value});
      }
    }
    block = std::move(product);
  };
  if (given(term.dense)) extend(term.dense.cols, false);
  for (const Marginal& marginal : term.marginals) extend(raw_columns(marginal), marginal.sum_to_zero);
  return block;
}

Block block_of(const Term& term, const CheckedTerm& checked, Index& hidden) {
  Block block{term.constraint.cols, {}};
  if (given(term.constraint)) {
    for (Index j = 0; j < block.cols; ++j) {
      for (Index i = 0; i < checked.cols; ++i) block.entries.push_back({i, j, term.constraint(i, j)});
    }
    return block;
  }
  if (checked.cols == 0) return block;
  if (!given(term.reflector)) return contrasts_of(checked);
  const Index h = -1 - hidden++;
  block.cols = checked.cols - 1;
  for (Index i = 0; i < checked.cols; ++i) {
    block.entries.push_back({i, h, -term.reflector(i)});
    if (i == 0) continue;
    block.entries.push_back({i, i - 1, 1});
    block.entries.push_back({h, i - 1, term.reflector(i)});
  }
  return block;
}

/// Removes the dropped columns, and gives the hidden rows and columns their numbers.
Result<> finish(Constraints& z, std::vector<Index> dropped, std::vector<TermColumns>& columns) {
  std::ranges::sort(dropped);
  if (!dropped.empty() && (dropped.front() < 0 || dropped.back() >= z.cols)) {
    return invalid("dropped has a column outside 0 to " + std::to_string(z.cols - 1));
  }
  if (std::ranges::adjacent_find(dropped) != dropped.end()) return invalid("dropped has a column twice");
  const auto kept_before = [&](Index col) { return col - (std::ranges::lower_bound(dropped, col) - dropped.begin()); };
  for (TermColumns& term : columns) {
    term.count = kept_before(term.first + term.count) - kept_before(term.first);
    term.first = kept_before(term.first);
  }
  z.cols = kept_before(z.cols);
  std::erase_if(z.entries, [&](const auto& entry) { return std::ranges::binary_search(dropped, entry.col); });
  for (auto& [row, col, value] : z.entries) {
    if (row < 0) row = z.raw - 1 - row;
    col = col < 0 ? z.cols - 1 - col : kept_before(col);
  }
  return ok();
}

}  // namespace

Result<CheckedDesign> check_design(Backend& backend, Index rows, std::span<const Term> terms,
                                   const DesignOptions& options, std::vector<TermColumns>& columns) {
  if (rows < 0 || rows > most_indexed_rows) {
    return invalid("rows is " + std::to_string(rows) + ", but must be from 0 to 2^31 - 1");
  }
  if (options.index_base != 0 && options.index_base != 1) return invalid("index_base is neither 0 nor 1");
  GAMHAL_TRY(const auto scanner, backend.make_bin());
  TermChecker checker(backend, *scanner, rows, options.index_base);
  CheckedDesign design{rows, options.index_base, options.tridiagonal, {}, {}};
  Constraints& z = design.constraints;
  for (const Term& term : terms) {
    auto outcome = checker.check(term);
    if (!outcome) {
      Error error = std::move(outcome).error();
      error.detail = "term " + std::to_string(columns.size() + 1) + (term.name.empty() ? "" : ", " + term.name) + ": " +
                     error.detail + " (terms, marginals and rows count from 1)";
      return error;
    }
    CheckedTerm& checked = outcome.value();
    if (checked.cols > most_indexed_rows - z.raw || term.constraint.cols > most_indexed_rows - z.cols)
      return too_wide();
    GAMHAL_TRY(dense_bytes({z.raw + checked.cols, z.raw + checked.cols}, sizeof(double)));
    const Block block = block_of(term, checked, z.hidden);
    for (const auto& [row, col, value] : block.entries) {
      z.entries.push_back({row < 0 ? row : z.raw + row, col < 0 ? col : z.cols + col, value});
    }
    columns.push_back({term.name, z.cols, block.cols});
    checked.first = z.raw;
    z.raw += checked.cols;
    z.cols += block.cols;
    if (checked.cols > 0) design.terms.push_back(std::move(checked));
  }
  GAMHAL_TRY(finish(z, options.dropped, columns));
  return design;
}

}  // namespace gamhal::hal
