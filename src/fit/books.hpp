// The small vectors and matrices that the fitter keeps on the host.
#pragma once

#include <cmath>
#include <limits>
#include <numeric>
#include <vector>

#include "gamhal/view.hpp"

namespace gamhal::fitter {

using Vector = std::vector<double>;
/// A matrix, as its columns.
using Table = std::vector<Vector>;

inline constexpr double infinity = std::numeric_limits<double>::infinity();

inline Vector zeros(Index size) { return Vector(static_cast<std::size_t>(size)); }
inline Table zeros(Index rows, Index cols) { return Table(static_cast<std::size_t>(cols), zeros(rows)); }
inline double total(const Vector& v) { return std::accumulate(v.begin(), v.end(), 0.0); }
inline double dot(const Vector& a, const Vector& b) { return std::inner_product(a.begin(), a.end(), b.begin(), 0.0); }

/// a + factor · b.
inline Vector plus(Vector a, double factor, const Vector& b) {
  for (Index i = 0; i < std::ssize(a); ++i) a[i] += factor * b[i];
  return a;
}

inline Vector times(double factor, Vector v) {
  for (double& value : v) value *= factor;
  return v;
}

/// The first and second derivatives of a function, at one point.
struct Slopes {
  Vector gradient;
  Table hessian;

  explicit Slopes(Index size = 0) : gradient(zeros(size)), hessian(zeros(size, size)) {}
};

/// A function of one variable at one point, with its derivatives by central differences.
struct Differences {
  /// It leaves an error of about 1e-7 of the third derivative, and 1e-13 of the value.
  static constexpr double step = 0x1p-10;

  double value, slope, curvature;

  Differences(double below, double at, double above)
      : value(at), slope((above - below) / (2 * step)), curvature((above - at + (below - at)) / (step * step)) {}

  /// Newton's step toward a minimum, no longer than 2.
  [[nodiscard]] double descent() const { return slope == 0 ? 0 : -slope / std::fmax(curvature, std::abs(slope) / 2); }
};

}  // namespace gamhal::fitter
