// The kernels that run when a Design is made. They work on indices alone.
#pragma once

#include "cuda/bin/kernels/radix_sort.hpp"
#include "cuda/design/kernels/jobs.hpp"

namespace gamhal::cuda::design {

/// Room for `Indices`.
struct IndexTarget {
  void* data;
  int bytes;

  [[nodiscard]] constexpr Indices indices() const { return {data, bytes}; }
};

/// The columns of `source` one after another, each index k as relabel[k - base].
cudaError_t copy_indices(cudaStream_t stream, DeviceView<const std::int32_t> source, int base, Indices relabel,
                         IndexTarget target);
/// target[i] = source[places[i]].
cudaError_t gather_indices(cudaStream_t stream, Indices source, const int* places, Index count, IndexTarget target);

/// Sets examples[l] to some row of level l, if there is one. They must start at zero.
cudaError_t find_examples(cudaStream_t stream, Indices key, Index rows, int* examples);
/// Sets varies[k] where others[k] is not the same in all the rows of each level.
cudaError_t find_variation(cudaStream_t stream, Indices key, Index rows, const int* examples, const Indices* others,
                           int count, int* varies);

/// key = key · levels + indices[i] in each pair. With `first`, keys start from zero and values become 0, 1, ...
cudaError_t append_to_keys(cudaStream_t stream, const SortArrays& arrays, Index rows, Indices indices, Index levels,
                           bool first);
/// starts[l] = how many of the sorted keys are below l, for l up to and including `levels`.
cudaError_t find_starts(cudaStream_t stream, const std::uint64_t* keys, Index rows, Index levels, int* starts);
/// A pair for each group of `gathered_rows` places: its first row, and its number.
cudaError_t set_group_keys(cudaStream_t stream, const SortArrays& arrays, const int* order, Index groups);

struct CellListJob {
  const Piece* pieces;
  Index piece_count;
  Indices order;
  Indices listed;
  int cells;
};
/// A pair for each place: its piece and cell, and its place within the piece.
cudaError_t set_cell_keys(cudaStream_t stream, const CellListJob& job, const SortArrays& arrays);
/// From those pairs, sorted. The list must start full of `end_of_cell`.
cudaError_t write_cell_list(cudaStream_t stream, const CellListJob& job, const SortArrays& arrays, std::uint16_t* list);

}  // namespace gamhal::cuda::design
