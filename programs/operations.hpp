// What gamhal-check runs.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "gamhal/device.hpp"

namespace check {

/// One problem, resident on one Device. Each step throws if it fails.
struct Trial {
  std::function<void()> call;       ///< Waits for its result.
  std::function<void()> verify;     ///< Holds the last result to the answer from which the problem was made.
  std::function<void()> prepare{};  ///< Restores what `call` overwrites, and waits.
};

struct Operation {
  std::string name;
  std::function<Trial(gamhal::Device&)> make;
  bool has_vendor_route = true;
};

std::vector<Operation> operations(bool small);

}  // namespace check
