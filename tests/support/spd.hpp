// Symmetric positive definite test matrices. Both triangles are filled.
#pragma once

#include <array>
#include <cstdint>
#include <string>

#include "gamhal/matrix.hpp"
#include "support/parallel.hpp"
#include "support/random.hpp"

namespace gamhal::test {

/// The matrix whose element (i, j) of member k is `entry(i, j, k)`, rounded to T.
template <class T, class Entry>
Matrix<T> tabulate(Index rows, Index cols, Index batch, const Entry& entry) {
  auto matrix = Matrix<T>::create(rows, cols, batch).value();
  const HostView<T> out = matrix.view();
  parallel_for(cols * batch, 10 * rows, [&](Index column) {
    const Index j = column % cols;
    const Index k = column / cols;
    for (Index i = 0; i < rows; ++i) out(i, j, k) = static_cast<T>(entry(i, j, k));
  });
  return matrix;
}

template <class T>
Matrix<T> identity(Index n, Index batch = 1, double scale = 1) {
  return tabulate<T>(n, n, batch, [&](Index i, Index j, Index) { return i == j ? scale : 0; });
}

template <class T>
Matrix<T> ones(Index rows, Index cols = 1, Index batch = 1) {
  return tabulate<T>(rows, cols, batch, [](Index, Index, Index) { return 1; });
}

enum class Family : std::uint8_t {
  dense,        ///< Uniform entries and a diagonal that gives a condition number near 8.
  covariance,   ///< Of 2n + 8 samples. Takes n³ operations to make.
  planted,      ///< Eigenvalues geometric from 1 to 1/condition, with dense eigenvectors.
  diagonal,     ///< Spread over `condition`.
  tridiagonal,  ///< A second difference, plus 4/condition on the diagonal.
  low_rank,     ///< Rank 4, plus n/condition on the diagonal.
  row_scaled,   ///< `dense`, scaled on both sides so that its diagonal spreads over `condition`.
  kernel,       ///< exp(−(xᵢ − xⱼ)²/0.02) at even points in [0, 1], plus 1/condition on the diagonal.
};
inline constexpr std::array all_families{Family::dense,       Family::covariance, Family::planted,    Family::diagonal,
                                         Family::tridiagonal, Family::low_rank,   Family::row_scaled, Family::kernel};

struct Problem {
  Family family = Family::dense;
  Index n = 0;
  Index batch = 1;
  double condition = 1e3;
  double scale = 1;  ///< Multiplies the whole matrix.
  Seed seed = 1;

  [[nodiscard]] std::string describe() const;
};

template <class T>
Matrix<T> make_spd(const Problem& problem);

/// Uniform entries, with row i scaled by √aᵢᵢ so that every equation counts.
template <class T>
Matrix<T> make_right_hand_sides(const Matrix<T>& a, Index cols, Seed seed = 1);

}  // namespace gamhal::test
