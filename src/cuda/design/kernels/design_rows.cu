// The passes over the rows that do no products: gathering weights and summing them by cell, and the reverse.
#include "cuda/design/kernels/jobs.cuh"
#include "cuda/primitives/launch.cuh"
#include "cuda/primitives/pack.cuh"
#include "cuda/primitives/ptx/memory.cuh"
#include "cuda/primitives/ptx/streaming.cuh"
#include "cuda/primitives/results.cuh"
#include "cuda/primitives/warp.cuh"

namespace gamhal::cuda::design {
namespace {

constexpr int gather_threads = 256;

__device__ __forceinline__ double element(DeviceView<const double> column, Index i) {
  return __ldg(column.data + i * column.row_stride);
}

constexpr int each = gathered_rows / warp_size;

/// A warp owns one group of places. The groups that run together have nearby rows, which the L2 cache then holds.
/// Gives this lane's first place, or `no_index` if the warp has no group.
__device__ __forceinline__ Index find_rows(const Order& order, Index (&rows)[each]) {
  const Index item = grid_thread_id() / warp_size;
  if (item * gathered_rows >= order.count) return no_index;
  const Index first = (order.groups != nullptr ? order.groups[item] : item) * gathered_rows + lane_id();
#pragma unroll
  for (int k = 0; k < each; ++k) {
    const Index place = std::min(first + k * warp_size, order.count - 1);
    rows[k] = order.rows != nullptr ? __ldg(order.rows + place) : place;
  }
  return first;
}

__global__ void __launch_bounds__(gather_threads)
    scatter_groups(const __grid_constant__ Call call, Order order, bool adds) {
  Index rows[each];
  double values[each];
  const Index first = find_rows(order, rows);
  if (first == no_index) return;
#pragma unroll
  for (int k = 0; k < each; ++k) {
    const Index place = first + k * warp_size;
    values[k] = place < order.count ? __ldcs(call.weights + place) + (adds ? *call.rows.address(rows[k], 0) : 0) : 0;
  }
#pragma unroll
  for (int k = 0; k < each; ++k) {
    if (first + k * warp_size < order.count) write_finite(call.rows.address(rows[k], 0), values[k], call.reporter);
  }
}

__global__ void __launch_bounds__(gather_threads) gather_groups(const __grid_constant__ Call call, Order order) {
  Index rows[each];
  double values[each];
  const Index first = find_rows(order, rows);
  if (first == no_index) return;
#pragma unroll
  for (int k = 0; k < each; ++k) values[k] = call.diagonal.empty() ? 1 : element(call.diagonal, rows[k]);
  if (!call.z.empty()) {
#pragma unroll
    for (int k = 0; k < each; ++k) values[k] *= element(call.z, rows[k]);
  }
  if (!call.off_diagonal.empty()) {
#pragma unroll
    for (int k = 0; k < each; ++k) {
      const Index i = rows[k];
      if (i > 0) values[k] += element(call.off_diagonal, i - 1) * element(call.z, i - 1);
      if (i < call.off_diagonal.rows) values[k] += element(call.off_diagonal, i) * element(call.z, i + 1);
    }
  }
#pragma unroll
  for (int k = 0; k < each; ++k) {
    const Index place = first + k * warp_size;
    if (place < order.count) write_finite(call.weights + place, values[k], call.reporter);
  }
}

constexpr int cell_threads = (cell_rows + most_cells) / cell_run;
constexpr int cell_warps = cell_threads / warp_size;

/// A thread's entries of a cell list, two in a word. Only `end_of_cell` has its top bit set.
struct Run {
  Pack<std::uint32_t> words[cell_run / 8];
  bool exists;

