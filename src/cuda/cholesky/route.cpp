#include "cuda/cholesky/route.hpp"

#include <algorithm>
#include <cmath>

#include "cuda/cholesky/kernels/wide_shape.hpp"
#include "cuda/primitives/sizes.hpp"
#include "cuda/primitives/tile/shape.hpp"
#include "cuda/runtime/tuning.hpp"

namespace gamhal::cuda {
namespace {

/// For every kernel; and for three fp64 tiles in one block, or the full pipeline beside one.
constexpr std::size_t least_shared_kib = 99;
constexpr std::size_t ample_shared_kib = 106;
/// For four fp64 tiles and for five, with the rows of a panel.
constexpr std::size_t chain_shared_kib = 143;
constexpr std::size_t alone_shared_kib = 177;

/// One product errs by up to 2⁻¹⁰, which Accuracy::fast allows once 20 n ε exceeds it.
constexpr Index one_product_from = 512;

/// Up to this order, the inverses of the blocks could take more memory than the mixed-precision solve may.
constexpr Index largest_without_blocks = 1024;

Index panel_width(const CholeskyTuning& tuning, bool fp32) { return fp32 ? tuning.fp32_panel : tuning.panel; }
Index group_width(const CholeskyTuning& tuning, bool fp32) { return 2 * panel_width(tuning, fp32); }

CholeskyKernel choose_kernel(const GpuTraits& gpu, const hal::CholeskyShape& shape, bool fp32) {
  const CholeskyTuning& tuning = gpu.tuning->cholesky;
  const Index n = shape.n;
  if (!runs_own_cholesky(gpu)) {
    const bool batched = shape.batch > 1 && n < tuning.vendor_batched_order * shape.batch;
    return batched ? CholeskyKernel::vendor_batched : CholeskyKernel::vendor_looped;
  }
  if (n <= tuning.largest_alone_in_registers || (n <= warp_size && shape.batch > gpu.multiprocessors))
    return CholeskyKernel::registers;
  if (n >= tuning.least_wide_in_registers && n <= tile::side &&
      shape.batch > tuning.wide_members_in_registers * gpu.multiprocessors)
    return CholeskyKernel::registers;
  const bool holds_two = fp32 || gpu.runs(KernelFamily::cholesky, ample_shared_kib);
  if (n <= (holds_two ? 2 : 1) * Index{tile::side}) return CholeskyKernel::block;
  const Index largest_by_tiles = fp32 ? tuning.largest_by_tiles_fp32 : tuning.largest_by_tiles_fp64;
  return n <= largest_by_tiles ? CholeskyKernel::tiles : CholeskyKernel::panels;
}

/// In tiles of the batch's whole squares for each multiprocessor. The first columns of tiles have little history, so
/// they count as if there were a few more.
double tile_load(const GpuTraits& gpu, const hal::CholeskyShape& shape) {
  const auto tiles = static_cast<double>(ceil_div(shape.n, tile::side) + 3);
  return static_cast<double>(shape.batch) * tiles * tiles / gpu.multiprocessors;
}

int most_resident_tiles(const GpuTraits& gpu, const hal::CholeskyShape& shape, bool fp32) {
  const CholeskyTuning& tuning = gpu.tuning->cholesky;
  const auto& limits = fp32 ? tuning.resident_limits_fp32 : tuning.resident_limits_fp64;
  if (tile_load(gpu, shape) <= limits[0]) return 1;
  return tile_load(gpu, shape) <= limits[1] ? 2 : 0;
}

/// Where fp64 is slow, the work that these kernels repeat would cost more than it saves.
bool may_repeat_work(const GpuTraits& gpu, std::size_t shared_kib) {
  return gpu.fast_fp64 && gpu.runs(KernelFamily::cholesky, shared_kib);
}

bool wide_tiles_pay(const GpuTraits& gpu, const hal::CholeskyShape& shape, CholeskyKernel kernel, bool fp32) {
  const CholeskyTuning& tuning = gpu.tuning->cholesky;
  const bool large =
      shape.n >= tuning.least_wide_order && shape.batch * shape.n * shape.n >= tuning.least_wide_elements;
  return gpu.runs(KernelFamily::cholesky, wide_shared_kib) && gpu.fast_fp64 && gpu.tensor_copies &&
         gpu.warpgroup_products && (kernel == CholeskyKernel::panels || (large && !fp32));
}

/// Columns start on 16 bytes for the wide loads, and on a cache line where that costs little memory.
Index leading_dimension(CholeskyKernel kernel, const hal::CholeskyShape& shape, Index element_bytes) {
  if (kernel != CholeskyKernel::block && shape.n <= warp_size && shape.batch > 1) return shape.n;
  return round_up(shape.n, (shape.n < 256 ? 16 : 128) / element_bytes);
}

/// In seconds, where fp64 is slow: the fp64 factor, the fp32 one, and a step for one right-hand side and the probe.
struct Times {
  Times(const GpuTraits& gpu, double n)
      : direct(n * n * n / 3 / gpu.rates.fp64_operations),
        rounded(n * n * n / 3 / gpu.rates.fp32_operations),
        step(gpu.tuning->refinement.step_latency + n * n * (8 / gpu.rates.bytes + 4 / gpu.rates.fp64_operations)) {}

