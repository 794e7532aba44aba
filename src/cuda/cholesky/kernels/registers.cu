// A group of lanes owns one matrix of order up to N in registers, so a warp holds several matrices. Each finished
// column passes through shared memory, from which a lane reads a whole pack where a shuffle gives one value.
//
// A lane has one row, or in the largest matrices one from each half. That shares the work of a pivot between two rows,
// and skips the quarter of the matrix above the diagonal.
#include "cuda/cholesky/kernels/small.hpp"
#include "cuda/primitives/launch.cuh"
#include "cuda/primitives/report.cuh"
#include "cuda/primitives/tile/pivot.cuh"
#include "cuda/primitives/tile/tile.cuh"

namespace gamhal::cuda {
namespace {

/// The largest matrices take fewer, to fit static shared memory. So do those whose registers limit the blocks of a
/// multiprocessor, since single warps fill it better.
template <class T>
constexpr int threads_for(int order) {
  if (order == warp_size && sizeof(T) == sizeof(double)) return warp_size;
  return order < max_register_order ? 128 : 64;
}

template <class T, int N>
class Group {
  static constexpr int pack = pack_size<T>;

 public:
  static constexpr int lanes = N < warp_size ? N : N / 2;
  static constexpr int rows = N / lanes;  ///< Of a lane.

  /// Column j is kept from the pack that holds its diagonal element on.
  static constexpr int column_start(int j) {
    const int packs = j / pack;
    return j * N - pack * (pack * packs * (packs - 1) / 2 + packs * (j % pack)) - packs * pack;
  }
  /// An odd count moves the groups of a warp to different banks.
  static constexpr int shared_packs = (column_start(N) + N) / pack | 1;

  /// A group beyond the batch, like a row beyond n, works on the identity and writes nothing.
  __device__ Group(const SmallJob<T>& job, Pack<T>* shared)
      : job_(job),
        columns_(reinterpret_cast<T*>(shared)),
        member_(grid_thread_id() / lanes),
        n_(static_cast<int>(job.lower.rows)),
        real_rows_(member_ < job.lower.batch ? n_ : 0) {}

  __device__ __forceinline__ void load(DeviceView<const T> source) {
#pragma unroll
    for (int h = 0; h < rows; ++h) {
      const T* from = source.address(row(h), 0, member_);
      const int last = real(h) ? row(h) : -1;
#pragma unroll
      for (int j = 0; j < (h + 1) * lanes; ++j, from += source.col_stride) {
        l_[h][j] = j <= last ? *from : static_cast<T>(j == row(h));
      }
    }
  }

  /// The columns from J on. They are unrolled by recursion, since the compiler gives up on so long a loop.
  template <int J>
  __device__ __forceinline__ void factor(T* to) {
    const T scale = tile::reciprocal_root(__shfl_sync(all_lanes, l_[J / lanes][J], J, lanes));
#pragma unroll
    for (int h = J / lanes; h < rows; ++h) {
      l_[h][J] *= scale;
      keep(h, J);
      // Whole sectors are written, so that memory need not fetch the rest of them.
      if (real(h) && row(h) >= J / 8 * 8) to[h * lanes] = l_[h][J];
    }
    __syncwarp();
#pragma unroll
    for (int first = (J + 1) / pack * pack; first < N; first += pack) {
      const auto column = *reinterpret_cast<const Pack<T>*>(&columns_[column_start(J) + first]);
#pragma unroll
      for (int k = first; k < first + pack; ++k) {
#pragma unroll
        for (int h = 0; h < rows; ++h) {
          if (k > J && h >= k / lanes) l_[h][k] = fma(-l_[h][J], column.v[k - first], l_[h][k]);
        }
      }
    }
    if constexpr (J + 1 < N) {
      if (J + 1 < n_) factor<J + 1>(to + job_.lower.col_stride);
    }
  }

  __device__ __forceinline__ void factor() { factor<0>(job_.lower.address(row(0), 0, member_)); }

  /// In place of `factor`, when the rows loaded are those of L.
  __device__ __forceinline__ void adopt() {
#pragma unroll
    for (int j = 0; j < N; ++j) {
#pragma unroll
      for (int h = j / lanes; h < rows; ++h) keep(h, j);
    }
    __syncwarp();
    if (leads() && blockIdx.y == 0) report_failed_factor(job_.reporter, member_);
  }

  /// The square of each element of a row is taken from its pivot by a plain fma, so a sound pivot proves its row of L,
  /// and of A, finite. The input is searched only after a bad one.
  __device__ __forceinline__ void judge() const {
    int first_bad = N;
#pragma unroll
    for (int h = rows - 1; h >= 0; --h) first_bad = pivot(h) > 0 && isfinite(pivot(h)) ? first_bad : row(h);
    if (leads()) job_.reporter.members[member_] = 0;
    if (__all_sync(all_lanes, first_bad == N)) return;

    constexpr int not_finite = -1;
#pragma unroll 1
    for (int i = row(0); i < real_rows_; i += lanes) {
#pragma unroll 1
      for (int j = 0; j <= i; ++j) first_bad = isfinite(*job_.a.address(i, j, member_)) ? first_bad : not_finite;
    }
    first_bad = warp_reduce<lanes>(first_bad, [](int a, int b) { return min(a, b); });
    if (!leads() || first_bad == N) return;
    report(job_.reporter, member_,
           first_bad == not_finite ? status_word::factor_failure(Errc::not_finite)
                                   : status_word::factor_failure(Errc::not_positive_definite, first_bad));
  }

