// A block owns one matrix of one or two tiles a side, in shared memory, from its load to its solutions.
#include "cuda/cholesky/kernels/small.hpp"
#include "cuda/primitives/launch.cuh"
#include "cuda/primitives/report.cuh"
#include "cuda/primitives/tile/diagonal.cuh"
#include "cuda/primitives/tile/register_tile.cuh"
#include "cuda/primitives/tile/substitute.cuh"

namespace gamhal::cuda {
namespace {

using tile::side;
constexpr int threads = tile::block_threads;
constexpr int warps = threads / warp_size;

template <class T, int Tiles>
class Member {
 public:
  /// Tiles (0, 0), (1, 0) and (1, 1), then the pivots' reciprocals.
  static constexpr int tile_columns = (2 * Tiles - 1) * side;
  static constexpr std::size_t shared_bytes = sizeof(T) * (tile_columns * tile::Columns<T>::stride + Tiles * side);

  __device__ explicit Member(const SmallJob<T>& job)
      : job_(job), member_(blockIdx.x), n_(static_cast<int>(job.lower.rows)), shared_{ptx::dynamic_shared<T>()} {}

  __device__ __forceinline__ void load(DeviceView<const T> source) const {
    for_tiles([&](tile::Columns<T> to, int row, int col) {
      const auto from = source.member(member_).block(row * side, col * side, size(row), size(col));
      tile::start_gather<threads>(to, from, row == col);
    });
    tile::finish_loads();
    tile::extend_with_identity(diagonal(Tiles - 1), size(Tiles - 1));
  }

  /// Returns false in some thread if an element of a tile, or of the garbage above its diagonal, is not finite.
  __device__ __forceinline__ bool factor() const {
    using Product = tile::AccurateProduct<T>;
#pragma unroll 1
    for (int t = 0; t < Tiles; ++t) {
      const auto tiny = tiny_rows(t);
      if (t > 0) {
        auto x = tile::RegisterTile<T>::load(below());
        tile::solve_register_tile<Product>(x, diagonal(0), diagonal(0), tiny.at(x.top()));
        x.store(below());
        __syncthreads();
        tile::LowerGram<T> gram;
        gram.template add<Product>(below(), 0, side, tiny);
        gram.subtract_from(diagonal(1));
        __syncthreads();
      }
      tile::factor_diagonal<Product>(diagonal(t), size(t), tiny);
    }
    bool finite = true;
    for_tiles([&](tile::Columns<T> from, int row, int col) {
      finite &= tile::store<threads>(job_.lower.address(row * side, col * side, member_),
                                     static_cast<int>(job_.lower.col_stride), from, size(row), size(col));
    });
    return finite;
  }

  /// Sets the member's status. NaN or infinity in the input stays in its place in L, so the input is searched only when
  /// L is bad.
  __device__ __forceinline__ void judge(bool all_finite) const {
    if (thread_id() == 0) job_.reporter.members[member_] = 0;
    if (__syncthreads_or(all_finite && (thread_id() >= n_ || pivot(thread_id()) > 0) ? 0 : 1) == 0) return;

    int first_bad = n_;
    for_tiles([&](tile::Columns<T> factor, int row, int col) {
      if (tile::row_is_bad(factor, size(row), row == col)) first_bad = min(first_bad, row * side + thread_id() % side);
    });
    first_bad = block_reduce(first_bad, [](int a, int b) { return min(a, b); });
    if (first_bad == n_) return;
    bool finite = true;
#pragma unroll 1
    for (int e = thread_id(); e < n_ * n_; e += threads) {
      if (e % n_ >= e / n_) finite = isfinite(*job_.a.address(e % n_, e / n_, member_)) && finite;
    }
    const StatusWord word = __syncthreads_or(finite ? 0 : 1) == 0
                                ? status_word::factor_failure(Errc::not_positive_definite, first_bad)
                                : status_word::factor_failure(Errc::not_finite);
    if (thread_id() == 0) report(job_.reporter, member_, word);
  }

  /// By one warp.
  __device__ void write_logdet() const {
    double sum = 0;
#pragma unroll 1
    for (int i = lane_id(); i < n_; i += warp_size) sum += log(static_cast<double>(pivot(i)));
    sum = warp_reduce(sum);
    if (lane_id() == 0) *job_.logdet.address(member_, 0) = 2 * sum;
  }

  /// Synchronizes the block.
  __device__ void prepare_solves() const {
    if (thread_id() < Tiles * side) reciprocals(0)[thread_id()] = T{1} / pivot(thread_id());
    __syncthreads();
  }