  double direct, rounded, step;
};

}  // namespace

bool runs_own_cholesky(const GpuTraits& gpu) { return gpu.runs(KernelFamily::cholesky, least_shared_kib); }

CholeskyRoute choose_cholesky_route(const GpuTraits& gpu, const hal::CholeskyShape& shape, std::size_t element_bytes) {
  const bool fp32 = element_bytes == sizeof(float);
  CholeskyRoute route{.kernel = choose_kernel(gpu, shape, fp32)};
  route.leading = leading_dimension(route.kernel, shape, static_cast<Index>(element_bytes));
  route.alone = route.kernel == CholeskyKernel::block && !fp32 && shape.batch <= gpu.multiprocessors &&
                may_repeat_work(gpu, shape.n <= tile::side ? least_shared_kib : alone_shared_kib);
  if (route.kernel != CholeskyKernel::tiles && route.kernel != CholeskyKernel::panels) return route;

  const CholeskyTuning& tuning = gpu.tuning->cholesky;
  route.panel = route.kernel == CholeskyKernel::panels ? panel_width(tuning, fp32) : shape.n;
  route.panel_group = group_width(tuning, fp32);
  if (fp32 && route.kernel == CholeskyKernel::panels) route.spare_columns = route.leading - shape.n;
  route.has_one_product = fp32 && shape.n >= one_product_from;
  route.most_resident = most_resident_tiles(gpu, shape, fp32);
  route.short_chain = route.kernel == CholeskyKernel::tiles && !fp32 && may_repeat_work(gpu, chain_shared_kib) &&
                      tile_load(gpu, shape) <= tuning.largest_chain_load &&
                      2 * shape.batch * ceil_div(shape.n, tile::side) <= gpu.multiprocessors;
  route.short_pipeline = !gpu.runs(KernelFamily::cholesky, ample_shared_kib);
  route.overlaps_solve = route.kernel == CholeskyKernel::tiles && gpu.early_launches;
  route.wide_tiles = wide_tiles_pay(gpu, shape, route.kernel, fp32);
  route.solves_in_halves = fp32 && route.wide_tiles;
  // A batch fills the GPU with few right-hand sides at a time.
  route.sweep_columns = std::clamp<Index>(tile::side / shape.batch / 4 * 4, 4, tile::side);
  route.most_swept_columns = std::clamp<Index>(tuning.most_swept_elements / shape.n, 8, 2 * Index{tile::side});
  return route;
}

Index next_uploaded_lines(const GpuTraits& gpu, hal::Lines lines, Index n, Index done) {
  Index next = done + ceil_div(n, gpu.tuning->cholesky.column_parts);
  if (lines == hal::Lines::rows) {
    // The work grows with the cube of the rows. Equal shares keep the last one, which nothing hides, short.
    const double share =
        std::pow(static_cast<double>(done) / static_cast<double>(n), 3) + 1 / gpu.tuning->cholesky.row_parts;
    next = static_cast<Index>(std::ceil(static_cast<double>(n) * std::cbrt(share)));
  }
  return std::min(n, round_up(next, tile::side));
}

// The first panel goes alone, so that the work starts soon. Later ones go in pairs, whose longer runs keep a row-major
// upload ahead of the work on a host with slow memory.
Index direct_upload_columns(const GpuTraits& gpu, Index n, Index needed) {
  const Index panel = gpu.tuning->cholesky.panel;
  return needed <= panel ? needed : std::min(n, round_up(needed, 2 * panel));
}

// The work on half of the columns that are left hides behind the upload of the next half. Narrower ranges would cut a
// row-major matrix into short runs, which the host reads more slowly.
Index mixed_upload_columns(const GpuTraits& gpu, Index n, Index needed) {
  Index uploaded = 0;
  while (uploaded < needed)
    uploaded = round_up(uploaded + ceil_div(n - uploaded, 2), group_width(gpu.tuning->cholesky, true));
  return std::min(n, uploaded);
}

bool preconditions_by_blocks(const CholeskyRoute& route, Index n) {
  return route.panel != 0 && n > largest_without_blocks;
}

bool refinement_pays(const GpuTraits& gpu, Index n, Index right_hand_sides) {
  if (!runs_own_cholesky(gpu) || right_hand_sides < 1 || right_hand_sides > hal::refinement_width) return false;
  if (gpu.fast_fp64) return n >= gpu.tuning->refinement.pays_from;
  const Times times(gpu, static_cast<double>(n));
  return times.direct > times.rounded + gpu.tuning->refinement.usual_steps * times.step;
}

hal::RefinementCosts refinement_costs(const GpuTraits& gpu, Index n) {
  // A small system was sent there on purpose, so it gets enough steps to converge.
  constexpr double least_steps = 30;
  if (gpu.fast_fp64) {
    const double direct = std::max(least_steps, static_cast<double>(n) / gpu.tuning->refinement.rows_per_step);
    return {.split_factor = direct / 3, .direct_solve = direct};
  }
  const Times times(gpu, static_cast<double>(n));
  return {.split_factor = times.rounded / times.step, .direct_solve = std::max(least_steps, times.direct / times.step)};
}

}  // namespace gamhal::cuda
