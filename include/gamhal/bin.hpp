// Turning resident covariates into the indices that a Design takes, and copying such indices.
#pragma once

#include <cstdint>

#include "gamhal/matrix.hpp"

namespace gamhal {

struct BinOptions {
  /// The most values that a column is rounded to; at least 2. 0 picks mgcv's: 1000 for one column, 100 for each of two,
  /// and 25 for each of more.
  Index bins = 0;
};

/// Row i of the input is row `indices(i)` of `values`, after any rounding.
struct Binned {
  DeviceMatrix<double> values;         ///< m × d: distinct rows in rising order, each of which occurs.
  DeviceMatrix<std::int32_t> indices;  ///< n × 1, from 0.
  bool rounded = false;
};

/// Finds the distinct rows of `columns`, n × d, with n below 2³¹. If there are more than binsᵈ, each column is first
/// rounded to `bins` evenly spaced values from its least to its greatest. Allocates and waits.
///
/// Errors: `invalid_argument`; `not_finite`, which names the row; `out_of_memory`; and the device errors.
GAMHAL_API Result<Binned> bin(Device& device, DeviceView<const double> columns,
                              const BinOptions& options = {}) noexcept;

/// The copies of matrix.hpp, for indices.
GAMHAL_API Result<> upload(Device& device, HostView<const std::int32_t> source,
                           DeviceView<std::int32_t> target) noexcept;
GAMHAL_API Result<DeviceMatrix<std::int32_t>> upload(Device& device, HostView<const std::int32_t> source) noexcept;
GAMHAL_API Result<> download(Device& device, DeviceView<const std::int32_t> source,
                             HostView<std::int32_t> target) noexcept;
GAMHAL_API Result<Matrix<std::int32_t>> download(Device& device, DeviceView<const std::int32_t> source) noexcept;

}  // namespace gamhal
