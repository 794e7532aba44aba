// Inputs for the QR tests, and the measures of their results, from the definitions and in higher precision.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "gamhal/qr.hpp"
#include "support/accuracy.hpp"
#include "support/arrays.hpp"
#include "support/harness.hpp"
#include "support/spd.hpp"

namespace gamhal::test {

enum class Kind : std::uint8_t {
  dense,
  one_large_column,  ///< Times 1e6.
  zero_columns,
  tiny_columns,  ///< Times 1e-30.
  repeated_columns,
  nearly_collinear,  ///< Every column is the same, but for 1e-5 of noise.
  banded,
  graded_rows,     ///< Over 1e4.
  graded_columns,  ///< Over 1e60.
  near_identity,   ///< I + 1e-4 · random.
  upper_triangular,
  ones_then_dense,  ///< The remainders of the constant columns shrink until they underflow.
  mixed,            ///< Member k is of kind k, in turn.
};
inline constexpr Index kind_count = static_cast<Index>(Kind::mixed);

struct QrProblem {
  Index m = 0;
  Index n = 0;
  Index batch = 1;
  Kind kind = Kind::dense;
  Seed seed = 1;

  [[nodiscard]] std::string describe() const;
  template <class T>
  [[nodiscard]] Matrix<T> make() const;
};

/// Those of `all` whose sizes fit, and that the target can do quickly.
std::vector<QrProblem> problems_for(const Target& target, const std::vector<QrProblem>& all);

/// Calls `body(T{}, accuracy)` for fp64 and for fp32, and if asked, for fp32 with `Accuracy::fast`.
template <class Body>
void in_each_precision(const Body& body, bool fast_too = false) {
  {
    INFO("fp64");
    body(double{}, Accuracy::full);
  }
  for (const Accuracy accuracy : {Accuracy::full, Accuracy::fast}) {
    INFO(std::string(accuracy == Accuracy::full ? "fp32" : "fp32, fast"));
    if (accuracy == Accuracy::full || fast_too) body(float{}, accuracy);
  }
}

template <class T>
struct Factors {
  HostView<const T> qr;
  HostView<const T> tau;

  /// Checks ‖aⱼ − Q rⱼ‖ / ‖aⱼ‖ and the columns of QᵀQ − I, in every member. Where all the columns would take too long,
  /// it checks some, and a random combination of all. `allowance` multiplies the limit.
  void expect_factors_of(HostView<const T> a, double allowance = 1) const;
  /// Checks that `result` is Q C or Qᵀ C, column by column.
  void expect_product(HostView<const T> c, HostView<const T> result, Transpose transpose) const;
};

/// Factors the problem through `batched_qr`, and checks the factors.
template <class T>
void check_factorization(const Target& target, const QrProblem& problem, Accuracy accuracy = Accuracy::full);

/// Checks that x makes Aᵀ (b − A x) vanish to rounding, and that the norms are those of b − A x.
template <class T>
void expect_least_squares(HostView<const T> a, HostView<const T> b, HostView<const T> x,
                          const std::vector<double>& norms);

}  // namespace gamhal::test
