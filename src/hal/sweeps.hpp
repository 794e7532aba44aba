// Which triangular solves a call makes with a Cholesky factor. For host and device code.
#pragma once

namespace gamhal::hal {

struct Sweeps {
  bool forward = true;  ///< L⁻¹ B.
  bool back = true;     ///< L⁻ᵀ B, or L⁻ᵀ times the result of the forward sweep.

  [[nodiscard]] constexpr int count() const { return (forward ? 1 : 0) + (back ? 1 : 0); }
};

}  // namespace gamhal::hal