  /// A warp takes one right-hand side at a time.
  __device__ __forceinline__ void solve() const {
    bool finite = true;
    for (Index col = Index{blockIdx.y} * warps + warp_id(); col < job_.x.cols; col += Index{gridDim.y} * warps) {
      tile::WarpVector<T> r[Tiles];
      for_rows(r, [&](T& value, int i) { value = i < n_ ? *job_.b.address(i, col, member_) : T{0}; });
      if (job_.sweeps.forward) {
        tile::substitute<false>(diagonal(0), reciprocals(0), size(0), r[0]);
        if constexpr (Tiles > 1) {
          tile::subtract_product<false>(below(), side, r[0], r[1]);
          tile::substitute<false>(diagonal(1), reciprocals(1), size(1), r[1]);
        }
      }
      if (job_.sweeps.back) {
        if constexpr (Tiles > 1) {
          tile::substitute<true>(diagonal(1), reciprocals(1), size(1), r[1]);
          tile::subtract_product<true>(below(), size(1), r[1], r[0]);
        }
        tile::substitute<true>(diagonal(0), reciprocals(0), size(0), r[0]);
      }
      for_rows(r, [&](T value, int i) {
        if (i < n_) *job_.x.address(i, col, member_) = value;
        finite = finite && (i >= n_ || isfinite(value));
      });
    }
    if (!__all_sync(all_lanes, finite) && lane_id() == 0) {
      report(job_.reporter, member_, status_word::result_failure(Errc::not_finite));
    }
  }

 private:
  [[nodiscard]] __device__ int size(int t) const { return min(side, n_ - t * side); }
  [[nodiscard]] __device__ tile::Columns<T> diagonal(int t) const { return shared_.from(2 * t * side); }
  [[nodiscard]] __device__ tile::Columns<T> below() const { return shared_.from(side); }
  [[nodiscard]] __device__ T* reciprocals(int t) const { return shared_.from(tile_columns).data + t * side; }
  [[nodiscard]] __device__ T pivot(int i) const { return diagonal(i / side)(i % side, i % side); }

  /// Before the diagonal tile is changed. In fp32 it synchronizes the block.
  [[nodiscard]] __device__ __forceinline__ auto tiny_rows([[maybe_unused]] int t) const {
    if constexpr (std::is_same_v<T, float>) {
      const auto tiny = tile::TinyRows::of(pivot(t * side + lane_id()), pivot(t * side + lane_id() + warp_size));
      __syncthreads();
      return tiny;
    } else {
      return tile::NoLift{};
    }
  }

  template <class Visit>
  __device__ __forceinline__ void for_tiles(const Visit& visit) const {
#pragma unroll 1
    for (int t = 0; t < 2 * Tiles - 1; ++t) visit(shared_.from(t * side), (t + 1) / 2, t / 2);
  }

  template <class Visit>
  static __device__ __forceinline__ void for_rows(tile::WarpVector<T> (&r)[Tiles], const Visit& visit) {
#pragma unroll
    for (int k = 0; k < 2 * Tiles; ++k) visit(r[k / 2].v[k % 2], tile::WarpVector<T>::index(k));
  }

  const SmallJob<T>& job_;
  Index member_;
  int n_;
  tile::Columns<T> shared_;
};

template <class T, int Tiles>
__global__ void __launch_bounds__(threads, 32 / sizeof(T) / Tiles)
    cholesky_block(const __grid_constant__ SmallJob<T> job) {
  const Member<T, Tiles> member(job);
  const bool factors = !job.a.empty();
  member.load(factors ? job.a : DeviceView<const T>(job.lower));
  if (factors) {
    member.judge(member.factor());
  } else if (thread_id() == 0 && blockIdx.y == 0) {
    report_failed_factor(job.reporter, blockIdx.x);
  }
  if (!job.x.empty()) member.prepare_solves();
  if (!job.logdet.empty() && blockIdx.y == 0 && warp_id() == warps - 1) member.write_logdet();
  if (!job.x.empty()) member.solve();
}

template <class T, int Tiles>
cudaError_t launch_blocks(cudaStream_t stream, const SmallJob<T>& job) {
  const dim3 grid(static_cast<unsigned>(job.lower.batch), right_hand_side_shares(job));
  return launch(cholesky_block<T, Tiles>, {stream, grid, threads, Member<T, Tiles>::shared_bytes}, job);
}

}  // namespace

template <class T>
cudaError_t cholesky_in_block(cudaStream_t stream, const SmallJob<T>& job) {
  return job.lower.rows <= side ? launch_blocks<T, 1>(stream, job) : launch_blocks<T, 2>(stream, job);
}

template cudaError_t cholesky_in_block(cudaStream_t, const SmallJob<float>&);
template cudaError_t cholesky_in_block(cudaStream_t, const SmallJob<double>&);

}  // namespace gamhal::cuda
