#include "direct_solve.hpp"

#include "cholesky_peer.hpp"
#include "inputs.hpp"
#include "verify.hpp"

namespace gamhal::bench {

void measure_direct_solve(Bench& bench, Row& row, Index n, Index right_hand_sides, Index batch) {
  const auto a = wishart(bench, n, batch);
  const auto b = standard_normal(bench, n, right_hand_sides, batch);
  bench.peer(row, [&] { return time_peer_solve(bench, a, b); });

  auto x = bench.matrix<double>(n, right_hand_sides, batch);
  auto logdet = bench.matrix<double>(batch);
  auto plan = CholeskyPlan<double>::create(bench.device(), n, {.batch = batch}).value();
  row.ms = bench.time(
      [&] {
        bench.fill_bytes(x);
        bench.fill_bytes(logdet);
      },
      [&] {
        plan.factor_and_solve(a, b, x, logdet).value();
        plan.check().value();
      });
  row.check("backward_error_eps", backward_error(bench, a, b, x), ratio_limit);
  verify_logdet(bench, row, verify_factor(bench, row, a, plan), logdet);
}

}  // namespace gamhal::bench
