// A group of N lanes owns one matrix of order up to N, a row per lane in registers, so a warp holds 32 / N matrices.
// Each finished column passes through shared memory, from which a lane reads a whole pack where a shuffle gives one
// value.
#include "cuda/cholesky/kernels/small.hpp"
#include "cuda/primitives/launch.cuh"
#include "cuda/primitives/report.cuh"
#include "cuda/primitives/tile/pivot.cuh"
#include "cuda/primitives/tile/tile.cuh"

namespace gamhal::cuda {
namespace {

constexpr int threads = 128;

template <class T, int N>
class Group {
  static constexpr int pack = pack_size<T>;

 public:
  static constexpr int stride = N + (N > pack ? pack : 0);
  /// The extra pack moves the groups of a warp to different banks.
  static constexpr int shared_packs = N * stride / pack + 1;

  /// A group beyond the batch, like a row beyond n, works on the identity and writes nothing.
  __device__ Group(const SmallJob<T>& job, Pack<T>* shared)
      : job_(job),
        columns_(reinterpret_cast<T*>(shared)),
        member_(grid_thread_id() / N),
        n_(static_cast<int>(job.lower.rows)),
        row_(thread_id() % N),
        real_(member_ < job.lower.batch && row_ < n_) {}

  /// Returns whether the row is finite.
  __device__ __forceinline__ bool load(DeviceView<const T> source) {
    const T* from = source.address(row_, 0, member_);
#pragma unroll
    for (int j = 0; j < N; ++j) l_[j] = real_ && j <= row_ ? from[j * source.col_stride] : static_cast<T>(j == row_);
    bool finite = true;
#pragma unroll
    for (int j = 0; j < N; ++j) finite = finite && isfinite(l_[j]);
    return finite;
  }

  __device__ __forceinline__ void factor() {
    T* to = job_.lower.address(row_, 0, member_);
#pragma unroll
    for (int j = 0; j < N; ++j) {
      if (j >= n_) break;
      l_[j] *= tile::reciprocal_root(__shfl_sync(all_lanes, l_[j], j, N));
      columns_[row_ + j * stride] = l_[j];
      // Whole sectors are written, so that memory need not fetch the rest of them.
      if (real_ && row_ >= j / 8 * 8) to[j * job_.lower.col_stride] = l_[j];
      __syncwarp();
#pragma unroll
      for (int first = (j + 1) / pack * pack; first < N; first += pack) {
        const auto column = *reinterpret_cast<const Pack<T>*>(&columns_[first + j * stride]);
#pragma unroll
        for (int e = 0; e < pack; ++e) {
          if (first + e > j) l_[first + e] = fma(-l_[j], column.v[e], l_[first + e]);
        }
      }
    }
  }

  /// In place of `factor`, when the rows loaded are those of L.
  __device__ __forceinline__ void adopt() {
#pragma unroll
    for (int j = 0; j < N; ++j) columns_[row_ + j * stride] = l_[j];
    __syncwarp();
    if (leads() && blockIdx.y == 0) report_failed_factor(job_.reporter, member_);
  }

  __device__ __forceinline__ void judge(bool finite) const {
    const int not_finite = rows_where(!finite);
    const int bad_pivots = rows_where(!(pivot() > 0));
    if (!leads()) return;
    job_.reporter.members[member_] = 0;
    if (not_finite != 0) {
      report(job_.reporter, member_, status_word::factor_failure(Errc::not_finite));
    } else if (bad_pivots != 0) {
      report(job_.reporter, member_, status_word::factor_failure(Errc::not_positive_definite, __ffs(bad_pivots) - 1));
    }
  }

  __device__ __forceinline__ void write_logdet() const {
    const double sum = warp_reduce<N>(log(static_cast<double>(pivot())));
    if (leads()) *job_.logdet.address(member_, 0) = 2 * sum;
  }

  __device__ __forceinline__ void solve() const {
    const T reciprocal = T{1} / pivot();
    bool finite = true;
    for (Index col = blockIdx.y; col < job_.x.cols; col += gridDim.y) {
      T r = real_ ? *job_.b.address(row_, col, member_) : T{0};
#pragma unroll
      for (int j = 0; j < N; ++j) {
        if (j >= n_) break;
        const T y = __shfl_sync(all_lanes, r * reciprocal, j, N);
        if (row_ > j) r = fma(-l_[j], y, r);
      }
      r *= reciprocal;
#pragma unroll 4
      for (int j = n_ - 1; j > 0; --j) {
        const T x = __shfl_sync(all_lanes, r * reciprocal, j, N);
        if (row_ < j) r = fma(-columns_[j + row_ * stride], x, r);
      }
      r *= reciprocal;
      if (real_) *job_.x.address(row_, col, member_) = r;
      finite = finite && isfinite(r);
    }
    if (rows_where(!finite) != 0 && leads())
      report(job_.reporter, member_, status_word::result_failure(Errc::not_finite));
  }

 private:
  [[nodiscard]] __device__ bool leads() const { return real_ && row_ == 0; }
  [[nodiscard]] __device__ T pivot() const { return real_ ? columns_[row_ + row_ * stride] : T{1}; }

  /// A bit for each real row of this matrix in which the condition holds.
  [[nodiscard]] __device__ int rows_where(bool condition) const {
    return static_cast<int>((__ballot_sync(all_lanes, condition && real_) >> (lane_id() - row_)) &
                            (all_lanes >> (warp_size - N)));
  }

  const SmallJob<T>& job_;
  T* columns_;
  Index member_;
  int n_;
  int row_;
  bool real_;
  T l_[N];
};

template <class T, int N>
__global__ void __launch_bounds__(threads) cholesky_registers(const __grid_constant__ SmallJob<T> job) {
  __shared__ Pack<T> shared[threads / N][Group<T, N>::shared_packs];
  Group<T, N> group(job, shared[thread_id() / N]);
  const bool factors = !job.a.empty();
  const bool finite = group.load(factors ? job.a : DeviceView<const T>(job.lower));
  if (factors) {
    group.factor();
    group.judge(finite);
  } else {
    group.adopt();
  }
  if (!job.logdet.empty() && blockIdx.y == 0) group.write_logdet();
  if (!job.x.empty()) group.solve();
}

template <class T, int N>
cudaError_t launch_groups(cudaStream_t stream, const SmallJob<T>& job) {
  const dim3 grid(static_cast<unsigned>(ceil_div(job.lower.batch, threads / N)), right_hand_side_shares(job));
  return launch(cholesky_registers<T, N>, {stream, grid, threads}, job);
}

}  // namespace

template <class T>
cudaError_t cholesky_in_registers(cudaStream_t stream, const SmallJob<T>& job) {
  const Index n = job.lower.rows;
  if (n <= 4) return launch_groups<T, 4>(stream, job);
  if (n <= 8) return launch_groups<T, 8>(stream, job);
  if (n <= 16) return launch_groups<T, 16>(stream, job);
  return launch_groups<T, max_register_order>(stream, job);
}

template cudaError_t cholesky_in_registers(cudaStream_t, const SmallJob<float>&);
template cudaError_t cholesky_in_registers(cudaStream_t, const SmallJob<double>&);

}  // namespace gamhal::cuda
