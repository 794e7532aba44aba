// Suite `solve`: the Newton solve on one resident matrix.
#include "direct_solve.hpp"

namespace gamhal::bench {
namespace {

void run(Bench& bench) {
  for (const Index n :
       {1, 16, 32, 37, 64, 100, 128, 256, 512, 614, 1000, 1024, 1792, 2048, 3000, 4096, 5000, 8192, 16384}) {
    bench.row("resident", shape_name({n}), [&](Row& row) { measure_direct_solve(bench, row, n, 1, 1); });
  }
  for (const Index columns : {16, 256}) {
    for (const Index n : {64, 614, 4096}) {
      bench.row("rhs" + std::to_string(columns), shape_name({n}),
                [&](Row& row) { measure_direct_solve(bench, row, n, columns, 1); });
    }
  }
}

const Registration registration("solve", run);

}  // namespace
}  // namespace gamhal::bench
