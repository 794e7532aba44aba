// The errors of factors and solutions, from their definitions and in higher precision.
//
// `a` is column-major, with both triangles filled. A result is the largest over the members, and names that member.
// Anything that is not finite gives infinity.
#pragma once

#include <cstdint>
#include <limits>

#include "gamhal/view.hpp"
#include "support/parallel.hpp"

namespace gamhal::test {

template <class T>
inline constexpr double epsilon = std::numeric_limits<T>::epsilon();

/// Up to this size every element of A − L Lᵀ is computed. Above it, to keep the work near n², these are: the diagonal,
/// a few elements of each row, a few whole rows, and the product with a random vector, which sees every element.
/// The measures are then lower bounds.
inline constexpr Index fully_checked_size = 260;

struct FactorErrors {
  Largest elementwise;  ///< max |A − L Lᵀ|ᵢⱼ / √(aᵢᵢ aⱼⱼ)
  Largest normwise;     ///< ‖A − L Lᵀ‖₁ / ‖A‖₁
};

/// Reads only the lower triangle of `l`, and is quickest if that is row-major.
template <class T>
FactorErrors factor_errors(HostView<const T> a, HostView<const T> l);

enum class Scaling : std::uint8_t {
  none,
  unit_diagonal,  ///< On both sides, by the powers of two that bring the diagonal into [1, 4).
};

/// ‖b − A x‖∞ / (‖A‖∞ ‖x‖∞ + ‖b‖∞) of the worst column.
template <class T>
Largest backward_error(HostView<const T> a, HostView<const T> b, HostView<const T> x,
                       Scaling scaling = Scaling::unit_diagonal);

/// |logdet − 2 Σ log lᵢᵢ| / Σ (1 + |2 log lᵢᵢ|). `logdet` is a column with a row for each member.
template <class T>
Largest logdet_error(HostView<const T> l, HostView<const double> logdet);

/// ‖x − truth‖∞ / ‖truth‖∞, over all the elements of one matrix.
double forward_error(HostView<const double> x, HostView<const double> truth);

}  // namespace gamhal::test
