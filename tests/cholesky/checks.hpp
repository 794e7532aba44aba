// The promises of a Cholesky result, and a trial that holds a plan to all of them.
#pragma once

#include <array>
#include <cstdint>
#include <string>

#include "gamhal/cholesky.hpp"
#include "support/accuracy.hpp"
#include "support/arrays.hpp"
#include "support/harness.hpp"
#include "support/spd.hpp"

namespace gamhal::test {

enum class Precision : std::uint8_t { fp64, fp32, fp32_fast };
inline constexpr std::array all_precisions{Precision::fp64, Precision::fp32, Precision::fp32_fast};

/// Calls `body(T{}, accuracy)`.
template <class Body>
void with_precision(Precision precision, const Body& body) {
  constexpr std::array names{"fp64", "fp32 full", "fp32 fast"};
  INFO(std::string(names.at(static_cast<std::size_t>(precision))));
  if (precision == Precision::fp64) return body(double{}, Accuracy::full);
  body(float{}, precision == Precision::fp32 ? Accuracy::full : Accuracy::fast);
}

template <class Body>
void in_each_precision(const Body& body) {
  for (const Precision precision : all_precisions) with_precision(precision, body);
}

/// Checks every member of a result against `a`, which is column-major with both triangles filled.
template <class T>
struct Judge {
  const Target& target;
  HostView<const T> a;
  Accuracy accuracy = Accuracy::full;

  /// Reads only the lower triangle of `l`.
  void factor(HostView<const T> l) const;
  /// The same, and that the upper triangle is zero.
  void lower(HostView<const T> l) const;
  void solution(HostView<const T> b, HostView<const T> x) const;
  /// Against a factor that has been checked.
  void logdet(HostView<const T> l, HostView<const double> logdets) const;
};

/// Ways to get a factor, a solution and a log-determinant from a plan.
enum class Calls : std::uint8_t {
  separate,  ///< factor, solve, logdet, lower.
  fused,     ///< factor_and_solve, lower.
  in_place,  ///< factor_in_place, solve with x = b, logdet.
};
inline constexpr std::array all_calls{Calls::separate, Calls::fused, Calls::in_place};

struct Trial {
  Problem problem;
  Precision precision = Precision::fp64;
  Index right_hand_sides = 1;
  Calls calls = Calls::fused;
  Layout a{};
  Layout b{};
  Layout x{};
  Layout l{};

  /// The same with random layouts.
  [[nodiscard]] Trial scattered(Random& random) const;
  /// With NaN above the diagonal and in all the padding. Also checks that the inputs are unchanged.
  void run(const Target& target) const;
};

}  // namespace gamhal::test
