// A tile in registers: each of four warps holds 16 whole rows, so a triangular solve needs no barrier.
#pragma once

#include "cuda/primitives/ptx/barriers.cuh"
#include "cuda/primitives/tile/band.cuh"
#include "cuda/primitives/tile/product.cuh"

namespace gamhal::cuda::tile {

template <class T>
struct RegisterTile {
  static constexpr int blocks = side / block;
  Fragment<T> f[blocks];

  [[nodiscard]] static __device__ int top() { return warp_id() * fragment_rows; }

  /// Calls `visit(value, row, col)` for each element that this lane holds, with its place in the tile.
  template <class Visit>
  __device__ __forceinline__ void for_each(const Visit& visit) {
#pragma unroll
    for (int b = 0; b < blocks; ++b) {
#pragma unroll
      for (int e = 0; e < 4; ++e) visit(f[b].v[e], top() + Fragment<T>::row(e), b * block + Fragment<T>::col(e));
    }
  }

  static __device__ __forceinline__ RegisterTile load(Columns<T> source) {
    RegisterTile loaded;
#pragma unroll
    for (int b = 0; b < blocks; ++b) loaded.f[b] = Fragment<T>::load(source, top(), b * block);
    return loaded;
  }

  template <int First = 0, int End = blocks>
  __device__ __forceinline__ void store(Columns<T> target) const {
#pragma unroll
    for (int b = First; b < End; ++b) f[b].store(target, top(), b * block);
  }
};

/// A long sum, whose error does not grow with its length even when its terms are alike. Every `block_columns` its
/// leading half of bits moves out of the running sum, which stays small. So it takes only half as many registers again.
template <class T>
class BlockedSum {
 public:
  static constexpr int block_columns = 256;

  RegisterTile<T> running{};

  /// As `settle`, for a sum that has only its first term.
  __device__ __forceinline__ void settle_first() {
    int k = 0;
    running.for_each([&](T& rest, int /*row*/, int /*col*/) {
      set_leading(k, rest);
      rest -= leading(k++);
    });
  }

  __device__ __forceinline__ void settle() {
    int k = 0;
    running.for_each([&](T& rest, int /*row*/, int /*col*/) {
      const T before = leading(k);
      set_leading(k, before + rest);
      rest += before - leading(k++);
    });
  }

  /// Leaves the whole sum in `running`.
  __device__ __forceinline__ void finish() {
    int k = 0;
    running.for_each([&](T& rest, int /*row*/, int /*col*/) { rest += leading(k++); });
#pragma unroll
    for (unsigned& word : words_) word = 0;
  }

 private:
  static constexpr bool fp64 = std::is_same_v<T, double>;

  [[nodiscard]] __device__ __forceinline__ T leading(int k) const {
    if constexpr (fp64) {
      return __hiloint2double(static_cast<int>(words_[k]), 0);
    } else {
      return __uint_as_float(k % 2 == 0 ? words_[k / 2] << 16U : words_[k / 2] & 0xffff0000U);
    }
  }

  __device__ __forceinline__ void set_leading(int k, T value) {
    if constexpr (fp64) {
      words_[k] = static_cast<unsigned>(__double2hiint(value));
    } else {
      words_[k / 2] = __byte_perm(words_[k / 2], __float_as_uint(value), k % 2 == 0 ? 0x3276 : 0x7610);
    }
  }