  __device__ __forceinline__ void write_logdet() const {
    double sum = 0;
#pragma unroll
    for (int h = 0; h < rows; ++h) sum += log(static_cast<double>(pivot(h)));
    sum = warp_reduce<lanes>(sum);
    if (leads()) *job_.logdet.address(member_, 0) = 2 * sum;
  }

  __device__ __forceinline__ void solve() const {
    T reciprocals[rows];
#pragma unroll
    for (int h = 0; h < rows; ++h) reciprocals[h] = T{1} / pivot(h);
    int overflows = 0;
    for (Index col = blockIdx.y; col < job_.x.cols; col += gridDim.y) {
      T r[rows];
#pragma unroll
      for (int h = 0; h < rows; ++h) r[h] = real(h) ? *job_.b.address(row(h), col, member_) : T{0};
      if (job_.sweeps.forward) sweep_forward(r, reciprocals);
      if (job_.sweeps.back) sweep_back(r, reciprocals);
#pragma unroll
      for (int h = 0; h < rows; ++h) {
        if (real(h)) *job_.x.address(row(h), col, member_) = r[h];
        overflows += real(h) && !isfinite(r[h]) ? 1 : 0;
      }
    }
    if (!__any_sync(all_lanes, overflows > 0)) return;
    if (warp_reduce<lanes>(overflows) > 0 && leads()) {
      report(job_.reporter, member_, status_word::result_failure(Errc::not_finite));
    }
  }

 private:
  [[nodiscard]] static __device__ int row(int h) { return thread_id() % lanes + h * lanes; }
  [[nodiscard]] __device__ bool real(int h) const { return row(h) < real_rows_; }
  [[nodiscard]] __device__ bool leads() const { return real(0) && row(0) == 0; }
  [[nodiscard]] __device__ T pivot(int h) const { return real(h) ? columns_[column_start(row(h)) + row(h)] : T{1}; }

  __device__ __forceinline__ void keep(int h, int j) const {
    if (row(h) >= j / pack * pack) columns_[column_start(j) + row(h)] = l_[h][j];
  }

  __device__ __forceinline__ void sweep_forward(T (&r)[rows], const T (&reciprocals)[rows]) const {
#pragma unroll
    for (int j = 0; j < N; ++j) {
      if (j >= n_) break;
      const T y = __shfl_sync(all_lanes, r[j / lanes] * reciprocals[j / lanes], j, lanes);
#pragma unroll
      for (int h = j / lanes; h < rows; ++h) r[h] = row(h) > j ? fma(-l_[h][j], y, r[h]) : r[h];
    }
#pragma unroll
    for (int h = 0; h < rows; ++h) r[h] *= reciprocals[h];
  }

  __device__ __forceinline__ void sweep_back(T (&r)[rows], const T (&reciprocals)[rows]) const {
#pragma unroll
    for (int half = rows - 1; half >= 0; --half) {
#pragma unroll 4
      for (int j = min(n_, (half + 1) * lanes) - 1; j >= max(1, half * lanes); --j) {
        const T x = __shfl_sync(all_lanes, r[half] * reciprocals[half], j, lanes);
#pragma unroll
        for (int h = 0; h <= half; ++h) {
          if (row(h) < j) r[h] = fma(-columns_[column_start(row(h)) + j], x, r[h]);
        }
      }
    }
#pragma unroll
    for (int h = 0; h < rows; ++h) r[h] *= reciprocals[h];
  }

  const SmallJob<T>& job_;
  T* columns_;
  Index member_;
  int n_;
  int real_rows_;
  T l_[rows][N];
};

template <class T, int N>
__global__ void __launch_bounds__(threads_for<T>(N)) cholesky_registers(const __grid_constant__ SmallJob<T> job) {
  constexpr int lanes = Group<T, N>::lanes;
  __shared__ Pack<T> shared[threads_for<T>(N) / lanes][Group<T, N>::shared_packs];
  Group<T, N> group(job, shared[thread_id() / lanes]);
  const bool factors = !job.a.empty();
  group.load(factors ? job.a : DeviceView<const T>(job.lower));
  if (factors) {
    group.factor();
    group.judge();
  } else {
    group.adopt();
  }
  if (!job.logdet.empty() && blockIdx.y == 0) group.write_logdet();
  if (!job.x.empty()) group.solve();
}

template <class T, int N>
cudaError_t launch_groups(cudaStream_t stream, const SmallJob<T>& job) {
  const dim3 grid(static_cast<unsigned>(ceil_div(job.lower.batch, threads_for<T>(N) / Group<T, N>::lanes)),
                  right_hand_side_shares(job));
  return launch(cholesky_registers<T, N>, {stream, grid, threads_for<T>(N)}, job);
}

}  // namespace

template <class T>
cudaError_t cholesky_in_registers(cudaStream_t stream, const SmallJob<T>& job) {
  const Index n = job.lower.rows;
  if (n <= 4) return launch_groups<T, 4>(stream, job);
  if (n <= 8) return launch_groups<T, 8>(stream, job);
  if (n <= 16) return launch_groups<T, 16>(stream, job);
  if (n <= 32) return launch_groups<T, 32>(stream, job);
  return launch_groups<T, max_register_order>(stream, job);
}

template cudaError_t cholesky_in_registers(cudaStream_t, const SmallJob<float>&);
template cudaError_t cholesky_in_registers(cudaStream_t, const SmallJob<double>&);

}  // namespace gamhal::cuda
