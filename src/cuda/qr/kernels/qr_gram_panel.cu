// A tall fp64 panel P, factored from its Gram matrix in a few passes over its rows.
//
// The Cholesky factor of PᵀP is the panel's R, up to the signs S of its rows. Householder QR is then the elimination
// P − [S R; 0] = V U, with each sign chosen as geqrf would. One block does that on the top square, and the
// other rows of V are those of P U⁻¹.
//
// Q would lose orthogonality as the square of the condition number, so this is done only if the columns are nearly
// orthogonal. If they are not, but a bound shows that P R⁻¹ will be, that replaces P for a second round, as in
// CholeskyQR2. Any other member is left for the Householder kernels.
#include "cuda/primitives/launch.cuh"
#include "cuda/qr/kernels/reflector.cuh"
#include "cuda/qr/kernels/wide.hpp"
#include "cuda/qr/kernels/wide_rows.cuh"

namespace gamhal::cuda::qr {
namespace {

/// The words of `GramPanel::factored`.
constexpr int refused = 0;
constexpr int one_round = 1;
constexpr int two_rounds = 2;

/// With the columns scaled to norm 1, and in the Frobenius norm: the most ‖PᵀP − I‖² for one round, which keeps the
/// eigenvalues above 1/3; and the most ‖R⁻¹‖² for two. RᵀR is within 2⁻⁴⁰ of PᵀP, so the second Gram matrix is within
/// 1/4 of I.
constexpr double most_distance_squared = 4.0 / 9;
constexpr double most_inverse_squared = 0x1p38;
/// Beyond this and its inverse, a column's squares are too near the ends of the range.
constexpr double most_squares = 0x1p600;
/// A column with more of its squares in the top square may have nothing to eliminate, and must then get τ = 0.
constexpr double most_in_top = 1 - 0x1p-20;

constexpr int side = 16;
constexpr int threads = side * side;
constexpr int per_side = wide_size / side;

/// An upper triangular U, as the tensor cores read it: −U, then the inverse of each 8 × 8 block of its diagonal.
struct alignas(16) Divisor {
  double negated[wide_elements];       ///< Twisted.
  double inverses[wide_groups][8][8];  ///< By column, then by row.
};
static_assert(sizeof(Divisor) <= divisor_elements * sizeof(double));

using SharedSquare = double[wide_size][wide_size + 1];

struct TopSpace {
  SharedSquare r;
  SharedSquare other;
  double row[2][wide_size];
  double column[2][wide_size];
  double norms[wide_size];
  double pivots[wide_size];
};

struct Round {
  GramPanel job;
  Divisor* divisors;
  bool second;
};

/// A square in the registers of a block. A thread has every sixteenth row and column.
struct Square {
  double v[per_side][per_side];

  static __device__ int row(int a) { return side * a + thread_id() % side; }
  static __device__ int column(int b) { return side * b + thread_id() / side; }

