// Sixteen rows of a wide panel in a warp's registers, and their products with a square in shared memory.
#pragma once

#include <algorithm>
#include <cstdint>

#include "cuda/primitives/ptx/mma.cuh"
#include "cuda/qr/kernels/register_tile.cuh"

namespace gamhal::cuda::qr {

inline constexpr int wide_groups = wide_size / 8;
inline constexpr int warp_rows = 16;

/// Where shared memory keeps a row of a column that has `Rows` of them. The twist avoids bank conflicts.
template <int Rows>
__device__ __forceinline__ int twisted(int row, int column) {
  return column * Rows + (row ^ (column % 2 * 8));
}

/// The 8 × 8 block (i, q) of a twisted square, as a right operand.
__device__ __forceinline__ Pair<double> square_block(const double* square, int i, int q) {
  return *reinterpret_cast<const Pair<double>*>(square + twisted<wide_size>(8 * i + 2 * lane_t(), lane_g()) +
                                                8 * q * wide_size);
}

/// 16 × 8 elements, as an accumulator: v[2 r + e] is in row 2 g + r and column 2 t + e.
struct Group {
  double v[4];

  __device__ __forceinline__ void add_product(const Group& left, const Pair<double>& right) {
    ptx::mma_16x8x8(v, {left.v[0], left.v[2], left.v[1], left.v[3]}, right.v);
  }
};

template <class T>
__host__ __device__ bool has_aligned_pairs(DeviceView<T> a) {
  return a.row_stride == 1 && (a.col_stride % 2 == 0 || a.cols == 1) && (a.batch_stride % 2 == 0 || a.batch == 1) &&
         reinterpret_cast<std::uintptr_t>(a.data) % sizeof(Pair<double>) == 0;
}

/// The sixteen rows of one member from `top` on, less those above `first`. Outside them, loads see zeros and stores do
/// nothing.
template <class T>
class RowWindow {
 public:
  __device__ RowWindow(DeviceView<T> member, Index top, Index first = 0)
      : data_(member.address(top + 2 * lane_g(), 2 * lane_t())),
        row_stride_(member.row_stride),
        col_stride_(member.col_stride),
        cols_left_(static_cast<int>(member.cols) - 2 * lane_t()),
        paired_(has_aligned_pairs(member) && top >= first && top + warp_rows <= member.rows) {
    const Index row = top + 2 * lane_g();
    for (int r = 0; r < 2; ++r) has_row_[r] = row + r >= first && row + r < member.rows;
  }

  /// The groups of columns from `first` on.
  template <int Count>
  __device__ __forceinline__ void load(Group (&groups)[Count], int first = 0) const {
#pragma unroll
    for (Group& group : groups) group = {};
    visit(
        groups, first,
        [](double& upper, double& lower, const T* source) {
          const auto pair = *reinterpret_cast<const Pair<double>*>(source);
          upper = pair.v[0];
          lower = pair.v[1];
        },
        [](double& value, const T* source) { value = *source; });
  }

  template <int Count>
  __device__ __forceinline__ void store(Group (&groups)[Count], int first = 0) const {
    visit(
        groups, first,
        [](double upper, double lower, T* target) { *reinterpret_cast<Pair<double>*>(target) = {upper, lower}; },
        [](double value, T* target) { *target = value; });
  }

 private:
  template <int Count, class OnPair, class OnElement>
  __device__ __forceinline__ void visit(Group (&groups)[Count], int first, OnPair on_pair, OnElement on_element) const {
    T* column = data_ + 8 * first * col_stride_;
    const int cols_left = cols_left_ - 8 * first;
    if (paired_) {
#pragma unroll
      for (int k = 0; k < 2 * Count; ++k) {
        if (8 * (k / 2) + k % 2 < cols_left) on_pair(groups[k / 2].v[k % 2], groups[k / 2].v[2 + k % 2], column);
        column += k % 2 == 0 ? col_stride_ : 7 * col_stride_;
      }
      return;
    }
#pragma unroll
    for (int k = 0; k < 2 * Count; ++k) {
#pragma unroll
      for (int r = 0; r < 2; ++r) {
        if (8 * (k / 2) + k % 2 < cols_left && has_row_[r]) {
          on_element(groups[k / 2].v[2 * r + k % 2], column + r * row_stride_);
        }
      }
      column += k % 2 == 0 ? col_stride_ : 7 * col_stride_;
    }
  }

  T* data_;
  Index row_stride_;
  Index col_stride_;
  int cols_left_;
  bool paired_;
  bool has_row_[2];
};

/// Kernels that write rows have this many times the blocks of those that sum them.
inline constexpr Index row_share_waves = 12;

/// How the blocks of a kernel share the rows of a panel, a warp taking sixteen at a time.
struct RowShare {
  static constexpr int warps = 4;
  static constexpr int threads = warps * warp_size;
  int turns;
  unsigned blocks;

  /// A block first reads a square, so it takes several turns, if that leaves enough blocks to even out the last wave.
  static RowShare of(Index rows, Index wanted_blocks) {
    constexpr Index most_turns = 8;
    const Index units = ceil_div(rows, warps * warp_rows);
    const Index turns = std::clamp<Index>(units / wanted_blocks, 1, most_turns);
    return {static_cast<int>(turns), static_cast<unsigned>(ceil_div(units, turns))};
  }

  /// Calls `visit(top)`. Blocks start from the bottom, where the sums before them left rows in the cache.
  template <class Visit>
  __device__ __forceinline__ void for_rows(unsigned block, Index rows, const Visit& visit) const {
    Index top = (Index{blocks - 1 - block} * turns * warps + warp_id()) * warp_rows;
#pragma unroll 1
    for (int turn = 0; turn < turns && top < rows; ++turn, top += warps * warp_rows) visit(top);
  }
};

}  // namespace gamhal::cuda::qr
