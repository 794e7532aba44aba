// A block owns one square of the stored triangle, and uses each element twice: for its row and for its column. A warp
// takes 32 of its columns, with the rows striped over the lanes, so that every load is coalesced.
//
// A row-major lower triangle is read as a column-major upper one, at the same cost.
#include "cuda/refinement/kernels/symmetric.hpp"

#include "cuda/primitives/launch.cuh"
#include "cuda/primitives/lower_place.cuh"
#include "cuda/primitives/pack.cuh"
#include "cuda/primitives/warp.cuh"

namespace gamhal::cuda {
namespace {

constexpr int side = symmetric_side;
constexpr int threads = side;
constexpr int warps = threads / warp_size;
constexpr int lane_rows = side / warp_size;
/// Columns that are loaded before the first is used, unless the vectors need the registers.
constexpr int batch_cols = 4;

template <int Batch>
using Values = double[Batch][lane_rows];

/// The square of this block, in a column-major view of the stored triangle.
struct Square {
  DeviceView<const double> stored;
  int n;
  bool upper;
  int row_square;
  int col_square;

  /// Square (i, j) of the lower triangle.
  __device__ Square(DeviceView<const double> a, int i, int j)
      : stored(a.row_stride == 1 ? a : a.transposed()),
        n(static_cast<int>(a.rows)),
        upper(a.row_stride != 1),
        row_square(upper ? j : i),
        col_square(upper ? i : j) {}

  [[nodiscard]] __device__ int row(int r) const { return row_square * side + lane_id() + r * warp_size; }
  [[nodiscard]] __device__ int col(int c) const { return col_square * side + warp_id() * warp_size + c; }
  [[nodiscard]] __device__ bool holds(int i, int j) const { return upper ? i <= j && j < n : j <= i && i < n; }
  [[nodiscard]] __device__ bool is_interior() const {
    return row_square != col_square && (max(row_square, col_square) + 1) * side <= n;
  }

