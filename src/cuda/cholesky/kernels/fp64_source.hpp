// An fp64 matrix that the fp32 factorization scales and rounds as it goes, which saves a pass over it.
#pragma once

#include "gamhal/view.hpp"

namespace gamhal::cuda {

/// The unit of `row_sums`. They are integers, so that the order of the additions does not matter.
inline constexpr float row_sum_unit = 0x1p-32F;

struct Fp64Source {
  DeviceView<const double> a{};    ///< Without data if there is none.
  const double* scales = nullptr;  ///< The diagonal of D. D A D is factored.
  /// Each element of the lower triangle of |D A D| is added to the sums of its row and of its column.
  unsigned long long* row_sums = nullptr;
};

}  // namespace gamhal::cuda
