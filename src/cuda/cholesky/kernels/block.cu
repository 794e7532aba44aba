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

  __device__ __forceinline__ void factor() const {
    using Product = tile::AccurateProduct<T>;
#pragma unroll 1
    for (int t = 0; t < Tiles; ++t) {
      if (t > 0) {
        auto x = tile::RegisterTile<T>::load(below());
        tile::solve_register_tile<Product>(x, diagonal(0), diagonal(0));
        x.store(below());
        __syncthreads();
        tile::subtract_gram<Product>(diagonal(1), x, below());
        __syncthreads();
      }
      tile::factor_diagonal<Product>(diagonal(t), size(t));
    }
    for_tiles([&](tile::Columns<T> from, int row, int col) {
      tile::store<threads>(job_.lower.address(row * side, col * side, member_), static_cast<int>(job_.lower.col_stride),
                           from, size(row), size(col));
    });
  }

  /// By one warp: sets the member's status. NaN or infinity always spoils a pivot, so only then is the input searched.
  __device__ void judge() const {
    int first_bad = n_;
    for (int i = lane_id(); i < n_; i += warp_size) first_bad = pivot(i) > 0 ? first_bad : min(first_bad, i);
    if (lane_id() == 0) job_.reporter.members[member_] = 0;
    if (__all_sync(all_lanes, first_bad == n_)) return;

    first_bad = warp_reduce(first_bad, [](int a, int b) { return min(a, b); });
    bool finite = true;
#pragma unroll 1
    for (int e = lane_id(); e < n_ * n_; e += warp_size) {
      if (e % n_ >= e / n_) finite = isfinite(*job_.a.address(e % n_, e / n_, member_)) && finite;
    }
    const StatusWord word = __all_sync(all_lanes, finite)
                                ? status_word::factor_failure(Errc::not_positive_definite, first_bad)
                                : status_word::factor_failure(Errc::not_finite);
    if (lane_id() == 0) report(job_.reporter, member_, word);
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
      tile::substitute<false>(diagonal(0), reciprocals(0), size(0), r[0]);
      if constexpr (Tiles > 1) {
        tile::subtract_product<false>(below(), side, r[0], r[1]);
        tile::substitute<false>(diagonal(1), reciprocals(1), size(1), r[1]);
        tile::substitute<true>(diagonal(1), reciprocals(1), size(1), r[1]);
        tile::subtract_product<true>(below(), size(1), r[1], r[0]);
      }
      tile::substitute<true>(diagonal(0), reciprocals(0), size(0), r[0]);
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
    member.factor();
    if (warp_id() == warps - 1) member.judge();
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
