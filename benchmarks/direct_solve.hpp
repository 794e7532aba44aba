// The row that several suites have: an fp64 factorization, a solve and the logdet, on the device.
#pragma once

#include "harness.hpp"

namespace gamhal::bench {

/// Times and verifies it on Wishart matrices, against cuSOLVER's factorization and solve.
void measure_direct_solve(Bench& bench, Row& row, Index n, Index right_hand_sides, Index batch);

}  // namespace gamhal::bench
