// Blocks are taken in batches, whose partial sums fit the workspace together. The like jobs of a batch share a launch.
#include "cuda/design/program.hpp"

#include <array>
#include <bit>
#include <set>

#include "cuda/runtime/tuning.hpp"

namespace gamhal::cuda::design {
namespace {

using Blocks = std::span<const Block>;

/// The jobs of one launch, on the host.
template <class Job>
struct JobList {
  std::vector<Job> jobs;
  Index items = 0;

  void add(Job job, Index count) {
    job.first_item = items;
    jobs.push_back(job);
    items += count;
  }
};

/// Launches that must follow each other.
template <class Job>
using Rounds = std::vector<JobList<Job>>;

template <class Job>
JobList<Job>& round_of(Rounds<Job>& rounds, std::size_t number) {
  rounds.resize(std::max(rounds.size(), number + 1));
  return rounds[number];
}

/// Sums that do not depend on each other, and the folds of their pieces.
struct Stage {
  JobList<SumJob> sums;
  Rounds<FoldJob> folds;
};

/// A side whose factors are still on the host.
struct Operand {
  std::vector<Factor> factors{};
  int sets = 1;
  Index width = 1;

  /// It has `rows` rows.
  [[nodiscard]] Operand transposed(Index rows) const {
    Operand result{factors, 1, rows};
    for (Factor& factor : result.factors) {
      std::swap(factor.rows, factor.cols);
      std::swap(factor.row_stride, factor.col_stride);
    }
    return result;
  }
};

/// A row-major matrix in the workspace.
Operand matrix_at(Index offset, Index cols) {
  return {{{.offset = offset, .row_stride = static_cast<int>(cols), .col_stride = 1}}, 1, cols};
}

Factors joined(const Split& split) {
  Factors all = split.u;
  all.insert(all.end(), split.v.begin(), split.v.end());
  return all;
}

Index tiles_of(Index u, Index v) { return ceil_div(u, tile_side) * ceil_div(v, tile_side); }

/// Calls `use` on each run of blocks that have the same `property`.
template <class Property, class Use>
Result<> for_each_run(Blocks blocks, const Property& property, const Use& use) {
  for (auto first = blocks.begin(); first != blocks.end();) {
    const auto end = std::find_if(first, blocks.end(), [&](const Block& b) { return property(b) != property(*first); });
    GAMHAL_TRY(use(Blocks(first, end)));
    first = end;
  }
  return ok();
}

class Compiler {
 public:
  Compiler(RowOrders& orders, const Route& route)
      : orders_(orders),
        storage_(orders.storage()),
        terms_(orders.terms()),
        tuning_(storage_.context().gpu().tuning->design),
        route_(route) {}

  Result<Program> compile(bool forwards) && {
    const Blocks all = route_.blocks;
    for (std::size_t first = 0; first < all.size();) {
      GAMHAL_TRY(const Blocks batch, next_batch(all.subspan(first), forwards));
      used_ = 0;
      GAMHAL_TRY(forwards ? forward(batch) : backward(batch));
      first += batch.size();
    }
    return std::move(program_);
  }

 private:
  [[nodiscard]] const LevelSum& sum_of(const Block& block) const { return route_.sums[block.sum]; }
  [[nodiscard]] Index levels_of(int index) const { return terms_.indices[index].levels; }

  /// About how much of the workspace a level sum takes.
  Result<Index> elements_of(const LevelSum& sum, bool forwards) {
    const Index own = sum.levels * sum.width();
    const bool by_rows = sum.method == Method::rows;
    if (!forwards) return own + (by_rows || !sum.has_inner() ? 0 : sum.levels * levels_of(sum.partner));
    GAMHAL_TRY(const Partition* pieces, orders_.partition(sum.order(), by_rows ? piece_length(sum) : cell_rows));
    return by_rows ? pieces->count * sum.width() : own + pieces->count * levels_of(sum.listed_index());
  }

