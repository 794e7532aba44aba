// Stands in for the header of this name in src. A box lands at once.
#pragma once

#include <cstdint>

#include "cuda/primitives/ptx/memory.cuh"
#include "cuda/primitives/ptx/phases.cuh"
#include "gamhal/view.hpp"

namespace gamhal::cuda::ptx {

struct BoxMap {
  DeviceView<const double> matrix;
  int box_cols;
};

inline constexpr int box_rows = 16;

inline cudaError_t map_boxes(DeviceView<const double> matrix, int box_cols, BoxMap& map) {
  map = {matrix, box_cols};
  const bool aligned = reinterpret_cast<std::uintptr_t>(matrix.data) % 16 == 0 && matrix.col_stride % 2 == 0;
  return aligned && matrix.row_stride == 1 && !matrix.empty() ? cudaSuccess : cudaErrorInvalidValue;
}

inline void copy_box(double* shared, const BoxMap& map, int top, int left, PhaseBarrier& barrier) {
  if (shared_address_of(shared) % 1024 != 0) emulator::fail("a misaligned box");
  for (int j = 0; j < map.box_cols; ++j) {
    for (int i = 0; i < box_rows; ++i) {
      const bool inside = top + i < map.matrix.rows && left + j < map.matrix.cols;
      shared[j * box_rows + (i ^ j % 8 * 2)] = inside ? *map.matrix.address(top + i, left + j) : 0;
    }
  }
  barrier.count_bytes(map.box_cols * box_rows * int{sizeof(double)});
}

}  // namespace gamhal::cuda::ptx
