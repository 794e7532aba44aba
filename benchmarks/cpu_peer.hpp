// LAPACK on the CPU, from OpenBLAS. It is opened at run time, so that the benchmark also starts without it.
// $GAMHAL_OPENBLAS names another file than the system's.
#pragma once

#include "harness.hpp"

namespace gamhal::bench {

/// Unless peers are off, notes `cpu_ms` for posv on the fastest of several numbers of threads, with `cpu_threads` and
/// OpenBLAS's `cpu_kernels`; or else `cpu_failure`. The views have no padding. Above order 8192 it takes seconds, and
/// is left out. Time gamhal first, since OpenBLAS's threads spin for a while after their work.
void note_cpu_solve(Bench& bench, Row& row, HostView<const double> a, HostView<const double> b);

}  // namespace gamhal::bench
