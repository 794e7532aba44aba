// Checks on a symmetric system A X = B that are independent of the library's solvers.
#pragma once

#include <string>

#include "gamhal/result.hpp"

namespace examples {

/// The library reads one triangle, so an A whose triangles disagree beyond rounding would be solved as another matrix.
/// The error calls A `name`.
gamhal::Result<> check_symmetric(gamhal::HostView<const double> a, const std::string& name);

/// The largest ‖b − A x‖∞ / (‖A‖∞ ‖x‖∞ + ‖b‖∞) over the columns, from the lower triangle of A. It is computed in long
/// double, whose range holds any product of two doubles.
[[nodiscard]] double backward_error(gamhal::HostView<const double> a, gamhal::HostView<const double> b,
                                    gamhal::HostView<const double> x);

}  // namespace examples
