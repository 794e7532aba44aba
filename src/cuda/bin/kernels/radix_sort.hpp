// CUB's sort and scan, in a file of their own because they are slow to compile.
//
// With a null `temporary`, each function only sets `bytes` to the room that it needs.
#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <cstdint>

namespace gamhal::cuda {

/// Pairs in `keys` and `values`, and as much room beside them. A sort may swap each array with its spare.
struct SortArrays {
  std::uint64_t* keys;
  std::uint64_t* spare_keys;
  int* values;
  int* spare_values;
};

/// A stable sort by the lowest `bits` of the keys.
cudaError_t sort_pairs(cudaStream_t stream, void* temporary, std::size_t& bytes, SortArrays& arrays, int count,
                       int bits);

/// Replaces each value by the sum up to and including it.
cudaError_t running_sums(cudaStream_t stream, void* temporary, std::size_t& bytes, int* values, int count);

}  // namespace gamhal::cuda
