// A tile times a vector, by the first four warps of a block, for a chain of such products.
#pragma once

#include "cuda/primitives/ptx/barriers.cuh"
#include "cuda/primitives/tile/register_tile.cuh"

namespace gamhal::cuda::tile {

/// Which part of a tile, after any transposition, may be other than zero.
enum class Part : std::uint8_t { whole, lower, upper };

template <Part Kept, bool Transposed, class T>
__device__ __forceinline__ RegisterTile<T> load_part(Columns<T> source) {
  const int top = RegisterTile<T>::top();
  RegisterTile<T> m{};
#pragma unroll
  for (int j = 0; j < RegisterTile<T>::blocks; ++j) {
    const int band = j * block / fragment_rows * fragment_rows;
    if (Kept != Part::whole && (Kept == Part::lower ? band > top : band < top)) continue;
    if constexpr (Transposed) {
      const auto upper = Square<T>::load_transposed(source, j * block, top);
      const auto lower = Square<T>::load_transposed(source, j * block, top + block);
      m.f[j] = {{upper.v[0], upper.v[1], lower.v[0], lower.v[1]}};
    } else {
      m.f[j] = Fragment<T>::load(source, top, j * block);
    }
  }
  return m;
}

/// A vector is held by the threads, each element by two.
template <class T>
class VectorProducts {
 public:
  [[nodiscard]] static __device__ int index() { return RegisterTile<T>::top() + Fragment<T>::row(lane_id() % 2 * 2); }
  /// True in one of the two.
  [[nodiscard]] static __device__ bool leads() { return lane_id() % 4 < 2; }

  /// Synchronizes the four warps.
  [[nodiscard]] __device__ __forceinline__ T times(const RegisterTile<T>& m, T element) {
    __shared__ Pack<T, 2> vectors[2][side / 2];
    turn_ = 1 - turn_;
    if (leads()) vectors[turn_][index() / 2].v[index() % 2] = element;
    ptx::wait_at<1>(block_threads);
    T sums[4] = {};
#pragma unroll
    for (int j = 0; j < RegisterTile<T>::blocks; ++j) {
      const Pack<T, 2> x = vectors[turn_][j * block / 2 + lane_id() % 4];
#pragma unroll
      for (int e = 0; e < 4; ++e) sums[e] = fma(m.f[j].v[e], x.v[e % 2], sums[e]);
    }
    const T rows[2] = {sums[0] + sums[1], sums[2] + sums[3]};
    const bool odd = lane_id() % 2 == 1;
    const T pair = (odd ? rows[1] : rows[0]) + __shfl_xor_sync(all_lanes, odd ? rows[0] : rows[1], 1);
    return pair + __shfl_xor_sync(all_lanes, pair, 2);
  }

 private:
  int turn_ = 0;
};

}  // namespace gamhal::cuda::tile
