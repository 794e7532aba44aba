// A block owns some lower tiles of XᵀWX, summed over every `splits`-th slab of rows. A second kernel adds the blocks'
// partial sums in a fixed order.
//
// A slab is four groups of 16 rows × 64 columns. Below the diagonal, eight warps multiply two groups by the other two.
// On it, four warps each take a group's own triangle, and four take the tiles between groups, and XᵀWz. Either way each
// tensor core has two warps and about the same work. The weights are applied to one operand, in registers.
#include "cuda/kernels/model_matrix/gram.hpp"

#include "cuda/kernels/common/launch.cuh"
#include "cuda/kernels/common/results.cuh"
#include "cuda/kernels/model_matrix/shape.hpp"
#include "cuda/kernels/model_matrix/slab_ring.cuh"
#include "cuda/kernels/ptx/partial_copy.cuh"
#include "cuda/kernels/tile/product.cuh"

namespace gamhal::cuda {
namespace {

using gram::depth;
using gram::side;
using Pair = Pack<double>;
using Fragment = tile::Fragment<double>;

constexpr int threads = 256;
constexpr int groups = 4;
constexpr int bands = side / 8;  ///< Of eight columns, in a group.

struct Slab {
  double x[groups * side * depth];
  double vectors[2 * groups * depth];  ///< The weights of each group, and then the response.

  /// Pairs of rows are permuted within a column, so that neither operands nor transposing copies collide in a bank.
  static __device__ int place(int row, int col) { return col * depth + (row ^ ((col & 1) << 3 | (col & 2) << 1)); }

  /// This lane's two rows, of the eight in `step`, and its column of the band that starts at `col`.
  [[nodiscard]] __device__ Pair band(int step, int col) const {
    return *reinterpret_cast<const Pair*>(&x[col * depth + place(step * 8 + lane_id() % 4 * 2, lane_id() / 4)]);
  }
  [[nodiscard]] __device__ Pair vector(int which, int step, int group) const {
    return *reinterpret_cast<const Pair*>(&vectors[(which * groups + group) * depth + step * 8 + lane_id() % 4 * 2]);
  }
};

using Ring = SlabRing<Slab>;

struct Task {
  int split;
  int fold;
  bool diagonal;
  int low;   ///< The first tile of groups 0 and 1,
  int high;  ///< and of groups 2 and 3.

  __device__ explicit Task(Index p) : split(static_cast<int>(blockIdx.y)), fold(gram::fold(p)) {
    int rest = static_cast<int>(blockIdx.x - gram::diagonal_tasks(p));
    diagonal = rest < 0;
    int row = 1;
    while (rest >= row) rest -= row++;
    low = diagonal ? 4 * static_cast<int>(blockIdx.x) : 2 * rest;
    high = diagonal ? low + (fold == 1 ? 2 : 0) : 2 * row;
  }

