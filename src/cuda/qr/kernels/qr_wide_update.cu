// Up to 64 reflectors in geqrf's storage, applied to any number of rows in fp64: the parts of VᵀV and W = VᵀC, their
// sums in a fixed order, the coefficients Z, and then C −= V Z. The third dimension of each grid is the members.
#include "cuda/primitives/launch.cuh"
#include "cuda/primitives/ptx/partial_copy.cuh"
#include "cuda/qr/kernels/cluster.cuh"
#include "cuda/qr/kernels/long_sum.cuh"
#include "cuda/qr/kernels/wide.hpp"
#include "cuda/qr/kernels/wide_rows.cuh"

namespace gamhal::cuda::qr {
namespace {

constexpr int warps = 8;
constexpr int threads = warps * warp_size;
constexpr int half_size = wide_size / 2;

/// Rows arrive in shared memory this many at a time, and tensor cores sum no more terms without compensation.
constexpr int stage_rows = 32;
constexpr int stages = 3;
/// A block has a square to write, so it should have this many rows to read.
constexpr Index least_block_rows = 128;

/// VᵀV leaves a quarter of its square unused. The product with a C of at most this many columns goes there.
constexpr int narrow_columns = 16;

struct Stage {
  double v[wide_size * stage_rows];
  double c[wide_size * stage_rows];
};

/// The squares in a member's scratch memory. Product 0 is VᵀV, and each of the others is 64 columns of W.
struct Squares {
  double* scratch;
  int products;
  int groups;  ///< The parts of each product.
  Index stride;

  static Squares of(WideScratch scratch, Index rows, Index columns) {
    const Index products = 1 + (columns > narrow_columns ? ceil_div(columns, wide_size) : 0);
    const Index groups = std::max<Index>(1, std::min(scratch.blocks / products, rows / least_block_rows));
    return {scratch.data, static_cast<int>(products), static_cast<int>(groups),
            products * (groups > 1 ? groups + 2 : 2) * wide_elements};
  }

  [[nodiscard]] __device__ double* total(int product) const {
    return scratch + blockIdx.z * stride + Index{product} * wide_elements;
  }
  /// For the columns of C from 64 `index` on. It is twisted.
  [[nodiscard]] __device__ double* z(int index) const { return total(products + index); }
  [[nodiscard]] __device__ double* part(int product, int group) const {
    return groups > 1 ? total((2 + group) * products + product) : total(product);
  }
  [[nodiscard]] __device__ double w(int k, Index column) const {
    if (products > 1) return total(1)[column * wide_size + k];
    return total(0)[(column + (k < half_size ? narrow_columns : 0)) * wide_size + half_size + k % half_size];
  }
};

struct Projection {
  DeviceView<const double> panel;
  DeviceView<const double> c;
  bool factored;  ///< Whether the panel has R where V has ones and zeros.
  const int* wanted;
  int wanted_value;
  Squares squares;

  [[nodiscard]] __device__ bool skips() const { return wanted != nullptr && wanted[blockIdx.z] != wanted_value; }
};

template <class T>
__device__ DeviceView<T> wide_columns(DeviceView<T> c, int index) {
  const Index first = Index{index} * wide_size;
  return c.member(blockIdx.z).block(0, first, c.rows, min(c.cols - first, Index{wide_size}));
}

/// A thread's share of the copies of up to 64 columns, stage after stage. It copies `Width` rows at a time, and fills
/// the columns up to a multiple of 16, with zeros outside the matrix.
template <int Width>
class StageCopies {
 public:
  __device__ StageCopies(DeviceView<const double> from, Index top)
      : source_(from.address(top + row(), column())), cols_(static_cast<int>(from.cols)) {}

  /// `from` gives the strides, and `rows` are those left.
  __device__ __forceinline__ void start(const DeviceView<const double>& from, int rows, Index step, double* to) {
    const int count = max(0, min(rows - row(), Width));
    const double* source = source_;
    double* target = to + twisted<stage_rows>(row(), column());
#pragma unroll 1
    for (int first = 0; first < cols_; first += 16) {
#pragma unroll
      for (int k = 0; k < 16; k += columns_at_once) {
        ptx::copy_async_first<Width>(target, source, first + k + column() < cols_ ? count : 0);
        target += columns_at_once * stage_rows;
        source += columns_at_once * from.col_stride;
      }
    }
    source_ += step * from.row_stride;
  }