  /// A batch that is half full ends where the order changes, since ending it elsewhere gathers the weights twice.
  Result<Blocks> next_batch(Blocks blocks, bool forwards) {
    Index elements = 0;
    std::set<std::pair<Key, int>> tables;
    for (std::size_t k = 0; k < blocks.size(); ++k) {
      const LevelSum& sum = sum_of(blocks[k]);
      const bool new_sum = k == 0 || blocks[k].sum != blocks[k - 1].sum;
      const bool new_order = new_sum && k > 0 && sum.order() != sum_of(blocks[k - 1]).order();
      if (new_order && 2 * elements > tuning_.batch_elements) return blocks.first(k);
      const bool shares_cells =
          forwards && sum.method != Method::rows && !tables.emplace(sum.order(), sum.listed_index()).second;
      if (new_sum && !shares_cells) {
        GAMHAL_TRY(const Index more, elements_of(sum, forwards));
        elements += more;
      } else if (new_sum || !forwards) {
        elements += sum.levels * sum.width();
      }
      elements += blocks[k].direct ? 0 : blocks[k].size();
      if (k > 0 && elements > tuning_.batch_elements) return blocks.first(k);
    }
    return blocks;
  }

  // ---- Forwards

  /// The workspace of one batch.
  struct Forward {
    std::array<Stage, 3> stages;  ///< Over the rows, over the cells, and over the levels.
    std::map<std::pair<Key, int>, Index> cell_sums;
    std::map<int, Index> level_sums;
  };

  Result<> forward(Blocks batch) {
    Forward work;
    const auto order_of = [&](const Block& block) { return sum_of(block).order(); };
    GAMHAL_TRY(for_each_run(batch, order_of, [&](Blocks blocks) { return pass_over_rows(work, blocks); }));

    Rounds<PlaceJob> places;
    std::map<std::pair<Index, Index>, std::size_t> earlier;  // The blocks of one pair of terms take turns.
    for (const Block& block : batch) {
      GAMHAL_TRY(const Index data, block.direct ? work.level_sums[block.sum] : sum_levels(work, block));
      GAMHAL_TRY(add_place(round_of(places, earlier[{block.row, block.col}]++), block, data));
    }
    for (Stage& stage : work.stages) {
      GAMHAL_TRY(emit(stage));
    }
    for (JobList<PlaceJob>& round : places) {
      GAMHAL_TRY(emit(round, place_blocks));
    }
    return ok();
  }

  /// Starts the level sums of blocks that read the weights in one order.
  Result<> pass_over_rows(Forward& work, Blocks blocks) {
    const Key key = sum_of(blocks[0]).order();
    JobList<CellJob> cells;
    for (const Block& block : blocks) {
      if (work.level_sums.contains(block.sum)) continue;
      const LevelSum& sum = sum_of(block);
      GAMHAL_TRY(work.level_sums[block.sum],
                 sum.method == Method::rows ? sum_by_rows(work, sum) : sum_by_cells(work, sum, cells));
    }
    GAMHAL_TRY(const Order order, orders_.order(key));
    program_.steps.emplace_back([order](const Call& call) { return gather_weights(call, order); });
    GAMHAL_TRY(emit(work.stages[0].sums, sum_products));
    if (cells.jobs.empty()) return ok();
    GAMHAL_TRY(const Partition* pieces, orders_.partition(key, cell_rows));
    cells.items = pieces->count;
    return emit(cells, sum_cells, pieces->pieces, pieces->longest);
  }

  Result<Index> sum_by_rows(Forward& work, const LevelSum& sum) {
    GAMHAL_TRY(const Operand u, by_place(sum.key, sum.inner.u));
    GAMHAL_TRY(const Operand v, by_place(sum.key, sum.inner.v));
    GAMHAL_TRY(const Partition* pieces, orders_.partition(sum.key, piece_length(sum)));
    const Index out = reserve(work.stages[0], *pieces, sum.width());
    GAMHAL_TRY(add_sum(work.stages[0], u, v, *pieces, out, true));
    return out;
  }

