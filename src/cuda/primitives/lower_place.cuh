// Numbering the places of a lower triangle.
#pragma once

namespace gamhal::cuda {

/// The k-th place on or below the diagonal, counting row by row.
struct LowerPlace {
  int row;
  int col;

  static __device__ LowerPlace numbered(int k) {
    auto row = static_cast<int>((sqrt(8.0 * k + 1) - 1) / 2);
    if (row * (row + 1) / 2 > k) --row;
    return {row, k - row * (row + 1) / 2};
  }
};

}  // namespace gamhal::cuda
