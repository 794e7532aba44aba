// The backend interface of the penalty capability. The contract of each call is that of PenaltyPlan.
#pragma once

#include <memory>
#include <vector>

#include "hal/engine.hpp"

namespace gamhal::hal {

struct PackedPenalties {
  struct Block {
    Index first;
    Index size;    ///< May be zero.
    Index offset;  ///< In `values`.
    bool diagonal;

    [[nodiscard]] Index stored_cols() const { return diagonal ? 1 : size; }
  };

  Index p = 0;
  std::vector<Block> blocks;
  std::vector<double> values;  ///< Both triangles of each block, or its diagonal. All are finite.
};

class PenaltyEngine : public QueuedEngine {
 public:
  /// Without penalties, `lambda` is empty.
  virtual Result<> hessian(CallId call, DeviceView<const double> xtwx, DeviceView<const double> lambda,
                           DeviceView<double> out) = 0;
  virtual Result<> traces(CallId call, DeviceView<const double> inverse, DeviceView<double> out) = 0;
  virtual Result<> edf(CallId call, DeviceView<const double> inverse, DeviceView<const double> xtwx,
                       DeviceView<double> out) = 0;
};

}  // namespace gamhal::hal
