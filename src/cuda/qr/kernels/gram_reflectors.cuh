// The reflectors of a well-conditioned panel P of 32 columns, from its Gram matrix and its top tile, by one block.
//
// As in qr_gram_panel.cu, R is the Cholesky factor of PᵀP with geqrf's signs, and P − [R; 0] = V U. With V₁ the top
// tile of V, the T of the block reflector is −U R⁻¹ V₁⁻ᵀ. Every rank has the same input, and so gets the same bits.
#pragma once

#include "cuda/qr/kernels/halves.cuh"
#include "cuda/qr/kernels/reflector.cuh"

namespace gamhal::cuda::qr {

/// Replaces a packed tile by its product with U⁻¹, for one warp. The divisor is a blocked square, with the inverses of
/// U's diagonal blocks, and the blocks of −U above them.
__device__ __forceinline__ void divide_tile(double* tile, double* divisor) {
  // rows[h][q][2 r + e] is in row 16 h + 8 r + g and column 8 q + 2 t + e.
  const auto entry = [&](int h, int q, int k) -> double& {
    return tile[Products<double>::within_block(lane_g(), 2 * lane_t() + k % 2) + 64 * (4 * q + 2 * h + k / 2)];
  };
  const auto add_product = [](double(&sums)[4], const double(&left)[4], const Pair<double>& right) {
    ptx::mma_16x8x8(sums, {left[0], left[2], left[1], left[3]}, right.v);
  };
  double rows[2][4][4];
#pragma unroll
  for (int k = 0; k < 32; ++k) rows[k / 4 % 2][k / 8][k % 4] = entry(k / 4 % 2, k / 8, k % 4);
#pragma unroll
  for (int q = 0; q < 4; ++q) {
    double x[2][4] = {};
    const Pair<double> inverse = block_pair(divisor, q, q);
#pragma unroll
    for (int h = 0; h < 2; ++h) add_product(x[h], rows[h][q], inverse);
#pragma unroll
    for (int later = q + 1; later < 4; ++later) {
      const Pair<double> negated = block_pair(divisor, q, later);
#pragma unroll
      for (int h = 0; h < 2; ++h) add_product(rows[h][later], x[h], negated);
    }
#pragma unroll
    for (int k = 0; k < 8; ++k) entry(k / 4, q, k % 4) = x[k / 4][k % 4];
  }
}

class GramReflectors {
 public:
  /// A thread's entries of a matrix: those in the lane's column, and in every fourth row from its quarter's on.
  using Rows = double[tile_size / half_warps];

  /// It works in four squares of shared memory. The sums of the two halves are at the start of the first and the third.
  __device__ GramReflectors(const Cluster<double>& cluster, double* squares) : cluster_(&cluster), squares_(squares) {}

  __device__ __forceinline__ void read_transposed_sum(Rows& rows) const {
#pragma unroll
    for (int r = 0; r < tile_size / half_warps; ++r) rows[r] = sum_at(lane_id(), half_warps * r + quarter());
  }

  __device__ __forceinline__ void read_packed(const double* tile, Rows& rows) const {
#pragma unroll
    for (int r = 0; r < tile_size / half_warps; ++r)
      rows[r] = tile[packed_index(half_warps * r + quarter(), lane_id())];
  }

  /// From PᵀP in the sums, with the columns scaled to norm 1: a quick test that ‖PᵀP − I‖ ≤ 3 in the Frobenius norm. So
  /// no eigenvalue is above 4. It ends with a block barrier.
  [[nodiscard]] __device__ __forceinline__ bool may_be_well_conditioned() const {
    constexpr double most_distance_squared = 9;
    constexpr double least_squares = 0x1p-600;
    const double squares = sum_at(lane_id(), lane_id());
    const double inverse_norm = ptx::rsqrt_estimate(squares);
    double distance = 0;
#pragma unroll
    for (int k = 0; k < 4; ++k) {
      const int i = row(k);
      const int j = column(k);
      const double norms = __shfl_sync(all_lanes, inverse_norm, i) * __shfl_sync(all_lanes, inverse_norm, j);
      const double entry = fma(sum_at(i, j), norms, i == j ? -1 : 0);
      distance = fma(entry, entry, distance);
    }
    const bool near = warp_reduce(distance) <= most_distance_squared / max_warps;
    return __syncthreads_and(near && squares > least_squares) != 0;
  }

