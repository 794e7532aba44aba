#include "cuda/design/terms.hpp"

#include <map>
#include <optional>
#include <tuple>

#include "cuda/primitives/copy.hpp"

namespace gamhal::cuda::design {
namespace {

using Table = DeviceView<const double>;

/// A sum over sets writes an identity out in full. One of more levels than this is better taken set by set.
constexpr Index most_summed_levels = 64;

Result<> copy_values(Context& context, Table source, DeviceView<double> target) {
  return checked(copy_matrix<double>(context.stream(), {.source = source, .target = target}), "copying a term");
}

/// If the table is the identity with its rows in any order, as mgcv gives a random effect, the column of each row's 1.
std::optional<std::vector<int>> ones_of(HostView<const double> table) {
  if (table.rows != table.cols) return std::nullopt;
  std::vector<int> ones;
  for (Index i = 0; i < table.rows; ++i) {
    for (Index j = 0; j < table.cols; ++j) {
      if (table(i, j) == 0) continue;
      if (table(i, j) != 1 || std::ssize(ones) != i) return std::nullopt;
      ones.push_back(static_cast<int>(j));
    }
    if (std::ssize(ones) != i + 1) return std::nullopt;
  }
  return ones;
}

class Collector {
 public:
  Collector(Storage& storage, const hal::CheckedDesign& design)
      : storage_(storage), base_(design.index_base), terms_{.rows = design.rows, .set_stride = design.rows} {}

  /// Adjacent plain terms become one, which saves passes over the rows.
  Result<> add_plain(std::span<const hal::CheckedTerm> terms) {
    const Index cols = terms.back().first + terms.back().cols - terms.front().first;
    GAMHAL_TRY(const auto table, new_dense(cols));
    GAMHAL_TRY(copy_side_by_side(storage_.context(), terms, table));
    terms_.summands.push_back({{{last_table(), FactorShape::row_itself, cols}}, terms.front().first});
    return ok();
  }

  Result<> add(const hal::CheckedTerm& term) {
    Factors factors;
    if (!term.multiplier.empty()) {
      GAMHAL_TRY(copy_dense(term.multiplier));
      factors.push_back({last_table(), FactorShape::row_itself, 1, static_cast<int>(term.multiplier.cols)});
    }
    if (!term.dense.empty()) {
      GAMHAL_TRY(copy_dense(term.dense));
      factors.push_back({last_table(), FactorShape::row_itself, term.dense.cols});
    }
    for (const Marginal& marginal : term.marginals) {
      if (marginal.levels == 1 && marginal.indices.cols == 1 && ones_of(marginal.table)) continue;  // All ones.
      GAMHAL_TRY(factors.emplace_back(), factor_of(marginal));
    }
    const bool set_by_set = std::ranges::any_of(factors, [](const FactorShape& factor) {
      return factor.table == FactorShape::identity && factor.sets > 1 && factor.cols > most_summed_levels;
    });
    for (int set = 0; set < (set_by_set ? term.sets : 1); ++set) {
      terms_.summands.push_back({set_by_set ? one_set(factors, set) : factors, term.first});
    }
    return ok();
  }

  Terms finish() && { return std::move(terms_); }

 private:
  [[nodiscard]] int last_table() const { return static_cast<int>(terms_.tables.size()) - 1; }
  [[nodiscard]] int last_index() const { return static_cast<int>(terms_.indices.size()) - 1; }

  Result<DeviceView<double>> new_dense(Index cols) {
    GAMHAL_TRY(double* data, storage_.allocate<double>(terms_.rows * cols));
    const auto table = DeviceView<double>::row_major(data, terms_.rows, cols);
    terms_.tables.push_back(table);
    return table;
  }

  Result<> copy_dense(Table source) {
    GAMHAL_TRY(const auto table, new_dense(source.cols));
    return copy_values(storage_.context(), source, table);
  }

  Result<FactorShape> factor_of(const Marginal& marginal) {
    FactorShape factor{.cols = marginal.levels, .sets = static_cast<int>(marginal.indices.cols)};
    std::vector<int> relabel;
    if (auto ones = ones_of(marginal.table)) {
      if (std::ranges::adjacent_find(*ones, std::greater_equal{}) != ones->end()) relabel = std::move(*ones);
    } else {
      factor.cols = marginal.table.cols;
      GAMHAL_TRY(factor.table, table_of(marginal.table));
    }
    GAMHAL_TRY(factor.index, index_of(marginal, relabel));
    return factor;
  }

