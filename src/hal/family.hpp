// The backend interface of the family capability. The contract is that of FamilyPlan.
#pragma once

#include <memory>

#include "gamhal/family.hpp"
#include "hal/engine.hpp"
#include "hal/family_formulas.hpp"

namespace gamhal::hal {

class FamilyEngine : public QueuedEngine {
 public:
  /// A finite value out of range is `invalid_argument`, which comes before `not_finite`.
  virtual Result<> evaluate(CallId call, const FamilyForm& form, const FamilyInput& input,
                            const FamilyOutput& output) = 0;
};

}  // namespace gamhal::hal