  [[nodiscard]] __device__ int tile(int group) const { return (group < 2 ? low : high) + (fold < 4 ? group % 2 : 0); }
  /// Which of the slab's `fold` sets of rows the group holds.
  [[nodiscard]] __device__ int set(int group) const { return group * fold / groups; }
  [[nodiscard]] __device__ double* part(const GramJob& job, int group) const {
    return job.parts + (split * fold + set(group)) * gram::part_elements(job.x.cols);
  }
};

/// Starts the copies of the block's slabs, `Width` elements at a time. With `Vectors`, the last four warps also copy
/// the weights and the response. It goes from the last row up, so only its first slab can be ragged, and the others
/// cost little arithmetic. Columns beyond X are not copied, since they meet only results that are dropped.
template <int Width, bool Vectors>
class Loader {
 public:
  /// Starts the first slab.
  __device__ __forceinline__ Loader(const GramJob& job, const Task& task) {
    const DeviceView<const double>& x = job.x;
    const int height = task.fold * depth;
    const Index last = ceil_div(x.rows, height) - 1 - task.split;
    const Index top = last * height;
    remaining_ = last < 0 ? 0 : static_cast<int>(last / job.splits) + 1;

    // A warp's copies follow the memory: down columns, or in a row-major X along four rows.
    const bool down = Width == 2 || x.row_stride == 1;
    const int row = down ? thread_id() * Width % depth : warp_id() % 4 * 4 + lane_id() % 4;
    const int col = down ? thread_id() * Width / depth : warp_id() / 4 * 8 + lane_id() / 4;
    const auto corner = [&](int group) {
      return x.address(top + task.set(group) * depth + row, task.tile(group) * side + col);
    };
    place_ = Slab::place(row, col);
    source_ = corner(0);
    to_next_copy_ = columns * x.col_stride;
    to_next_group_ = corner(1) - corner(0);
    to_next_pair_ = corner(2) - corner(0);
    to_next_slab_ = -x.row_stride * job.splits * height;
#pragma unroll
    for (int k = 0; k < groups * copies; ++k) {
      inside_ |= task.tile(k / copies) * side + k % copies * columns + col < x.cols ? 1U << k : 0;
    }

    const int own_row = task.set(thread_id() / depth % groups) * depth + thread_id() % depth;
    const DeviceView<const double>& vector = element() < groups * depth ? job.weights : job.response;
    if (Vectors && element() >= 0 && vector.rows > 0) {
      vector_ = vector.address(top + own_row, 0);
      to_next_vector_ = -vector.row_stride * job.splits * height;
      inside_ |= vector_bit;
    } else if (Vectors && element() >= 0) {
      Ring::for_each_slab([](Slab& slab) { slab.vectors[element()] = 1; });
    }

    const int rows = static_cast<int>(std::min<Index>(x.rows - top, height));
    const auto count = [&](int group) { return max(0, min(Width, rows - task.set(group) * depth - row)); };
    Ring::fill(0, [&](Slab& slab) { start(slab, count, own_row < rows ? 1 : 0); });
  }

  /// The slabs that have not been started, or less than none.
  [[nodiscard]] __device__ int remaining() const { return remaining_; }

  __device__ __forceinline__ void start(int slot) {
    Ring::fill(slot, [&](Slab& slab) { start(slab, [](int /*group*/) { return Width; }, 1); });
  }

 private:
  static constexpr int columns = threads * Width / depth;  ///< That the block copies at a time.
  static constexpr int copies = side / columns;            ///< For one group.
  static constexpr unsigned vector_bit = 1U << (groups * copies);

  static __device__ int element() { return thread_id() - threads / 2; }

  template <class Count>
  __device__ __forceinline__ void start(Slab& slab, const Count& count, int vector_count) {
    inside_ = remaining_-- > 0 ? inside_ : 0;
#pragma unroll
    for (int group = 0; group < groups; ++group) {
      const double* source = source_ + group / 2 * to_next_pair_ + group % 2 * to_next_group_;
#pragma unroll
      for (int k = group * copies; k < (group + 1) * copies; ++k) {
        ptx::copy_async_first<Width>(&slab.x[k * columns * depth + place_], source, count(group),
                                     (inside_ >> k & 1) != 0);
        source += to_next_copy_;
      }
    }
    if constexpr (Vectors) {
      ptx::copy_async_first<1>(slab.vectors + element(), vector_, vector_count, (inside_ & vector_bit) != 0);
      vector_ += to_next_vector_;
    }
    source_ += to_next_slab_;
  }

  const double* source_;
  Index to_next_copy_, to_next_group_, to_next_pair_, to_next_slab_;
  const double* vector_ = nullptr;
  Index to_next_vector_ = 0;
  int place_;
  int remaining_;
  unsigned inside_ = 0;  ///< A bit for each of this thread's copies.
};

/// sums[j] += (16 columns, given as two bands)ᵀ W (band j), for the first `count` bands.
__device__ __forceinline__ void add_row(Fragment* sums, Pair upper, Pair lower, Pair w, const Pair (&right)[bands],
                                        int count) {
  const double left[4] = {upper.v[0] * w.v[0], lower.v[0] * w.v[0], upper.v[1] * w.v[1], lower.v[1] * w.v[1]};
#pragma unroll
  for (int j = 0; j < bands; ++j) {
    if (j < count) ptx::mma_16x8x8(sums[j].v, left, right[j].v);
  }
}

__device__ __forceinline__ void store_row(double* target, int top, const Fragment* sums, int count) {
#pragma unroll
  for (int j = 0; j < bands; ++j) {
#pragma unroll
    for (int e = 0; e < 4; ++e) {
      if (j < count) target[top + Fragment::row(e) + (j * 8 + Fragment::col(e)) * side] = sums[j].v[e];
    }
  }
}

/// A warp's share: the lower triangle of one group with itself.
struct Triangle {
  struct Operands {
    Pair x[bands];
    Pair w;
  };

