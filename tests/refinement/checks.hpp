// The promises of a mixed-precision solve.
#pragma once

#include <string>

#include "gamhal/refinement.hpp"
#include "support/accuracy.hpp"
#include "support/harness.hpp"
#include "support/spd.hpp"

namespace gamhal::test {

std::string summary(const RefinementReport& report);

/// That `x` has an fp64 backward error, and that the report is true to it.
void expect_refined(const Matrix<double>& a, const Matrix<double>& b, HostView<const double> x,
                    const RefinementReport& report);

/// Solves with the one-call function, and checks the result with `expect_refined`.
RefinedSolution solve_and_check(const Target& target, const Matrix<double>& a, const Matrix<double>& b,
                                const RefinementOptions& options = {});

void expect_route(const RefinementReport& report, RefinementRoute route, FallbackReason reason = FallbackReason::none);

}  // namespace gamhal::test
