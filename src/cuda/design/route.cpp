#include "cuda/design/route.hpp"

#include <algorithm>
#include <array>
#include <limits>
#include <map>
#include <optional>
#include <set>

namespace gamhal::cuda::design {
namespace {

// Estimates count the cycles of one multiprocessor. Only their rough proportions matter.
constexpr double gather_cost = 2;   ///< For each row of another order.
constexpr double cell_cost = 0.4;   ///< For each entry of a cell list.
constexpr double element_cost = 1;  ///< For writing a partial sum, and reading it again.
constexpr double piece_cost = 100;  ///< For starting on a piece.
constexpr double column_cost = 8;   ///< For listing the columns of a side, so that neither grows huge.
constexpr double never = std::numeric_limits<double>::infinity();

/// 1 GiB, for level sums that are not themselves part of the result.
constexpr double most_level_elements = 1 << 27;
constexpr double most_numbered = std::numeric_limits<int>::max();

enum class Place : std::uint8_t { either, u, v };

/// A factor of one block. Those that are summed over sets must stay together, on their own side.
struct Part {
  FactorShape shape;
  Place place;
  Digit digit;
  bool in_v = false;
};
using Parts = std::vector<Part>;

double real(Index value) { return static_cast<double>(value); }

struct SideSize {
  double width = 1;
  double loads = 0;  ///< For each element.
};

/// Of a product over `rows`, cut into at least `pieces`. It is bound by the loads from the tables.
double product_cost(double rows, double pieces, SideSize u, SideSize v) {
  if (std::max(u.width, v.width) > most_numbered) return never;
  const auto count = [](double width, int size) { return real(ceil_div(static_cast<Index>(width), size)); };
  const double down = count(u.width, tile_side);
  const double across = count(v.width, tile_side);
  const double u_groups = 2 * count(u.width, 16);
  const double v_groups = count(v.width, 8);
  const double per_row = across * u.loads * u_groups + down * v.loads * v_groups + u_groups * v_groups / 2 +
                         down * across * (2 + u.loads + v.loads);
  return rows * per_row + pieces * (down * across * piece_cost + u.width * v.width * element_cost) +
         (u.width + v.width) * column_cost;
}

std::array<SideSize, 2> sizes_of(const Parts& parts) {
  std::array<SideSize, 2> sides{};
  std::array<int, 2> sets{1, 1};
  for (const Part& part : parts) {
    const int side = part.in_v ? 1 : 0;
    sides[side].width *= real(part.shape.cols);
    sides[side].loads += 1;
    sets[side] = std::max(sets[side], part.shape.sets);
  }
  for (int side = 0; side < 2; ++side) sides[side].loads *= sets[side];
  return sides;
}

/// Puts each part on the side that makes the product cheapest, u's first, and gives that cost.
double split(Parts& parts, double rows, double pieces) {
  const auto assign = [&](unsigned choice) {
    constexpr unsigned choices = 8;  // Any further parts repeat the pattern.
    unsigned free = 0;
    for (Part& part : parts) {
      part.in_v = part.place == Place::either ? (choice >> (free++ % choices) & 1U) != 0 : part.place == Place::v;
    }
    return 1U << std::min(free, choices);
  };
  unsigned best = 0;
  double least = never;
  for (unsigned choice = 0; choice < assign(choice); ++choice) {
    const auto [u, v] = sizes_of(parts);
    const double cost = product_cost(rows, pieces, u, v);
    if (cost < least) std::tie(best, least) = std::pair(choice, cost);
  }
  assign(best);
  Parts in_v;
  std::ranges::copy_if(parts, std::back_inserter(in_v), &Part::in_v);
  std::erase_if(parts, [](const Part& part) { return part.in_v; });
  parts.insert(parts.end(), in_v.begin(), in_v.end());
  return least;
}

Split split_of(const Parts& parts) {
  Split sides;
  for (const Part& part : parts) (part.in_v ? sides.v : sides.u).push_back(part.shape);
  return sides;
}

/// In an order that does not depend on the terms that they came from, so that equal level sums look alike.
Parts parts_of(const Pair& pair) {
  Parts parts;
  for (const bool down : {true, false}) {
    const Factors& factors = (down ? pair.down : pair.across).factors;
    Index step = width_of(factors);
    for (const FactorShape& shape : factors) {
      step /= shape.cols;
      const Place place = shape.sets == 1 ? Place::either : down ? Place::u : Place::v;
      parts.push_back({shape, place, {shape.cols, down ? step : 0, down ? 0 : step}});
    }
  }
  std::ranges::sort(parts, {}, [](const Part& part) { return std::pair(part.place, part.shape); });
  return parts;
}

class Chooser {
 public:
  Chooser(Index rows, std::span<const IndexShape> indices) : rows_(real(rows)), indices_(indices) {}

