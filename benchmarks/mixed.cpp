// Suite `mixed`: the mixed-precision solve on the device, and the Newton step from host memory.
#include <algorithm>
#include <cmath>

#include "cholesky_peer.hpp"
#include "cpu_peer.hpp"
#include "gamhal/refinement.hpp"
#include "inputs.hpp"
#include "verify.hpp"

namespace gamhal::bench {
namespace {

void verify_solution(Bench& bench, Row& row, const DeviceMatrix<double>& a, const DeviceMatrix<double>& b,
                     const DeviceMatrix<double>& x) {
  const double limit = std::max(8.0, std::sqrt(static_cast<double>(a.rows()))) / 2;  // Epsilon is twice 2⁻⁵³.
  row.check("backward_error_eps", backward_error(bench, a, b, x), limit);
}

void measure_refinement(Bench& bench, Row& row, const DeviceMatrix<double>& a, const DeviceMatrix<double>& b) {
  auto x = bench.matrix<double>(a.rows());
  auto plan = RefinementPlan::create(bench.device(), a.rows()).value();
  RefinementReport report;
  row.ms = bench.time([&] { bench.fill_bytes(x); }, [&] { report = plan.solve(a, b, x).value(); });
  row.note("route", describe(report.route));
  row.note("steps", Index{report.steps});
  row.note("fallback", describe(report.fallback));
  verify_solution(bench, row, a, b, x);
}

double time_direct_solve(Bench& bench, const DeviceMatrix<double>& a, const DeviceMatrix<double>& b) {
  auto x = bench.matrix<double>(a.rows());
  auto plan = CholeskyPlan<double>::create(bench.device(), a.rows()).value();
  return bench.time([] {},
                    [&] {
                      plan.factor_and_solve(a, b, x).value();
                      plan.check().value();
                    });
}

/// The peer is our own direct solve.
void crossover_row(Bench& bench, Index n) {
  bench.row("crossover", shape_name({n}), [&](Row& row) {
    const auto a = wishart(bench, n);
    const auto b = standard_normal(bench, n);
    bench.peer(row, [&] { return time_direct_solve(bench, a, b); });
    measure_refinement(bench, row, a, b);
  });
}

void resident_rows(Bench& bench, Index n, std::initializer_list<std::string> variants) {
  const std::map<std::string, std::function<DeviceMatrix<double>()>> inputs{
      {"wishart", [&] { return wishart(bench, n); }},
      {"pspline", [&] { return pspline_hessian(bench, std::lround(std::sqrt(n))); }},
      {"cond1e6", [&] { return planted_spectrum(bench, n, 1e6); }},
      {"cond1e12", [&] { return planted_spectrum(bench, n, 1e12); }}};
  std::optional<double> peer_ms;  // A direct solve does the same work on every matrix.
  for (const std::string& variant : variants) {
    bench.row(variant, shape_name({n}), [&](Row& row) {
      const auto a = inputs.at(variant)();
      const auto b = standard_normal(bench, n);
      bench.peer(row, [&] { return peer_ms ? *peer_ms : time_peer_solve(bench, a, b); });
      peer_ms = row.peer_ms;
      measure_refinement(bench, row, a, b);
    });
  }
}

struct HostSystem {
  DeviceMatrix<double> device_a;
  DeviceMatrix<double> device_b;
  Matrix<double> a;
  Matrix<double> b;

  HostSystem(Bench& bench, Index n)
      : device_a(wishart(bench, n)),
        device_b(standard_normal(bench, n)),
        a(download(bench.device(), std::as_const(device_a).view()).value()),
        b(download(bench.device(), std::as_const(device_b).view()).value()) {}
};

void measure_host(Bench& bench, Row& row, const HostSystem& system, HostView<const double> a, bool logdet = false) {
  Matrix<double> x;
  const auto solve = [&] {
    x = logdet ? cholesky_solve(bench.device(), a, system.b).value().x
               : cholesky_solve_only(bench.device(), a, system.b).value();
  };
  row.ms = bench.time([&] { x = {}; }, solve, Clock::wall);
  verify_solution(bench, row, system.device_a, system.device_b,
                  upload(bench.device(), std::as_const(x).view()).value());
}

void host_rows(Bench& bench, Index n) {
  Lazy system([&] { return HostSystem(bench, n); });
  Lazy pageable_peer([&] { return time_peer_host_solve(bench, system().a, system().b); });
  const auto in_each_layout = [&](const std::string& variant, bool logdet) {
    for (const bool row_major : {false, true}) {
      bench.row(variant + (row_major ? "-row-major" : ""), shape_name({n}), [&](Row& row) {
        bench.peer(row, [&] { return pageable_peer(); });
        const HostView<const double> a = system().a;
        measure_host(bench, row, system(), row_major ? a.transposed() : a, logdet);
        if (!row_major && !logdet) note_cpu_solve(bench, row, a, system().b);
      });
    }
  };
  in_each_layout("host", false);
  if (n >= 8192) in_each_layout("direct", true);
  bench.row("host-pinned", shape_name({n}), [&](Row& row) {
    double* pinned = nullptr;
    require(cudaMallocHost(&pinned, system().a.elements().size_bytes()));
    const std::shared_ptr<double> owner(pinned, cudaFreeHost);
    bench.copy(system().device_a.data(), pinned, n * n);
    bench.device().synchronize().value();
    const auto a = HostView<const double>::col_major(pinned, n, n);
    bench.peer(row, [&] { return time_peer_host_solve(bench, a, system().b); });
    measure_host(bench, row, system(), a);
  });
}

/// The same from host memory, where both solves overlap their upload.
void host_crossover_row(Bench& bench, Index n) {
  bench.row("host-crossover", shape_name({n}), [&](Row& row) {
    const HostSystem system(bench, n);
    Matrix<double> x;
    bench.peer(row, [&] {
      return bench.time([] {}, [&] { x = cholesky_solve(bench.device(), system.a, system.b).value().x; }, Clock::wall);
    });
    row.ms = bench.time([&] { x = {}; },
                        [&] { x = iterative_refinement_cholesky_solve(bench.device(), system.a, system.b).value().x; },
                        Clock::wall);
    verify_solution(bench, row, system.device_a, system.device_b,
                    upload(bench.device(), std::as_const(x).view()).value());
  });
}

void run(Bench& bench) {
  for (const Index n : {2048, 4096, 6144, 8192}) crossover_row(bench, n);
  resident_rows(bench, 400, {"wishart", "pspline", "cond1e6", "cond1e12"});
  resident_rows(bench, 8192, {"wishart"});
  resident_rows(bench, 10000, {"wishart", "pspline"});
  resident_rows(bench, 16384, {"wishart", "pspline", "cond1e6", "cond1e12"});
  resident_rows(bench, 32768, {"wishart"});
  for (const Index n : {16, 32, 64, 96, 128, 192, 256, 614, 1024, 4096, 8192, 16384}) host_rows(bench, n);
  for (const Index n : {4096, 6144, 8192, 10240, 16384}) host_crossover_row(bench, n);
}

const Registration registration("mixed", run);

}  // namespace
}  // namespace gamhal::bench
