// Spreads host-side generation and checking over the cores.
#pragma once

#include <functional>

#include "gamhal/view.hpp"

namespace gamhal::test {

/// Calls `body(i)` for 0 <= i < count, on several threads if `cost`, the rough operations per call, makes that pay.
/// A call from inside a body stays on its thread. `body` may not throw, and so may not use the `expect` functions.
void parallel_for(Index count, Index cost, const std::function<void(Index)>& body);

struct Largest {
  double value = 0;
  Index at = 0;
};

/// The largest of 0 and every `measure(i)`, with the first i that gives it. NaN counts as infinity.
Largest parallel_max(Index count, Index cost, const std::function<double(Index)>& measure);

}  // namespace gamhal::test
