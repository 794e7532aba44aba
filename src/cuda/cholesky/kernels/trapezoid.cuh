// The tiles of a batch of lower trapezoids, one for each block of an update kernel.
#pragma once

#include <algorithm>

#include "cuda/primitives/lower_place.cuh"
#include "cuda/primitives/sizes.hpp"

namespace gamhal::cuda::trapezoid {

inline constexpr int side = 128;

/// Blocks go down strips of this many columns of tiles, so that those which run together share their operands in the L2
/// cache.
inline constexpr int strip_tiles = 8;

constexpr int tiles_over(Index length) { return static_cast<int>(ceil_div(length, side)); }
/// The tiles on or below the diagonal, in the first columns.
constexpr int tiles_in(int rows, int cols) { return cols * rows - cols * (cols - 1) / 2; }

template <class T>
dim3 grid_for(DeviceView<T> c) {
  return {static_cast<unsigned>(c.batch * tiles_in(tiles_over(c.rows), tiles_over(c.cols)))};
}

/// This block's tile.
template <class T>
struct Tile {
  int member;
  int top;
  int left;
  DeviceView<T> view;

  __device__ explicit Tile(DeviceView<T> c) {
    const int rows = tiles_over(c.rows);
    const int cols = tiles_over(c.cols);
    member = static_cast<int>(blockIdx.x) / tiles_in(rows, cols);
    int number = static_cast<int>(blockIdx.x) % tiles_in(rows, cols);
    int corner = 0;
    while (corner + strip_tiles < cols && number >= tiles_in(rows, corner + strip_tiles)) corner += strip_tiles;
    number -= tiles_in(rows, corner);
    const int width = min(strip_tiles, cols - corner);
    const int below = number - tiles_in(width, width);
    const LowerPlace place =
        below < 0 ? LowerPlace::numbered(number) : LowerPlace{width + below / width, below % width};
    top = (corner + place.row) * side;
    left = (corner + place.col) * side;
    view = c.member(member).block(top, left, std::min(Index{side}, c.rows - top), std::min(Index{side}, c.cols - left));
  }
};

}  // namespace gamhal::cuda::trapezoid