  /// Calls `visit(element, row, column)`.
  template <class Visit>
  __device__ __forceinline__ void for_each(const Visit& visit) {
#pragma unroll
    for (int k = 0; k < per_side * per_side; ++k)
      visit(v[k % per_side][k / per_side], row(k % per_side), column(k / per_side));
  }
};

/// Calls `step(a, j)` for each j below `width`. Row and column j are in registers a, which is a constant.
template <class Step>
__device__ __forceinline__ void for_pivots(int width, const Step& step) {
#pragma unroll
  for (int a = 0; a < per_side; ++a) {
#pragma unroll 1
    for (int j = side * a; j < min(width, side * (a + 1)); ++j) step(a, j);
  }
}

__device__ __forceinline__ double identity_at(int i, int k) { return i == k ? 1 : 0; }

/// Subtracts multiples of `row`, which is row j, from the rows below. `first` is the register that has it.
__device__ __forceinline__ void cholesky_step(Square& g, int first, int j, const double* row) {
  const double inverse = reciprocal(row[j]);
  double entries[per_side];
#pragma unroll
  for (int b = 0; b < per_side; ++b) entries[b] = row[Square::column(b)];
  const int k = Square::column(first);
  const double of_inverse = k < j ? entries[first] : identity_at(j, k);
  const bool upper = k >= Square::row(first);
#pragma unroll
  for (int a = 0; a < per_side; ++a) {
    if (a < first) continue;
    const double multiple = a > first || Square::row(a) > j ? -row[Square::row(a)] * inverse : 0;
#pragma unroll
    for (int b = 0; b < per_side; ++b) {
      if (b > first && b < a) continue;
      const double below = b == first ? of_inverse : 0;
      const double entry = b < first || b > a || (b == a && upper) ? entries[b] : below;
      g.v[a][b] = fma(multiple, entry, g.v[a][b]);
    }
  }
}

/// Replaces the upper triangle of G by R. The zeros below it undergo the same elimination, and so become R⁻ᵀ, whose
/// diagonal is left out.
__device__ __forceinline__ void cholesky(Square& g, int width, TopSpace& space) {
  for_pivots(width, [&](int first, int j) {
    double* row = space.row[j % 2];
    if (Square::row(first) == j) {
#pragma unroll
      for (int b = 0; b < per_side; ++b) row[Square::column(b)] = g.v[first][b];
    }
    __syncthreads();
    if (thread_id() == 0) space.pivots[j] = row[j];
    cholesky_step(g, first, j, row);
  });
  __syncthreads();
#pragma unroll
  for (int a = 0; a < per_side; ++a) {
    const double factor = Square::row(a) < width ? 1 / sqrt(space.pivots[Square::row(a)]) : 1;
#pragma unroll
    for (double& value : g.v[a]) value *= factor;
  }
}

/// Makes row j of U and column j of V, from that row and column in `space`, and subtracts their product.
__device__ __forceinline__ void reconstruction_step(Square& top, int first, int j, const TopSpace& space) {
  const double* row = space.row[j % 2];
  const double sign = copysign(1.0, row[j]);
  const double inverse = sign * reciprocal(space.r[j][j] + fabs(row[j]));
#pragma unroll
  for (int b = 0; b < per_side; ++b) {
    if (b < first) continue;
    const int k = Square::column(b);
    const bool in_u = b > first || k >= j;
    const double u = in_u ? fma(sign, space.r[j][k], row[k]) : 0;
#pragma unroll
    for (int a = 0; a < per_side; ++a) {
      if (a < first) continue;
      const int i = Square::row(a);
      const bool in_v = a > first || i > j;
      const double v = in_v ? space.column[j % 2][i] * inverse : 0;
      double& value = top.v[a][b];
      value = fma(-v, u, value);
      if (b == first && k == j && in_v) value = v;
      if (a == first && i == j && in_u) value = u;
    }
  }
}

/// Replaces the top square by V below the diagonal and U on and above it, given R in `space.r`. `space.pivots` gets
/// the β of each reflector.
__device__ __forceinline__ void reconstruct(Square& top, int width, TopSpace& space) {
  for_pivots(width, [&](int first, int j) {
#pragma unroll
    for (int k = 0; k < per_side; ++k) {
      if (k >= first && Square::row(first) == j) space.row[j % 2][Square::column(k)] = top.v[first][k];
      if (k >= first && Square::column(first) == j) space.column[j % 2][Square::row(k)] = top.v[k][first];
    }
    __syncthreads();
    if (thread_id() == 0) space.pivots[j] = -copysign(space.r[j][j], space.row[j % 2][j]);
    reconstruction_step(top, first, j, space);
  });
  __syncthreads();
}

/// From an upper triangle that the whole block has seen.
__device__ void write_divisor(const SharedSquare& u, Divisor& divisor) {
  for (int entry = thread_id(); entry < wide_elements; entry += threads) {
    const int i = entry % wide_size;
    const int k = entry / wide_size;
    divisor.negated[twisted<wide_size>(i, k)] = -u[i][k];
  }
  if (thread_id() >= wide_size) return;
  // Row by row, since it is X U − I that must be small.
  const int first = thread_id() / 8 * 8;
  const double own_inverse = 1 / u[thread_id()][thread_id()];
  double x[8];
#pragma unroll
  for (int k = 0; k < 8; ++k) {
    double sum = k == thread_id() % 8 ? 1 : 0;
#pragma unroll
    for (int i = 0; i < k; ++i) sum = fma(-x[i], u[first + i][first + k], sum);
    x[k] = sum * __shfl_sync(all_lanes, own_inverse, k, 8);
    divisor.inverses[first / 8][k][thread_id() % 8] = x[k];
  }
}

/// Whether every column is in range, and has something below the top square. Writes the columns' norms.
__device__ __forceinline__ bool columns_suit(const Square& g, const Square& top, TopSpace& space) {
  bool suits = true;
#pragma unroll
  for (int b = 0; b < per_side; ++b) {
    double in_top = 0;
#pragma unroll
    for (int a = 0; a < per_side; ++a) in_top = fma(top.v[a][b], top.v[a][b], in_top);
    in_top = warp_reduce<side>(in_top);
    if (Square::row(b) != Square::column(b)) continue;
    const double squares = g.v[b][b];
    suits = suits && squares < most_squares && squares > 1 / most_squares && in_top < most_in_top * squares;
    space.norms[Square::row(b)] = sqrt(squares);
    space.pivots[Square::row(b)] = rsqrt(squares);
  }
  return __syncthreads_and(suits) != 0;
}

/// R₂ R₁, of which the first is in `space.r` and the second in the divisor of the first round.
__device__ __forceinline__ void multiply_factors(const Divisor& divisor, TopSpace& space, Square& product) {
  product.for_each([&](double& value, int i, int k) {
    space.other[i][k] = -divisor.negated[twisted<wide_size>(i, k)];
    value = 0;
  });
  __syncthreads();
#pragma unroll 2
  for (int j = 0; j < wide_size; ++j) {
    product.for_each([&](double& value, int i, int k) { value = fma(space.r[i][j], space.other[j][k], value); });
  }
}

/// After `columns_suit`, which leaves the inverses of the norms in `space.pivots`.
__device__ __forceinline__ bool nearly_orthogonal(Square& g, const TopSpace& space) {
  double squares = 0;
  g.for_each([&](double value, int i, int k) {
    const double cosine = i < k ? value * space.pivots[i] * space.pivots[k] : 0;
    squares = fma(2 * cosine, cosine, squares);
  });
  return block_reduce(squares) <= most_distance_squared;
}

/// After `cholesky`. False if that broke down.
__device__ __forceinline__ bool inverse_is_bounded(Square& r, const TopSpace& space) {
  double squares = 0;
  r.for_each([&](double value, int i, int k) {
    const double entry = i < k ? 0 : space.norms[k] * (i == k ? 1 / value : value);
    squares = fma(entry, entry, squares);
  });
  return block_reduce(squares) <= most_inverse_squared;
}

/// After `reconstruct`: writes the top square and τ, and leaves U in `space.other`.
__device__ __forceinline__ void write_top(const GramPanel& job, Index member, Square& r, Square& top, TopSpace& space) {
  const int width = static_cast<int>(job.panel.cols);
  bool finite = true;
  const auto write = [&](double* target, double value) {
    *target = value;
    finite = finite && isfinite(value);
  };
  r.for_each([&](double value, int i, int k) {
    if (i <= k && k < width) write(job.panel.address(i, k, member), space.pivots[i] < 0 ? -value : value);
  });
  top.for_each([&](double value, int i, int k) {
    space.other[i][k] = i <= k && k < width ? value : identity_at(i, k);
    if (i > k && i < width) write(job.panel.address(i, k, member), value);
    if (i == k && i < width) write(job.tau.address(i, 0, member), -value / space.pivots[i]);
  });
  if (!finite) report_not_finite(job.status, member);
  __syncthreads();
}

/// Gives the member's rounds. Beyond the panel's width, G, R and U are the identity.
__device__ __forceinline__ int run_round(const Round& round, Index member, const double* gram, TopSpace& space) {
  const DeviceView<double> panel = round.job.panel.member(member);
  const int width = static_cast<int>(panel.cols);
  Divisor& divisor = round.divisors[member];
  Square r;
  Square top;
  r.for_each(
      [&](double& value, int i, int k) { value = i <= k && k < width ? gram[k * wide_size + i] : identity_at(i, k); });
  top.for_each([&](double& value, int i, int k) { value = i < width && k < width ? *panel.address(i, k) : 0; });
  if (!round.second && !columns_suit(r, top, space)) return refused;
  const bool last = round.second || nearly_orthogonal(r, space);

  cholesky(r, width, space);
  r.for_each([&](double value, int i, int k) { space.r[i][k] = i <= k ? value : 0; });
  __syncthreads();
  if (!last) {
    if (!inverse_is_bounded(r, space)) return refused;
    write_divisor(space.r, divisor);
    return two_rounds;
  }

  if (round.second) multiply_factors(divisor, space, r);
  reconstruct(top, width, space);
  write_top(round.job, member, r, top, space);
  write_divisor(space.other, divisor);
  return round.second ? two_rounds : one_round;
}

/// A block owns one member's top square, and in the first round decides how many it gets.
__global__ void __launch_bounds__(threads) factor_top(Round round, GramMatrices grams) {
  const Index member = blockIdx.x;
  if (round.second && round.job.factored[member] != two_rounds) return;
  const int rounds = run_round(round, member, grams.data + member * grams.stride, *ptx::dynamic_shared<TopSpace>());
  if (thread_id() == 0) round.job.factored[member] = rounds;
}

/// Replaces the rows by their product with U⁻¹. The inverse of a diagonal block would leave a residual that grows with
/// its condition number, so each product with one is refined once.
__device__ __forceinline__ void divide_rows(Group (&rows)[wide_groups], const Divisor& divisor) {
#pragma unroll
  for (int q = 0; q < wide_groups; ++q) {
    const auto inverse = *reinterpret_cast<const Pair<double>*>(&divisor.inverses[q][lane_g()][2 * lane_t()]);
    Group x{};
    x.add_product(rows[q], inverse);
    rows[q].add_product(x, square_block(divisor.negated, q, q));
    x.add_product(rows[q], inverse);
    rows[q] = x;
#pragma unroll
    for (int later = q + 1; later < wide_groups; ++later)
      rows[later].add_product(x, square_block(divisor.negated, q, later));
  }
}

/// A block owns some rows of one member. The top square is among them only before a second round.
__global__ void __launch_bounds__(RowShare::threads, 3) divide(Round round, RowShare share) {
  __shared__ Divisor divisor;
  const Index member = blockIdx.y;
  const int rounds = round.job.factored[member];
  if (rounds == refused || (round.second && rounds == one_round)) return;
  for (int k = thread_id(); k < static_cast<int>(sizeof(Divisor) / sizeof(Pair<double>)); k += RowShare::threads) {
    ptx::copy_async_16(reinterpret_cast<Pair<double>*>(&divisor) + k,
                       reinterpret_cast<const Pair<double>*>(round.divisors + member) + k);
  }
  ptx::commit_copies();
  ptx::wait_copies<0>();
  __syncthreads();

  const DeviceView<double> panel = round.job.panel.member(member);
  const Index first = round.second || rounds == one_round ? panel.cols : 0;
  int field = 0;
  share.for_rows(blockIdx.x, panel.rows, [&](Index top) {
    const RowWindow<double> window(panel, top, first);
    Group rows[wide_groups];
    window.load(rows);
    divide_rows(rows, divisor);
    window.store(rows);
    // Every column has a term in the last, even if its factor is zero.
    for (const double value : rows[wide_groups - 1].v) field = max(field, exponent_field(value));
  });
  if (field == special_exponent<double>) report_not_finite(round.job.status, member);
}

}  // namespace

cudaError_t factor_by_gram(cudaStream_t stream, const GramPanel& job) {
  const auto members = static_cast<unsigned>(job.panel.batch);
  const WideScratch sums{job.scratch.data + members * divisor_elements, job.scratch.blocks};
  const RowShare share = RowShare::of(job.panel.rows, job.scratch.blocks * row_share_waves);
  for (const bool second : {false, true}) {
    const Round round{job, reinterpret_cast<Divisor*>(job.scratch.data), second};
    GramMatrices grams{};
    cudaError_t error = gram_of(stream, job.panel, sums, second ? job.factored : nullptr, two_rounds, grams);
    if (error == cudaSuccess) error = launch(factor_top, {stream, members, threads, sizeof(TopSpace)}, round, grams);
    if (error == cudaSuccess)
      error = launch(divide, {stream, {share.blocks, members}, RowShare::threads}, round, share);
    if (error != cudaSuccess) return error;
  }
  return cudaSuccess;
}

}  // namespace gamhal::cuda::qr