  /// The first half has the `Rows` of PᵀP, and the second those of the top tile, whose elimination keeps one step
  /// behind. Gives whether no eigenvalue is below 1/3, and every column has enough below the diagonal not to need τ =
  /// 0.
  [[nodiscard]] __device__ __forceinline__ bool eliminate(Rows& rows) const {
    constexpr double most_on_diagonal = 1 - 0x1p-20;
    if (half() == 0) factor_gram(rows);
    ptx::halves_meet();
    if (half() == 1) factor_top(rows);
    const int diagonal = lane_id() * (tile_size + 1);
    const bool reflects = fabs(top_rows()[diagonal]) < most_on_diagonal * r_rows()[diagonal];
    return __all_sync(all_lanes, reflects && shifted_rows()[diagonal] > 0) != 0;
  }

  /// Then this makes the divisors, and −U as a packed tile. If `has_top`, that tile gets R and V₁, packed.
  /// Gives the τ of the lane's column, and ends with a block barrier.
  __device__ __forceinline__ double finish(double* top, bool has_top) const {
    const double alpha = top_rows()[lane_id() * (tile_size + 1)];
    const double norm = r_rows()[lane_id() * (tile_size + 1)];
    const double head = alpha + copysign(norm, alpha);
    const double normalizer = copysign(reciprocal(fabs(head)), head);
    double minus_u[4];
    double minus_r[4];
    double minus_v[4];
    double factors[4];
#pragma unroll
    for (int k = 0; k < 4; ++k) {
      const int i = row(k);
      const int j = column(k);
      const double of_row = __shfl_sync(all_lanes, normalizer, i);
      const double of_column = __shfl_sync(all_lanes, normalizer, j);
      const double entry = top_rows()[i * tile_size + j];
      const double r = r_rows()[i * tile_size + j];
      minus_r[k] = i > j ? 0 : of_row < 0 ? -r : r;
      minus_u[k] = i > j ? 0 : -entry - minus_r[k];
      minus_v[k] = i > j ? 0 : i == j ? -1 : -top_rows()[j * tile_size + i] * of_row;
      factors[k] = i > j ? entry * of_column : -minus_r[k];
    }
    ptx::block_sync();
    store(u_divisor(), minus_u);
    store(r_divisor(), minus_r);
    store(v_divisor(), minus_v);
    store_packed(t(), minus_u);
    if (has_top) store_packed(top, factors);
    ptx::block_sync();
    if (cluster_->warp() < 3) invert_diagonal_blocks(square(cluster_->warp()));
    ptx::block_sync();
    return fabs(head) / norm;
  }

  [[nodiscard]] __device__ double* u_divisor() const { return square(0); }
  [[nodiscard]] __device__ double* r_divisor() const { return square(1); }
  [[nodiscard]] __device__ double* v_divisor() const { return square(2); }  ///< V₁ᵀ.
  [[nodiscard]] __device__ double* t() const { return square(3); }          ///< Once it has been divided by R and V₁ᵀ.

 private:
  [[nodiscard]] __device__ int half() const { return half_of(*cluster_); }
  [[nodiscard]] __device__ int quarter() const { return quarter_of(*cluster_); }
  [[nodiscard]] __device__ double* square(int index) const { return squares_ + index * tile_elements; }
  [[nodiscard]] __device__ double sum_at(int i, int j) const {
    return squares_[j / half_columns * 2 * tile_elements + blocked_index(i, j % half_columns)];
  }

  /// Row by row: R with a positive diagonal; and each row of the three that are eliminated, as it was on becoming the
  /// pivot's.
  [[nodiscard]] __device__ double* r_rows() const { return square(0); }
  [[nodiscard]] __device__ double* gram_rows() const { return square(1); }
  [[nodiscard]] __device__ double* top_rows() const { return square(2); }
  [[nodiscard]] __device__ double* shifted_rows() const { return square(3); }

  /// Where the block shares a whole square, a thread has four entries of it.
  [[nodiscard]] __device__ int row(int k) const { return 8 * quarter() + 2 * lane_t() + k % 2; }
  [[nodiscard]] __device__ int column(int k) const { return half_columns * half() + 8 * (k / 2) + lane_g(); }
  [[nodiscard]] __device__ int first_block() const { return half() * half_elements + 64 * quarter(); }
  __device__ __forceinline__ void store(double* square, const double (&entries)[4]) const {
#pragma unroll
    for (int q = 0; q < 2; ++q) block_pair(square + first_block(), 0, q) = {entries[2 * q], entries[2 * q + 1]};
  }
  __device__ __forceinline__ void store_packed(double* tile, const double (&entries)[4]) const {
#pragma unroll
    for (int q = 0; q < 2; ++q) packed_pair(tile + first_block(), 0, q) = {entries[2 * q], entries[2 * q + 1]};
  }

