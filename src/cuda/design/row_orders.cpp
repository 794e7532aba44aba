#include "cuda/design/row_orders.hpp"

namespace gamhal::cuda::design {
namespace {

Result<> launched(cudaError_t status) { return checked(status, "ordering the rows"); }

/// Adds `count` slots from `first` on into slot `target`, by a tree of folds.
void add_folds(std::vector<std::vector<Fold>>& rounds, int target, int first, int count) {
  int step = 1;
  for (std::size_t round = 0; count > 0; ++round) {
    rounds.resize(std::max(rounds.size(), round + 1));
    if (count <= fold_width) {
      rounds[round].push_back({target, first, count, step});
      return;
    }
    for (int k = 0; k + 1 < count; k += fold_width) {
      rounds[round].push_back({first + k * step, first + (k + 1) * step, std::min(fold_width, count - k) - 1, step});
    }
    count = static_cast<int>(ceil_div(count, fold_width));
    step *= fold_width;
  }
}

}  // namespace

Result<Partition> cut(Storage& storage, std::span<const int> starts, Index length) {
  const int levels = static_cast<int>(starts.size()) - 1;
  Partition partition;
  std::vector<Piece> pieces;
  std::vector<std::vector<Fold>> rounds;
  int spare_slot = levels;
  for (int level = 0; level < levels; ++level) {
    const Index rows = starts[level + 1] - starts[level];
    const auto count = static_cast<int>(std::max<Index>(1, ceil_div(rows, length)));
    add_folds(rounds, level, spare_slot, count - 1);
    const auto start = [&](int k) { return static_cast<int>(starts[level] + rows * k / count); };
    for (int k = 0; k < count; ++k) pieces.push_back({start(k), start(k + 1), level, k == 0 ? level : spare_slot++});
    partition.longest = std::max(partition.longest, static_cast<int>(ceil_div(rows, count)));
  }
  partition.count = std::ssize(pieces);
  GAMHAL_TRY(partition.pieces, storage.put(pieces));
  for (const std::vector<Fold>& round : rounds) {
    GAMHAL_TRY(const Fold* folds, storage.put(round));
    partition.rounds.push_back({folds, std::ssize(round)});
  }
  return partition;
}

Result<RowOrders> RowOrders::create(Storage& storage, Terms terms) {
  RowOrders orders(storage, std::move(terms));
  if (!orders.terms_.indices.empty()) {
    GAMHAL_TRY(orders.sorter_, Sorter::create(storage.context(), orders.terms_.rows));
    GAMHAL_TRY(orders.find_dependence());
  }
  return orders;
}

Result<> RowOrders::find_dependence() {
  const auto count = static_cast<int>(terms_.indices.size());
  std::vector<Indices> all(terms_.indices.size());
  std::ranges::transform(terms_.indices, all.begin(), &StoredIndex::values);
  GAMHAL_TRY(const Indices* others, storage_->put(all));
  GAMHAL_TRY(storage_->flush());
  GAMHAL_TRY(const auto flags, context().allocate<int>(count));
  std::vector<int> varies(all.size());
  for (const auto& [values, levels, sets] : terms_.indices) {
    IndexShape& shape = shapes_.emplace_back(IndexShape{levels, {}});
    Buffer<int>& examples = examples_.emplace_back();
    if (sets > 1) continue;
    GAMHAL_TRY(examples, context().allocate<int>(levels));
    GAMHAL_TRY(context().fill_bytes(examples.get(), levels));
    GAMHAL_TRY(context().fill_bytes(flags.get(), count));
    GAMHAL_TRY(launched(find_examples(context().stream(), values, terms_.rows, examples.get())));
    GAMHAL_TRY(
        launched(find_variation(context().stream(), values, terms_.rows, examples.get(), others, count, flags.get())));
    GAMHAL_TRY(read_back<int>(context(), flags.get(), varies));
    for (const int flag : varies) shape.determines.push_back(flag == 0);
  }
  return ok();
}

Result<const int*> RowOrders::keep_values(Index count) {
  GAMHAL_TRY(int* kept, storage_->allocate<int>(count));
  GAMHAL_TRY(launched(cudaMemcpyAsync(kept, sorter_.arrays().values, count * sizeof(int), cudaMemcpyDeviceToDevice,
                                      context().stream())));
  return kept;
}

Result<RowOrders::Sorted> RowOrders::sort(const Key& key) {
  const Index n = terms_.rows;
  Sorted result{{.count = n}, {0, static_cast<int>(n)}};
  if (key.empty()) return result;
  auto* const stream = context().stream();
  Index levels = 1;
  for (const int number : key) {
    const StoredIndex& index = terms_.indices[number];
    GAMHAL_TRY(launched(append_to_keys(stream, sorter_.arrays(), n, index.values, index.levels, levels == 1)));
    levels *= index.levels;
  }
  GAMHAL_TRY(sorter_.sort(n, levels - 1));
  GAMHAL_TRY(result.order.rows, keep_values(n));

  GAMHAL_TRY(const auto starts, context().allocate<int>(levels + 1));
  GAMHAL_TRY(launched(find_starts(stream, sorter_.arrays().keys, n, levels, starts.get())));
  result.starts.resize(static_cast<std::size_t>(levels + 1));
  GAMHAL_TRY(read_back<int>(context(), starts.get(), result.starts));

  const Index groups = ceil_div(n, gathered_rows);
  GAMHAL_TRY(launched(set_group_keys(stream, sorter_.arrays(), result.order.rows, groups)));
  GAMHAL_TRY(sorter_.sort(groups, n - 1));
  GAMHAL_TRY(result.order.groups, keep_values(groups));
  return result;
}

Result<const RowOrders::Sorted*> RowOrders::sorted(const Key& key) {
  return remembered(sorted_, key, [&] { return sort(key); });
}

Result<Order> RowOrders::order(const Key& key) {
  GAMHAL_TRY(const Sorted* found, sorted(key));
  return found->order;
}

Result<const Partition*> RowOrders::partition(const Key& key, Index length) {
  GAMHAL_TRY(const Sorted* found, sorted(key));
  return remembered(partitions_, {key, length}, [&] { return cut(*storage_, found->starts, length); });
}

Result<Indices> RowOrders::by_place(const Key& key, int index) {
  GAMHAL_TRY(const Order rows, order(key));
  if (index == FactorShape::row_itself) return key.empty() ? Indices{} : Indices{rows.rows, sizeof(int)};
  const StoredIndex& source = terms_.indices[index];
  if (key.empty()) return source.values;
  const auto make = [&]() -> Result<Indices> {
    GAMHAL_TRY(const IndexTarget target, storage_->allocate_indices(source.sets * terms_.set_stride, source.levels));
    for (Index first = 0; first < source.sets * terms_.set_stride; first += terms_.set_stride) {
      const IndexTarget set{static_cast<std::byte*>(target.data) + first * target.bytes, target.bytes};
      GAMHAL_TRY(launched(gather_indices(context().stream(), source.values.from(first), rows.rows, rows.count, set)));
    }
    return target.indices();
  };
  GAMHAL_TRY(const Indices* found, remembered(by_place_, {key, index}, make));
  return *found;
}

Result<Indices> RowOrders::by_level(int key, int index) {
  if (index == key) return Indices{};
  const auto make = [&]() -> Result<Indices> {
    const Index levels = terms_.indices[key].levels;
    const StoredIndex& source = terms_.indices[index];
    GAMHAL_TRY(const IndexTarget target, storage_->allocate_indices(levels, source.levels));
    GAMHAL_TRY(launched(gather_indices(context().stream(), source.values, examples_[key].get(), levels, target)));
    return target.indices();
  };
  GAMHAL_TRY(const Indices* found, remembered(by_level_, {key, index}, make));
  return *found;
}

Result<const std::uint16_t*> RowOrders::cell_list(const Key& key, int listed) {
  const auto make = [&]() -> Result<const std::uint16_t*> {
    GAMHAL_TRY(const Partition* pieces, partition(key, cell_rows));
    GAMHAL_TRY(const Indices rows, by_place(key, FactorShape::row_itself));
    GAMHAL_TRY(storage_->flush());
    const StoredIndex& index = terms_.indices[listed];
    const CellListJob job{pieces->pieces, pieces->count, rows, index.values, static_cast<int>(index.levels)};
    const Index entries = list_start(pieces->count, terms_.rows, index.levels);
    GAMHAL_TRY(std::uint16_t* list, storage_->allocate<std::uint16_t>(entries));
    GAMHAL_TRY(context().fill_bytes(list, entries, end_of_cell & 0xffU));
    GAMHAL_TRY(launched(set_cell_keys(context().stream(), job, sorter_.arrays())));
    GAMHAL_TRY(sorter_.sort(terms_.rows, pieces->count * index.levels - 1));
    GAMHAL_TRY(launched(write_cell_list(context().stream(), job, sorter_.arrays(), list)));
    return list;
  };
  GAMHAL_TRY(const auto* found, remembered(cell_lists_, {key, listed}, make));
  return *found;
}

}  // namespace gamhal::cuda::design