 private:
  static constexpr int columns_at_once = threads * Width / stage_rows;

  /// Without pairs, a warp takes eight rows by four columns, which are whole sectors in either layout.
  static __device__ int row() { return Width == 2 ? 2 * (thread_id() % 16) : 8 * (warp_id() % 4) + lane_g(); }
  static __device__ int column() { return Width == 2 ? thread_id() / 16 : 4 * (warp_id() / 4) + lane_t(); }

  const double* source_;
  int cols_;
};

__device__ void make_unit_lower(double* v, int top, int width) {
  for (int column = warp_id(); column < width; column += warps) {
    if (top + lane_id() <= column) v[twisted<stage_rows>(lane_id(), column)] = top + lane_id() == column ? 1 : 0;
  }
  __syncthreads();
}

/// One warp's piece of a product: 16 columns of C or V, by half of the reflectors.
class Piece {
 public:
  __device__ Piece(int product, int width, int c_columns)
      : column_(16 * (warp_id() % 4)), k_(half_size * (warp_id() / 4)) {
    const bool spare = product == 0 && column_ < k_;
    from_c_ = product > 0 || spare;
    source_column_ = spare ? 0 : column_;
    source_k_ = spare && column_ > 0 ? 0 : k_;
    groups_ = source_column_ < (from_c_ ? c_columns : width) ? (width - source_k_ + 7) / 8 : 0;
  }

  __device__ __forceinline__ void add(const Stage& stage) {
    if (groups_ <= 0) return;
    const double* left = (from_c_ ? stage.c : stage.v) + source_column_ * stage_rows;
    const double* right = stage.v + source_k_ * stage_rows;
#pragma unroll 1
    for (int row = 0; row < stage_rows; row += 8) {
      const auto pair = [&](const double* columns, int group) {
        return *reinterpret_cast<const Pair<double>*>(columns + 8 * group * stage_rows +
                                                      twisted<stage_rows>(row + 2 * lane_t(), lane_g()));
      };
      const Pair<double> low = pair(left, 0);
      const Pair<double> high = pair(left, 1);
#pragma unroll
      for (int n = 0; n < 4; ++n)
        ptx::mma_16x8x8(rest_[n], {low.v[0], high.v[0], low.v[1], high.v[1]}, pair(right, n).v);
    }
#pragma unroll
    for (int k = 0; k < 16; ++k) {
      LongSum<double> sum{rounded_[k / 4][k % 4], rest_[k / 4][k % 4]};
      sum.carry();
      rounded_[k / 4][k % 4] = sum.rounded;
      rest_[k / 4][k % 4] = sum.rest;
    }
  }

  /// Reflectors beyond the panel get zeros, whatever the stages held for them.
  __device__ __forceinline__ void store(double* square) const {
#pragma unroll
    for (int k = 0; k < 8; ++k) {
      const auto& sums = rounded_[k / 2];
      double* target = square + (column_ + 8 * (k % 2) + lane_g()) * wide_size + k_ + 8 * (k / 2) + 2 * lane_t();
      *reinterpret_cast<Pair<double>*>(target) =
          k / 2 < groups_ ? Pair<double>{sums[k % 2 * 2], sums[k % 2 * 2 + 1]} : Pair<double>{};
    }
  }

