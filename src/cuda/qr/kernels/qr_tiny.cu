// Matrices of at most 32 × 32. A lane holds a whole column, so the only traffic is the broadcast of each reflector, and
// a warp factors as many members as its lanes can hold.
#include "cuda/primitives/launch.cuh"
#include "cuda/primitives/pack.cuh"
#include "cuda/primitives/warp.cuh"
#include "cuda/qr/kernels/reflector.cuh"

namespace gamhal::cuda::qr {
namespace {

constexpr int max_threads = 128;

/// The lanes of a member are adjacent, and there are 2^`lane_bits` of them.
template <class T>
struct TinyJob {
  DeviceView<T> a;
  DeviceView<T> tau;
  Status status;
  int lane_bits;
  bool by_vectors;  ///< Whether the columns are whole, aligned Vectors.
};

template <class T, int Rows>
__device__ __forceinline__ void load_column(const TinyJob<T>& job, const T* source, int rows, T (&x)[Rows]) {
  constexpr int size = pack_size<T>;
  if (job.by_vectors) {
#pragma unroll
    for (int i = 0; i < Rows; i += size) {
      const auto part = i < rows ? *reinterpret_cast<const Pack<T>*>(source + i) : Pack<T>{};
#pragma unroll
      for (int k = 0; k < size; ++k) x[i + k] = part.v[k];
    }
    return;
  }
#pragma unroll
  for (int i = 0; i < Rows; ++i) x[i] = i < rows ? source[i * job.a.row_stride] : T{0};
}

template <class T, int Rows>
__device__ __forceinline__ void store_column(const TinyJob<T>& job, const T (&x)[Rows], int rows, T* target) {
  constexpr int size = pack_size<T>;
  if (job.by_vectors) {
#pragma unroll
    for (int i = 0; i < Rows; i += size) {
      Pack<T> part;
#pragma unroll
      for (int k = 0; k < size; ++k) part.v[k] = x[i + k];
      if (i < rows) *reinterpret_cast<Pack<T>*>(target + i) = part;
    }
    return;
  }
#pragma unroll
  for (int i = 0; i < Rows; ++i) {
    if (i < rows) target[i * job.a.row_stride] = x[i];
  }
}

/// Gives the reflector of this lane's column, and leaves its u below the diagonal.
template <class T, int Rows>
__device__ __forceinline__ Reflector<T> factor_columns(T (&x)[Rows], int column, int lanes, int steps) {
  const int first_lane = lane_id() & -lanes;
  Reflector<T> own;
#pragma unroll
  for (int j = 0; j < Rows; ++j) {
    if (j >= steps) break;
    T u[Rows];
    T dots[2] = {};
#pragma unroll
    for (int i = j; i < Rows; ++i) u[i] = __shfl_sync(all_lanes, x[i], first_lane + j);
#pragma unroll
    for (int i = j + 1; i < Rows; ++i) dots[i % 2] = fma(u[i], x[i], dots[i % 2]);
    const T dot = dots[0] + dots[1];
    const auto h = Reflector<T>::of(u[j], __shfl_sync(all_lanes, dot, first_lane + j));
    u[j] = h.head;
    const T multiple = column > j ? -h.weight * fma(h.head, x[j], dot) : T{0};
#pragma unroll
    for (int i = j; i < Rows; ++i) x[i] = fma(u[i], multiple, x[i]);
    if (column == j) {
      own = h;
      x[j] = h.beta;
    }
  }
  return own;
}

template <class T, int Rows>
__global__ void __launch_bounds__(max_threads) factor_members(TinyJob<T> job) {
  const int lanes = 1 << job.lane_bits;
  const Index member = grid_thread_id() >> job.lane_bits;
  const int column = lane_id() & (lanes - 1);
  const bool active = member < job.a.batch && column < job.a.cols;
  const int rows = active ? static_cast<int>(job.a.rows) : 0;
  T* data = active ? job.a.address(0, column, member) : nullptr;
  if (active && column == 0) job.status.reporter.members[job.status.first_member + member] = 0;

  T x[Rows];
  load_column(job, data, rows, x);
  T largest = 0;
#pragma unroll
  for (const T value : x) largest = max(largest, fabs(value));
  const int shift = shift_to<T>(scaled_exponent(cluster_rows), exponent_field(largest));
#pragma unroll
  for (T& value : x) value *= power_of_two<T>(shift);

  const Reflector<T> own = factor_columns(x, column, lanes, static_cast<int>(job.tau.rows));
  const T normalizer = own.normalizer();
  T poison = 0;
#pragma unroll
  for (int i = 0; i < Rows; ++i) {
    x[i] *= i <= column ? power_of_two<T>(-shift) : normalizer;
    poison = fma(x[i], T{0}, poison);
  }
  store_column(job, x, rows, data);
  if (active && column < job.tau.rows) *job.tau.address(column, 0, member) = own.tau();
  __syncwarp();
  if (active && poison != 0) report_not_finite(job.status, member);
}

}  // namespace

template <class T>
cudaError_t factor_tiny(cudaStream_t stream, DeviceView<T> a, DeviceView<T> tau, const Status& status) {
  TinyJob<T> job{a, tau, status, 0, false};
  while (Index{1} << job.lane_bits < a.cols) ++job.lane_bits;
  job.by_vectors = a.row_stride == 1 && (a.rows | a.col_stride | a.batch_stride) % pack_size<T> == 0 &&
                   reinterpret_cast<std::uintptr_t>(a.data) % sizeof(Pack<T>) == 0;
  const Index lanes = a.batch << job.lane_bits;
  const int threads =
      lanes > Index{1} << 15 ? max_threads : warp_size;  // A few warps run best on separate multiprocessors.
  const auto kernel = a.rows <= 4    ? factor_members<T, 4>
                      : a.rows <= 8  ? factor_members<T, 8>
                      : a.rows <= 16 ? factor_members<T, 16>
                                     : factor_members<T, tile_size>;
  return launch(kernel, {stream, static_cast<unsigned>(ceil_div(lanes, threads)), threads}, job);
}

template cudaError_t factor_tiny(cudaStream_t, DeviceView<float>, DeviceView<float>, const Status&);
template cudaError_t factor_tiny(cudaStream_t, DeviceView<double>, DeviceView<double>, const Status&);

}  // namespace gamhal::cuda::qr
