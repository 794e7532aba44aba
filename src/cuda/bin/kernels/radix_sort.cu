#include "cuda/bin/kernels/radix_sort.hpp"

#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_scan.cuh>

namespace gamhal::cuda {

cudaError_t sort_pairs(cudaStream_t stream, void* temporary, std::size_t& bytes, SortArrays& arrays, int count,
                       int bits) {
  cub::DoubleBuffer<std::uint64_t> keys(arrays.keys, arrays.spare_keys);
  cub::DoubleBuffer<int> values(arrays.values, arrays.spare_values);
  const cudaError_t status = cub::DeviceRadixSort::SortPairs(temporary, bytes, keys, values, count, 0, bits, stream);
  arrays = {keys.Current(), keys.Alternate(), values.Current(), values.Alternate()};
  return status;
}

cudaError_t running_sums(cudaStream_t stream, void* temporary, std::size_t& bytes, int* values, int count) {
  return cub::DeviceScan::InclusiveSum(temporary, bytes, values, values, count, stream);
}

}  // namespace gamhal::cuda
