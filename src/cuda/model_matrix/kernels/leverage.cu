// xᵀ M x = 2 (xᵀ T) x, where T is the lower triangle of M with its diagonal halved.
//
// A block owns 128 rows of X at a time, and forms X T in registers, 128 columns in a pass. It takes the terms from the
// last to the first. So a column of X T is complete just when the same column of X is in shared memory, and the two are
// multiplied at once. A warp holds 32 rows and every other band of eight columns, so all skip the zeros of T alike.
#include "cuda/model_matrix/kernels/leverage.hpp"

#include "cuda/model_matrix/kernels/shape.hpp"
#include "cuda/primitives/launch.cuh"
#include "cuda/primitives/ptx/partial_copy.cuh"
#include "cuda/primitives/results.cuh"
#include "cuda/primitives/slab_ring.cuh"
#include "cuda/primitives/tile/product.cuh"

namespace gamhal::cuda {
namespace {

using leverage::depth;
using leverage::side;
using Pair = Pack<double>;

constexpr int threads = 256;
constexpr int squares = side / depth;  ///< Of 16 × 16, in a slab of T.

struct Slab {
  double x[depth][side + 4];  ///< By columns. The padding puts the lanes of an operand in distinct banks.
  /// As operands: by square, band of eight columns, step of eight terms, and lane.
  Pair t[squares][2][2][warp_size];
};

/// A block owns one slab of T.
__global__ void __launch_bounds__(threads) pack_triangle(const __grid_constant__ LeverageJob job) {
  const Index p = job.m.rows;
  const Index pass = blockIdx.y;
  const Index slab = blockIdx.x - pass * squares;
  if (slab < 0) return;
  double* target = job.packed + (leverage::slabs_before(pass, p) + slab) * depth * side;
  for (int e = thread_id(); e < depth * side; e += threads) {
    const int lane = e / 2 % warp_size;
    const Index row = Index{blockIdx.x} * depth + e / 64 % 2 * 8 + e % 2 * 4 + lane % 4;
    const Index col = pass * side + e / 128 * 8 + lane / 4;
    target[e] = row < p && col <= row ? *job.m.address(row, col) * (row == col ? 0.5 : 1.0) : 0;
  }
}

/// Starts the copies of one slab after another, in the order of their use. Passes go from the last to the first, so
/// that the columns which the next pass reads again are still in the L2 cache.
template <int Width>
class Loader {
 public:
  __device__ explicit Loader(const LeverageJob& job)
      : job_(job),
        top_(Index{blockIdx.x} * side),
        last_slab_(static_cast<int>(ceil_div(job.x.cols, depth)) - 1),
        pass_(last_slab_ / squares),
        slab_(last_slab_) {}

  __device__ __forceinline__ void start(Slab& target) {
    const int within = slab_ - pass_ * squares;
    start_x(target);
    const double* source = job_.packed + (leverage::slabs_before(pass_, job_.x.cols) + within) * depth * side;
#pragma unroll
    for (int square = 0; square < squares; square += 2) {
      const int first = square * depth * depth + 2 * thread_id();
      ptx::copy_async_first<2>(reinterpret_cast<double*>(target.t) + first, source + first, 2, square <= within);
    }
    top_ += slab_ == 0 ? Index{gridDim.x} * side : 0;
    pass_ = slab_ == 0 ? last_slab_ / squares : pass_ - (within == 0 ? 1 : 0);
    slab_ = within == 0 ? last_slab_ : slab_ - 1;
  }

 private:
  /// What lies outside X reads as zero.
  __device__ __forceinline__ void start_x(Slab& target) const {
    // A warp's copies follow the memory: down columns, or in a row-major X along four rows.
    const bool down = Width == 2 || job_.x.row_stride == 1;
    const int row = down ? thread_id() * Width % side : warp_id() / 2 * 4 + lane_id() % 4;
    const int col = down ? thread_id() * Width / side : warp_id() % 2 * 8 + lane_id() / 4;
    const int row_step = down ? 0 : threads / depth;
    const int col_step = down ? threads * Width / side : 0;
    const int rows = static_cast<int>(std::clamp<Index>(job_.x.rows - top_, 0, Index{side})) - row;
    const int cols = static_cast<int>(job_.x.cols) - slab_ * depth - col;
    const double* source = job_.x.address(top_ + row, slab_ * depth + col);
    const Index step = row_step * job_.x.row_stride + col_step * job_.x.col_stride;
#pragma unroll
    for (int k = 0; k < depth * side / (threads * Width); ++k) {
      const int count = k * col_step < cols ? max(0, min(Width, rows - k * row_step)) : 0;
      ptx::copy_async_first<Width>(&target.x[col + k * col_step][row + k * row_step], source + k * step, count);
    }
  }

  const LeverageJob& job_;
  Index top_;
  int last_slab_;
  int pass_;
  int slab_;
};

template <int Width, int Slots>
class Worker {
 public:
  using Ring = SlabRing<Slab, 128, Slots>;

  __device__ explicit Worker(const LeverageJob& job) : job_(job), loader_(job) {}

