// Products of two bands of 128 rows of an fp32 factor, from their fp16 halves, by two warpgroups. Needs sm_90a.
//
// One load serves all three products of split halves. The tensor cores truncate as they accumulate, so they then sum
// only one slab, the small products first. While the other warpgroup multiplies, ordinary additions carry that sum on.
#pragma once

#include "cuda/cholesky/kernels/halves.hpp"
#include "cuda/primitives/ptx/half_fragments.cuh"
#include "cuda/primitives/ptx/tensor_copy.cuh"
#include "cuda/primitives/ptx/warpgroup.cuh"
#include "cuda/primitives/warp.cuh"

namespace gamhal::cuda::half_boxes {

inline constexpr int side = 128;
/// The halves are copied as if each four were a double, so that a row of the factor is a column of a box.
inline constexpr int halves_in_double = sizeof(double) / sizeof(HalfBits);
inline constexpr int depth = ptx::box_rows * halves_in_double;
inline constexpr int sum_count = side / 2;  ///< For each thread.

/// One map serves all the members.
struct Maps {
  ptx::BoxMap halves[2];
  int member_rows[2];  ///< From one member of each half to the next.

  /// They are row-major with 16-byte aligned rows, and a whole number of rows from member to member. The low halves may
  /// be absent.
  cudaError_t make(DeviceView<const HalfBits> high, DeviceView<const HalfBits> low) {
    const auto map = [&](DeviceView<const HalfBits> half, int k) {
      member_rows[k] = static_cast<int>(half.batch_stride / half.row_stride);
      const auto boxes = DeviceView<const double>::col_major(
          reinterpret_cast<const double*>(half.data), half.cols / halves_in_double,
          half.rows + (half.batch - 1) * member_rows[k], half.row_stride / halves_in_double);
      return ptx::map_boxes(boxes, side, halves[k]);
    };
    const cudaError_t status = map(high, 0);
    return status != cudaSuccess || low.data == nullptr ? status : map(low, 1);
  }
};

/// `depth` columns of the bands A and B: the high half, and if `Count` is 2 the low.
template <int Count>
struct Slab {
  using Box = double[side * ptx::box_rows];
  Box a[Count];
  Box b[Count];

  /// By one thread, which arrives at the barrier. Rows beyond a member meet only sums that are dropped.
  __device__ __forceinline__ void start(const Maps& maps, int member, int a_top, int b_top, int col,
                                        ptx::PhaseBarrier& full) {
    full.arrive_expecting(sizeof(Slab));
#pragma unroll
    for (int half = 0; half < Count; ++half) {
      const int first = member * maps.member_rows[half];
      ptx::copy_box(a[half], maps.halves[half], col / halves_in_double, first + a_top, full);
      ptx::copy_box(b[half], maps.halves[half], col / halves_in_double, first + b_top, full);
    }
  }

  /// sums += A Bᵀ, for this warp's 16 rows of A.
  __device__ __forceinline__ void multiply(float (&sums)[sum_count]) const {
    constexpr int steps = depth / 16;
    std::uint32_t rows[Count][steps][4];
    const int line = warp_id() * 16 + lane_id() % 16;
#pragma unroll
    for (int e = 0; e < Count * steps; ++e) {
      const int chunk = (e % steps * 2 + lane_id() / 16) ^ line % 8;
      ptx::load_half_blocks<false>(rows[e / steps][e % steps], &a[e / steps][line * ptx::box_rows + chunk * 2]);
      ptx::pin_operand(rows[e / steps][e % steps]);
    }
    const auto start = [&](int a_half, int b_half) {
      const std::uint32_t address = ptx::shared_address_of(b[b_half]) / 16;
#pragma unroll
      for (int step = 0; step < steps; ++step) ptx::start_product<false>(sums, rows[a_half][step], address + 2 * step);
    };
    ptx::pin_sums(sums);
    ptx::begin_products();
    if constexpr (Count == 2) {
      start(0, 1);
      start(1, 0);
    }
    start(0, 0);
    ptx::commit_products();
    ptx::wait_products<0>();
    ptx::pin_sums(sums);
  }
};

/// Subtracts a sum of products from its total. What that rounds away stays in the sum.
__device__ __forceinline__ void carry(float& total, float& sum) {
  constexpr float product_scale = half_scale * half_scale;
  const float after = fmaf(sum, -1 / product_scale, total);
  sum = fmaf(after - total, product_scale, sum);
  total = after;
}

}  // namespace gamhal::cuda::half_boxes
