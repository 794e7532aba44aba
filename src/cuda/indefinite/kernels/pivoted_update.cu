// The update after a panel, which also moves the rows: the pivots go to the front of the remainder and leave it, and
// the rows that stood there fill the holes. Only the front is read at other positions than its own, and nothing writes
// it, so this works in place.
#include "cuda/indefinite/kernels/pivoted.hpp"
#include "cuda/primitives/launch.cuh"
#include "cuda/primitives/lower_place.cuh"
#include "cuda/primitives/results.cuh"
#include "cuda/primitives/tile/register_tile.cuh"

namespace gamhal::cuda::pivoted {
namespace {

using tile::side;
using Columns = tile::Columns<double>;
using RegisterTile = tile::RegisterTile<double>;

constexpr int threads = tile::block_threads;
static_assert(threads == 2 * side);

constexpr std::size_t shared_bytes(int width) { return 2 * sizeof(double) * Columns::stride * width; }

/// The panel's columns are [first, end).
struct Panel {
  int first;
  int end;
};

/// The position whose row moves to this one.
__device__ int source_of(const Workspace& work, Panel panel, int position) {
  if (position < panel.end) return work.chosen[position - panel.first];
  for (int step = work.steps[position]; step >= 0; step = work.steps[position]) position = panel.first + step;
  return position;
}

/// Keeps `side` positions' rows of the panel above the diagonal, and notes where those rows now are.
__device__ void keep_rows(const Workspace& work, Panel panel, int top, int* sources) {
  const int own = top + thread_id();
  if (thread_id() < side && own < work.n()) {
    const int source = source_of(work, panel, own);
    const int row = own < panel.end ? work.permutation[own] : work.rows[source];
    if (own >= panel.end && source != own) work.rows[own] = row;
    work.positions[Index{panel.first / work.width} * work.n() + row] = own;
    sources[thread_id()] = source;
  }
  __syncthreads();
  // A warp covers whole sectors of both the panel and the storage.
  constexpr int sector = 4;
  for (int k = thread_id() / sector; k < side && top + k < work.n(); k += threads / sector) {
    const int count = min(panel.end, top + k) - panel.first;
#pragma unroll 8
    for (int step = thread_id() % sector; step < count; step += sector) {
      *work.storage.address(panel.first + step, top + k) = __ldg(work.panel + Index{step} * work.n() + sources[k]);
    }
  }
}

__device__ void update_tile(const Workspace& work, Panel panel, int top, int left, int* sources) {
  const int n = work.n();
  const int count = panel.end - panel.first;
  const Columns rows{ptx::dynamic_shared<double>()};
  const Columns cols = rows.from(work.width);
  const int own = (thread_id() < side ? top : left) + thread_id() % side;
  const int source = own < n ? source_of(work, panel, own) : 0;
  sources[thread_id()] = source;
  const Columns operand = thread_id() < side ? rows : cols;
#pragma unroll 8
  for (int step = 0; step < round_up(count, tile::block); ++step) {
    ptx::copy_async_element(&operand(thread_id() % side, step), work.panel + Index{step} * n + source,
                            own < n && step < count);
  }
  __syncthreads();

  const auto inside = [&](int i, int j) { return top + i < n && left + j <= top + i; };
  RegisterTile old;
  old.for_each([&](double& value, int i, int j) {
    value = inside(i, j) ? symmetric_at(work.storage, sources[i], sources[side + j]) : 0;
  });
  tile::finish_loads();
  RegisterTile sum{};
  for (int step = 0; step < count; step += tile::block) {
    const auto fragment = tile::Fragment<double>::load(rows, RegisterTile::top(), step);
#pragma unroll
    for (int b = 0; b < RegisterTile::blocks; ++b) {
      tile::Fp64Product::add(sum.f[b], fragment, tile::Square<double>::load(cols, b * tile::block, step));
    }
  }
#pragma unroll
  for (int b = 0; b < RegisterTile::blocks; ++b) old.f[b] = old.f[b] - sum.f[b];
  old.for_each([&](double value, int i, int j) {
    if (inside(i, j)) work.storage.data[top + i + (left + j) * work.storage.col_stride] = value;
  });
}

/// The first `bands` blocks each keep some rows of the panel. Each of the others owns a tile of the new remainder.
__global__ void __launch_bounds__(threads, 2)
    update_tiles(const __grid_constant__ Workspace work, int first, int bands) {
  __shared__ int sources[threads];
  const Panel panel{first, *work.rank};
  if (panel.end <= first) return;
  const auto block = static_cast<int>(blockIdx.x);
  if (block < bands) {
    keep_rows(work, panel, first + block * side, sources);
    return;
  }
  const auto place = LowerPlace::numbered(block - bands);
  const int top = panel.end + place.row * side;
  if (top < work.n()) update_tile(work, panel, top, panel.end + place.col * side, sources);
}

}  // namespace

cudaError_t update(cudaStream_t stream, const Workspace& work, int first) {
  const Index bands = ceil_div(work.n() - first, side);
  const dim3 grid(static_cast<unsigned>(bands + bands * (bands + 1) / 2));
  return launch(update_tiles, {stream, grid, threads, shared_bytes(work.width), shared_bytes(max_width)}, work, first,
                static_cast<int>(bands));
}

}  // namespace gamhal::cuda::pivoted
