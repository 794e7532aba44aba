// The backend interface of the symmetric eigenproblem.
#pragma once

#include "gamhal/view.hpp"
#include "hal/engine.hpp"

namespace gamhal::hal {

class SymmetricEigenEngine : public Interface {
 public:
  /// As SymmetricEigenPlan::decompose.
  virtual Result<> decompose(DeviceView<const double> a, DeviceView<double> values, DeviceView<double> vectors) = 0;
};

}  // namespace gamhal::hal
