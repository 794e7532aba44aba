// Uses of the C ABI that between them call each of its operations, on problems whose answers are known.
#pragma once

#include <span>

#include "c_abi/caller.hpp"

namespace gamhal::test {

struct Scenario {
  const char* name;
  /// Checks each result as it comes, and throws `Refused` at the first failure. n is at least 3.
  void (*run)(const Placement& placement, Index n);
  bool uses_plans;  ///< So it also takes device views.
  bool batched;     ///< So it also takes fp32, and a batch.

  [[nodiscard]] std::vector<Placement> placements(gamhal_device* device) const;
};

std::span<const Scenario> scenarios();

}  // namespace gamhal::test
