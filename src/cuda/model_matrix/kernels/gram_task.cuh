// What a block of the Gram kernel works on, and the slab in which it holds X.
#pragma once

#include "cuda/model_matrix/kernels/gram.hpp"
#include "cuda/model_matrix/kernels/shape.hpp"
#include "cuda/primitives/carried_sums.cuh"
#include "cuda/primitives/lower_place.cuh"
#include "cuda/primitives/pack.cuh"
#include "cuda/primitives/slab_ring.cuh"

namespace gamhal::cuda::gram {

/// A lane's four rows of one column.
using Terms = Pack<double, 4>;

inline constexpr int groups = 4;
inline constexpr int bands = side / 8;  ///< Of eight columns, in a group.

/// Four groups of 16 rows × 64 columns, each laid out as a box of ptx/tensor_copy.cuh.
struct Slab {
  double x[groups][side * depth];
  double vectors[2][groups][depth];  ///< The weights, and the response.

  static __device__ int place(int row, int col) { return col * depth + (row ^ col % 8 * 2); }

  /// This lane's terms of its column in the band that starts at `col`.
  [[nodiscard]] __device__ Terms band(int group, int col) const {
    const auto pair = [&](int row) {
      return *reinterpret_cast<const Pack<double>*>(&x[group][col * depth + place(row, lane_id() / 4)]);
    };
    const Pack<double> first = pair(lane_id() % 4 * 4);
    const Pack<double> second = pair(lane_id() % 4 * 4 + 2);
    return {{first.v[0], first.v[1], second.v[0], second.v[1]}};
  }
  [[nodiscard]] __device__ Terms vector(int which, int group) const {
    return *reinterpret_cast<const Terms*>(&vectors[which][group][lane_id() % 4 * 4]);
  }
};

inline constexpr int threads = 256;  ///< That multiply.
/// Of the widest share: two bands of a triangle of two groups, and XᵀWz.
inline constexpr int most_fragments = 2 * bands + 3;

using Ring = SlabRing<Slab, 1024, 4, CarriedSums<most_fragments, threads>>;

/// Tasks on the diagonal take longer, so they come last, where they do not put later blocks out of step.
struct Task {
  int fold;
  bool diagonal;
  int split;
  int low;    ///< The first tile of groups 0 and 1,
  int high;   ///< and of groups 2 and 3.
  int slabs;  ///< Every `splits`-th, from number `split` on.

  __device__ explicit Task(const GramJob& job) : fold(gram::fold(job.x.cols)) {
    const auto on = static_cast<int>(diagonal_tasks(job.x.cols));
    const auto below = static_cast<int>(tasks(job.x.cols)) - on;
    int rest = static_cast<int>(blockIdx.x);
    diagonal = rest >= below * job.splits;
    if (diagonal) rest -= below * job.splits;
    split = rest / (diagonal ? on : below);
    rest %= diagonal ? on : below;
    const auto square = LowerPlace::numbered(rest);  // Below the diagonal, rows start at 1.
    low = diagonal ? 4 * rest : 2 * square.col;
    high = diagonal ? low + (fold == 1 ? 2 : 0) : 2 * (square.row + 1);
    slabs = static_cast<int>(ceil_div(ceil_div(job.x.rows, fold * depth) - split, job.splits));
  }

  [[nodiscard]] __device__ int tile(int group) const { return (group < 2 ? low : high) + (fold < 4 ? group % 2 : 0); }
  /// Which of the slab's `fold` sets of rows the group holds.
  [[nodiscard]] __device__ int set(int group) const { return group * fold / groups; }
  [[nodiscard]] __device__ double* part(const GramJob& job, int group) const {
    return job.parts + (split * fold + set(group)) * part_elements(job.x.cols);
  }
};

}  // namespace gamhal::cuda::gram
