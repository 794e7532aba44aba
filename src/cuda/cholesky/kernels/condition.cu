#include "cuda/cholesky/kernels/condition.hpp"

#include <algorithm>

#include "cuda/primitives/launch.cuh"
#include "cuda/primitives/pack.cuh"
#include "cuda/primitives/report.cuh"
#include "cuda/primitives/warp.cuh"

namespace gamhal::cuda {
namespace {

constexpr int starts = condition_starts;
constexpr int most_threads = 1024;
constexpr int column_threads = 128;
constexpr int loads_in_flight = 8;

template <class T>
using Row = Pack<T, starts>;

template <class T>
__device__ Row<T>& row_of(DeviceView<T> vectors, Index i, Index member) {
  return *reinterpret_cast<Row<T>*>(vectors.address(i, 0, member));
}

/// This warp's columns of row i.
template <class T, bool Roots>
__device__ __forceinline__ Row<T> share_of_row(const ConditionJob<T>& job, Index i, Index member, int warps) {
  Row<T> sum{};
  const Index last = i < job.lower.rows ? i : -1;
  for (Index first = warp_id(); first <= last; first += loads_in_flight * warps) {
    T l[loads_in_flight];
#pragma unroll
    for (int k = 0; k < loads_in_flight; ++k) {
      l[k] = first + k * warps <= last ? *job.lower.address(i, first + k * warps, member) : T{0};
    }
#pragma unroll
    for (int k = 0; k < loads_in_flight; ++k) {
      if constexpr (Roots) {
        sum.v[0] = fma(l[k] / 2, l[k], sum.v[0]);  // Halved, so that the largest diagonal cannot round to infinity.
      } else {
        const Row<T> x = row_of(job.half_product(), min(first + k * warps, last), member);
#pragma unroll
        for (int s = 0; s < starts; ++s) sum.v[s] = fma(l[k], x.v[s], sum.v[s]);
      }
    }
  }
  return sum;
}

/// The products with L, or if `Roots` the norms of its rows. A block owns 32 rows at a time, and its warps share the
/// columns.
template <class T, bool Roots>
__global__ void __launch_bounds__(most_threads) sum_rows(const __grid_constant__ ConditionJob<T> job) {
  __shared__ T parts[most_threads / warp_size][starts][warp_size];
  const Index n = job.lower.rows;
  const Index groups = ceil_div(n, warp_size);
  const auto warps = static_cast<int>(blockDim.x / warp_size);
  for (Index task = blockIdx.x; task < groups * job.lower.batch; task += gridDim.x) {
    const Index member = task / groups;
    const Index i = (groups - 1 - task % groups) * warp_size + lane_id();
    const Row<T> sum = share_of_row<T, Roots>(job, i, member, warps);
    __syncthreads();
#pragma unroll
    for (int s = 0; s < starts; ++s) parts[warp_id()][s][lane_id()] = sum.v[s];
    __syncthreads();
    for (int s = warp_id(); s < (Roots ? 1 : starts) && i < n; s += warps) {
      T total = 0;
      for (int warp = 0; warp < warps; ++warp) total += parts[warp][s][lane_id()];
      if (Roots) job.roots(member)[i] = sqrt(total) * sqrt(T{2});
      if (!Roots) *job.to_multiply().address(i, s, member) = total;
    }
  }
}

/// The products with Lᵀ. A warp owns one column at a time.
template <class T>
__global__ void __launch_bounds__(column_threads) sum_columns(const __grid_constant__ ConditionJob<T> job) {
  const Index n = job.lower.rows;
  for (Index e = grid_thread_id() / warp_size; e < n * job.lower.batch; e += grid_threads() / warp_size) {
    const Index j = e % n;
    const Index member = e / n;
    Row<T> sum{};
#pragma unroll 8
    for (Index i = j + lane_id(); i < n; i += warp_size) {
      const T l = *job.lower.address(i, j, member);
      const Row<T> x = row_of(job.to_multiply(), i, member);
#pragma unroll
      for (int s = 0; s < starts; ++s) sum.v[s] = fma(l, x.v[s], sum.v[s]);
    }
#pragma unroll
    for (T& total : sum.v) total = warp_reduce(total);
    if (lane_id() == 0) row_of(job.half_product(), j, member) = sum;
  }
}

/// Element i of a start, between 1/2 and 1 in magnitude. The first start is positive. Magnitudes differ, so that no
/// simple dependence among columns is orthogonal to a start.
__device__ double start_element(Index i, int start) {
  std::uint64_t bits = static_cast<std::uint64_t>(i * starts + start + 1) * 0x9e3779b97f4a7c15U;
  bits = (bits ^ bits >> 32U) * 0xd6e8feb86659fd93U;
  const double magnitude = 0.5 + static_cast<double>(bits >> 44U) * 0x1p-21;
  return start > 0 && (bits >> 43U & 1U) != 0 ? -magnitude : magnitude;
}

/// For the whole block: the first place at which the magnitude is `largest`.
template <class Magnitude>
__device__ __forceinline__ Index find_peak(Index n, const Magnitude& magnitude, double& largest) {
  for (Index i = threadIdx.x; i < n; i += blockDim.x) largest = Largest{}(largest, magnitude(i));
  largest = block_reduce(largest, Largest{});
  Index peak = n;
  for (Index i = threadIdx.x; i < n && peak == n; i += blockDim.x) peak = magnitude(i) == largest ? i : n;
  return block_reduce(peak, [](Index a, Index b) { return min(a, b); });
}

/// A block owns one vector at a time. It takes the bound that the last product gives, and writes the next operand.
template <class T>
__global__ void __launch_bounds__(most_threads) advance(const __grid_constant__ ConditionJob<T> job, int round) {
  const Index n = job.lower.rows;
  for (Index task = blockIdx.x; task < job.bound_elements(job.lower.batch); task += gridDim.x) {
    const Index member = task / (2 * starts);
    const auto start = static_cast<int>(task % starts);
    const bool inverse = task / starts % 2 == 0;
    T* const vector = (inverse ? job.to_solve() : job.to_multiply()).address(0, start, member);
    const auto scaled = [&](Index i, double value) {
      return inverse ? value * job.roots(member)[i] : value / job.roots(member)[i];
    };
    const auto magnitude = [&](Index i) { return fabs(scaled(i, vector[i * starts])); };

    double bound = 0;
    Index peak = n;
    if (round == 2) {
      peak = find_peak(n, magnitude, bound);
    } else if (round > 0) {
      for (Index i = threadIdx.x; i < n; i += blockDim.x) bound += magnitude(i);
      bound = block_reduce(bound);
    }
    if (thread_id() == 0) job.bounds[task] = round == 0 ? 0 : Largest{}(bound, job.bounds[task]);

    for (Index i = threadIdx.x; i < n && round < condition_rounds; i += blockDim.x) {
      double next = i == peak ? 1 : 0;
      if (round == 0) next = start_element(i, start) / static_cast<double>(n);
      if (round == 1) next = vector[i * starts] < 0 ? -1 : 1;
      vector[i * starts] = static_cast<T>(scaled(i, next));
    }
  }
}

template <class T>
__global__ void write_reciprocals(ConditionJob<T> job, DeviceView<double> out, Reporter reporter) {
  for (Index member = grid_thread_id(); member < job.lower.batch; member += grid_threads()) {
    report_failed_factor(reporter, member);
    double norms[2] = {1, 1};  // At unit diagonal, neither is below 1.
#pragma unroll
    for (int k = 0; k < 2 * starts; ++k)
      norms[k / starts] = Largest{}(norms[k / starts], job.bounds[member * 2 * starts + k]);
    *out.address(member, 0) = isfinite(norms[0]) ? 1 / norms[0] / norms[1] : 0;
  }
}

/// Enough warps that none has more than a few rows or columns.
int threads_for(Index n) { return warp_size * static_cast<int>(std::min<Index>(ceil_div(n, warp_size), warp_size)); }

template <class T>
cudaError_t launch_advance(cudaStream_t stream, const ConditionJob<T>& job, int round) {
  const dim3 grid = strided_grid(job.bound_elements(job.lower.batch));
  return launch(advance<T>, {stream, grid, threads_for(job.lower.rows)}, job, round);
}

template <bool Roots, class T>
cudaError_t launch_rows(cudaStream_t stream, const ConditionJob<T>& job) {
  const dim3 grid = strided_grid(ceil_div(job.lower.rows, warp_size) * job.lower.batch);
  return launch(sum_rows<T, Roots>, {stream, grid, threads_for(job.lower.rows)}, job);
}

}  // namespace

template <class T>
cudaError_t start_condition_round(cudaStream_t stream, const ConditionJob<T>& job, int round) {
  const cudaError_t status = round == 0 ? launch_rows<true>(stream, job) : cudaSuccess;
  return status == cudaSuccess ? launch_advance(stream, job, round) : status;
}

template <class T>
cudaError_t multiply_for_condition(cudaStream_t stream, const ConditionJob<T>& job) {
  const dim3 grid = strided_grid(job.lower.rows * job.lower.batch, column_threads / warp_size);
  const cudaError_t status = launch(sum_columns<T>, {stream, grid, column_threads}, job);
  return status == cudaSuccess ? launch_rows<false>(stream, job) : status;
}

template <class T>
cudaError_t write_reciprocal_conditions(cudaStream_t stream, const ConditionJob<T>& job, DeviceView<double> out,
                                        const Reporter& reporter) {
  const cudaError_t status = launch_advance(stream, job, condition_rounds);
  if (status != cudaSuccess) return status;
  return launch(write_reciprocals<T>, {stream, strided_grid(job.lower.batch, column_threads), column_threads}, job, out,
                reporter);
}

template cudaError_t start_condition_round(cudaStream_t, const ConditionJob<float>&, int);
template cudaError_t start_condition_round(cudaStream_t, const ConditionJob<double>&, int);
template cudaError_t multiply_for_condition(cudaStream_t, const ConditionJob<float>&);
template cudaError_t multiply_for_condition(cudaStream_t, const ConditionJob<double>&);
template cudaError_t write_reciprocal_conditions(cudaStream_t, const ConditionJob<float>&, DeviceView<double>,
                                                 const Reporter&);
template cudaError_t write_reciprocal_conditions(cudaStream_t, const ConditionJob<double>&, DeviceView<double>,
                                                 const Reporter&);

}  // namespace gamhal::cuda