  __device__ __forceinline__ static double inverse_root(double x) {
    const double estimate = ptx::rsqrt_estimate(x);
    const double error = fma(-x * estimate, estimate, 1.0);
    return fma(fma(error, 3.0 / 8, 0.5), error * estimate, estimate);
  }

  /// Calls `step(r, j)` for each pivot j, once its row is in `history`. That came from register r, which is a constant.
  /// `before(r, j)` comes before the barrier.
  template <class Before, class Step>
  __device__ __forceinline__ void for_pivots(const Rows& rows, double* history, const Before& before,
                                             const Step& step) const {
#pragma unroll
    for (int r = 0; r < tile_size / half_warps; ++r) {
#pragma unroll 1
      for (int j = half_warps * r; j < half_warps * (r + 1); ++j) {
        if (j == half_warps * r + quarter()) history[j * tile_size + lane_id()] = rows[r];
        before(r, j);
        ptx::halves_meet();
        step(r, j);
      }
    }
  }

  /// PᵀP less a third of its diagonal is eliminated too, since its pivots are all positive just if the eigenvalues are
  /// above 1/3. Entries above the pivot's row or left of its column are not needed again, and may become anything.
  __device__ __forceinline__ void factor_gram(Rows& rows) const {
    Rows shifted;
#pragma unroll
    for (int k = 0; k < tile_size / half_warps; ++k)
      shifted[k] = rows[k] * (half_warps * k + quarter() == lane_id() ? 2.0 / 3 : 1);
    const auto post_shifted = [&](int r, int j) {
      if (j == half_warps * r + quarter()) shifted_rows()[j * tile_size + lane_id()] = shifted[r];
    };
    for_pivots(rows, gram_rows(), post_shifted, [&](int first, int j) {
      const double* pivots = gram_rows() + j * tile_size;
      const double* shifted_pivots = shifted_rows() + j * tile_size;
      const double inverse = inverse_root(pivots[j]);
      const double r = pivots[lane_id()] * inverse;
      const double multiple = r * inverse;
      const double rough_inverse = ptx::rsqrt_estimate(shifted_pivots[j]);
      const double shifted_multiple = shifted_pivots[lane_id()] * rough_inverse * rough_inverse;
#pragma unroll
      for (int k = 0; k < tile_size / half_warps; ++k) {
        if (k < first) continue;
        rows[k] = fma(-pivots[half_warps * k + quarter()], multiple, rows[k]);
        shifted[k] = fma(-shifted_pivots[half_warps * k + quarter()], shifted_multiple, shifted[k]);
      }
      if (quarter() == 0) r_rows()[j * tile_size + lane_id()] = r;
    });
  }

  /// A column stays as it was on becoming the pivot's.
  __device__ __forceinline__ void factor_top(Rows& rows) const {
    Rows column;
    const auto share_column = [&](int first, int j) {
#pragma unroll
      for (int k = 0; k < tile_size / half_warps; ++k) {
        if (k >= first) column[k] = __shfl_sync(all_lanes, rows[k], j);
      }
    };
    for_pivots(rows, top_rows(), share_column, [&](int first, int j) {
      const double* pivots = top_rows() + j * tile_size;
      const double* r = r_rows() + j * tile_size;
      const double u = fma(copysign(1.0, pivots[j]), pivots[lane_id()], r[lane_id()]);
      const double multiple = (lane_id() > j ? u : 0) * reciprocal(fabs(pivots[j]) + r[j]);
#pragma unroll
      for (int k = 0; k < tile_size / half_warps; ++k) {
        if (k >= first) rows[k] = fma(-column[k], multiple, rows[k]);
      }
    });
  }

  /// From −U, for one warp. A lane has one row of an inverse X, since it is X U − I that must be small.
  __device__ __forceinline__ static void invert_diagonal_blocks(double* divisor) {
    double* block = divisor + lane_id() / 8 * 5 * 64;
    const int i = lane_id() % 8;
    const double own_inverse = -copysign(reciprocal(fabs(block[9 * i])), block[9 * i]);
    double x[8];
#pragma unroll
    for (int k = 0; k < 8; ++k) {
      double sum = k == i ? 1 : 0;
#pragma unroll
      for (int l = 0; l < k; ++l) sum = fma(x[l], block[8 * k + l], sum);
      x[k] = sum * __shfl_sync(all_lanes, own_inverse, k, 8);
    }
    __syncwarp();
#pragma unroll
    for (int k = 0; k < 8; ++k) block[8 * k + i] = x[k];
  }

  const Cluster<double>* cluster_;
  double* squares_;
};

}  // namespace gamhal::cuda::qr