  Result<Index> sum_by_cells(Forward& work, const LevelSum& sum, JobList<CellJob>& jobs) {
    const Index cells = levels_of(sum.listed_index());
    const auto add_job = [&]() -> Result<Index> {
      GAMHAL_TRY(const Partition* pieces, orders_.partition(sum.order(), cell_rows));
      GAMHAL_TRY(const std::uint16_t* list, orders_.cell_list(sum.order(), sum.listed_index()));
      const Index out = reserve(work.stages[0], *pieces, cells);
      jobs.add({list, static_cast<int>(cells), out}, 0);
      return out;
    };
    GAMHAL_TRY(const Index* table, remembered(work.cell_sums, {sum.order(), sum.listed_index()}, add_job));
    if (sum.partner == LevelSum::no_partner) return *table;
    GAMHAL_TRY(const Operand inner, by_level(sum.partner, joined(sum.inner)));
    const Operand weights = matrix_at(*table, cells);
    return product(work.stages[1], levels_of(sum.partner),
                   sum.method == Method::listed_by_key ? weights : weights.transposed(sum.levels), inner);
  }

  Result<Index> sum_levels(Forward& work, const Block& block) {
    const LevelSum& sum = sum_of(block);
    GAMHAL_TRY(const Operand u, by_level(sum.key[0], block.outer.u));
    GAMHAL_TRY(Operand v, by_level(sum.key[0], block.outer.v, sum.width()));
    Factor& last = v.factors.emplace_back(matrix_at(work.level_sums[block.sum], sum.width()).factors[0]);
    GAMHAL_TRY(last.cols, digits(v.width, 1, sum.width()));
    return product(work.stages[2], sum.levels, u, v);
  }

  // ---- Backwards

  struct Backward {
    JobList<PlaceJob> fetches;
    std::array<Stage, 2> stages;  ///< To the levels, and to the cells.
    std::vector<LookupJob> lookups;
    std::map<Key, JobList<CellJob>> cells;  ///< For the orders in which they beat lookups.
    std::map<Key, JobList<SpreadJob>> spreads;
  };

  Result<> backward(Blocks batch) {
    Backward work;
    const auto order_of = [&](const Block& block) { return sum_of(block).order(); };
    GAMHAL_TRY(for_each_run(batch, order_of, [&](Blocks blocks) -> Result<> {
      if (repays_cells(blocks)) work.cells[order_of(blocks[0])];
      return ok();
    }));
    const auto number_of_sum = [](const Block& block) { return block.sum; };
    GAMHAL_TRY(for_each_run(batch, number_of_sum, [&](Blocks blocks) -> Result<> {
      GAMHAL_TRY(const Index data, to_levels(work, blocks));
      return to_rows(work, sum_of(blocks[0]), data);
    }));
    GAMHAL_TRY(emit(work.fetches, fetch_blocks));
    for (Stage& stage : work.stages) {
      GAMHAL_TRY(emit(stage));
    }
    GAMHAL_TRY(emit_lookups(work.lookups));
    for (auto& [key, jobs] : work.cells) {
      GAMHAL_TRY(const Order order, orders_.order(key));
      GAMHAL_TRY(const Partition* pieces, orders_.partition(key, cell_rows));
      jobs.items = pieces->count;
      GAMHAL_TRY(emit(jobs, spread_cells, order, pieces->pieces, pieces->longest, std::exchange(rows_written_, true)));
    }
    for (auto& [key, jobs] : work.spreads) {
      GAMHAL_TRY(const Order order, orders_.order(key));
      // A warp takes its rows through all the jobs, so few rows need short pieces.
      const Index length = std::clamp<Index>(terms_.rows / tuning_.warps, spread_rows, summed_rows);
      GAMHAL_TRY(const Partition* pieces, orders_.partition(key, round_up(length, spread_rows)));
      jobs.items = pieces->count;
      GAMHAL_TRY(emit(jobs, spread_products, order, pieces->pieces, std::exchange(rows_written_, true)));
    }
    return ok();
  }

