// A 32 × 32 tile in a warp's registers, laid out so that it is both an operand and an accumulator of the tensor cores.
#pragma once

#include <cstdint>

#include "cuda/primitives/pack.cuh"
#include "cuda/primitives/ptx/memory.cuh"
#include "cuda/primitives/warp.cuh"
#include "cuda/qr/kernels/geometry.hpp"

namespace gamhal::cuda::qr {

__device__ __forceinline__ int lane_g() { return lane_id() / 4; }
__device__ __forceinline__ int lane_t() { return lane_id() % 4; }

/// Where a lane keeps one number about one column, the column is this.
__device__ __forceinline__ int lane_column() { return 8 * lane_t() + lane_g(); }

/// v[i][q][e] is the element in row 8 i + 2 t + e and column 8 q + g. A narrow tile has fewer groups q.
template <class T, int Groups = 4>
struct RegisterTile {
  T v[4][Groups][2];

  /// Calls `visit(element, row, column, q)`.
  template <class Visit>
  __device__ __forceinline__ void for_each(const Visit& visit) {
#pragma unroll
    for (int q = 0; q < Groups; ++q) {
#pragma unroll
      for (int i = 0; i < 4; ++i) {
#pragma unroll
        for (int e = 0; e < 2; ++e) visit(v[i][q][e], 8 * i + 2 * lane_t() + e, 8 * q + lane_g(), q);
      }
    }
  }

  __device__ __forceinline__ void scale(T factor) {
    for_each([&](T& value, int, int, int) { value *= factor; });
  }

  /// Turns the diagonal tile of a factored panel into the top of V.
  __device__ __forceinline__ void make_unit_lower() {
    for_each([](T& value, int row, int column, int) { value = row > column ? value : T(row == column); });
  }
};

/// A warp's tiles of one block column. The first `count` are in use, and the others are zero.
template <class T, int Groups = 4>
struct WarpTiles {
  RegisterTile<T, Groups> tiles[tiles_per_warp];
  int count;
};

template <class T>
using Pair = Pack<T, 2>;

/// At most `cluster_rows` × 32 elements of a matrix in global memory. Around them, loads see zeros and stores do
/// nothing.
template <class T>
class Window {
 public:
  using Value = std::remove_const_t<T>;

  /// From (row, column) of the member, to row `end`.
  __device__ Window(DeviceView<T> a, Index member, Index row, Index end, Index column)
      : data_(a.address(row, column, member)),
        row_stride_(a.row_stride),
        col_stride_(a.col_stride),
        rows_(static_cast<int>(end - row)),
        cols_(static_cast<int>(min(a.cols - column, Index{tile_size}))) {}

  [[nodiscard]] __device__ int rows() const { return rows_; }
  [[nodiscard]] __device__ int cols() const { return cols_; }
  [[nodiscard]] __device__ int tiles() const { return (rows_ + tile_size - 1) / tile_size; }

  template <int Groups>
  __device__ __forceinline__ void load(RegisterTile<Value, Groups>& tile, int index) const {
    tile = {};
    paired() ? visit_pairs(tile, index, Load{}) : visit_elements(tile, index, Load{});
  }

  template <int Groups>
  __device__ __forceinline__ void store(RegisterTile<Value, Groups>& tile, int index) const {
    if (index < tiles()) paired() ? visit_pairs(tile, index, Store{}) : visit_elements(tile, index, Store{});
  }

  /// Loads the tiles `first`, `first + step`, …. With no branch between them, all their loads are in flight at once.
  template <int Groups>
  __device__ __forceinline__ void load(WarpTiles<Value, Groups>& held, int first, int step) const {
    held = {};
    if (paired()) {
#pragma unroll
      for (int s = 0; s < tiles_per_warp; ++s) visit_pairs(held.tiles[s], first + s * step, Load{});
    } else {
#pragma unroll
      for (int s = 0; s < tiles_per_warp; ++s) visit_elements(held.tiles[s], first + s * step, Load{});
    }
#pragma unroll
    for (int s = 0; s < tiles_per_warp; ++s) held.count += first + s * step < tiles() ? 1 : 0;
  }

