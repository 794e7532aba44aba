// Products with a model matrix X of n × p that stays on the device: XᵀWX, Xβ, Xᵀr and leverages.
//
// Errors: `invalid_argument`; `not_finite` for NaN or infinity in the input, or a result that overflows;
// `out_of_memory`; and the device errors.
#pragma once

#include <memory>

#include "gamhal/matrix.hpp"

namespace gamhal {

/// The arguments of `ModelMatrixPlan::gram` after X. A view that is left at its default is absent.
struct GramArguments {
  DeviceView<const double> weights{};   ///< The diagonal of W, n × 1, of either sign. Without it, W = I.
  DeviceView<const double> response{};  ///< z, n × 1. Give it together with `xtwz`.
  DeviceView<double> xtwx{};            ///< p × p. Both triangles are written, with the same bits.
  DeviceView<double> xtwz{};            ///< p × 1.
  /// Adds to `xtwz` and to the lower triangle of `xtwx`, so that rows can arrive in chunks.
  bool accumulate = false;
};

/// Holds the workspace for any X of p columns and at most `max_rows` rows, row- or column-major. It keeps no copy of X.
///
/// `create` allocates. The other calls only queue work on the Device's stream, so they can be captured in a CUDA graph;
/// they report wrong arguments at once, and leave numerical failures to `check`. An output may not overlap another
/// view.
class GAMHAL_API ModelMatrixPlan {
 public:
  static Result<ModelMatrixPlan> create(Device& device, Index max_rows, Index p) noexcept;
  ModelMatrixPlan(ModelMatrixPlan&&) noexcept;
  ModelMatrixPlan& operator=(ModelMatrixPlan&&) noexcept;
  ModelMatrixPlan(const ModelMatrixPlan&) = delete;
  ModelMatrixPlan& operator=(const ModelMatrixPlan&) = delete;
  ~ModelMatrixPlan();

  /// XᵀWX and, if asked for, XᵀWz.
  Result<> gram(DeviceView<const double> x, const GramArguments& arguments) noexcept;
  /// out = X B, for B of p × r.
  Result<> multiply(DeviceView<const double> x, DeviceView<const double> b, DeviceView<double> out) noexcept;
  /// out = Xᵀ R, for R of n × r; with weights of n × 1, out = Xᵀ W R.
  Result<> multiply_transposed(DeviceView<const double> x, DeviceView<const double> r, DeviceView<double> out,
                               DeviceView<const double> weights = {}) noexcept;
  /// out = diag(X M Xᵀ), n × 1, from the lower triangle of a symmetric M: for leverages, `CholeskyPlan::inverse`.
  Result<> leverages(DeviceView<const double> x, DeviceView<const double> inverse, DeviceView<double> out) noexcept;

  /// Waits, and returns the first failure since the previous check, and which call it was.
  Result<> check() noexcept;

 private:
  struct State;
  explicit ModelMatrixPlan(std::unique_ptr<State> state) noexcept;
  std::unique_ptr<State> state_;
};

}  // namespace gamhal
