// The backend interface of the model matrix capability. The contract of each call is that of ModelMatrixPlan.
#pragma once

#include <memory>

#include "gamhal/model_matrix.hpp"
#include "hal/engine.hpp"

namespace gamhal::hal {

class ModelMatrixEngine : public QueuedEngine {
 public:
  virtual Result<> gram(CallId call, DeviceView<const double> x, const GramArguments& arguments) = 0;
  /// out = A W B, where A is X or its transpose.
  virtual Result<> multiply(CallId call, DeviceView<const double> a, DeviceView<const double> weights,
                            DeviceView<const double> b, DeviceView<double> out) = 0;
  virtual Result<> leverages(CallId call, DeviceView<const double> x, DeviceView<const double> inverse,
                             DeviceView<double> out) = 0;
};

}  // namespace gamhal::hal
