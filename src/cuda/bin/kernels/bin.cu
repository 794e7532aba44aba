#include "cuda/bin/kernels/bin.hpp"

#include "cuda/primitives/for_each.cuh"

namespace gamhal::cuda {
namespace {

constexpr int threads = 256;

__device__ void keep_largest(ScanWord* word, ScanWord value) {
  if (value > *word) atomicMax(word, value);
}

__device__ ScanWord key_of(double x) { return ordered(static_cast<ScanWord>(__double_as_longlong(x + 0.0))); }

struct Outside {
  Index low;
  Index high;
  __device__ bool operator()(Index k) const { return k < low || k > high; }
};

struct NotFinite {
  __device__ bool operator()(double x) const { return !isfinite(x); }
};

/// Takes the elements in the order of their addresses.
template <class T, class Test>
struct Find {
  DeviceView<const T> values;
  Test test;
  ScanWord* row;

  __device__ void operator()(Index e) const {
    const bool down = values.row_stride == 1;
    const Index length = down ? values.rows : values.cols;
    const Index line = e / length;
    const Index i = down ? e % length : line;
    if (test(*values.address(i, down ? line : e % length))) keep_largest(row, ~static_cast<ScanWord>(i));
  }
};

struct Larger {
  __device__ ScanWord operator()(ScanWord a, ScanWord b) const { return a > b ? a : b; }
};

__global__ void __launch_bounds__(threads) keep_range(DeviceView<const double> column, ScanWord* ends) {
  ScanWord least = 0;
  ScanWord greatest = 0;
  for (Index i = grid_thread_id(); i < column.rows; i += grid_threads()) {
    const ScanWord key = key_of(*column.address(i, 0));
    least = Larger{}(least, ~key);
    greatest = Larger{}(greatest, key);
  }
  least = warp_reduce(least, Larger{});
  greatest = warp_reduce(greatest, Larger{});
  if (lane_id() != 0) return;
  keep_largest(ends, least);
  keep_largest(ends + 1, greatest);
}

struct SortedColumn {
  DeviceView<const double> column;
  hal::Grid grid;
  SortArrays arrays;

  [[nodiscard]] __device__ double at(Index place) const { return *column.address(arrays.values[place], 0); }
  /// The number of a grid's point has few bits to sort by.
  [[nodiscard]] __device__ ScanWord key(Index place) const {
    return grid.points == 0 ? key_of(at(place)) : static_cast<ScanWord>(grid.nearest(at(place)));
  }
};

struct SetKeys : SortedColumn {
  bool first;
  __device__ void operator()(Index place) const {
    if (first) arrays.values[place] = static_cast<int>(place);
    arrays.keys[place] = key(place);
  }
};

struct MarkChanges : SortedColumn {
  bool first;
  __device__ void operator()(Index place) const {
    const Index before = std::max<Index>(place - 1, 0);
    if (first) {
      arrays.spare_values[place] = arrays.keys[place] != arrays.keys[before] ? 1 : 0;
    } else if (key(place) != key(before)) {
      arrays.spare_values[place] = 1;
    }
  }
};

struct WriteBins : SortedColumn {
  DeviceView<double> values;
  DeviceView<std::int32_t> indices;
  __device__ void operator()(Index place) const {
    const int level = arrays.spare_values[place];
    if (place == 0 || arrays.spare_values[place - 1] != level) *values.address(level, 0) = grid.rounded(at(place));
    if (indices.data != nullptr) *indices.address(arrays.values[place], 0) = level;
  }
};

}  // namespace

cudaError_t find_outside(cudaStream_t stream, DeviceView<const std::int32_t> indices, Index low, Index high,
                         ScanWord* row) {
  return for_each_index(stream, indices.rows * indices.cols, Find<std::int32_t, Outside>{indices, {low, high}, row});
}

cudaError_t find_not_finite(cudaStream_t stream, DeviceView<const double> values, ScanWord* row) {
  return for_each_index(stream, values.rows * values.cols, Find<double, NotFinite>{values, {}, row});
}

cudaError_t find_range(cudaStream_t stream, DeviceView<const double> column, ScanWord* ends) {
  constexpr int rows_per_thread = 32;
  return launch(keep_range, {stream, strided_grid(column.rows, threads * rows_per_thread), threads}, column, ends);
}

cudaError_t set_bin_keys(cudaStream_t stream, DeviceView<const double> column, const hal::Grid& grid,
                         const SortArrays& arrays, bool first) {
  return for_each_index(stream, column.rows, SetKeys{{column, grid, arrays}, first});
}

cudaError_t mark_changes(cudaStream_t stream, DeviceView<const double> column, const hal::Grid& grid,
                         const SortArrays& arrays, bool first) {
  return for_each_index(stream, column.rows, MarkChanges{{column, grid, arrays}, first});
}

cudaError_t write_bins(cudaStream_t stream, DeviceView<const double> column, const hal::Grid& grid,
                       const SortArrays& arrays, DeviceView<double> values, DeviceView<std::int32_t> indices) {
  return for_each_index(stream, column.rows, WriteBins{{column, grid, arrays}, values, indices});
}

}  // namespace gamhal::cuda
