// Copies of whole boxes of a matrix into shared memory, by the tensor memory accelerator. Needs compute capability 9.0.
#pragma once

#include "cuda/primitives/driver.hpp"
#include "cuda/primitives/ptx/phases.cuh"
#include "gamhal/view.hpp"

namespace gamhal::cuda::ptx {

/// A kernel takes it as a __grid_constant__ parameter.
using BoxMap = CUtensorMap;

/// A box has columns of 128 bytes, and in shared memory starts on a multiple of 1024. The 16-byte chunk i of its column
/// j is stored in place i ^ (j % 8).
inline constexpr int box_rows = 16;

/// For boxes of `box_cols` in a matrix whose columns are contiguous and start on 16 bytes.
inline cudaError_t map_boxes(DeviceView<const double> matrix, int box_cols, BoxMap& map) {
  static auto* const encode = driver_function<decltype(cuTensorMapEncodeTiled)>("cuTensorMapEncodeTiled");
  if (encode == nullptr) return cudaErrorNotSupported;
  const cuuint64_t sizes[] = {static_cast<cuuint64_t>(matrix.rows), static_cast<cuuint64_t>(matrix.cols)};
  const cuuint64_t column_bytes = static_cast<cuuint64_t>(matrix.col_stride) * sizeof(double);
  const cuuint32_t box[] = {box_rows, static_cast<cuuint32_t>(box_cols)};
  const cuuint32_t steps[] = {1, 1};
  // NOLINTNEXTLINE(cppcoreguidelines-pro-type-const-cast): the map is only read through.
  auto* const data = const_cast<double*>(matrix.data);
  const CUresult encoded = encode(&map, CU_TENSOR_MAP_DATA_TYPE_FLOAT64, 2, data, sizes, &column_bytes, box, steps,
                                  CU_TENSOR_MAP_INTERLEAVE_NONE, CU_TENSOR_MAP_SWIZZLE_128B,
                                  CU_TENSOR_MAP_L2_PROMOTION_L2_128B, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
  return encoded == CUDA_SUCCESS ? cudaSuccess : cudaErrorInvalidValue;
}

/// Starts copying the box whose corner is (top, left), with zeros for what lies outside the matrix. All its bytes are
/// counted at the barrier.
__device__ __forceinline__ void copy_box(double* shared, const BoxMap& map, int top, int left, PhaseBarrier& barrier) {
  asm volatile(
      "cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1, {%2, %3}], [%4];" ::"r"(
          shared_address_of(shared)),
      "l"(&map), "r"(top), "r"(left), "r"(shared_address_of(&barrier))
      : "memory");
}

}  // namespace gamhal::cuda::ptx
