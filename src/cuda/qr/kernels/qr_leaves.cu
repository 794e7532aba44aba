// Panels that are too tall for one cluster.
//
// Below its top square, such a panel is cut into leaves, and each is factored alone as Qₗ Rₗ. Householder QR commutes
// with an orthogonal change of the rows below that square. So the square with all the Rₗ stacked under it has the
// panel's own R and τ, and Qₗ takes each part of its reflectors to the panel's. That holds at any conditioning.
#include "cuda/primitives/launch.cuh"
#include "cuda/primitives/ptx/memory.cuh"
#include "cuda/qr/kernels/block_reflector.cuh"
#include "cuda/qr/kernels/panel.cuh"

namespace gamhal::cuda::qr {
namespace {

/// The grid is one block for each leaf and one for the top square, by the members.
template <class T>
struct Leaf {
  Index index = blockIdx.x;
  Index count = gridDim.x - 1;
  Index member = blockIdx.y;
  const Reduction<T>* job;

  __device__ explicit Leaf(const Reduction<T>& reduction) : job(&reduction) {}

  [[nodiscard]] __device__ int width() const { return static_cast<int>(job->panel.cols); }
  [[nodiscard]] __device__ bool is_top() const { return index == count; }

  /// The leaves share the tiles evenly, so that each has more rows than columns.
  [[nodiscard]] __device__ Window<T> in_panel() const {
    const Index tiles = ceil_div(job->panel.rows - width(), tile_size);
    const Index end = width() + (index + 1) * tiles / count * tile_size;
    return {job->panel, member, width() + index * tiles / count * tile_size, min(end, job->panel.rows), 0};
  }
  [[nodiscard]] __device__ Window<T> in_stack() const {
    return {job->stack, member, (index + 1) * width(), (index + 2) * width(), 0};
  }
  [[nodiscard]] __device__ T& t(int row, int column) const {
    return *job->leaf_t.address(row, index * width() + column, member);
  }

  __device__ void copy_top(DeviceView<T> from, DeviceView<T> to) const {
    for (int j = warp_id(); j < width(); j += max_warps) {
      if (lane_id() < width()) *to.address(lane_id(), j, member) = *from.address(lane_id(), j, member);
    }
  }
};

template <class T>
__global__ void __launch_bounds__(block_threads, resident_blocks<T>) reduce_leaf(Reduction<T> job) {
  __shared__ ReductionSpace<T> reductions;
  alignas(16) __shared__ T gram[tile_elements];
  const Leaf<T> leaf(job);
  if (job.skipped.has(leaf.member)) return;
  if (leaf.is_top()) {
    leaf.copy_top(job.panel, job.stack);
    return;
  }
  Cluster<T> cluster(reductions, {1, max_warps});
  const Window<T> window = leaf.in_panel();
  WarpTiles<T> held;
  window.load(held, cluster.warp(), max_warps);
  Panel<T, 4, true>(cluster, held, 0, cluster.warp() == 0, gram).factor(leaf.width());
  window.store(held, cluster.warp(), max_warps);
  if (cluster.warp() == 0) {
    held.tiles[0].for_each([](T& value, int row, int column, int) { value = row <= column ? value : T{0}; });
    leaf.in_stack().store(held.tiles[0], 0);
  }
  __syncthreads();
  triangular_factor(gram, cluster.warp(), max_warps, [&](int row, T value) {
    if (row < leaf.width() && lane_id() < leaf.width()) leaf.t(row, lane_id()) = value;
  });
}

template <class T>
__global__ void __launch_bounds__(block_threads, resident_blocks<T>) expand_leaf(Reduction<T> job) {
  auto& space = *ptx::dynamic_shared<UpdateSpace<T>>();
  T* const v = space.v[warp_id()];
  auto& [m, w, z] = space.squares;
  const Leaf<T> leaf(job);
  if (job.skipped.has(leaf.member)) return;
  if (leaf.is_top()) {
    leaf.copy_top(job.stack, job.panel);
    return;
  }
  const Window<T> window = leaf.in_panel();
  WarpTiles<T> held;
  leaf.in_stack().prefetch();
  load_reflectors(window, true, held);
#pragma unroll
  for (int k = 0; k < tile_size / max_warps; ++k) {
    const int j = warp_id() + k * max_warps;
    m[m_index(j, lane_id())] = lane_id() < leaf.width() && j < leaf.width() ? leaf.t(lane_id(), j) : T{0};
  }
  pack_tiles(held, v);

  const int count = held.count;
  held = {};
  if (warp_id() == 0) {
    leaf.in_stack().load(held.tiles[0], 0);
    held.tiles[0].scale(reflector_gain);
    held.count = 1;
    Products<T>::project(held, v, w);
  }
  __syncthreads();
  Products<T>::make_z(m, w, warp_id(), z);
  __syncthreads();
  held.count = count;
  Products<T>::subtract(held, v, z, [](int) {});
#pragma unroll
  for (auto& tile : held.tiles) tile.scale(T{1} / reflector_gain);
  window.store(held, warp_id(), max_warps);
}

template <class T>
dim3 leaf_grid(const Reduction<T>& job) {
  return {static_cast<unsigned>(job.stack.rows / job.stack.cols), static_cast<unsigned>(job.panel.batch)};
}

}  // namespace

template <class T>
cudaError_t reduce_leaves(cudaStream_t stream, const Reduction<T>& job) {
  return launch(reduce_leaf<T>, {stream, leaf_grid(job), block_threads}, job);
}

template <class T>
cudaError_t expand_leaves(cudaStream_t stream, const Reduction<T>& job) {
  return launch(expand_leaf<T>, {stream, leaf_grid(job), block_threads, sizeof(UpdateSpace<T>)}, job);
}

template cudaError_t reduce_leaves(cudaStream_t, const Reduction<float>&);
template cudaError_t reduce_leaves(cudaStream_t, const Reduction<double>&);
template cudaError_t expand_leaves(cudaStream_t, const Reduction<float>&);
template cudaError_t expand_leaves(cudaStream_t, const Reduction<double>&);

}  // namespace gamhal::cuda::qr
