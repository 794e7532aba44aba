// The backend interface for looking through resident columns: the checks of a Design's input, and binning.
#pragma once

#include <cstdint>
#include <limits>
#include <span>

#include "hal/engine.hpp"
#include "hal/grid.hpp"

namespace gamhal::hal {

/// Rows and levels are numbered in 32 bits.
inline constexpr Index most_indexed_rows = std::numeric_limits<std::int32_t>::max();

/// Every call waits.
class BinEngine : public Interface {
 public:
  /// The first row that holds a value outside `low` to `high`, both included; or `no_index`.
  virtual Result<Index> first_outside(DeviceView<const std::int32_t> indices, Index low, Index high) = 0;
  virtual Result<Index> first_not_finite(DeviceView<const double> values) = 0;
  /// The grid of this many points that spans a finite column.
  virtual Result<Grid> span(DeviceView<const double> column, Index points) = 0;
  /// Counts the distinct rows, after rounding each column to its grid. The arguments must last until `write`.
  virtual Result<Index> count(DeviceView<const double> columns, std::span<const Grid> grids) = 0;
  /// The rows that the latest `count` found, as in `Binned`.
  virtual Result<> write(DeviceView<double> values, DeviceView<std::int32_t> indices) = 0;
};

}  // namespace gamhal::hal