  /// The same for the tiles `last`, `last - step`, …, as far as there are any.
  template <int Groups, int Count>
  __device__ __forceinline__ void load_upward(RegisterTile<Value, Groups> (&held)[Count], int last, int step) const {
    const auto index = [&](int s) { return last < s * step ? tiles() : last - s * step; };
#pragma unroll
    for (auto& tile : held) tile = {};
    if (paired()) {
#pragma unroll
      for (int s = 0; s < Count; ++s) visit_pairs(held[s], index(s), Load{});
    } else {
#pragma unroll
      for (int s = 0; s < Count; ++s) visit_elements(held[s], index(s), Load{});
    }
  }

  template <int Groups>
  __device__ __forceinline__ void store(WarpTiles<Value, Groups>& held, int first, int step) const {
#pragma unroll
    for (int s = 0; s < tiles_per_warp; ++s) store(held.tiles[s], first + s * step);
  }

  /// For all the block's threads: starts bringing the window into L2.
  __device__ __forceinline__ void prefetch() const {
    const bool by_columns = row_stride_ == 1;
    for (int line = thread_id(); line < (by_columns ? cols_ : rows_); line += static_cast<int>(blockDim.x)) {
      const T* first = data_ + line * (by_columns ? col_stride_ : row_stride_);
      const auto begin = (reinterpret_cast<std::uintptr_t>(first) + 15) / 16 * 16;
      const auto end = reinterpret_cast<std::uintptr_t>(first + (by_columns ? rows_ : cols_)) / 16 * 16;
      if (begin < end) ptx::prefetch_bytes(begin, static_cast<int>(end - begin));
    }
  }

 private:
  struct Load {
    __device__ void operator()(Value& value, const T* source) const { value = *source; }
    __device__ void operator()(Value (&pair)[2], const T* source) const {
      const auto loaded = *reinterpret_cast<const Pair<Value>*>(source);
      pair[0] = loaded.v[0];
      pair[1] = loaded.v[1];
    }
  };

  struct Store {
    __device__ void operator()(Value value, Value* target) const { *target = value; }
    __device__ void operator()(const Value (&pair)[2], Value* target) const {
      *reinterpret_cast<Pair<Value>*>(target) = {pair[0], pair[1]};
    }
  };

  /// Whether the columns are made of whole, aligned pairs.
  [[nodiscard]] __device__ bool paired() const {
    return row_stride_ == 1 && ((col_stride_ | rows_) & 1) == 0 &&
           reinterpret_cast<std::uintptr_t>(data_) % sizeof(Pair<Value>) == 0;
  }

  template <int Groups, class Access>
  __device__ __forceinline__ void visit_pairs(RegisterTile<Value, Groups>& tile, int index, Access access) const {
    const int row = index * tile_size + 2 * lane_t();
#pragma unroll
    for (int q = 0; q < Groups; ++q) {
      T* top = data_ + row + (8 * q + lane_g()) * col_stride_;
      const int rows_left = 8 * q + lane_g() < cols_ ? rows_ - row : 0;
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        if (8 * i < rows_left) access(tile.v[i][q], top + 8 * i);
      }
    }
  }

  template <int Groups, class Access>
  __device__ __forceinline__ void visit_elements(RegisterTile<Value, Groups>& tile, int index, Access access) const {
    const int row = index * tile_size + 2 * lane_t();
#pragma unroll
    for (int q = 0; q < Groups; ++q) {
      T* element = data_ + row * row_stride_ + (8 * q + lane_g()) * col_stride_;
      const int rows_left = 8 * q + lane_g() < cols_ ? rows_ - row : 0;
#pragma unroll
      for (int k = 0; k < 8; ++k) {
        if (8 * (k / 2) + k % 2 < rows_left) access(tile.v[k / 2][q][k % 2], element);
        element += k % 2 == 0 ? row_stride_ : 7 * row_stride_;
      }
    }
  }

  T* data_;
  Index row_stride_;
  Index col_stride_;
  int rows_;
  int cols_;
};

}  // namespace gamhal::cuda::qr
