#include "cpu_peer.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <limits>
#include <stdexcept>
#include <thread>

namespace gamhal::bench {
namespace {

constexpr Index largest_order = 8192;

/// The copy in SciPy's wheel puts a prefix on its names.
template <class Function>
Function* openblas(const std::string& name) {
  const char* const chosen = std::getenv("GAMHAL_OPENBLAS");  // NOLINT(concurrency-mt-unsafe)
  const std::string file = chosen != nullptr ? chosen : "libopenblas.so.0";
  static void* const library = dlopen(file.c_str(), RTLD_NOW);
  if (library == nullptr) throw std::runtime_error("cannot load " + file);
  for (const std::string& symbol : {name, "scipy_" + name}) {
    if (void* const function = dlsym(library, symbol.c_str())) return reinterpret_cast<Function*>(function);
  }
  throw std::runtime_error(file + " has no " + name);
}

/// Few threads win on a small matrix, and on a large one they would only take long.
std::vector<int> thread_counts(Index n) {
  const int all = std::min(openblas<int()>("openblas_get_num_procs")(), 16);
  if (n > 2048 || all == 1) return {all};
  return all > 4 ? std::vector{1, 4, all} : std::vector{1, all};
}

double time_posv(Bench& bench, HostView<const double> a, HostView<const double> b) {
  using Posv = void(const char* triangle, const int* n, const int* columns, double* a, const int* lda, double* b,
                    const int* ldb, int* info, std::size_t triangle_length);
  Posv* const posv = openblas<Posv>("dposv_");
  const auto n = static_cast<int>(a.rows);
  const auto columns = static_cast<int>(b.cols);
  auto factor = Matrix<double>::create(n, n).value();
  auto x = Matrix<double>::create(n, columns).value();
  int info = 0;
  const double ms = bench.time(
      [&] {
        std::copy_n(a.data, factor.size(), factor.data());
        std::copy_n(b.data, x.size(), x.data());
      },
      [&] { posv("L", &n, &columns, factor.data(), &n, x.data(), &n, &info, 1); }, Clock::wall);
  if (info != 0) throw std::runtime_error("LAPACK could not factor the matrix");
  return ms;
}

}  // namespace

void note_cpu_solve(Bench& bench, Row& row, HostView<const double> a, HostView<const double> b) {
  if (!bench.settings().peers || a.rows > largest_order) return;
  try {
    std::pair best{std::numeric_limits<double>::infinity(), 0};
    for (const int threads : thread_counts(a.rows)) {
      openblas<void(int)>("openblas_set_num_threads")(threads);
      best = std::min(best, {time_posv(bench, a, b), threads});
    }
    row.note("cpu_ms", best.first);
    row.note("cpu_threads", Index{best.second});
    row.note("cpu_kernels", openblas<const char*()>("openblas_get_corename")());
    // Its idle threads must stop spinning before the next row is timed.
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
  } catch (const std::exception& error) {
    row.note("cpu_failure", error.what());
  }
}

}  // namespace gamhal::bench
