#include "cuda/cholesky_route.hpp"

#include <algorithm>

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

/// A matrix that is still arriving is factored in this many launches.
constexpr Index feed_parts = 8;

/// The sweeps read L once for every four right-hand sides, and cuBLAS overtakes them at this many elements of X.
constexpr Index most_swept_elements = Index{1} << 17;

/// From host memory the direct solve hides behind its upload, so refinement pays much later than on the device.
constexpr Index refinement_from = 14336;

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
  route.feed_columns = round_up(ceil_div(shape.n, feed_parts), tile::side);
  route.has_one_product = fp32 && shape.n >= one_product_from;
  // A batch fills the GPU with few right-hand sides at a time.
  route.sweep_columns = std::clamp<Index>(tile::side / shape.batch / 4 * 4, 4, tile::side);
  route.most_swept_columns = std::clamp<Index>(most_swept_elements / shape.n, 8, 2 * Index{tile::side});
  return route;
}

bool refinement_pays(const GpuTraits& gpu, Index n, Index right_hand_sides) {
  return runs_tuned_kernels(gpu) && n >= refinement_from && right_hand_sides > 0 &&
         right_hand_sides <= hal::refinement_width;
}

}  // namespace gamhal::cuda
