// What a Design derives from its indices: which of them determine which, and the rows in the order of each key. Each
// array is made when a route first asks for it, and stays in the Storage.
#pragma once

#include <map>
#include <vector>

#include "cuda/bin/sorter.hpp"
#include "cuda/design/terms.hpp"

namespace gamhal::cuda::design {

/// Levels of rows, cut into pieces.
struct Partition {
  struct Round {
    const Fold* folds;
    Index count;
  };

  const Piece* pieces = nullptr;
  Index count = 0;  ///< Of pieces, and so of slots.
  int longest = 0;
  std::vector<Round> rounds;  ///< They add the slots of each level into its first.
};

/// Level l has the places from starts[l] up to starts[l + 1]. Each gets at least one piece, and none of over `length`.
Result<Partition> cut(Storage& storage, std::span<const int> starts, Index length);

/// The value under `key`, which `make` gives the first time.
template <class Map, class Make>
Result<const typename Map::mapped_type*> remembered(Map& map, const typename Map::key_type& key, const Make& make) {
  auto found = map.find(key);
  if (found == map.end()) {
    GAMHAL_TRY(auto value, make());
    found = map.emplace(key, std::move(value)).first;
  }
  return &found->second;
}

class RowOrders {
 public:
  static Result<RowOrders> create(Storage& storage, Terms terms);

  [[nodiscard]] Storage& storage() const { return *storage_; }
  [[nodiscard]] const Terms& terms() const { return terms_; }
  [[nodiscard]] std::span<const IndexShape> shapes() const { return shapes_; }

  Result<Order> order(const Key& key);
  Result<const Partition*> partition(const Key& key, Index length);
  /// An index, or the row itself, at each place of the key's order. Its sets are `Terms::set_stride` apart.
  Result<Indices> by_place(const Key& key, int index);
  /// An index at each level of one that determines it.
  Result<Indices> by_level(int key, int index);
  /// For the key's pieces of `cell_rows`.
  Result<const std::uint16_t*> cell_list(const Key& key, int listed);

 private:
  struct Sorted {
    Order order;
    std::vector<int> starts;
  };

  RowOrders(Storage& storage, Terms terms) : storage_(&storage), terms_(std::move(terms)) {}

  [[nodiscard]] Context& context() const { return storage_->context(); }
  Result<> find_dependence();
  Result<const Sorted*> sorted(const Key& key);
  Result<Sorted> sort(const Key& key);
  /// Keeps the values of the latest sort.
  Result<const int*> keep_values(Index count);

  Storage* storage_;
  Terms terms_;
  Sorter sorter_;
  std::vector<IndexShape> shapes_;
  std::vector<Buffer<int>> examples_;  ///< For each index, a row of each level.
  std::map<Key, Sorted> sorted_;
  std::map<std::pair<Key, Index>, Partition> partitions_;
  std::map<std::pair<Key, int>, Indices> by_place_;
  std::map<std::pair<int, int>, Indices> by_level_;
  std::map<std::pair<Key, int>, const std::uint16_t*> cell_lists_;
};

}  // namespace gamhal::cuda::design