  int group;
  Fragment sums[20]{};  ///< Rows of 2, 4, 6 and 8.

  [[nodiscard]] __device__ __forceinline__ Operands load(const Slab& slab, int step) const {
    Operands o;
    o.w = slab.vector(0, step, group);
#pragma unroll
    for (int j = 0; j < bands; ++j) o.x[j] = slab.band(step, group * side + j * 8);
    return o;
  }
  __device__ __forceinline__ void add(const Operands& o) {
#pragma unroll
    for (int m = 3; m >= 0; --m) add_row(&sums[m * (m + 1)], o.x[2 * m], o.x[2 * m + 1], o.w, o.x, 2 * m + 2);
  }
  __device__ __forceinline__ void store(const GramJob& job, const Task& task) const {
    if (task.tile(group) >= gram::tiles(job.x.cols)) return;
    double* target = task.part(job, group) + gram::tile_offset(task.tile(group), task.tile(group));
#pragma unroll
    for (int m = 0; m < 4; ++m) store_row(target, 16 * m, &sums[m * (m + 1)], 2 * m + 2);
  }
};

/// A warp's share: half of one group's columns, from `top` on, with all of another's.
struct Rectangle {
  struct Operands {
    Pair left[4];
    Pair right[bands];
    Pair w;
  };

  int left_group;
  int top;
  int right_group;
  Fragment sums[2][bands]{};

  [[nodiscard]] __device__ __forceinline__ Operands load(const Slab& slab, int step) const {
    Operands o;
    o.w = slab.vector(0, step, left_group);
#pragma unroll
    for (int j = 0; j < 4; ++j) o.left[j] = slab.band(step, left_group * side + top + j * 8);
#pragma unroll
    for (int j = 0; j < bands; ++j) o.right[j] = slab.band(step, right_group * side + j * 8);
    return o;
  }
  __device__ __forceinline__ void add(const Operands& o) {
#pragma unroll
    for (int m = 0; m < 2; ++m) add_row(sums[m], o.left[2 * m], o.left[2 * m + 1], o.w, o.right, bands);
  }
  __device__ __forceinline__ void store(const GramJob& job, const Task& task) const {
    if (task.tile(left_group) >= gram::tiles(job.x.cols)) return;
    double* target = task.part(job, left_group) + gram::tile_offset(task.tile(left_group), task.tile(right_group));
#pragma unroll
    for (int m = 0; m < 2; ++m) store_row(target, top + 16 * m, sums[m], bands);
  }
};

/// A warp's share: XᵀWz for one group.
struct Response {
  int group;
  double sums[bands]{};

  __device__ __forceinline__ void add(const Slab& slab) {
#pragma unroll
    for (int step = 0; step < 2; ++step) {
      const Pair w = slab.vector(0, step, group);
      const Pair z = slab.vector(1, step, group);
#pragma unroll
      for (int j = 0; j < bands; ++j) {
        const Pair x = slab.band(step, group * side + j * 8);
        sums[j] = fma(x.v[1], w.v[1] * z.v[1], fma(x.v[0], w.v[0] * z.v[0], sums[j]));
      }
    }
  }
  __device__ __forceinline__ void store(const GramJob& job, const Task& task) const {
    const Index tiles = gram::tiles(job.x.cols);
    if (task.tile(group) >= tiles) return;
    double* target = task.part(job, group) + gram::tile_offset(tiles, 0) + task.tile(group) * side;
#pragma unroll
    for (int j = 0; j < bands; ++j) {
      const double sum = warp_reduce<4>(sums[j]);
      if (lane_id() % 4 == 0) target[j * 8 + lane_id() / 4] = sum;
    }
  }
};

/// Stands for either kind of share.
struct Nothing {
  using Operands = int;