 private:
  int column_;
  int k_;
  bool from_c_;
  int source_column_;
  int source_k_;
  int groups_;
  double rounded_[4][4] = {};
  double rest_[4][4] = {};
};

/// A block owns one part of one product, and the parts take the stages of rows in turn. Blocks that read the same rows
/// of V are adjacent, so that they find them in the cache.
template <int Width>
__global__ void __launch_bounds__(threads, 2) project(Projection job) {
  if (job.skips()) return;
  auto* ring = ptx::dynamic_shared<Stage>();
  const int product = static_cast<int>(blockIdx.x) % job.squares.products;
  const int group = static_cast<int>(blockIdx.x) / job.squares.products;
  const auto v = job.panel.member(blockIdx.z);
  auto c = wide_columns(job.c, max(product - 1, 0));
  if (product == 0 && job.squares.products > 1) c.cols = 0;
  const Index step = Index{job.squares.groups} * stage_rows;
  Index top = Index{group} * stage_rows;
  StageCopies<Width> v_copies(v, top);
  StageCopies<Width> c_copies(c, top);
  const auto start = [&](Index first, int slot) {
    if (first < v.rows) {
      const int rows = static_cast<int>(min(v.rows - first, Index{stage_rows}));
      v_copies.start(job.panel, rows, step, ring[slot].v);
      c_copies.start(job.c, rows, step, ring[slot].c);
    }
    ptx::commit_copies();
  };

  Piece piece(product, static_cast<int>(v.cols), static_cast<int>(c.cols));
#pragma unroll 1
  for (int slot = 0; slot < stages - 1; ++slot) start(top + slot * step, slot);
  for (int slot = 0; top < v.rows; top += step, slot = (slot + 1) % stages) {
    ptx::wait_copies<stages - 2>();
    __syncthreads();
    start(top + (stages - 1) * step, (slot + stages - 1) % stages);
    if (job.factored && top < v.cols) make_unit_lower(ring[slot].v, static_cast<int>(top), static_cast<int>(v.cols));
    piece.add(ring[slot]);
  }
  piece.store(job.squares.part(product, group));
}

/// A block adds the parts of 32 entries.
__global__ void __launch_bounds__(threads) add_parts(Projection job) {
  __shared__ double by_warp[warps][warp_size];
  if (job.skips()) return;
  const Index entry = Index{blockIdx.x} * warp_size + lane_id();
  LongSum<double> sum;
#pragma unroll 16
  for (int group = warp_id(); group < job.squares.groups; group += warps) sum.add(job.squares.part(0, group)[entry]);
  by_warp[warp_id()][lane_id()] = sum.rounded;
  __syncthreads();
  if (warp_id() == 0) job.squares.total(0)[entry] = fold_rows(&by_warp[0][lane_id()], warps);
}

/// A warp owns a column of C, and finds what each reflector in turn takes from it: zₖ = τₖ (wₖ − Σ vₖ·vᵢ zᵢ), over the
/// reflectors that come before. Columns up to a multiple of 32 get zeros.
__global__ void __launch_bounds__(threads) make_z(WideUpdate job, Squares squares) {
  __shared__ double gram[wide_size][wide_size + 1];
#pragma unroll
  for (int first = 0; first < wide_elements; first += threads) {
    const int entry = first + thread_id();
    const int i = entry % wide_size;
    const int j = entry / wide_size;
    const double product = squares.total(0)[entry];
    if (i > j) continue;
    gram[i][j] = job.transpose && i < j ? product : 0;
    gram[j][i] = !job.transpose && i < j ? product : 0;
  }
  const Index column = Index{blockIdx.x} * warps + warp_id();
  const int width = static_cast<int>(job.tau.rows);
  double w[2];
  double tau[2];
#pragma unroll
  for (int h = 0; h < 2; ++h) {
    const int k = h * half_size + lane_id();
    const bool present = k < width && column < job.c.cols;
    w[h] = present ? squares.w(k, column) : 0;
    tau[h] = present ? *job.tau.address(k, 0, blockIdx.z) : 0;
  }
  __syncthreads();
#pragma unroll 8
  for (int step = 0; step < width; ++step) {
    const int k = job.transpose ? step : width - 1 - step;
    const double z = __shfl_sync(all_lanes, k < half_size ? tau[0] * w[0] : tau[1] * w[1], k % half_size);
#pragma unroll
    for (int h = 0; h < 2; ++h) w[h] = fma(-z, gram[k][h * half_size + lane_id()], w[h]);
  }
  double* z = squares.z(static_cast<int>(column / wide_size));
#pragma unroll
  for (int h = 0; h < 2; ++h) {
    z[twisted<wide_size>(h * half_size + lane_id(), static_cast<int>(column % wide_size))] = tau[h] * w[h];
  }
}

/// Takes `Count` groups of columns of C at a time. The sums start from zero, so that C is rounded once.
template <int Count>
__device__ __forceinline__ void subtract_rows(DeviceView<const double> panel, DeviceView<double> c, Index top,
                                              const double* z) {
  Group v[wide_groups];
  RowWindow<const double>(panel, top).load(v);
  const RowWindow<double> window(c, top);
  Group values[Count];
  window.load(values);
  if (top < panel.cols) {
#pragma unroll
    for (int k = 0; k < 4 * wide_groups; ++k) {
      const int row = static_cast<int>(top) + 2 * lane_g() + k % 4 / 2;
      const int column = 8 * (k / 4) + 2 * lane_t() + k % 2;
      if (row <= column) v[k / 4].v[k % 4] = row == column ? 1 : 0;
    }
  }
#pragma unroll 1
  for (int first = 0;;) {
    Group sums[Count] = {};
#pragma unroll
    for (int i = 0; i < wide_groups; ++i) {
#pragma unroll
      for (int q = 0; q < Count; ++q) sums[q].add_product(v[i], square_block(z, i, first + q));
    }
#pragma unroll
    for (int k = 0; k < 4 * Count; ++k) values[k / 4].v[k % 4] -= sums[k / 4].v[k % 4];
    window.store(values, first);
    first += Count;
    if (8 * first >= c.cols) return;
    window.load(values, first);
  }
}

/// A block owns some rows of 64 columns of C. Blocks with the same rows are adjacent.
template <int Count>
__global__ void __launch_bounds__(RowShare::threads, 3) subtract(WideUpdate job, Squares squares, RowShare share) {
  alignas(16) __shared__ double z[wide_elements];
  const unsigned across = gridDim.x / share.blocks;
  const int index = static_cast<int>(blockIdx.x % across);
  const auto c = wide_columns(job.c, index);
  for (int k = 2 * thread_id(); k < round_up(c.cols, 8 * Count) * wide_size; k += 2 * RowShare::threads) {
    ptx::copy_async_16(z + k, squares.z(index) + k);
  }
  ptx::commit_copies();
  ptx::wait_copies<0>();
  __syncthreads();
  share.for_rows(blockIdx.x / across, c.rows,
                 [&](Index top) { subtract_rows<Count>(job.panel.member(blockIdx.z), c, top, z); });
}

dim3 by_members(Index blocks, Index members) {
  return {static_cast<unsigned>(blocks), 1, static_cast<unsigned>(members)};
}

cudaError_t make_products(cudaStream_t stream, const Projection& job) {
  const Squares& squares = job.squares;
  const Index members = job.panel.batch;
  const bool paired = has_aligned_pairs(job.panel) && has_aligned_pairs(job.c);
  const cudaError_t error = launch(
      paired ? project<2> : project<1>,
      {stream, by_members(Index{squares.products} * squares.groups, members), threads, stages * sizeof(Stage)}, job);
  if (error != cudaSuccess || squares.groups == 1) return error;
  return launch(add_parts, {stream, by_members(Index{squares.products} * wide_elements / warp_size, members), threads},
                job);
}

}  // namespace

cudaError_t gram_of(cudaStream_t stream, DeviceView<const double> panel, WideScratch scratch, const int* wanted,
                    int value, GramMatrices& result) {
  const Squares squares = Squares::of(scratch, panel.rows, 0);
  result = {squares.scratch, squares.stride};
  return make_products(stream, {panel, {}, false, wanted, value, squares});
}

cudaError_t update_wide(cudaStream_t stream, const WideUpdate& job) {
  const Squares squares = Squares::of(job.scratch, job.c.rows, job.c.cols);
  cudaError_t error = make_products(stream, {job.panel, job.c, true, nullptr, 0, squares});
  if (error != cudaSuccess) return error;
  error =
      launch(make_z, {stream, by_members(round_up(job.c.cols, half_size) / warps, job.c.batch), threads}, job, squares);
  if (error != cudaSuccess) return error;
  const Index across = ceil_div(job.c.cols, wide_size);
  const RowShare share = RowShare::of(job.c.rows, ceil_div(job.scratch.blocks * row_share_waves, across));
  return launch(job.c.cols <= 8 ? subtract<1> : subtract<4>,
                {stream, by_members(share.blocks * across, job.c.batch), RowShare::threads}, job, squares, share);
}

}  // namespace gamhal::cuda::qr
