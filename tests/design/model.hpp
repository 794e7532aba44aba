// Builds a Design together with the dense matrix that it stands for, and compares their products.
#pragma once

#include <deque>
#include <vector>

#include "fit/checks.hpp"

namespace gamhal::test {

/// A column of indices for each set.
struct Levels {
  Index count;
  Matrix<std::int32_t> host;
  DeviceMatrix<std::int32_t> storage;
  DeviceView<const std::int32_t> view;
};

/// A Marginal, on the host. Without a table it is a factor.
struct Margin {
  const Levels* levels;
  Dense table{};
  bool sum_to_zero = false;
};

/// A Term, on the host.
struct Recipe {
  std::vector<Margin> margins{};
  Dense dense{};
  Dense multiplier{};
  Dense reflector{};
  Dense constraint{};

  [[nodiscard]] Index raw_cols() const;
};

class Model {
 public:
  Model(Device& device, Index rows, Seed seed, int index_base = 0)
      : options{.index_base = index_base}, device_(device), rows_(rows), random_(seed) {}

  /// `level(i, set)` counts from 0.
  const Levels* levels(Index count, Index sets, const std::function<Index(Index, Index)>& level);
  const Levels* uniform_levels(Index count, Index sets = 1);
  /// With a random table.
  Margin smooth(const Levels* levels, Index cols) { return {levels, noise(levels->count, cols, random_.seed())}; }

  void add(Recipe recipe);
  template <class... Margins>
  void add_tensor(Margins... margins) {
    Recipe recipe;
    (recipe.margins.push_back(std::move(margins)), ...);
    add(std::move(recipe));
  }
  /// Before any are dropped.
  [[nodiscard]] Index cols() const { return std::ssize(columns_); }

  [[nodiscard]] Result<Design> create() const { return Design::create(device_, rows_, terms, options); }
  /// Makes the Design, and checks each of its products on random operands in random layouts.
  void check();

  std::vector<Term> terms;
  DesignOptions options;

 private:
  /// Each element comes with the sum of its terms' magnitudes.
  struct Column {
    std::vector<ExactSum> elements;
    Index term;
  };

  DeviceView<const double> resident(const Dense& values);
  void check_sums_over_rows(Design& design, const std::vector<const Column*>& x, bool tridiagonal);
  void check_row_results(Design& design, const std::vector<const Column*>& x, std::optional<TermRange> only);

  Device& device_;
  Index rows_;
  Random random_;
  std::deque<Levels> levels_;
  std::deque<Recipe> recipes_;
  std::deque<Array> arrays_;
  std::vector<Column> columns_;
};

}  // namespace gamhal::test