  unsigned words_[sizeof(RegisterTile<T>) / 2 / sizeof(unsigned)] = {};
};

/// sum += A Bᵀ over columns [first, end), in whole slabs. `reached(col)` is called once the columns before `col` are
/// in the sum. The block must be synchronized before. If B is the `same` as A, it is not loaded again.
template <class Product, int Threads, int Stages = full_stages, class T, class Operand, class AnyLift = NoLift,
          class Reached = Nothing>
__device__ __forceinline__ void accumulate(RegisterTile<typename Product::Value>& sum, Columns<T> ring,
                                           const Operand& a, const Operand& b, int first, int end,
                                           const AnyLift& lift = {}, const Reached& reached = {}, bool same = false) {
  using Value = typename Product::Value;
  constexpr int depth = Pipeline<T>::depth;
  const auto slab = [&](int col) {
    return ring.from(static_cast<int>(static_cast<unsigned>(col) / depth % Stages) * 2 * depth);
  };
  const auto start = [&](int col) {
    if (col < end) {
      a.template start<Threads>(slab(col), col);
      if (!same) b.template start<Threads>(slab(col).from(depth), col);
    }
    ptx::commit_copies();
  };
#pragma unroll 1
  for (int col = first - (Stages - 1) * depth; col < end; col += depth) {
    if (col >= first) {
      ptx::wait_copies<Stages - 2>();
      __syncthreads();
    }
    start(col + (Stages - 1) * depth);
    if (col < first) continue;
    const Columns<T> current = slab(col);
    const Columns<T> others = current.from(same ? 0 : depth);
#pragma unroll
    for (int k = 0; k < depth; k += block) {
      const auto rows = Fragment<Value>::load(current, RegisterTile<T>::top(), k);
#pragma unroll
      for (int j = 0; j < RegisterTile<T>::blocks; ++j) {
        Product::add(sum.f[j], rows, Square<Value>::load(others, j * block, k), lift);
      }
    }
    reached(col + depth);
  }
}

/// Puts the inverse of each diagonal square of L where `solve_register_tile` needs it. `inverses` may be L's own tile.
/// A thread works out one column, times its own pivot, so that nothing depends on the ratio of two rows' scales.
template <class T>
__device__ __forceinline__ void invert_squares(Columns<T> lower, Columns<T> inverses) {
  if (thread_id() >= side) return;
  const int left = thread_id() / block * block;
  const int unit = thread_id() % block;
  const Corner corner = inverse_square(left);
  const T pivot = lower(thread_id(), thread_id());
  const T reciprocal = T{1} / pivot;
  T w[block];
#pragma unroll
  for (int i = 0; i < block; ++i) w[i] = i == unit ? pivot : T{0};
#pragma unroll
  for (int j = 0; j < block; ++j) {
    w[j] *= __shfl_sync(all_lanes, reciprocal, j, block);
#pragma unroll
    for (int i = j + 1; i < block; ++i) w[i] = fma(-lower(left + i, left + j), w[j], w[i]);
  }
#pragma unroll
  for (int j = 0; j < block; ++j) inverses(corner.top + unit, corner.left + j) = w[j] * reciprocal;
}

/// Replaces X by X L⁻ᵀ. `inverses` holds those of L's diagonal squares, where `inverse_square` says. A product with an
/// inverse is not backward stable, so each is corrected once from its residual.
///
/// The steps from `First` to `End` read only those `block`s of L's columns, and finish those fragments of X. The
/// warp skips the `zero_columns` with which its rows start.
template <class Product, int First = 0, int End = side / block, class Value, class T, class AnyLift = NoLift>
__device__ __forceinline__ void solve_register_tile(RegisterTile<Value>& x, Columns<T> lower, Columns<T> inverses,
                                                    const AnyLift& lift = {}, int zero_columns = 0) {
  using Accurate = typename AccurateProduct<Value>::Prompt;
#pragma unroll
  for (int j = First; j < End; ++j) {
    if (j * block < zero_columns) continue;
    const Corner corner = inverse_square(j * block);
    const auto inverse = Square<Value>::load_transposed(inverses, corner.top, corner.left);
    Fragment<Value> solved{};
    Accurate::add(solved, x.f[j], inverse, lift);
    Accurate::add(x.f[j], -solved, Square<Value>::load(lower, j * block, j * block).lower(), lift);
    Accurate::add(solved, x.f[j], inverse, lift);
    x.f[j] = solved;
#pragma unroll
    for (int i = j + 1; i < RegisterTile<Value>::blocks; ++i) {
      const auto below = Square<Value>::load(lower, i * block, j * block);
      if (i == j + 1) {
        Product::Prompt::add(x.f[i], -solved, below, lift);
      } else {
        Product::add(x.f[i], -solved, below, lift);
      }
    }
  }
}

/// By the first four warps: writes L⁻ᵀ. Each row is solved times its own pivot, so that nothing depends on the ratio of
/// two rows' scales. The warps must be synchronized before, and are not after.
template <class T>
__device__ __forceinline__ void invert(Columns<T> lower, Columns<T> target) {
  invert_squares(lower, target);
  ptx::wait_at<1>(block_threads);
  RegisterTile<T> x;
  x.for_each([&](T& value, int row, int col) { value = row == col ? lower(row, row) : T{0}; });
  solve_register_tile<AccurateProduct<T>>(x, lower, target, NoLift{}, x.top());
  x.for_each([&](T& value, int row, int /*col*/) { value *= T{1} / lower(row, row); });
  ptx::wait_at<1>(block_threads);
  x.store(target);
}

/// X Xᵀ on and below the diagonal of a tile: ten pairs of fragments, dealt out to the four warps.
template <class T>
class LowerGram {
 public:
  /// Adds the products of columns [first, end) of X.
  template <class Product, class Rows>
  __device__ __forceinline__ void add(Columns<T> x, int first, int end, const Rows& tiny) {
    for_pairs([&](Fragment<T>(&sums)[2], int top, int left) {
      const auto lift = tiny.at(top);
#pragma unroll
      for (int col = first; col < end; col += block) {
        const auto rows = Fragment<T>::load(x, top, col);
#pragma unroll
        for (int j = 0; j < 2; ++j) Product::add(sums[j], rows, Square<T>::load(x, left + j * block, col), lift);
      }
    });
  }

  __device__ __forceinline__ void subtract_from(Columns<T> target) {
    for_pairs([&](Fragment<T>(&sums)[2], int top, int left) {
      const Fragment<T> before[2] = {Fragment<T>::load(target, top, left),
                                     Fragment<T>::load(target, top, left + block)};
#pragma unroll
      for (int j = 0; j < 2; ++j) (before[j] - sums[j]).store(target, top, left + j * block);
    });
  }

 private:
  static constexpr int warps = block_threads / warp_size;
  static constexpr int pairs = warps * (warps + 1) / 2;
  static constexpr int share = (pairs + warps - 1) / warps;

  template <class Visit>
  __device__ __forceinline__ void for_pairs(const Visit& visit) {
#pragma unroll
    for (int k = 0; k < share; ++k) {
      const int number = k * warps + warp_id() % warps;
      const int band = (number >= 1 ? 1 : 0) + (number >= 3 ? 1 : 0) + (number >= 6 ? 1 : 0);
      if (number < pairs) visit(sums_[k], band * fragment_rows, (number - band * (band + 1) / 2) * fragment_rows);
    }
  }

  Fragment<T> sums_[share][2] = {};
};

}  // namespace gamhal::cuda::tile
