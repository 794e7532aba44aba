// The backend interface of the algebra capability. The contract of each call is that of AlgebraPlan.
#pragma once

#include "gamhal/algebra.hpp"
#include "hal/engine.hpp"

namespace gamhal::hal {

class AlgebraEngine : public QueuedEngine {
 public:
  virtual Result<> multiply(CallId call, DeviceView<const double> a, DeviceView<const double> b, DeviceView<double> out,
                            const ProductOptions& options) = 0;
  /// Each view that is given has the shape of `out`, and a stride of zero where it is repeated.
  virtual Result<> combine(CallId call, const Combination& terms, DeviceView<double> out) = 0;
  virtual Result<> dots(CallId call, DeviceView<const double> a, DeviceView<const double> b,
                        DeviceView<double> out) = 0;
};

}  // namespace gamhal::hal
