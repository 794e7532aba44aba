// The decisions of the mixed-precision solve: when to stop, when to try a better factor, and when to give up.
#pragma once

#include "hal/refinement.hpp"

namespace gamhal::hal {

/// Solves on the fp32 routes from `options.start` on, with an engine that has loaded A. If the report's `fallback` is
/// not `none`, they all failed for that reason and `x` is unspecified.
Result<RefinementReport> refine(RefinementEngine& engine, DeviceView<const double> b, DeviceView<double> x,
                                const RefinementOptions& options);

/// Fills in the report's errors for a solution that was found directly.
Result<> measure_solution(RefinementEngine& engine, DeviceView<const double> b, DeviceView<const double> x,
                          RefinementReport& report);

}  // namespace gamhal::hal