  static bool has_table(const LevelSum& sum) {
    return sum.key.size() == 1 && sum.has_inner() && sum.method != Method::rows;
  }

  /// Whether blocks of one order have enough tables, too large to stay in the cache, to repay putting the rows back.
  [[nodiscard]] bool repays_cells(Blocks blocks) const {
    std::set<int> sums;
    Index elements = 0;
    for (const Block& block : blocks) {
      const LevelSum& sum = sum_of(block);
      if (has_table(sum) && sums.insert(block.sum).second) elements += sum.levels * levels_of(sum.partner);
    }
    return std::ssize(sums) >= tuning_.least_spread_tables && elements > tuning_.cached_elements &&
           terms_.rows * std::ssize(sums) >= tuning_.least_rows_in_cell * elements;
  }

  /// The coefficient of each level sum in all these blocks together. Each block fills its own slots.
  Result<Index> to_levels(Backward& work, Blocks blocks) {
    const LevelSum& sum = sum_of(blocks[0]);
    const Index size = sum.levels * sum.width();
    std::vector<const Partition*> cuts;
    Index slots = 0;
    for (const Block& block : blocks) {
      const Index terms = block.size() / (block.direct ? size : sum.width());
      GAMHAL_TRY(cuts.emplace_back(), even_cut(terms, piece_length(terms, tiles_of(sum.levels, sum.width()))));
      slots += cuts.back()->count;
    }
    GAMHAL_TRY(const Partition* all_slots, even_cut(slots, 1));
    const Index first = reserve(work.stages[0], *all_slots, size);
    Index out = first;
    for (std::size_t k = 0; k < blocks.size(); out += cuts[k++]->count * size) {
      const Block& block = blocks[k];
      const Index data = block.direct ? out : reserve(block.size());
      GAMHAL_TRY(add_place(work.fetches, block, data));
      if (block.direct) continue;
      GAMHAL_TRY(const Operand outer, by_level(sum.key[0], joined(block.outer)));
      GAMHAL_TRY(add_sum(work.stages[0], outer.transposed(sum.levels), matrix_at(data, sum.width()), *cuts[k], out));
    }
    return first;
  }

  Result<> to_rows(Backward& work, const LevelSum& sum, Index data) {
    const bool by_lookup = sum.key.size() < 2;
    const Indices level = sum.key.empty() ? Indices{} : terms_.indices[sum.key[0]].values;
    if (by_lookup && !sum.has_inner()) {
      work.lookups.push_back({data, sum.levels, level, {}, sum.key.empty() ? 0 : 1, 0});
    } else if (has_table(sum)) {
      return to_cells(work, sum, data);
    } else {
      GAMHAL_TRY(const Operand u, by_place(sum.key, sum.inner.u));
      GAMHAL_TRY(const Operand v, by_place(sum.key, sum.inner.v));
      SpreadJob job{.data = data};
      GAMHAL_TRY(job.u, side_of(u));
      GAMHAL_TRY(job.v, side_of(v));
      work.spreads[sum.key].add(job, 0);
    }
    return ok();
  }

  Result<> to_cells(Backward& work, const LevelSum& sum, Index data) {
    const Index cells = levels_of(sum.partner);
    GAMHAL_TRY(const Operand inner, by_level(sum.partner, joined(sum.inner)));
    Operand down = matrix_at(data, sum.width()).transposed(sum.levels);
    Operand across = inner.transposed(cells);
    const auto listed = work.cells.find(sum.order());
    if (listed != work.cells.end() && sum.method == Method::listed_by_key) std::swap(down, across);
    GAMHAL_TRY(const Index table, product(work.stages[1], sum.width(), down, across));
    if (listed == work.cells.end()) {
      work.lookups.push_back({table, sum.levels * cells, terms_.indices[sum.key[0]].values,
                              terms_.indices[sum.partner].values, static_cast<int>(cells), 1});
      return ok();
    }
    GAMHAL_TRY(const std::uint16_t* list, orders_.cell_list(sum.order(), sum.listed_index()));
    listed->second.add({list, static_cast<int>(across.width), table}, 0);
    return ok();
  }