  __device__ __forceinline__ void run() {
    ring_.prepare(threads, threads);
    __syncthreads();
#pragma unroll 1
    for (int slot = 0; slot < Ring::ahead; ++slot) fill(slot);
    const auto slabs = static_cast<int>(ceil_div(job_.x.cols, depth));
#pragma unroll 1
    for (Index top = Index{blockIdx.x} * side; top < job_.x.rows; top += Index{gridDim.x} * side) {
      double dots[2][2] = {};
#pragma unroll 1
      for (int pass = (slabs - 1) / squares; pass >= 0; --pass) {
        double sums[squares][2][4] = {};
        const int count = slabs - pass * squares;
#pragma unroll 1
        for (int slab = count; slab > squares; --slab) {
          multiply<squares>(sums);
          ring_.release();
        }
        finish<squares>(sums, count, dots);
      }
      store(dots, top);
    }
    Ring::drain();
  }

 private:
  /// The first of this lane's rows. They are adjacent in pairs, which stand for rows g and g + 8 of an operand.
  static __device__ int row() { return warp_id() / 2 * 32 + lane_id() / 4 * 2; }
  static __device__ int band() { return warp_id() % 2; }
  static __device__ Pair rows_of(const Slab& slab, int half, int col) {
    return *reinterpret_cast<const Pair*>(&slab.x[col][row() + 16 * half]);
  }

  __device__ __forceinline__ void fill(int slot) {
    ring_.fill(slot, [&](Slab& slab, ptx::PhaseBarrier& /*full*/) { loader_.start(slab); });
  }

  /// Adds the next slab's terms to the first `Count` squares, and returns that slab.
  template <int Count>
  __device__ __forceinline__ const Slab& multiply(double (&sums)[squares][2][4]) {
    const Slab& slab = ring_.acquire();
#pragma unroll
    for (int step = 0; step < 2; ++step) {
#pragma unroll
      for (int half = 0; half < 2; ++half) {
        const Pair near = rows_of(slab, half, step * 8 + lane_id() % 4);
        const Pair far = rows_of(slab, half, step * 8 + lane_id() % 4 + 4);
#pragma unroll
        for (int square = 0; square < Count; ++square) {
          const Pair t = slab.t[square][band()][step][lane_id()];
          ptx::mma_16x8x8(sums[square][half], {near.v[0], near.v[1], far.v[0], far.v[1]}, t.v);
        }
      }
      // Here its arithmetic hides between the products.
      if (step == 0) fill(ring_.vacant());
    }
    return slab;
  }

  /// The slabs on the diagonal, of which X has `count`: each completes one square.
  template <int Count>
  __device__ __forceinline__ void finish(double (&sums)[squares][2][4], int count, double (&dots)[2][2]) {
    if (Count <= count) {
      const Slab& slab = multiply<Count>(sums);
#pragma unroll
      for (int half = 0; half < 2; ++half) {
#pragma unroll
        for (int e = 0; e < 2; ++e) {
          const Pair x = rows_of(slab, half, band() * 8 + lane_id() % 4 * 2 + e);
          dots[half][0] = fma(x.v[0], sums[Count - 1][half][e], dots[half][0]);
          dots[half][1] = fma(x.v[1], sums[Count - 1][half][2 + e], dots[half][1]);
        }
      }
      ring_.release();
    }
    if constexpr (Count > 1) finish<Count - 1>(sums, count, dots);
  }

  __device__ __forceinline__ void store(const double (&dots)[2][2], Index top) const {
    __shared__ double by_band[2][side];
    __syncthreads();
#pragma unroll
    for (int e = 0; e < 4; ++e) {
      const double sum = warp_reduce<4>(dots[e / 2][e % 2]);
      if (lane_id() % 4 == 0) by_band[band()][row() + e / 2 * 16 + e % 2] = sum;
    }
    __syncthreads();
    const int i = thread_id();
    if (i < side && top + i < job_.x.rows) {
      write_finite(job_.out.address(top + i, 0), 2 * (by_band[0][i] + by_band[1][i]), job_.reporter);
    }
  }

  const LeverageJob& job_;
  Loader<Width> loader_;
  Ring ring_;
};

template <int Width, int Slots>
__global__ void __launch_bounds__(threads, 1) sum_leverages(const __grid_constant__ LeverageJob job) {
  Worker<Width, Slots>(job).run();
}

template <int Slots>
cudaError_t launch_sums(cudaStream_t stream, const LeverageJob& job) {
  const dim3 grid(static_cast<unsigned>(std::min<Index>(job.blocks, ceil_div(job.x.rows, side))));
  return launch(has_aligned_columns(job.x) ? sum_leverages<2, Slots> : sum_leverages<1, Slots>,
                {stream, grid, threads, Worker<1, Slots>::Ring::shared_bytes}, job);
}

}  // namespace

cudaError_t form_leverages(cudaStream_t stream, const LeverageJob& job) {
  const dim3 slabs(static_cast<unsigned>(ceil_div(job.x.cols, depth)),
                   static_cast<unsigned>(ceil_div(job.x.cols, side)));
  const cudaError_t status = launch(pack_triangle, {stream, slabs, threads}, job);
  if (status != cudaSuccess) return status;
  return job.deep_ring ? launch_sums<6>(stream, job) : launch_sums<4>(stream, job);
}

}  // namespace gamhal::cuda