  void add(const Pair& pair) {
    const Parts parts = parts_of(pair);
    Choice best = direct(parts, {});
    const auto consider = [&](Choice choice) {
      if (choice.cost < best.cost) best = std::move(choice);
    };
    std::set<int> identities;
    for (const Part& part : parts) {
      if (is_identity(part)) identities.insert(part.shape.index);
    }
    for (const int index : identities) consider(direct(parts, {index}));
    if (identities.size() > 1) consider(direct(parts, Key(identities.begin(), identities.end())));
    for (int index = 0; index < std::ssize(indices_); ++index) consider(two_stages(parts, index));
    adopt(pair, best);
  }

  Route finish() && {
    std::ranges::sort(route_.blocks, {},
                      [&](const Block& block) { return std::pair(route_.sums[block.sum].order(), block.sum); });
    return std::move(route_);
  }

 private:
  /// What tells level sums apart.
  using Signature = std::pair<Key, std::vector<std::pair<Place, FactorShape>>>;

  struct Choice {
    double cost = never;
    Signature signature{};
    LevelSum sum{};
    Parts inner{};
    Parts outer{};
    std::optional<std::vector<Digit>> direct_digits{};
  };

  static bool is_identity(const Part& part) {
    return part.shape.table == FactorShape::identity && part.shape.sets == 1;
  }

  [[nodiscard]] bool determines(int index, const Part& part) const {
    const std::vector<bool>& others = indices_[index].determines;
    return !others.empty() && part.shape.index != FactorShape::row_itself && part.shape.sets == 1 &&
           others[part.shape.index];
  }

  [[nodiscard]] Choice direct(const Parts& parts, const Key& key) const {
    Choice choice{.sum = {.key = key}, .direct_digits = std::vector<Digit>{}};
    for (const int index : key) {
      if (real(choice.sum.levels) * real(indices_[index].levels) > most_numbered / 2) return {};
      choice.sum.levels *= indices_[index].levels;
      choice.direct_digits->push_back({indices_[index].levels, 0, 0});
    }
    for (const Part& part : parts) {
      const auto found = std::ranges::find(key, part.shape.index);
      if (!is_identity(part) || found == key.end()) {
        choice.inner.push_back(part);
        continue;
      }
      Digit& digit = (*choice.direct_digits)[found - key.begin()];
      digit.row_step += part.digit.row_step;
      digit.col_step += part.digit.col_step;
    }
    choice.cost = choose_method(choice);
    return choice;
  }

  [[nodiscard]] Choice two_stages(const Parts& parts, int index) const {
    Choice choice{.sum = {.key = {index}, .levels = indices_[index].levels}};
    for (const Part& part : parts) (determines(index, part) ? choice.outer : choice.inner).push_back(part);
    const double width = sizes_of(choice.inner)[0].width;
    const double levels = real(choice.sum.levels);
    if (indices_[index].determines.empty() || levels * width > most_level_elements) return {};
    if (sizes_of(choice.outer)[0].width > most_numbered) return {};
    choice.cost = choose_method(choice);
    choice.outer.push_back({{.cols = static_cast<Index>(width)}, Place::v, {}});
    choice.cost += split(choice.outer, levels, 1);
    choice.outer.pop_back();
    return choice;
  }

