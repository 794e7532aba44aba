#include "cuda/pivoted_qr/route.hpp"

#include <algorithm>
#include <bit>

#include "cuda/runtime/tuning.hpp"

namespace gamhal::cuda {
namespace {

/// With this many rows of a column for each lane, the sums across lanes cost less than the products.
constexpr Index rows_per_lane = 8;
constexpr Index spread_blocks_per_multiprocessor = 8;
/// In a large member, fewer lanes let a block wait for the loads of more columns at once. These still fill sectors.
constexpr Index fewest_uncached_lanes = 8;

pivoted_qr::BlockShape block_for(Index rows, Index cols, Index element_bytes, bool spread) {
  Index lanes = std::bit_floor(static_cast<unsigned>(std::clamp<Index>(rows / rows_per_lane, 1, warp_size)));
  // An odd multiple of the lanes puts neighbouring columns in different banks.
  Index leading = lanes == warp_size ? rows : round_up(rows, lanes) | lanes;
  if (spread || leading * cols * element_bytes > pivoted_qr::max_cached_bytes) {
    leading = 0;
    const Index most =
        spread ? warp_size : std::clamp<Index>(pivoted_qr::max_threads / cols, fewest_uncached_lanes, warp_size);
    lanes = std::bit_floor(static_cast<unsigned>(std::min(rows, most)));
  }
  const Index threads = std::clamp<Index>(round_up(cols * lanes, warp_size), warp_size, pivoted_qr::max_threads);
  return {static_cast<int>(threads), static_cast<int>(lanes), static_cast<int>(leading)};
}

}  // namespace

PivotedQrRoute choose_pivoted_qr_route(const GpuTraits& gpu, const hal::PivotedQrShape& shape,
                                       std::size_t element_bytes) {
  PivotedQrRoute route;
  // From here on, the triangle's copy and the basis together take no more memory than A.
  route.reduces = 2 * shape.m >= 3 * shape.n;
  route.rows = route.reduces ? shape.n : shape.m;
  const bool spread =
      route.rows * shape.n > gpu.tuning->pivoting.most_elements_in_block && 2 * shape.batch <= gpu.multiprocessors;
  route.block = block_for(route.rows, shape.n, static_cast<Index>(element_bytes), spread);
  if (spread) {
    route.spread_blocks = std::min(ceil_div(shape.n * route.block.lanes, pivoted_qr::spread_threads),
                                   spread_blocks_per_multiprocessor * gpu.multiprocessors / shape.batch);
  }
  if (shape.solution == SolutionKind::minimum_norm) {
    route.basis_vectors = std::min(shape.m, shape.n / 2);
    route.basis_blocks = std::min(route.basis_vectors, ceil_div(gpu.multiprocessors, shape.batch));
  }
  return route;
}

}  // namespace gamhal::cuda
