// A = V Λ Vᵀ for one symmetric fp64 matrix, by cuSOLVER.
//
// Only the lower triangle of A is read. The eigenvalues rise, and each is right to a few ε ‖A‖₂. The largest entry of
// each eigenvector is positive. Errors: `invalid_argument`; `not_finite` for NaN or infinity in the input, or an
// eigenvalue that overflows; `not_converged`; `out_of_memory`; and the device errors.
#pragma once

#include <memory>

#include "gamhal/matrix.hpp"

namespace gamhal {

struct SymmetricEigenOptions {
  bool values_only = false;
};

struct SymmetricEigen {
  Matrix<double> values;   ///< n × 1.
  Matrix<double> vectors;  ///< n × n, with one in each column; 0 × 0 with `values_only`.
};

/// Host in, host out, blocking. The form without a Device is safe from any thread, and uses CUDA device 0.
GAMHAL_API Result<SymmetricEigen> symmetric_eigen(Device& device, HostView<const double> a,
                                                  const SymmetricEigenOptions& options = {}) noexcept;
GAMHAL_API Result<SymmetricEigen> symmetric_eigen(HostView<const double> a,
                                                  const SymmetricEigenOptions& options = {}) noexcept;

/// The same in the caller's device memory. `create` allocates, and `decompose` waits.
class GAMHAL_API SymmetricEigenPlan {
 public:
  static Result<SymmetricEigenPlan> create(Device& device, Index n, const SymmetricEigenOptions& options = {}) noexcept;
  SymmetricEigenPlan(SymmetricEigenPlan&&) noexcept;
  SymmetricEigenPlan& operator=(SymmetricEigenPlan&&) noexcept;
  SymmetricEigenPlan(const SymmetricEigenPlan&) = delete;
  SymmetricEigenPlan& operator=(const SymmetricEigenPlan&) = delete;
  ~SymmetricEigenPlan();

  /// `vectors` may be the same view as `a`. A plan with `values_only` takes none.
  Result<> decompose(DeviceView<const double> a, DeviceView<double> values, DeviceView<double> vectors = {}) noexcept;

 private:
  struct State;
  explicit SymmetricEigenPlan(std::unique_ptr<State> state) noexcept;
  std::unique_ptr<State> state_;
};

}  // namespace gamhal
