#pragma once

#include "c_abi/caller.hpp"

namespace gamhal::test {

/// Calls each FP4 function on rows of 32 equal values.
void fp4_functions(const Placement& at, Index n);

}  // namespace gamhal::test
