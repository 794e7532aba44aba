// The backend interface of the Cholesky capability. The contract of each call is that of CholeskyPlan.
#pragma once

#include <memory>

#include "gamhal/cholesky.hpp"
#include "hal/engine.hpp"
#include "hal/sweeps.hpp"
#include "hal/symmetric_input.hpp"

namespace gamhal::hal {

struct CholeskyShape {
  Index n = 0;
  Index batch = 0;
  Accuracy accuracy = Accuracy::full;
};

/// The work that uses a factor. Either part is skipped if its output is empty.
template <class T>
struct CholeskySolve {
  DeviceView<const T> b{};
  DeviceView<T> x{};            ///< The same view as b, or apart from it.
  DeviceView<double> logdet{};  ///< batch × 1.
  Sweeps sweeps{};

  [[nodiscard]] bool empty() const { return x.empty() && logdet.empty(); }
};

template <class T>
class CholeskyEngine : public QueuedEngine {
 public:
  /// Factors the input, then does `then`.
  virtual Result<> factor(CallId call, const SymmetricInput<T>& input, const CholeskySolve<T>& then) = 0;
  virtual Result<> solve(CallId call, const CholeskySolve<T>& work) = 0;
  /// Writes L; above the diagonal, zeros or nothing.
  virtual Result<> lower(CallId call, DeviceView<T> out, bool zero_upper) = 0;
  virtual Result<> inverse(CallId call, DeviceView<T> out) = 0;
  virtual Result<> reciprocal_condition(CallId call, DeviceView<double> out) = 0;
};

/// `CholeskyPlan::factor_and_solve`, for an input that may still be on the host.
template <class T>
struct CholeskyPlanAccess {
  static Result<> factor_and_solve(CholeskyPlan<T>& plan, SymmetricInput<T> input, DeviceView<const T> b,
                                   DeviceView<T> x, DeviceView<double> logdet);
};

}  // namespace gamhal::hal