  /// Equal tables are kept once, so that the smooths of a factor's levels share their sums.
  Result<int> table_of(HostView<const double> table) {
    std::vector<double> values;
    values.reserve(static_cast<std::size_t>(table.rows * table.cols));
    for (Index i = 0; i < table.rows; ++i) {
      for (Index j = 0; j < table.cols; ++j) values.push_back(table(i, j));
    }
    const auto [known, is_new] = tables_.try_emplace({table.cols, std::move(values)}, last_table() + 1);
    if (is_new) {
      GAMHAL_TRY(const double* data, storage_.put(known->first.second));
      terms_.tables.push_back(Table::row_major(data, table.rows, table.cols));
    }
    return known->second;
  }

  Result<int> index_of(const Marginal& marginal, const std::vector<int>& relabel) {
    const auto source = marginal.indices;
    const auto [known, is_new] = indices_.try_emplace(
        {source.data, {source.row_stride, source.col_stride, source.cols, marginal.levels}, relabel}, last_index() + 1);
    if (!is_new) return known->second;
    Indices labels;
    if (!relabel.empty()) {
      GAMHAL_TRY(const int* data, storage_.put(relabel));
      GAMHAL_TRY(storage_.flush());
      labels = {data, sizeof(int)};
    }
    GAMHAL_TRY(const IndexTarget target, storage_.allocate_indices(source.rows * source.cols, marginal.levels));
    GAMHAL_TRY(checked(copy_indices(storage_.context().stream(), source, base_, labels, target), "copying indices"));
    terms_.indices.push_back({target.indices(), marginal.levels, static_cast<int>(source.cols)});
    return known->second;
  }

  Factors one_set(Factors factors, int set) {
    for (FactorShape& factor : factors) {
      if (std::exchange(factor.sets, 1) == 1) continue;
      if (factor.index == FactorShape::row_itself) {
        terms_.tables.push_back(terms_.tables[factor.table].block(0, set, terms_.rows, 1));
        factor.table = last_table();
      } else {
        const StoredIndex all = terms_.indices[factor.index];
        terms_.indices.push_back({all.values.from(set * terms_.set_stride), all.levels, 1});
        factor.index = last_index();
      }
    }
    return factors;
  }

  Storage& storage_;
  int base_;
  Terms terms_;
  std::map<std::pair<Index, std::vector<double>>, int> tables_;
  std::map<std::tuple<const void*, std::array<Index, 4>, std::vector<int>>, int> indices_;
};

}  // namespace

std::vector<Pair> Terms::pairs() const {
  std::vector<Pair> all;
  for (const Summand& across : summands) {
    for (const Summand& down : summands) {
      if (down.first >= across.first) all.push_back({down, across, down.first == across.first ? 1.0 : 2.0});
    }
  }
  return all;
}

std::vector<Pair> Terms::singles() const {
  std::vector<Pair> all;
  all.reserve(summands.size());
  for (const Summand& down : summands) all.push_back({down, {}});
  return all;
}

Result<Terms> store_terms(Storage& storage, const hal::CheckedDesign& design) {
  Collector collector(storage, design);
  for (auto next = design.terms.begin(); next != design.terms.end();) {
    const auto end = std::find_if_not(next, design.terms.end(), is_plain);
    GAMHAL_TRY(end == next ? collector.add(*next) : collector.add_plain({next, end}));
    next = std::max(end, next + 1);
  }
  return std::move(collector).finish();
}

Neighbours neighbours_of(const Terms& terms) {
  Neighbours both{terms, {}};
  --both.terms.rows;
  for (const Table& table : terms.tables) both.terms.tables.push_back(table.block(1, 0, table.rows - 1, table.cols));
  for (const auto& [values, levels, sets] : terms.indices) both.terms.indices.push_back({values.from(1), levels, sets});
  const auto next_row = [&](Summand summand) {
    for (FactorShape& factor : summand.factors) {
      if (factor.index == FactorShape::row_itself) {
        factor.table += static_cast<int>(terms.tables.size());
      } else {
        factor.index += static_cast<int>(terms.indices.size());
      }
    }
    return summand;
  };
  for (const Pair& pair : terms.pairs()) {
    both.pairs.push_back({pair.down, next_row(pair.across)});
    both.pairs.push_back({next_row(pair.down), pair.across});
  }
  return both;
}

bool is_plain(const hal::CheckedTerm& term) {
  return !term.dense.empty() && term.marginals.empty() && term.multiplier.empty();
}

Result<> copy_side_by_side(Context& context, std::span<const hal::CheckedTerm> terms, DeviceView<double> target) {
  for (const hal::CheckedTerm& term : terms) {
    GAMHAL_TRY(copy_values(context, term.dense, target.block(0, term.first - terms[0].first, target.rows, term.cols)));
  }
  return ok();
}

}  // namespace gamhal::cuda::design