  [[nodiscard]] static __device__ int load(const Slab& /*slab*/, int /*step*/) { return 0; }
  template <class T>
  static __device__ void add(const T& /*operands*/) {}
  static __device__ void store(const GramJob& /*job*/, const Task& /*task*/) {}
};

/// The second step of a slab is multiplied after the wait for the next, where it hides the start of the copies.
template <int Width, class Product, class Extra>
__device__ __forceinline__ void run(const GramJob& job, const Task& task, Product product, Extra extra) {
  // The warps that hold a triangle have no registers to spare.
  Loader<Width, !std::is_same_v<Product, Triangle>> loader(job, task);
#pragma unroll 1
  for (int slot = 1; slot < Ring::ahead; ++slot) loader.start(slot);
  ptx::meet<threads>();
  Ring ring;
  typename Product::Operands held{};
#pragma unroll 1
  while (loader.remaining() + Ring::ahead > 0) {
    const Slab& current = ring.acquire();
    product.add(held);
    loader.start(ring.vacant());
    product.add(product.load(current, 0));
    extra.add(current);
    held = product.load(current, 1);
    ring.release();
  }
  product.add(held);
  Ring::drain();
  product.store(job, task);
  extra.store(job, task);
}

template <int Width>
__global__ void __launch_bounds__(threads, 1) sum_gram_parts(const __grid_constant__ GramJob job) {
  Ring::prepare(threads);
  __syncthreads();
  const Task task(job.x.cols);
  const int quarter = warp_id() % 4;
  const int top = quarter % 2 * (side / 2);
  const int pair = quarter / 2 * 2;
  if (task.diagonal && warp_id() < 4) {
    run<Width>(job, task, Triangle{quarter}, Nothing{});
  } else if (task.fold == 4) {
    run<Width>(job, task, Nothing{}, Response{quarter});
  } else if (task.diagonal && job.response.rows > 0) {
    run<Width>(job, task, Rectangle{pair + 1, top, pair}, Response{quarter});
  } else {
    const int left_group = task.diagonal ? pair + 1 : 2 + quarter / 2;
    run<Width>(job, task, Rectangle{left_group, top, task.diagonal ? pair : warp_id() / 4}, Nothing{});
  }
}

/// `slices` threads, each in another warp, own one element of the result. Column p stands for XᵀWz.
__global__ void __launch_bounds__(threads) add_gram_parts(const __grid_constant__ GramJob job, int slices) {
  __shared__ double sums[threads];
  const Index p = job.x.cols;
  const int rows = threads / slices;
  const Index row = Index{blockIdx.y} * rows + thread_id() % rows;
  const Index col = blockIdx.x;
  const bool owned = row < p && (col == p || row >= col);
  const Index offset = col == p ? gram::tile_offset(gram::tiles(p), 0) + row
                                : gram::tile_offset(row / side, col / side) + row % side + col % side * side;
  const int parts = owned ? job.splits * gram::fold(p) : 0;
  double sum = 0;
#pragma unroll 8
  for (int part = thread_id() / rows; part < parts; part += slices)
    sum += job.parts[part * gram::part_elements(p) + offset];
  sums[thread_id()] = sum;
  __syncthreads();
  if (!owned || thread_id() >= rows) return;
  for (int slice = 1; slice < slices; ++slice) sum += sums[thread_id() + slice * rows];
  double* target = col == p ? job.xtwz.address(row, 0) : job.xtwx.address(row, col);
  if (job.accumulate) sum += *target;
  write_finite(target, sum, job.reporter);
  if (col < row) *job.xtwx.address(col, row) = sum;
}

}  // namespace

cudaError_t form_gram(cudaStream_t stream, const GramJob& job) {
  const Index p = job.x.cols;
  const auto kernel = has_aligned_columns(job.x) ? sum_gram_parts<2> : sum_gram_parts<1>;
  const dim3 tasks(static_cast<unsigned>(gram::tasks(p)), static_cast<unsigned>(job.splits));
  const cudaError_t status = launch(kernel, {stream, tasks, threads, Ring::shared_bytes}, job);
  if (status != cudaSuccess) return status;
  // Many parts come with few elements, which alone would not fill the GPU.
  const int slices = job.splits * gram::fold(p) > 48 ? threads / warp_size : 1;
  const dim3 elements(static_cast<unsigned>(p + job.xtwz.cols), static_cast<unsigned>(ceil_div(p, threads / slices)));
  return launch(add_gram_parts, {stream, elements, threads}, job, slices);
}

}  // namespace gamhal::cuda
