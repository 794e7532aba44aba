// Small models with dense columns, for the tests of `fit`.
#pragma once

#include <deque>
#include <functional>
#include <vector>

#include "gamhal/fit.hpp"
#include "support/harness.hpp"
#include "support/random.hpp"

namespace gamhal::test {

using Values = std::vector<double>;

Values values_of(Index count, const std::function<double(Index)>& entry);
/// Column by column.
Values fetch(Device& device, DeviceView<const double> matrix);
double total(const Values& values);
/// Checks that no element differs by more than `tolerance` times the largest wanted one.
void expect_close(const Values& found, const Values& wanted, double tolerance, const char* what);

struct SmallModel {
  Values y;
  std::vector<Values> columns{};
  std::vector<Penalty> penalties{};
  Values weights{};
  FitOptions options{};
  std::deque<Values> storage{};

  [[nodiscard]] Index rows() const { return std::ssize(y); }
  void add_column(const std::function<double(Index)>& entry) { columns.push_back(values_of(rows(), entry)); }
  /// On the last `size` columns.
  void add_penalty(Index size, const std::function<double(Index, Index)>& entry);
  /// Hat functions of `uniform(seed, row)`, without the first, and their squared second differences.
  void add_smooth(Seed seed, Index size);
  /// Their products for two covariates, with a penalty along each.
  void add_tensor(Seed first, Seed second, Index side);

  [[nodiscard]] Design design(Device& device, Index first = 0, std::optional<Index> count = {}) const;
  /// Of `count` rows from `first` on.
  [[nodiscard]] Result<Fit> fit(Device& device, Index first = 0, std::optional<Index> count = {}) const;
};

/// An intercept and a smooth of seed 1, with a response that suits the distribution.
SmallModel wavy_model(Index rows, const FamilySpec& family, Method method = Method::reml);

}  // namespace gamhal::test