  /// Each pass over the rows takes as many tables as shared memory holds, or if they are large, the L2 cache.
  Result<> emit_lookups(std::vector<LookupJob>& lookups) {
    std::ranges::sort(lookups, {}, &LookupJob::size);
    JobList<LookupJob> pass;
    for (std::size_t k = 0; k < lookups.size(); ++k) {
      pass.add(lookups[k], lookups[k].size);
      const Index room = lookups[k].size <= staged_elements ? staged_elements : tuning_.cached_elements;
      if (k + 1 < lookups.size() && pass.items + lookups[k + 1].size <= std::min(room, tuning_.cached_elements))
        continue;
      GAMHAL_TRY(emit(pass, look_up, std::exchange(rows_written_, true)));
    }
    return ok();
  }

  // ---- Operands

  /// (c / step) mod size, for each column c of a side.
  Result<Indices> digits(Index width, Index step, Index size) {
    if (size == width) return Indices{};
    GAMHAL_TRY(const auto* found, remembered(digits_, {width, step, size}, [&] {
                 std::vector<int> values(static_cast<std::size_t>(width));
                 for (Index c = 0; c < width; ++c) values[c] = static_cast<int>(c / step % size);
                 return storage_.put(values);
               }));
    return Indices{*found, sizeof(int)};
  }

  /// The Kronecker product of the factors, leaving room for a last one of `spare` columns. `rows_of` finds an index.
  template <class RowsOf>
  Result<Operand> operand_of(const Factors& shapes, Index spare, const RowsOf& rows_of) {
    Operand operand{.width = width_of(shapes) * spare};
    Index step = operand.width;
    for (const FactorShape& shape : shapes) {
      Factor& factor = operand.factors.emplace_back();
      step /= shape.cols;
      GAMHAL_TRY(factor.rows, rows_of(shape.index));
      GAMHAL_TRY(factor.cols, digits(operand.width, step, shape.cols));
      if (shape.table != FactorShape::identity) {
        factor.table = terms_.tables[shape.table].data;
        factor.row_stride = static_cast<int>(terms_.tables[shape.table].row_stride);
        factor.col_stride = 1;
      }
      if (shape.sets == 1) continue;
      operand.sets = shape.sets;
      if (shape.index == FactorShape::row_itself) {
        factor.elements_per_set = 1;
      } else {
        factor.rows_per_set = static_cast<int>(terms_.set_stride);
      }
    }
    return operand;
  }

  /// With a row for each place in the key's order.
  Result<Operand> by_place(const Key& key, const Factors& shapes) {
    return operand_of(shapes, 1, [&](int index) { return orders_.by_place(key, index); });
  }

  /// With a row for each level of an index that determines them.
  Result<Operand> by_level(int key, const Factors& shapes, Index spare = 1) {
    return operand_of(shapes, spare, [&](int index) { return orders_.by_level(key, index); });
  }

  Result<Side> side_of(const Operand& operand) {
    GAMHAL_TRY(const Factor* factors, storage_.put(operand.factors));
    return Side{factors, static_cast<int>(operand.factors.size()), operand.sets, static_cast<int>(operand.width)};
  }

  // ---- Jobs

  /// A power of two, so that sums can share their partitions.
  [[nodiscard]] Index piece_length(Index rows, Index tiles) const {
    constexpr Index shortest = 128;
    const auto even = std::bit_ceil(static_cast<std::uint64_t>(rows * std::min(tiles, tuning_.warps) / tuning_.warps));
    return std::clamp(static_cast<Index>(even), shortest, Index{summed_rows} * summed_rows);
  }
  [[nodiscard]] Index piece_length(const LevelSum& sum) const {
    return piece_length(terms_.rows, tiles_of(width_of(sum.inner.u), width_of(sum.inner.v)));
  }

