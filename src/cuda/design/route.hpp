// How each block of a Design's Gram matrix is summed. No CUDA header, so that routes are tested without one.
//
// The block of two terms is Σᵢ wᵢ f₁(i) ⊗ f₂(i) ⊗ ..., over the *factors* of both: rows of tables, of identities, or of
// dense columns. It is taken in two stages, around a *key*: an index by whose *levels* the rows are grouped.
//
// 1. The *level sums*: for each level, the sum over its rows of the weight times the *inner* factors.
// 2. The sum over the levels of those, times the *outer* factors, which are the same in all of a level's rows.
//
// A key that is the index of an identity needs no second stage, since each level has its own place in the result. Such
// a *direct* key may be made of several indices, or of none. Blocks share the level sums that they have in common.
//
// Xᵀw is the same, with one term in each block. Leverages and Xβ are the adjoints of these two linear maps, so they
// take the same routes backwards.
#pragma once

#include <compare>
#include <cstdint>
#include <span>
#include <vector>

#include "cuda/design/kernels/shape.hpp"

namespace gamhal::cuda::design {

/// A factor, by the numbers of its table and its index.
struct FactorShape {
  static constexpr int identity = -1;    ///< As a table.
  static constexpr int row_itself = -1;  ///< As an index.

  int table = identity;
  int index = row_itself;
  Index cols = 1;
  int sets = 1;  ///< The factors of a term that have several sets are multiplied in each, and then summed.

  friend auto operator<=>(const FactorShape&, const FactorShape&) = default;
};

using Factors = std::vector<FactorShape>;

/// The columns of their Kronecker product.
Index width_of(const Factors& factors);

/// A term, or one of the sets of a term that is taken set by set.
struct Summand {
  Factors factors;
  Index first = 0;  ///< Its first raw column.
};

/// The rows and the columns of one block.
struct Pair {
  Summand down;
  Summand across;
  double copies = 1;  ///< 2 if it also stands for its mirror image.
};

struct IndexShape {
  Index levels = 0;
  /// For each index, whether it is the same in all the rows of each level of this one. Empty for one of several sets.
  std::vector<bool> determines;
};

/// Indices, the last of which changes fastest from level to level.
using Key = std::vector<int>;

/// Factors, as the two sides of a matrix product. Its elements are in the order of u ⊗ v.
struct Split {
  Factors u{};
  Factors v{};
};

/// If one index, the *partner*, determines all the inner factors, the weights may first be summed for each pair of a
/// level of the key and one of the partner: a *cell*. The rows are taken in the order of one, and listed by the other.
enum class Method : std::uint8_t {
  rows,  ///< On tensor cores, from the rows in the key's order.
  listed_by_partner,
  listed_by_key,  ///< With no inner factor it needs no partner, and then takes the rows in their own order.
};

struct LevelSum {
  static constexpr int no_partner = -1;

  Key key{};
  Index levels = 1;
  Split inner{};
  Method method = Method::rows;
  int partner = no_partner;

  [[nodiscard]] Index width() const { return width_of(inner.u) * width_of(inner.v); }
  [[nodiscard]] bool has_inner() const { return !inner.u.empty() || !inner.v.empty(); }
  /// The key in whose order it reads the weights.
  [[nodiscard]] Key order() const {
    if (method != Method::listed_by_key) return key;
    return partner == no_partner ? Key{} : Key{partner};
  }
  [[nodiscard]] int listed_index() const { return method == Method::listed_by_key ? key[0] : partner; }
};

struct Block {
  int sum = 0;
  bool direct = false;
  Split outer;                ///< The level sums follow as the last factor of v.
  std::vector<Digit> digits;  ///< The fastest first.
  Index row = 0;
  Index col = 0;
  double copies = 1;

  [[nodiscard]] Index size() const;
};

struct Route {
  std::vector<LevelSum> sums;
  std::vector<Block> blocks;  ///< Those with the same order are adjacent, and among them, those with the same sum.
};

/// Gives each pair in turn the route that adds least to the estimated time. It is the same on every GPU.
Route choose_route(Index rows, std::span<const IndexShape> indices, std::span<const Pair> pairs);

}  // namespace gamhal::cuda::design
