// A matrix of one or two tiles a side that a block keeps in shared memory: its load, its status and its
// log-determinant.
#pragma once

#include "cuda/cholesky/kernels/small.hpp"
#include "cuda/primitives/report.cuh"
#include "cuda/primitives/tile/diagonal.cuh"
#include "cuda/primitives/tile/substitute.cuh"

namespace gamhal::cuda {

template <class T, int Tiles, int Threads>
class SmallMember {
  static constexpr int side = tile::side;

 public:
  /// Tiles (0, 0), (1, 0) and (1, 1) come first in the dynamic shared memory.
  static constexpr int tile_columns = (2 * Tiles - 1) * side;
  using Vector = tile::WarpVector<T>[Tiles];

  __device__ explicit SmallMember(const SmallJob<T>& job)
      : job_(job), member_(blockIdx.x), n_(static_cast<int>(job.lower.rows)), shared_{ptx::dynamic_shared<T>()} {}

  __device__ __forceinline__ void start_load(DeviceView<const T> source) const {
    for_tiles([&](tile::Columns<T> to, int row, int col) {
      const auto from = source.member(member_).block(row * side, col * side, size(row), size(col));
      tile::start_gather<Threads>(to, from, row == col);
    });
  }

  /// Synchronizes the block.
  __device__ __forceinline__ void finish_load() const {
    tile::finish_loads();
    tile::extend_with_identity(diagonal(Tiles - 1), size(Tiles - 1));
  }

  /// Sets the member's status. NaN or infinity in the input stays in its place in L, so the input is searched only when
  /// L is bad.
  __device__ __forceinline__ void judge(bool all_finite) const {
    if (thread_id() == 0) job_.reporter.members[member_] = 0;
    if (__syncthreads_or(all_finite && (thread_id() >= n_ || pivot(thread_id()) > 0) ? 0 : 1) == 0) return;

    int first_bad = n_;
    for_tiles([&](tile::Columns<T> factor, int row, int col) {
      if (tile::row_is_bad<Threads>(factor, size(row), row == col))
        first_bad = min(first_bad, row * side + thread_id() % side);
    });
    first_bad = block_reduce(first_bad, [](int a, int b) { return min(a, b); });
    if (first_bad == n_) return;
    bool finite = true;
#pragma unroll 1
    for (int e = thread_id(); e < n_ * n_; e += Threads) {
      if (e % n_ >= e / n_) finite = isfinite(*job_.a.address(e % n_, e / n_, member_)) && finite;
    }
    const StatusWord word = __syncthreads_or(finite ? 0 : 1) == 0
                                ? status_word::factor_failure(Errc::not_positive_definite, first_bad)
                                : status_word::factor_failure(Errc::not_finite);
    if (thread_id() == 0) report(job_.reporter, member_, word);
  }

  /// The pivots, for the warp that sums their logarithms.
  __device__ void read_pivots(Vector& pivots) const {
    for_rows(pivots, [&](T& value, int i) { value = i < n_ ? pivot(i) : T{1}; });
  }

  /// By one warp.
  __device__ void write_logdet(Vector& pivots) const {
    double sum = 0;
    for_rows(pivots, [&](T value, int /*i*/) { sum += log(static_cast<double>(value)); });
    sum = warp_reduce(sum);
    if (lane_id() == 0) *job_.logdet.address(member_, 0) = 2 * sum;
  }

  [[nodiscard]] __device__ int size(int t) const { return min(side, n_ - t * side); }
  [[nodiscard]] __device__ tile::Columns<T> diagonal(int t) const { return shared_.from(2 * t * side); }
  [[nodiscard]] __device__ tile::Columns<T> below() const { return shared_.from(side); }
  /// What follows the tiles.
  [[nodiscard]] __device__ tile::Columns<T> spare() const { return shared_.from(tile_columns); }
  [[nodiscard]] __device__ T pivot(int i) const { return diagonal(i / side)(i % side, i % side); }
  [[nodiscard]] __device__ T* stored(int row, int col) const {
    return job_.lower.address(row * side, col * side, member_);
  }
  [[nodiscard]] __device__ int leading() const { return static_cast<int>(job_.lower.col_stride); }

  template <class Visit>
  __device__ __forceinline__ void for_tiles(const Visit& visit) const {
#pragma unroll 1
    for (int t = 0; t < 2 * Tiles - 1; ++t) visit(shared_.from(t * side), (t + 1) / 2, t / 2);
  }

  template <class Visit>
  static __device__ __forceinline__ void for_rows(Vector& r, const Visit& visit) {
#pragma unroll
    for (int k = 0; k < 2 * Tiles; ++k) visit(r[k / 2].v[k % 2], tile::WarpVector<T>::index(k));
  }

 private:
  const SmallJob<T>& job_;
  Index member_;
  int n_;
  tile::Columns<T> shared_;
};

}  // namespace gamhal::cuda