  /// Completes the choice's level sums, and gives what they add to the cost of those already chosen.
  double choose_method(Choice& choice) const {
    LevelSum& sum = choice.sum;
    choice.signature.first = sum.key;
    for (const Part& part : choice.inner) choice.signature.second.emplace_back(part.place, part.shape);
    const double levels = real(sum.levels);
    const SideSize all = sizes_of(choice.inner)[0];
    double least = split(choice.inner, rows_, levels) + order_cost(sum.key);
    sum.inner = split_of(choice.inner);
    if (known_.contains(choice.signature)) return 0;

    const auto consider = [&](Method method, int partner, double cost) {
      if (cost < least) std::tie(sum.method, sum.partner, least) = std::tuple(method, partner, cost);
    };
    const bool single = sum.key.size() == 1;
    if (single && choice.inner.empty()) {
      consider(Method::listed_by_key, LevelSum::no_partner, cells_cost({}, 1, sum.key[0]));
    }
    for (int partner = 0; partner < std::ssize(indices_) && !sum.key.empty(); ++partner) {
      const auto determined = [&](const Part& part) { return determines(partner, part); };
      if (indices_[partner].determines.empty() || !std::ranges::all_of(choice.inner, determined)) continue;
      const double others = real(indices_[partner].levels);
      // The product reads a table that is listed by the partner across its rows, which is slower.
      consider(Method::listed_by_partner, partner,
               cells_cost(sum.key, levels, partner) + product_cost(others, 1, {levels, 2}, all));
      if (!single) continue;
      consider(Method::listed_by_key, partner,
               cells_cost({partner}, others, sum.key[0]) + product_cost(others, 1, {levels, 1}, all));
    }
    return least;
  }

  [[nodiscard]] double order_cost(const Key& key) const { return orders_.contains(key) ? 0 : gather_cost * rows_; }

  [[nodiscard]] double cells_cost(const Key& key, double levels, int listed) const {
    const double cells = real(indices_[listed].levels);
    if (cells > most_cells || levels * cells > most_level_elements) return never;
    if (cells_.contains({key, listed})) return 0;
    const double pieces = levels + rows_ / cell_rows;
    return order_cost(key) + rows_ * cell_cost + pieces * (piece_cost + cells * (cell_cost + element_cost));
  }

  void adopt(const Pair& pair, const Choice& choice) {
    const auto [known, is_new] = known_.try_emplace(choice.signature, static_cast<int>(route_.sums.size()));
    if (is_new) {
      route_.sums.push_back(choice.sum);
      orders_.insert(choice.sum.order());
      if (choice.sum.method != Method::rows) cells_.emplace(choice.sum.order(), choice.sum.listed_index());
    }
    std::vector<Digit> digits = choice.direct_digits.value_or(std::vector<Digit>{});
    for (const Parts* parts : {&choice.outer, &choice.inner}) {
      for (const Part& part : *parts) digits.push_back(part.digit);
    }
    std::ranges::reverse(digits);
    route_.blocks.push_back({known->second, choice.direct_digits.has_value(), split_of(choice.outer), std::move(digits),
                             pair.down.first, pair.across.first, pair.copies});
  }

  double rows_;
  std::span<const IndexShape> indices_;
  Route route_;
  std::map<Signature, int> known_;
  std::set<Key> orders_{Key{}};
  std::set<std::pair<Key, int>> cells_;
};

}  // namespace

Index width_of(const Factors& factors) {
  Index width = 1;
  for (const FactorShape& factor : factors) width *= factor.cols;
  return width;
}

Index Block::size() const {
  Index elements = 1;
  for (const Digit& digit : digits) elements *= digit.size;
  return elements;
}

Route choose_route(Index rows, std::span<const IndexShape> indices, std::span<const Pair> pairs) {
  Chooser chooser(rows, indices);
  // Pairs of more indices go first, since the others can often use their sums.
  std::multimap<std::size_t, const Pair*, std::greater<>> queue;
  for (const Pair& pair : pairs) {
    std::set<int> used;
    for (const Part& part : parts_of(pair)) used.insert(part.shape.index);
    queue.emplace(used.size(), &pair);
  }
  for (const auto& [count, pair] : queue) chooser.add(*pair);
  return std::move(chooser).finish();
}

}  // namespace gamhal::cuda::design
