// A one-call solve of moderate order, with no copy on the GPU's side. The host packs the system into mapped memory, and
// the kernels read it and write the solution across the bus. So the call has a plan's launches, and waits once.
#include "hal/host_solve.hpp"

#include <algorithm>
#include <atomic>
#include <cstdlib>

#include "cuda/cholesky/engine.hpp"
#include "cuda/primitives/sizes.hpp"
#include "cuda/runtime/backend.hpp"
#include "cuda/runtime/tuning.hpp"
#include "cuda/transfer/transfer.hpp"

namespace gamhal::cuda {
namespace {

/// Columns start on a cache line of the GPU.
constexpr Index line_elements = 16;
/// A thread takes this many columns or rows at a time.
constexpr Index lines_per_turn = 8;

void copy_run(double* target, const double* source, Index stride, Index count) {
  if (stride == 1) {
    std::copy_n(source, count, target);
  } else {
    for (Index i = 0; i < count; ++i) target[i] = source[i * stride];
  }
}

void pack_lower(HostView<const double> source, DeviceView<double> target, PackingThreads& threads,
                std::size_t workers) {
  const Index n = source.rows;
  std::atomic<Index> taken = 0;
  const auto pack = [&](std::size_t /*worker*/) {
    for (Index first = 0; (first = taken.fetch_add(lines_per_turn)) < n;) {
      // The longest lines come first, so that the threads finish together.
      for (Index k = first; k < std::min(n, first + lines_per_turn); ++k) {
        if (target.row_stride == 1) {
          copy_run(target.address(k, k), source.address(k, k), source.row_stride, n - k);
        } else {
          copy_run(target.address(n - 1 - k, 0), source.address(n - 1 - k, 0), source.col_stride, n - k);
        }
      }
    }
  };
  threads.run(workers, std::cref(pack));
}

/// The vendor routes would solve in place, and so cross the bus many times.
bool suits(const GpuTraits& gpu, Index n, Index right_hand_sides) {
  const HostSolveTuning& tuning = gpu.tuning->host_solve;
  if (n > tuning.largest_order || right_hand_sides > tuning.most_right_hand_sides) return false;
  const CholeskyKernel kernel = choose_cholesky_route(gpu, {.n = n, .batch = 1}, sizeof(double)).kernel;
  return kernel != CholeskyKernel::vendor_looped && kernel != CholeskyKernel::vendor_batched;
}

}  // namespace

Result<bool> Backend::solve_on_host_memory(const hal::HostSolve& work) {
  const Index n = work.a.rows;
  const Index cols = work.b.cols;
  if (!suits(context_->gpu(), n, cols)) return false;
  GAMHAL_TRY(const auto scope, context_->enter());
  GAMHAL_TRY(const auto engine, CholeskyEngine<double>::create(context_, {.n = n, .batch = 1}));
  GAMHAL_TRY(work.solution->x, Matrix<double>::create(n, cols));

  const Index leading = round_up(n, line_elements);
  GAMHAL_TRY(auto* bytes, transfers_->mapped_memory((leading * (n + cols) + 1) * Index{sizeof(double)}));
  auto* const memory = reinterpret_cast<double*>(bytes);
  const auto by_columns = DeviceView<double>::col_major(memory, n, n, leading);
  const bool by_rows = n > 1 && std::abs(work.a.col_stride) < std::abs(work.a.row_stride);
  const auto a = by_rows ? by_columns.transposed() : by_columns;
  const auto x = DeviceView<double>::col_major(memory + leading * n, n, cols, leading);
  const auto logdet = DeviceView<double>::column(memory + leading * (n + cols), work.with_logdet ? 1 : 0);

  const Index shares = n * n / 2 / context_->gpu().tuning->host_solve.elements_per_thread;
  pack_lower(work.a, a, transfers_->threads(), transfers_->workers_for(shares));
  for (Index j = 0; j < cols; ++j) copy_run(x.address(0, j), work.b.address(0, j), work.b.row_stride, n);

  auto queued = hal::without_exceptions([&] { return engine->factor(1, {a}, {.b = x, .x = x, .logdet = logdet}); });
  // Even if not all was queued, nothing may go on in the mapped memory.
  GAMHAL_TRY(const auto failure, engine->take_failure());
  GAMHAL_TRY(std::move(queued));
  if (failure) return Error{.code = failure->status.code, .pivot = failure->status.pivot};

  for (Index j = 0; j < cols; ++j) std::copy_n(x.address(0, j), n, work.solution->x.view().address(0, j));
  if (work.with_logdet) work.solution->logdet = *logdet.data;
  return true;
}

}  // namespace gamhal::cuda
