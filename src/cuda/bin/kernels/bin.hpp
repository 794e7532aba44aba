// The kernels that look through resident columns, and that find their distinct rows by sorting.
#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>

#include "cuda/bin/kernels/radix_sort.hpp"
#include "gamhal/view.hpp"
#include "hal/grid.hpp"

namespace gamhal::cuda {

/// What a scan keeps the largest of, in a word that starts at zero. It keeps the least as its complement.
using ScanWord = unsigned long long;

inline constexpr ScanWord sign_bit = ScanWord{1} << 63U;

/// Turns the bits of a double into an integer of the same order, and back.
constexpr ScanWord ordered(ScanWord bits) { return (bits & sign_bit) != 0 ? ~bits : bits | sign_bit; }
constexpr ScanWord unordered(ScanWord key) { return (key & sign_bit) != 0 ? key ^ sign_bit : ~key; }

/// These two keep the least row that has such a value.
cudaError_t find_outside(cudaStream_t stream, DeviceView<const std::int32_t> indices, Index low, Index high,
                         ScanWord* row);
cudaError_t find_not_finite(cudaStream_t stream, DeviceView<const double> values, ScanWord* row);
/// Keeps the least and the greatest value, `ordered`, in two words.
cudaError_t find_range(cudaStream_t stream, DeviceView<const double> column, ScanWord* ends);

/// Sets the keys from a column, for the rows that the values name. With `first`, the values become 0, 1, ... before.
cudaError_t set_bin_keys(cudaStream_t stream, DeviceView<const double> column, const hal::Grid& grid,
                         const SortArrays& arrays, bool first);
/// Sets a spare value to 1 where the column's rounded value differs from that in the pair before. With `first` the keys
/// are this column's, and the other spare values become 0.
cudaError_t mark_changes(cudaStream_t stream, DeviceView<const double> column, const hal::Grid& grid,
                         const SortArrays& arrays, bool first);
/// From the running sums of those marks: one column of the distinct rows, and `indices` if it has data.
cudaError_t write_bins(cudaStream_t stream, DeviceView<const double> column, const hal::Grid& grid,
                       const SortArrays& arrays, DeviceView<double> values, DeviceView<std::int32_t> indices);

}  // namespace gamhal::cuda
