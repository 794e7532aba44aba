// Matrices of a planted rank, and the checks of a pivoted least-squares solution from its definition.
#pragma once

#include <functional>
#include <span>
#include <string>

#include "gamhal/pivoted_qr.hpp"
#include "support/harness.hpp"
#include "support/random.hpp"

namespace gamhal::test {

inline constexpr PivotedLeastSquaresOptions shortest{.solution = SolutionKind::minimum_norm};

template <class T>
Matrix<T> filled(Index rows, Index cols, Index batch, const std::function<double(Index, Index, Index)>& entry);
/// Uniform on [-1, 1).
template <class T>
Matrix<T> random_matrix(Index rows, Index cols, Index batch = 1);

/// `rank` independent columns of small integers, and others that are each a sum of up to three of them, so they are
/// dependent in any precision. The columns are shuffled, and scaled by powers of two up to `spread` either way.
struct Planted {
  Index m = 0;
  Index n = 0;
  Index rank = 0;
  Index batch = 1;
  int spread = 0;

  template <class T>
  [[nodiscard]] Matrix<T> make() const;
  /// That x is orthogonal to the planted null vectors.
  template <class T>
  void expect_shortest(HostView<const T> x) const;
  [[nodiscard]] std::string describe() const;

 private:
  /// Where column k of the unshuffled matrix is, and its scale.
  [[nodiscard]] Index place(Index k, Index member) const;
  [[nodiscard]] double unit(Index k, Index member) const;
  /// The independent column in term t of dependent column k.
  [[nodiscard]] Index term(Index k, int t, Index member) const;
};

/// That each residual is orthogonal to the columns of A, as far as rounding allows, and has the stated norm.
template <class T>
void expect_fit(HostView<const T> a, HostView<const T> b, HostView<const T> x, std::span<const double> residual_norm);

/// That each permutation is one, with the dropped columns in rising order.
void expect_permutations(const ColumnPivoting& pivoting, Index n);

/// Calls `body(T{})` for both types.
template <class Body>
void in_both_types(const Body& body) {
  {
    INFO("fp64");
    body(double{});
  }
  INFO("fp32");
  body(float{});
}

}  // namespace gamhal::test
