#include "hal/bin.hpp"

#include <map>

#include "cpu_reference/backend.hpp"
#include "cpu_reference/common.hpp"

namespace gamhal::reference {
namespace {

template <class T, class Test>
Index first_row_with(DeviceView<const T> values, const Test& test) {
  for (Index i = 0; i < values.rows; ++i) {
    for (Index j = 0; j < values.cols; ++j) {
      if (test(*values.address(i, j))) return i;
    }
  }
  return no_index;
}

class Engine final : public hal::BinEngine {
 public:
  Result<Index> first_outside(DeviceView<const std::int32_t> indices, Index low, Index high) override {
    return first_row_with(indices, [&](Index k) { return k < low || k > high; });
  }

  Result<Index> first_not_finite(DeviceView<const double> values) override {
    return first_row_with(values, [](double x) { return !std::isfinite(x); });
  }

  Result<hal::Grid> span(DeviceView<const double> column, Index points) override {
    return hal::Grid{member_of(column).minCoeff() + 0.0, member_of(column).maxCoeff() + 0.0, points};
  }

  Result<Index> count(DeviceView<const double> columns, std::span<const hal::Grid> grids) override {
    groups_.clear();
    std::vector<double> row(grids.size());
    for (Index i = 0; i < columns.rows; ++i) {
      for (Index j = 0; j < columns.cols; ++j) row[j] = grids[j].rounded(*columns.address(i, j));
      groups_[row].push_back(i);
    }
    return std::ssize(groups_);
  }

  Result<> write(DeviceView<double> values, DeviceView<std::int32_t> indices) override {
    std::int32_t level = 0;
    for (const auto& [row, members] : groups_) {
      for (Index j = 0; j < values.cols; ++j) *values.address(level, j) = row[j];
      for (const Index i : members) *indices.address(i, 0) = level;
      ++level;
    }
    return ok();
  }

 private:
  std::map<std::vector<double>, std::vector<Index>> groups_;
};

}  // namespace

hal::Made<hal::BinEngine> Backend::make_bin() { return std::make_unique<Engine>(); }

}  // namespace gamhal::reference