  __device__ __forceinline__ void load(const CellJob& job, const Piece& piece, Index number) {
    exists = thread_id() * cell_run < piece.end - piece.begin + job.cells;
    const auto* source =
        reinterpret_cast<const Pack<std::uint32_t>*>(job.list + list_start(number, piece.begin, job.cells));
#pragma unroll
    for (int k = 0; k < cell_run / 8; ++k)
      words[k] = exists ? source[thread_id() * (cell_run / 8) + k] : Pack<std::uint32_t>{};
  }
  [[nodiscard]] __device__ __forceinline__ unsigned operator[](int k) const {
    const std::uint32_t word = words[k / 8].v[k / 2 % 4];
    return k % 2 == 0 ? word & 0xffffU : word >> 16U;
  }
  [[nodiscard]] __device__ __forceinline__ int ends() const {
    unsigned counts = 0;
#pragma unroll
    for (int k = 0; k < cell_run / 2; ++k) counts += words[k / 4].v[k % 4] >> 15U & 0x10001U;
    return static_cast<int>((counts & 0xffffU) + (counts >> 16U));
  }
};

/// The sum of the values from lane `first` to this one.
template <class T>
__device__ __forceinline__ T sum_from(int first, T value) {
#pragma unroll
  for (int distance = 1; distance < warp_size; distance *= 2) {
    const T before = __shfl_sync(all_lanes, value, lane_id() - distance);
    if (lane_id() - distance >= first) value += before;
  }
  return value;
}

/// How many cells end in the runs of the threads before this one.
__device__ __forceinline__ int cells_before(int ends) {
  __shared__ int warp_ends[cell_warps];
  const int through = sum_from(0, ends);
  if (lane_id() == warp_size - 1) warp_ends[warp_id()] = through;
  __syncthreads();
  return through - ends + warp_reduce(lane_id() < warp_id() ? warp_ends[lane_id()] : 0);
}

/// What the threads before this one hold of the cell in which its run begins. `tail` is the sum after a run's last end.
__device__ __forceinline__ double carried_in(double tail, bool has_end) {
  __shared__ double warp_tails[cell_warps];
  __shared__ bool warp_has_end[cell_warps];
  const unsigned ends = __ballot_sync(all_lanes, has_end);
  const unsigned ends_so_far = ends & (all_lanes >> (warp_size - 1 - lane_id()));
  const double through = sum_from(warp_size - 1 - __clz(static_cast<int>(ends_so_far | 1U)), tail);
  if (lane_id() == warp_size - 1) {
    warp_tails[warp_id()] = through;
    warp_has_end[warp_id()] = ends != 0;
  }
  const double before = __shfl_sync(all_lanes, through, lane_id() - 1);
  __syncthreads();
  double carried = lane_id() > 0 ? before : 0;
  if ((ends & ((1U << lane_id()) - 1)) != 0) return carried;
  for (int warp = warp_id() - 1; warp >= 0; --warp) {
    carried += warp_tails[warp];
    if (warp_has_end[warp]) break;
  }
  return carried;
}

/// A block owns one piece, whose weights it keeps in shared memory for all the jobs. Each thread walks an equal run of
/// a job's list, so the time does not depend on how the rows fall into cells.
__global__ void __launch_bounds__(cell_threads, 2)
    sum_piece_cells(const __grid_constant__ Call call, Jobs<CellJob> jobs, const Piece* pieces) {
  auto* weights = ptx::dynamic_shared<double>();
  const Piece piece = pieces[blockIdx.x];
  for (int k = thread_id(); k < piece.end - piece.begin; k += cell_threads) {
    ptx::copy_async_element(weights + k, call.weights + piece.begin + k, true);
  }
  ptx::commit_copies();
  Run next;
  next.load(jobs.data[0], piece, blockIdx.x);
  ptx::wait_copies<0>();  // The barrier in `cells_before` completes this.

  for (int number = 0; number < jobs.count; ++number) {
    const CellJob job = jobs.data[number];
    const Run run = next;
    if (number + 1 < jobs.count) next.load(jobs.data[number + 1], piece, blockIdx.x);
    double* out = call.workspace + job.out + Index{piece.slot} * job.cells;
    const int first = cells_before(run.ends());
    int cell = first;
    double head = 0;
    double sum = 0;
    constexpr int batch = 8;  // Its loads are in flight together.
#pragma unroll
    for (int k = 0; k < cell_run && run.exists; k += batch) {
      double values[batch];
#pragma unroll
      for (int e = 0; e < batch; ++e) values[e] = run[k + e] != end_of_cell ? weights[run[k + e]] : 0;
#pragma unroll
      for (int e = 0; e < batch; ++e) {
        const bool ends = run[k + e] == end_of_cell;
        sum += values[e];
        head = cell == first ? sum : head;
        if (ends && cell < job.cells) out[cell] = sum;
        cell += ends ? 1 : 0;
        sum = ends ? 0 : sum;
      }
    }
    // The first cell that ends in this run may have begun in an earlier one.
    const double carried = carried_in(sum, cell != first);
    if (cell != first && first < job.cells) out[first] = carried + head;
  }
}

/// The reverse. A list has each row once, so within a job no two threads add to the same sum.
__global__ void __launch_bounds__(cell_threads, 2)
    spread_piece_cells(const __grid_constant__ Call call, Jobs<CellJob> jobs, const Piece* pieces) {
  auto* sums = ptx::dynamic_shared<double>();
  const Piece piece = pieces[blockIdx.x];
  if (piece.begin == piece.end) return;
  Run next;
  next.load(jobs.data[0], piece, blockIdx.x);
  for (int k = thread_id(); k < piece.end - piece.begin; k += cell_threads) sums[k] = 0;

  for (int number = 0; number < jobs.count; ++number) {
    const CellJob job = jobs.data[number];
    const Run run = next;
    if (number + 1 < jobs.count) next.load(jobs.data[number + 1], piece, blockIdx.x);
    const double* table = call.workspace + job.out + Index{piece.level} * job.cells;
    int cell = cells_before(run.ends());
    constexpr int batch = 8;
#pragma unroll
    for (int k = 0; k < cell_run && run.exists; k += batch) {
      double values[batch];
#pragma unroll
      for (int e = 0; e < batch; ++e) {
        const bool ends = run[k + e] == end_of_cell;
        values[e] = ends ? 0 : sums[run[k + e]] + __ldg(table + cell);
        cell += ends ? 1 : 0;
      }
#pragma unroll
      for (int e = 0; e < batch; ++e) {
        if (run[k + e] != end_of_cell) sums[run[k + e]] = values[e];
      }
    }
    __syncthreads();
  }
  for (int k = thread_id(); k < piece.end - piece.begin; k += cell_threads) call.weights[piece.begin + k] = sums[k];
}

constexpr int lookup_threads = 512;
constexpr int lookup_rows = 4;

/// A thread owns a few rows at a time, whose loads are in flight together. Tables that are not staged need the L2 cache
/// to themselves.
template <bool Staged>
__global__ void __launch_bounds__(lookup_threads)
    add_lookups(const __grid_constant__ Call call, Jobs<LookupJob> jobs, bool adds) {
  auto* staged = ptx::dynamic_shared<double>();
  if constexpr (Staged) {
    for (int number = 0; number < jobs.count; ++number) {
      const LookupJob& job = jobs.data[number];
      for (Index k = thread_id(); k < job.size; k += lookup_threads) {
        ptx::copy_async_element(staged + job.first_item + k, call.workspace + job.table + k, true);
      }
    }
    ptx::commit_copies();
    ptx::wait_copies<0>();
    __syncthreads();
  }
  const Index n = call.rows.rows;
  constexpr Index per_block = Index{lookup_threads} * lookup_rows;
  for (Index first = blockIdx.x * per_block + thread_id(); first < n; first += gridDim.x * per_block) {
    int rows[lookup_rows];
    double sums[lookup_rows];
#pragma unroll
    for (int k = 0; k < lookup_rows; ++k) {
      rows[k] = static_cast<int>(std::min(first + k * lookup_threads, n - 1));
      sums[k] = adds && first + k * lookup_threads < n ? __ldcs(call.rows.address(rows[k], 0)) : 0;
    }
#pragma unroll 1
    for (int number = 0; number < jobs.count; ++number) {
      const LookupJob job = jobs.data[number];
      const double* table = Staged ? staged + job.first_item : call.workspace + job.table;
      int i[lookup_rows];
      int j[lookup_rows];
      look_up_each<!Staged>(job.first, rows, i);
      look_up_each<!Staged>(job.second, rows, j);
#pragma unroll
      for (int k = 0; k < lookup_rows; ++k) {
        const double* entry = table + (i[k] * job.first_stride + j[k] * job.second_stride);
        sums[k] += Staged ? *entry : __ldg(entry);
      }
    }
#pragma unroll
    for (int k = 0; k < lookup_rows; ++k) {
      if (first + k * lookup_threads >= n) continue;
      double* const target = call.rows.address(rows[k], 0);
      Staged ? void(*target = sums[k]) : ptx::store_streaming(target, sums[k]);
      if (!isfinite(sums[k])) report_not_finite(call.reporter);
    }
  }
}

Launch by_groups(const Call& call, const Order& order) {
  const auto blocks = static_cast<unsigned>(ceil_div(order.count, gather_threads / warp_size * gathered_rows));
  return {call.stream, blocks, gather_threads};
}

Launch by_pieces(const Call& call, const Jobs<CellJob>& jobs, int longest) {
  return {call.stream, static_cast<unsigned>(jobs.items), cell_threads, longest * sizeof(double),
          cell_rows * sizeof(double)};
}

}  // namespace

cudaError_t gather_weights(const Call& call, const Order& order) {
  return launch(gather_groups, by_groups(call, order), call, order);
}

cudaError_t sum_cells(const Call& call, const Jobs<CellJob>& jobs, const Piece* pieces, int longest) {
  return launch(sum_piece_cells, by_pieces(call, jobs, longest), call, jobs, pieces);
}

cudaError_t spread_cells(const Call& call, const Jobs<CellJob>& jobs, const Order& order, const Piece* pieces,
                         int longest, bool adds) {
  const cudaError_t status = launch(spread_piece_cells, by_pieces(call, jobs, longest), call, jobs, pieces);
  return status == cudaSuccess ? launch(scatter_groups, by_groups(call, order), call, order, adds) : status;
}

cudaError_t look_up(const Call& call, const Jobs<LookupJob>& jobs, bool adds) {
  const Index blocks = ceil_div(call.rows.rows, Index{lookup_threads} * lookup_rows);
  if (jobs.items > staged_elements) {
    return launch(add_lookups<false>, {call.stream, strided_grid(blocks), lookup_threads}, call, jobs, adds);
  }
  // Each block copies the tables, so there are no more blocks than run at once.
  const Index resident = 3 * Index{call.multiprocessors};
  return launch(add_lookups<true>,
                {call.stream, strided_grid(std::min(blocks, resident)), lookup_threads, jobs.items * sizeof(double),
                 staged_elements * sizeof(double)},
                call, jobs, adds);
}

}  // namespace gamhal::cuda::design
