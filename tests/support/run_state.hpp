// What the harness and the main program share.
#pragma once

#include <array>
#include <atomic>
#include <limits>
#include <optional>
#include <string>

#include "gamhal/device.hpp"

namespace gamhal::test {

struct RunState {
  bool require_gpu = false;
  bool huge = false;
  Index max_size = std::numeric_limits<Index>::max();

  std::array<std::optional<Device>, 3> devices{};  ///< By route, opened on first use.

  // Of the current case.
  std::string skip_reason{};
  bool left_out_a_size = false;
  std::atomic<int> failed_checks = 0;
};

RunState& run_state();

}  // namespace gamhal::test
