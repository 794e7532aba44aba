// The arguments of Backend::solve_on_host_memory.
#pragma once

#include "gamhal/cholesky.hpp"

namespace gamhal::hal {

/// One system. A is not empty, but B may be.
struct HostSolve {
  HostView<const double> a;
  HostView<const double> b;
  bool with_logdet = false;
  CholeskySolution* solution = nullptr;
};

}  // namespace gamhal::hal