  /// Of a single level.
  Result<const Partition*> even_cut(Index rows, Index length) {
    return remembered(even_cuts_, {rows, length},
                      [&] { return cut(storage_, std::array{0, static_cast<int>(rows)}, length); });
  }

  Index reserve(Index elements) {
    const Index offset = std::exchange(used_, used_ + round_up(elements, warp_size));
    program_.workspace_elements = std::max(program_.workspace_elements, used_);
    return offset;
  }

  /// A slot for each piece, which the stage folds.
  Index reserve(Stage& stage, const Partition& pieces, Index width) {
    const Index offset = reserve(pieces.count * width);
    for (std::size_t k = 0; k < pieces.rounds.size(); ++k) {
      const auto [folds, count] = pieces.rounds[k];
      round_of(stage.folds, k).add({folds, offset, width}, count * ceil_div(width, warp_size));
    }
    return offset;
  }

  Result<> add_sum(Stage& stage, const Operand& u, const Operand& v, const Partition& pieces, Index out,
                   bool weighted = false) {
    SumJob job{.pieces = pieces.pieces, .out = out, .weighted = weighted};
    GAMHAL_TRY(job.u, side_of(u));
    GAMHAL_TRY(job.v, side_of(v));
    stage.sums.add(job, pieces.count * tiles_of(u.width, v.width));
    return ok();
  }

  /// Where the stage leaves UᵀV.
  Result<Index> product(Stage& stage, Index rows, const Operand& u, const Operand& v) {
    GAMHAL_TRY(const Partition* pieces, even_cut(rows, piece_length(rows, tiles_of(u.width, v.width))));
    const Index out = reserve(stage, *pieces, u.width * v.width);
    GAMHAL_TRY(add_sum(stage, u, v, *pieces, out));
    return out;
  }

  Result<> add_place(JobList<PlaceJob>& jobs, const Block& block, Index data) {
    GAMHAL_TRY(const Digit* axes, storage_.put(block.digits));
    jobs.add({axes, static_cast<int>(block.digits.size()), data, block.size(), block.row, block.col, block.copies},
             ceil_div(block.size(), placed_elements));
    return ok();
  }

  /// Adds the step `launch(call, jobs, rest...)`, and empties the list.
  template <class Job, class Launch, class... Rest>
  Result<> emit(JobList<Job>& list, Launch launch, Rest... rest) {
    if (list.jobs.empty()) return ok();
    GAMHAL_TRY(const Job* data, storage_.put(list.jobs));
    const Jobs<Job> jobs{data, static_cast<int>(list.jobs.size()), list.items};
    program_.steps.emplace_back([=](const Call& call) { return launch(call, jobs, rest...); });
    list = {};
    return ok();
  }

  Result<> emit(Stage& stage) {
    GAMHAL_TRY(emit(stage.sums, sum_products));
    for (JobList<FoldJob>& round : stage.folds) {
      GAMHAL_TRY(emit(round, fold_slots));
    }
    return ok();
  }

  RowOrders& orders_;
  Storage& storage_;
  const Terms& terms_;
  const DesignTuning& tuning_;
  const Route& route_;
  Program program_;
  Index used_ = 0;  ///< Of the workspace, by this batch.
  bool rows_written_ = false;
  std::map<std::array<Index, 3>, const int*> digits_;
  std::map<std::pair<Index, Index>, Partition> even_cuts_;
};

}  // namespace

Result<> Program::run(const Call& call) const {
  for (const auto& step : steps) {
    GAMHAL_TRY(checked(step(call), "a product with the Design"));
  }
  return ok();
}

Result<Program> compile_forward(RowOrders& orders, const Route& route) { return Compiler(orders, route).compile(true); }

Result<Program> compile_backward(RowOrders& orders, const Route& route) {
  return Compiler(orders, route).compile(false);
}

}  // namespace gamhal::cuda::design
