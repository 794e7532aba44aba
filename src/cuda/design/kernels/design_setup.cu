#include "cuda/design/kernels/setup.hpp"
#include "cuda/primitives/for_each.cuh"

namespace gamhal::cuda::design {
namespace {

constexpr int threads = 256;

__device__ void store(IndexTarget target, Index i, int value) {
  if (target.bytes == 2) {
    static_cast<std::uint16_t*>(target.data)[i] = static_cast<std::uint16_t>(value);
  } else {
    static_cast<int*>(target.data)[i] = value;
  }
}

struct CopyIndices {
  DeviceView<const std::int32_t> source;
  int base;
  Indices relabel;
  IndexTarget target;
  __device__ void operator()(Index e) const {
    store(target, e, relabel[*source.address(e % source.rows, e / source.rows) - base]);
  }
};

struct GatherIndices {
  Indices source;
  const int* places;
  IndexTarget target;
  __device__ void operator()(Index i) const { store(target, i, source[places[i]]); }
};

/// Whichever row wins, an index that is the same in all of a level's rows is read off it alike.
struct FindExamples {
  Indices key;
  int* examples;
  __device__ void operator()(Index i) const {
    if (examples[key[i]] == 0) examples[key[i]] = static_cast<int>(i);
  }
};

/// A thread stops at its first difference, so unrelated indices take no time.
__global__ void __launch_bounds__(threads)
    compare_with_examples(Indices key, Index rows, const int* examples, const Indices* others, int count, int* varies) {
  for (int k = 0; k < count; ++k) {
    const Indices other = others[k];
    if (other.data == key.data) continue;
    for (Index i = grid_thread_id(); i < rows; i += grid_threads()) {
      if (other[i] == other[examples[key[i]]]) continue;
      if (varies[k] == 0) varies[k] = 1;
      break;
    }
  }
}

struct AppendToKeys {
  SortArrays arrays;
  Indices indices;
  Index levels;
  bool first;
  __device__ void operator()(Index i) const {
    arrays.keys[i] = (first ? 0 : arrays.keys[i] * levels) + indices[i];
    if (first) arrays.values[i] = static_cast<int>(i);
  }
};

struct FindStarts {
  const std::uint64_t* keys;
  Index rows;
  int* starts;
  __device__ void operator()(Index level) const {
    Index low = 0;
    for (Index high = rows; low < high;) {
      const Index middle = (low + high) / 2;
      if (keys[middle] < static_cast<std::uint64_t>(level)) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    starts[level] = static_cast<int>(low);
  }
};

struct SetGroupKeys {
  SortArrays arrays;
  const int* order;
  __device__ void operator()(Index group) const {
    arrays.keys[group] = order[group * gathered_rows];
    arrays.values[group] = static_cast<int>(group);
  }
};

/// In these two a block owns one piece.
__global__ void __launch_bounds__(threads) key_cells(CellListJob job, SortArrays arrays) {
  const Piece piece = job.pieces[blockIdx.x];
  for (int k = thread_id(); k < piece.end - piece.begin; k += threads) {
    arrays.keys[piece.begin + k] = Index{blockIdx.x} * job.cells + job.listed[job.order[piece.begin + k]];
    arrays.values[piece.begin + k] = k;
  }
}

/// An entry moves up by one for the end of each cell before its own.
__global__ void __launch_bounds__(threads) list_cells(CellListJob job, SortArrays arrays, std::uint16_t* list) {
  const Piece piece = job.pieces[blockIdx.x];
  list += list_start(blockIdx.x, piece.begin, job.cells);
  for (int k = thread_id(); k < piece.end - piece.begin; k += threads) {
    const std::uint64_t cell = arrays.keys[piece.begin + k] - Index{blockIdx.x} * job.cells;
    list[k + cell] = static_cast<std::uint16_t>(arrays.values[piece.begin + k]);
  }
}

}  // namespace

cudaError_t copy_indices(cudaStream_t stream, DeviceView<const std::int32_t> source, int base, Indices relabel,
                         IndexTarget target) {
  return for_each_index(stream, source.rows * source.cols, CopyIndices{source, base, relabel, target});
}

cudaError_t gather_indices(cudaStream_t stream, Indices source, const int* places, Index count, IndexTarget target) {
  return for_each_index(stream, count, GatherIndices{source, places, target});
}

cudaError_t find_examples(cudaStream_t stream, Indices key, Index rows, int* examples) {
  return for_each_index(stream, rows, FindExamples{key, examples});
}

cudaError_t find_variation(cudaStream_t stream, Indices key, Index rows, const int* examples, const Indices* others,
                           int count, int* varies) {
  constexpr int rows_per_thread = 64;
  return launch(compare_with_examples, {stream, strided_grid(rows, threads * rows_per_thread), threads}, key, rows,
                examples, others, count, varies);
}

cudaError_t append_to_keys(cudaStream_t stream, const SortArrays& arrays, Index rows, Indices indices, Index levels,
                           bool first) {
  return for_each_index(stream, rows, AppendToKeys{arrays, indices, levels, first});
}

cudaError_t find_starts(cudaStream_t stream, const std::uint64_t* keys, Index rows, Index levels, int* starts) {
  return for_each_index(stream, levels + 1, FindStarts{keys, rows, starts});
}

cudaError_t set_group_keys(cudaStream_t stream, const SortArrays& arrays, const int* order, Index groups) {
  return for_each_index(stream, groups, SetGroupKeys{arrays, order});
}

cudaError_t set_cell_keys(cudaStream_t stream, const CellListJob& job, const SortArrays& arrays) {
  return launch(key_cells, {stream, static_cast<unsigned>(job.piece_count), threads}, job, arrays);
}

cudaError_t write_cell_list(cudaStream_t stream, const CellListJob& job, const SortArrays& arrays,
                            std::uint16_t* list) {
  return launch(list_cells, {stream, static_cast<unsigned>(job.piece_count), threads}, job, arrays, list);
}

}  // namespace gamhal::cuda::design
