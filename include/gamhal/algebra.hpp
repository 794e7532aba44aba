// Products, elementwise updates and sums of fp64 matrices on the device: what a loop needs between its solves.
//
// Errors: `invalid_argument`; `not_finite` for NaN or infinity in the input, or a result that overflows;
// `out_of_memory`; and the device errors.
#pragma once

#include <memory>

#include "gamhal/matrix.hpp"

namespace gamhal {

struct ProductOptions {
  double alpha = 1;
  bool accumulate = false;  ///< Adds to the output.
};

/// α A ∘ B + β C, element by element. Each has the shape of the output, or one row or one column, which is repeated.
struct Combination {
  DeviceView<const double> a{};  ///< Ones if left at its default.
  DeviceView<const double> b{};  ///< Ones if left at its default.
  DeviceView<const double> c{};  ///< Zeros if left at its default.
  double alpha = 1;
  double beta = 1;
  bool root = false;  ///< Gives the square root of that, and 0 where it is negative, as a rounded variance may be.
};

/// `create` allocates. The other calls only queue work on the Device's stream, for any shape, so they can be captured
/// in a CUDA graph; they report wrong arguments at once, and leave numerical failures to `check`. An output may not
/// overlap an input, except where a call says so.
class GAMHAL_API AlgebraPlan {
 public:
  static Result<AlgebraPlan> create(Device& device) noexcept;
  AlgebraPlan(AlgebraPlan&&) noexcept;
  AlgebraPlan& operator=(AlgebraPlan&&) noexcept;
  AlgebraPlan(const AlgebraPlan&) = delete;
  AlgebraPlan& operator=(const AlgebraPlan&) = delete;
  ~AlgebraPlan();

  /// out = α A B, by cuBLAS.
  Result<> multiply(DeviceView<const double> a, DeviceView<const double> b, DeviceView<double> out,
                    const ProductOptions& options = {}) noexcept;
  /// Copies, fills, scales or adds. `out` may be the same view as one of `a` and `c`.
  Result<> combine(const Combination& terms, DeviceView<double> out) noexcept;
  /// out(j) = Σᵢ aᵢⱼ bᵢⱼ, with a row for each column of A. B has the shape of A, and is ones if left at its default.
  Result<> dots(DeviceView<const double> a, DeviceView<const double> b, DeviceView<double> out) noexcept;

  /// Waits, and returns the first failure since the previous check, and which call it was.
  Result<> check() noexcept;

 private:
  struct State;
  explicit AlgebraPlan(std::unique_ptr<State> state) noexcept;
  std::unique_ptr<State> state_;
};

}  // namespace gamhal
