// Integer helpers for host and device code.
#pragma once

#include "gamhal/view.hpp"

namespace gamhal::cuda {

inline constexpr int warp_size = 32;

constexpr Index ceil_div(Index value, Index divisor) { return (value + divisor - 1) / divisor; }
constexpr Index round_up(Index value, Index multiple) { return ceil_div(value, multiple) * multiple; }

}  // namespace gamhal::cuda
