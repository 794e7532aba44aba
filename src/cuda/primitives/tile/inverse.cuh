// One tile of U = L⁻ᵀ. Each row of tiles of U solves U Lᵀ = I from left to right, apart from the others.
#pragma once

#include "cuda/primitives/tile/register_tile.cuh"
#include "cuda/primitives/tile/schedule.cuh"

namespace gamhal::cuda::tile {

/// The ring of `accumulate`, and then a diagonal tile.
template <class T, int Stages = full_stages>
inline constexpr std::size_t inverse_shared_bytes =
    sizeof(T) * Columns<T>::stride * (Pipeline<T, Stages>::columns + side);

template <class T>
__device__ Band<std::remove_const_t<T>> band_of(DeviceView<T> v) {
  return {v.data, static_cast<int>(v.col_stride), static_cast<int>(v.rows)};
}

/// Writes tile (row, col) of U, with zeros beyond L. `finished` counts the row's columns of tiles, and those to the
/// left must belong to blocks that are running or done. `add_products(sum, first, end)` adds U(row, k) L(col, k)ᵀ over
/// those k.
template <class T, int Stages = full_stages, class AddProducts>
__device__ __forceinline__ void solve_inverse_tile(DeviceView<const T> lower, int row, int col, int* finished,
                                                   DeviceView<T> target, const AddProducts& add_products) {
  const Index corner = Index{col} * side;
  const int size = extent(lower.rows, corner);
  const Columns<T> diagonal = Columns<T>{ptx::dynamic_shared<T>()}.from(Pipeline<T, Stages>::columns);
  start_gather<block_threads>(diagonal, lower.block(corner, corner, size, size), true);
  finish_loads();
  extend_with_identity(diagonal, size);
  invert_squares(diagonal, diagonal);

  RegisterTile<T> x{};
  for (int done = row; done < col;) {
    const int ready = wait_for(finished, done + 1, finished, done + 1);
    add_products(x, done, ready);
    done = ready;
  }
  x.for_each([&](T& value, int i, int j) { value = j < size ? static_cast<T>(row == col && i == j) - value : 0; });

  __syncthreads();
  solve_register_tile<AccurateProduct<T>>(x, diagonal, diagonal);
  x.for_each([&](T value, int i, int j) { *target.address(i, j) = value; });
  publish(finished, col + 1);
}

}  // namespace gamhal::cuda::tile
