#include "cuda/cholesky_route.hpp"

#include <algorithm>
#include <cmath>

#include "cuda/kernels/common/sizes.hpp"
#include "cuda/kernels/tile/shape.hpp"
#include "hal/refinement.hpp"

namespace gamhal::cuda {
namespace {

// The thresholds are measured on an H100.

/// Above this, library products beat the tile kernel's own updates by more than the extra launches cost.
constexpr Index largest_by_tiles(bool fp32) { return fp32 ? 4096 : 10240; }

/// One product errs by up to 2⁻¹⁰, which Accuracy::fast allows once 20 n ε exceeds it.
constexpr Index one_product_from = 512;

/// The tile kernel's share of the work grows with the panel, so the cheaper the library's products, the narrower it is.
constexpr Index panel_width(Accuracy accuracy) { return accuracy == Accuracy::fast ? 512 : 1024; }

/// A wider group wastes more of its diagonal block, but reads the fp16 history less often.
constexpr Index group_width(Index n, bool fp32) { return fp32 && n > 24576 ? 2048 : 1024; }

/// A matrix that is still arriving is factored in this many launches. Each launch on rows has a chain of tiles through
/// all the columns, so they are fewer.
constexpr Index column_parts = 6;
constexpr double row_parts = 4;

/// Up to this order, the inverses of the blocks could take more memory than the mixed-precision solve may.
constexpr Index largest_without_blocks = 1024;

/// The sweeps read L once for every four right-hand sides, and cuBLAS overtakes them at this many elements of X.
constexpr Index most_swept_elements = Index{1} << 17;

/// From host memory more of the direct solve hides behind the upload, so refinement pays later than on the device.
constexpr Index refinement_from = 8192;

CholeskyKernel choose_kernel(const GpuTraits& gpu, const hal::CholeskyShape& shape, bool fp32) {
  const Index n = shape.n;
  if (!runs_tuned_kernels(gpu)) {
    // The loop costs launches for each member; the batched call is slow on large members.
    return shape.batch > 1 && n < 512 * shape.batch ? CholeskyKernel::vendor_batched : CholeskyKernel::vendor_looped;
  }
  if (n <= warp_size) return CholeskyKernel::registers;
  if (n <= 2 * tile::side) return CholeskyKernel::block;
  return n <= largest_by_tiles(fp32) ? CholeskyKernel::tiles : CholeskyKernel::panels;
}

/// Columns start on 16 bytes for the wide loads, and on a cache line where that costs little memory.
Index leading_dimension(const hal::CholeskyShape& shape, Index element_bytes) {
  if (shape.n <= warp_size && shape.batch > 1) return shape.n;
  return round_up(shape.n, (shape.n < 256 ? 16 : 128) / element_bytes);
}

}  // namespace

CholeskyRoute choose_cholesky_route(const GpuTraits& gpu, const hal::CholeskyShape& shape, std::size_t element_bytes) {
  const bool fp32 = element_bytes == sizeof(float);
  CholeskyRoute route{.kernel = choose_kernel(gpu, shape, fp32),
                      .leading = leading_dimension(shape, static_cast<Index>(element_bytes))};
  if (route.kernel != CholeskyKernel::tiles && route.kernel != CholeskyKernel::panels) return route;

  route.panel = route.kernel == CholeskyKernel::panels ? panel_width(shape.accuracy) : shape.n;
  route.panel_group = group_width(shape.n, fp32);
  route.has_one_product = fp32 && shape.n >= one_product_from;
  // A batch fills the GPU with few right-hand sides at a time.
  route.sweep_columns = std::clamp<Index>(tile::side / shape.batch / 4 * 4, 4, tile::side);
  route.most_swept_columns = std::clamp<Index>(most_swept_elements / shape.n, 8, 2 * Index{tile::side});
  return route;
}

Index next_fed_lines(hal::Lines lines, Index n, Index done) {
  Index next = done + ceil_div(n, column_parts);
  if (lines == hal::Lines::rows) {
    // The work grows with the cube of the rows. Equal shares keep the last one, which nothing hides, short.
    const double share = std::pow(static_cast<double>(done) / static_cast<double>(n), 3) + 1 / row_parts;
    next = static_cast<Index>(std::ceil(static_cast<double>(n) * std::cbrt(share)));
  }
  return std::min(n, round_up(next, tile::side));
}

// The first panel goes alone, so that the work starts soon. Later ones go in pairs, whose longer runs keep a row-major
// upload ahead of the work on a host with slow memory.
Index direct_fed_columns(Index n, Index needed) {
  constexpr Index panel = panel_width(Accuracy::full);
  return needed <= panel ? needed : std::min(n, round_up(needed, 2 * panel));
}

// The work on half of the columns that are left hides behind the upload of the next half. Narrower ranges would cut a
// row-major matrix into short runs, which the host reads more slowly.
Index mixed_fed_columns(Index n, Index needed) {
  Index fed = 0;
  while (fed < needed) fed = round_up(fed + ceil_div(n - fed, 2), group_width(n, true));
  return std::min(n, fed);
}

bool preconditions_by_blocks(const CholeskyRoute& route, Index n) {
  return route.panel != 0 && n > largest_without_blocks;
}

bool refinement_pays(const GpuTraits& gpu, Index n, Index right_hand_sides) {
  return runs_tuned_kernels(gpu) && n >= refinement_from && right_hand_sides > 0 &&
         right_hand_sides <= hal::refinement_width;
}

}  // namespace gamhal::cuda
