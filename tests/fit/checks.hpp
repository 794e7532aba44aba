// Inputs for the fitting tests, and the comparison of a sum with its definition.
#pragma once

#include <functional>
#include <limits>

#include "gamhal/gamhal.hpp"
#include "support/arrays.hpp"
#include "support/harness.hpp"

namespace gamhal::test {

using Dense = Matrix<double>;
using Array = DeviceArray<double>;

inline constexpr double epsilon = std::numeric_limits<double>::epsilon();
inline constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();
inline constexpr double infinity = std::numeric_limits<double>::infinity();

Dense table(Index rows, Index cols, const std::function<double(Index, Index)>& entry);
/// Uniform on [-1, 1).
Dense noise(Index rows, Index cols, Seed seed);
Dense symmetric_noise(Index n, Seed seed);
Dense column(std::initializer_list<double> values);

/// On the device, inside NaN padding.
Array place(Device& device, const Dense& values, const Layout& layout = {});
/// The same, with NaN above the diagonal.
Array place_lower(Device& device, const Dense& values, const Layout& layout = {});
/// All NaN.
Array blank(Device& device, Index rows, Index cols, const Layout& layout = {});

/// A sum in higher precision, with the sum of its terms' magnitudes.
struct ExactSum {
  long double value = 0;
  long double magnitude = 0;

  void add(long double term) {
    value += term;
    magnitude += term < 0 ? -term : term;
  }
};

/// Checks each element against `exact(i, j)`, to 30 epsilon of the magnitudes. `terms` is about how many each adds.
void expect_sums(HostView<const double> found, Index terms, const std::function<ExactSum(Index, Index)>& exact,
                 const char* what);

}  // namespace gamhal::test
