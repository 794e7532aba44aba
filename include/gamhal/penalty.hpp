// The penalties Sₖ of a model with p coefficients: the Hessian H = XᵀWX + Σ λₖ Sₖ, and the traces that REML needs.
//
// Only the lower triangle of a symmetric input is read. Errors: `invalid_argument`; `not_finite` for NaN or infinity in
// what is read, or a result that overflows; `out_of_memory`; and the device errors.
#pragma once

#include <memory>
#include <span>

#include "gamhal/matrix.hpp"

namespace gamhal {

/// A penalty that is zero outside one square block on the diagonal. The blocks of different penalties may overlap.
struct PenaltyBlock {
  Index first = 0;                    ///< The block's first row and column.
  HostView<const double> matrix{};    ///< Symmetric.
  HostView<const double> diagonal{};  ///< In place of `matrix`, for a diagonal block: one column.
};

/// Holds m penalties on the device.
///
/// `create` allocates, copies the blocks and waits. The other calls only queue work on the Device's stream, so they can
/// be captured in a CUDA graph; they report wrong arguments at once, and leave numerical failures to `check`. An output
/// may not overlap an input, except where a call says so.
class GAMHAL_API PenaltyPlan {
 public:
  static Result<PenaltyPlan> create(Device& device, Index p, std::span<const PenaltyBlock> blocks) noexcept;
  PenaltyPlan(PenaltyPlan&&) noexcept;
  PenaltyPlan& operator=(PenaltyPlan&&) noexcept;
  PenaltyPlan(const PenaltyPlan&) = delete;
  PenaltyPlan& operator=(const PenaltyPlan&) = delete;
  ~PenaltyPlan();

  /// Both triangles of H, for λ of m × 1. `out` may be the same view as `xtwx`.
  Result<> hessian(DeviceView<const double> xtwx, DeviceView<const double> lambda, DeviceView<double> out) noexcept;
  /// tr(H⁻¹ Sₖ) for each k, m × 1, from `CholeskyPlan::inverse`.
  Result<> traces(DeviceView<const double> inverse, DeviceView<double> out) noexcept;
  /// The effective degrees of freedom of each coefficient, diag(H⁻¹ XᵀWX), p × 1. A term's are the sum over its own.
  Result<> edf(DeviceView<const double> inverse, DeviceView<const double> xtwx, DeviceView<double> out) noexcept;

  /// Waits, and returns the first failure since the previous check, and which call it was.
  Result<> check() noexcept;

 private:
  struct State;
  explicit PenaltyPlan(std::unique_ptr<State> state) noexcept;
  std::unique_ptr<State> state_;
};

}  // namespace gamhal
