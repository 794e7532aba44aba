// Holding Cholesky factors and solutions to their promised accuracy, in every member. A has both triangles.
#pragma once

#include "gamhal/cholesky.hpp"
#include "harness.hpp"

namespace gamhal::bench {

/// The largest of any column, on the system scaled to unit diagonal, in units of fp64's epsilon.
double backward_error(Bench& bench, DeviceView<const double> a, DeviceView<const double> b, DeviceView<const double> x);

/// LAPACK's threshold for its test ratios, in units of epsilon.
inline constexpr double ratio_limit = 30;

/// The largest of any member.
struct FactorErrors {
  double scaled;  ///< max |A − L Lᵀ|ᵢⱼ / √(aᵢᵢ aⱼⱼ), in units of the type's epsilon.
  double norm;    ///< ‖A − L Lᵀ‖₁ / ‖A‖₁.
};

/// Sets the upper triangle of `lower` to zero first.
template <class T>
FactorErrors factor_errors(Bench& bench, const DeviceMatrix<T>& a, DeviceMatrix<T>& lower);

/// Checks the factor that the plan holds, and returns it.
template <class T>
DeviceMatrix<T> verify_factor(Bench& bench, Row& row, const DeviceMatrix<T>& a, CholeskyPlan<T>& plan,
                              Accuracy accuracy = Accuracy::full);

/// Checks log-determinants against the diagonal of a factor that has been verified.
void verify_logdet(Bench& bench, Row& row, const DeviceMatrix<double>& lower, const DeviceMatrix<double>& logdet);

}  // namespace gamhal::bench