  /// Columns from `first` on, with zeros outside the triangle.
  template <int Batch>
  __device__ __forceinline__ void load(Values<Batch>& values, int first) const {
    const bool interior = is_interior();
#pragma unroll
    for (int c = 0; c < Batch; ++c) {
      const double* source = stored.data + row(0) + col(first + c) * stored.col_stride;
#pragma unroll
      for (int r = 0; r < lane_rows; ++r) {
        values[c][r] = interior || holds(row(r), col(first + c)) ? source[r * warp_size] : 0;
      }
    }
  }
};

/// Adds up the warps' shares of the rows. Slot s of the partial sums holds what the columns of square s add to each
/// row.
__device__ __forceinline__ void store_sums(const Square& square, const double (&row_sums)[lane_rows],
                                           const double* col_sums, double* slots) {
  __shared__ double row_parts[warps][side];
  __syncthreads();
#pragma unroll
  for (int r = 0; r < lane_rows; ++r) row_parts[warp_id()][lane_id() + r * warp_size] = row_sums[r];
  __syncthreads();
  const bool on_diagonal = square.row_square == square.col_square;
  double sum = on_diagonal ? col_sums[thread_id()] : 0;
#pragma unroll
  for (const auto& part : row_parts) sum += part[thread_id()];
  const Index n = square.n;
  const Index i = square.row_square * side + thread_id();
  const Index j = square.col_square * side + thread_id();
  if (i < n) slots[square.col_square * n + i] = sum;
  if (j < n && !on_diagonal) slots[square.row_square * n + j] = col_sums[thread_id()];
}

/// Multiplies the square by `Width` vectors whose elements `vector(i, w)` gives. `prepare(values, first, at_rows,
/// at_cols)` may use and change each batch of columns first.
template <int Width, int Batch, class Vector, class Prepare>
__device__ __forceinline__ void multiply(const Square& square, double* partial_sums, int width, const Vector& vector,
                                         const Prepare& prepare) {
  __shared__ double at_cols[Width][side];
  __shared__ double col_sums[Width][side];
  const Index n = square.n;
  const auto element = [&](Index i, int w) { return i < n && w < width ? vector(i, w) : 0.0; };
  const int own_cols = warp_id() * warp_size;
  double at_rows[Width][lane_rows];
  double row_sums[Width][lane_rows] = {};
#pragma unroll
  for (int w = 0; w < Width; ++w) {
    at_cols[w][thread_id()] = element(square.col(lane_id()), w);
#pragma unroll
    for (int r = 0; r < lane_rows; ++r) at_rows[w][r] = element(square.row(r), w);
  }
  __syncwarp();

  const bool on_diagonal = square.row_square == square.col_square;
#pragma unroll 1
  for (int first = 0; first < warp_size; first += Batch) {
    Values<Batch> values;
    square.load(values, first);
    prepare(values, first, at_rows[0], &at_cols[0][own_cols + first]);
#pragma unroll
    for (int c = 0; c < Batch; ++c) {
      // The diagonal counts for its row only. It can only lie in row number `warp_id()` of one lane.
      const int diagonal_row = on_diagonal && lane_id() == first + c ? warp_id() : -1;
#pragma unroll
      for (int w = 0; w < Width; ++w) {
        const double at_col = at_cols[w][own_cols + first + c];
        double sum = 0;
#pragma unroll
        for (int r = 0; r < lane_rows; ++r) {
          row_sums[w][r] = fma(values[c][r], at_col, row_sums[w][r]);
          if (r != diagonal_row) sum = fma(values[c][r], at_rows[w][r], sum);
        }
        sum = warp_reduce(sum);
        if (lane_id() == 0) col_sums[w][own_cols + first + c] = sum;
      }
    }
  }

#pragma unroll
  for (int w = 0; w < Width; ++w) {
    if (w >= width) break;
    store_sums(square, row_sums[w], col_sums[w], partial_sums + w * partial_sum_elements(n));
  }
}

template <int Width, int Batch>
__global__ void __launch_bounds__(threads, Width* Batch <= 4 ? 2 : 1)
    scaled_product(SymmetricMatrix matrix, DeviceView<const double> v) {
  const auto place = LowerPlace::numbered(static_cast<int>(blockIdx.x));
  multiply<Width, Batch>(
      Square(matrix.a, place.row, place.col), matrix.partial_sums, static_cast<int>(v.cols),
      [&](Index i, int w) { return matrix.scales[i] * v.data[i + w * v.rows]; }, [](auto&&... /*batch*/) {});
}

using Rounded = Pack<float, batch_cols>;

__global__ void __launch_bounds__(threads, 2)
    round_and_sum(SymmetricMatrix matrix, float shift, DeviceView<float> target, int* not_finite, int first_square) {
  if (blockIdx.x < blockIdx.y) return;
  const Square square(matrix.a, first_square + static_cast<int>(blockIdx.x),
                      first_square + static_cast<int>(blockIdx.y));
  const bool interior = square.is_interior();
  double zero_if_finite = 0;
  const auto store = [&](Values<batch_cols>& values, int first, const double* row_scales, const double* col_scales) {
    const int j = square.col(first);
    float* const corner = square.upper ? target.address(j, square.row(0)) : target.address(square.row(0), j);
    const auto leading = static_cast<int>(target.col_stride);
#pragma unroll
    for (int r = 0; r < lane_rows; ++r) {
      const int i = square.row(r);
      Rounded rounded;
#pragma unroll
      for (int c = 0; c < batch_cols; ++c) {
        zero_if_finite = fma(values[c][r], 0.0, zero_if_finite);
        rounded.v[c] = static_cast<float>(values[c][r] * row_scales[r] * col_scales[c]) + (i == j + c ? shift : 0);
        values[c][r] = fabs(values[c][r]);
        if (!square.upper && (interior || square.holds(i, j + c))) corner[r * warp_size + c * leading] = rounded.v[c];
      }
      if (square.upper && i < j + batch_cols && max(i, j) < square.n) {
        *reinterpret_cast<Rounded*>(corner + r * warp_size * leading) = rounded;
      }
    }
  };
  multiply<1, batch_cols>(square, matrix.partial_sums, 1, [&](Index i, int /*w*/) { return matrix.scales[i]; }, store);
  if (zero_if_finite != 0) *not_finite = 1;
}

/// A block owns 32 rows of one vector, and its warps share the slots.
__global__ void __launch_bounds__(threads) add_slots(SymmetricMatrix matrix, DeviceView<double> out) {
  __shared__ double parts[warps][warp_size];
  const Index n = out.rows;
  const Index i = Index{blockIdx.x} * warp_size + lane_id();
  const double* slots = matrix.partial_sums + blockIdx.y * partial_sum_elements(n);
  double sum = 0;
#pragma unroll 4
  for (Index slot = warp_id(); slot < ceil_div(n, side); slot += warps) sum += i < n ? slots[slot * n + i] : 0;
  parts[warp_id()][lane_id()] = sum;
  __syncthreads();
  if (warp_id() != 0 || i >= n) return;
  for (int warp = 1; warp < warps; ++warp) sum += parts[warp][lane_id()];
  out.data[i + blockIdx.y * n] = matrix.scales[i] * sum;
}

}  // namespace

cudaError_t start_scaled_product(cudaStream_t stream, const SymmetricMatrix& matrix, DeviceView<const double> v) {
  const Index squares = ceil_div(v.rows, side);
  const dim3 grid(static_cast<unsigned>(squares * (squares + 1) / 2));
  auto* kernel = scaled_product<symmetric_width, batch_cols / 2>;
  if (v.cols <= 2) kernel = v.cols == 1 ? scaled_product<1, batch_cols> : scaled_product<2, batch_cols / 2>;
  return launch(kernel, {stream, grid, threads}, matrix, v);
}

cudaError_t start_rounding(cudaStream_t stream, const SymmetricMatrix& matrix, double shift, DeviceView<float> target,
                           int* not_finite, Index first, Index end) {
  const dim3 grid(static_cast<unsigned>(ceil_div(target.rows - first, side)),
                  static_cast<unsigned>(ceil_div(end - first, side)));
  return launch(round_and_sum, {stream, grid, threads}, matrix, static_cast<float>(shift), target, not_finite,
                static_cast<int>(first / side));
}

cudaError_t gather_sums(cudaStream_t stream, const SymmetricMatrix& matrix, DeviceView<double> out) {
  const dim3 grid(static_cast<unsigned>(ceil_div(out.rows, warp_size)), static_cast<unsigned>(out.cols));
  return launch(add_slots, {stream, grid, threads}, matrix, out);
}

}  // namespace gamhal::cuda
