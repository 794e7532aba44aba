// The inverses of the diagonal blocks. A thread block owns one tile of one of them.
#include <algorithm>

#include "cuda/primitives/launch.cuh"
#include "cuda/primitives/lower_place.cuh"
#include "cuda/primitives/tile/inverse.cuh"
#include "cuda/refinement/kernels/blocks.hpp"

namespace gamhal::cuda::blocks {
namespace {

constexpr int tiles = side / tile::side;

/// Tickets go column by column through the transposed inverses, and within a tile over every diagonal block.
__global__ void __launch_bounds__(tile::block_threads, 4) invert_block_tile(const __grid_constant__ Factor factor) {
  const auto count = static_cast<int>(ceil_div(factor.lower.rows, side));
  const int ticket = tile::take_ticket(factor.workspace);
  const auto place = LowerPlace::numbered(ticket / count);
  const int row = place.col;
  const int col = place.row;
  const Index corner = Index{ticket % count} * side;
  const Index size = std::min(Index{side}, factor.lower.rows - corner);
  const Index top = Index{row} * tile::side;
  const Index left = Index{col} * tile::side;
  if (left >= size) return;

  const auto lower = factor.lower.block(corner, corner, size, size);
  const auto band = DeviceView<float>::col_major(factor.inverses + corner * side + top, tile::side, side, side);
  int* const finished = factor.workspace + header_words + ticket % count * tiles + row;
  tile::solve_inverse_tile(lower, row, col, finished, band.block(0, left, tile::side, tile::side),
                           [&](tile::RegisterTile<float>& sum, int first, int end) {
                             tile::accumulate<tile::AccurateProduct<float>, tile::block_threads>(
                                 sum, tile::Columns<float>{ptx::dynamic_shared<float>()}, tile::band_of(band),
                                 tile::band_of(lower.block(left, 0, tile::extent(size, left), size)),
                                 first * tile::side, end * tile::side);
                           });
}

}  // namespace

cudaError_t invert_diagonal(cudaStream_t stream, const Factor& factor) {
  const Index count = ceil_div(factor.lower.rows, side);
  const auto words = static_cast<std::size_t>(header_words + count * tiles);
  const cudaError_t status = cudaMemsetAsync(factor.workspace, 0, words * sizeof(int), stream);
  if (status != cudaSuccess) return status;
  const dim3 grid(static_cast<unsigned>(count * tiles * (tiles + 1) / 2));
  return launch(invert_block_tile, {stream, grid, tile::block_threads, tile::inverse_shared_bytes<float>}, factor);
}

}  // namespace gamhal::cuda::blocks
