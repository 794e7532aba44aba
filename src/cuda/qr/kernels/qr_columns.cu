// Passes over whole matrices, which scale their columns.
#include "cuda/primitives/launch.cuh"
#include "cuda/primitives/warp.cuh"
#include "cuda/qr/kernels/scaling.cuh"

namespace gamhal::cuda::qr {
namespace {

constexpr int threads = 256;
constexpr int run_length = 32;
constexpr int loads_in_flight = 8;

/// One thread's share of one column: the rows `first`, `first + step`, … below `end`.
struct Run {
  Index member, column, first, end, step;
};

/// Cuts a batch into pieces that a warp reads with adjacent lanes at adjacent addresses.
struct Pieces {
  Index rows, cols, batch;
  bool by_rows;
  Skipped skipped;

  template <class T>
  static Pieces of(DeviceView<T> v, Skipped skipped) {
    return {v.rows, v.cols, v.batch, v.row_stride != 1 && v.cols > 1, skipped};
  }
  [[nodiscard]] constexpr Index height() const { return by_rows ? run_length : run_length * warp_size; }
  [[nodiscard]] constexpr Index down() const { return ceil_div(rows, height()); }
  [[nodiscard]] constexpr Index across() const { return by_rows ? ceil_div(cols, warp_size) : cols; }
  [[nodiscard]] constexpr Index count() const { return down() * across() * batch; }
  [[nodiscard]] Launch shape(cudaStream_t stream) const {
    return {stream, strided_grid(count(), threads / warp_size), threads};
  }

  /// Unless `by_rows`, all the lanes of a warp visit the same column together.
  template <class Visit>
  __device__ void for_each(const Visit& visit) const {
    for (Index piece = grid_thread_id() / warp_size; piece < count(); piece += grid_threads() / warp_size) {
      if (skipped.words != nullptr && skipped.has(batch == 1 ? 0 : piece / (down() * across()))) continue;
      const Index top = piece % down() * height();
      const Index line = piece / down();
      const Index end = min(top + height(), rows);
      const Index column = by_rows ? line % across() * warp_size + lane_id() : line % across();
      if (column < cols)
        visit(Run{line / across(), column, by_rows ? top : top + lane_id(), end, by_rows ? 1 : warp_size});
    }
  }
};

/// Calls `use(row, value)` for each element of the run.
template <class T, class Use>
__device__ void read_run(DeviceView<const T> from, const Run& run, const Use& use) {
  for (Index row = run.first; row < run.end; row += loads_in_flight * run.step) {
    T values[loads_in_flight];
#pragma unroll
    for (int k = 0; k < loads_in_flight; ++k) {
      const Index i = row + k * run.step;
      values[k] = i < run.end ? *from.address(i, run.column, run.member) : T{0};
    }
#pragma unroll
    for (int k = 0; k < loads_in_flight; ++k) {
      if (row + k * run.step < run.end) use(row + k * run.step, values[k]);
    }
  }
}

template <class T>
__global__ void __launch_bounds__(threads)
    // NOLINTNEXTLINE(readability-non-const-parameter): atomicMax writes through it.
    find_exponents(Pieces pieces, DeviceView<const T> from, int* exponents) {
  pieces.for_each([&](const Run& run) {
    int field = 0;
    read_run(from, run, [&](Index, T value) { field = max(field, exponent_field(value)); });
    if (!pieces.by_rows) field = warp_reduce(field, Larger{});
    int* word = &exponents[run.member * from.cols + run.column];
    if ((pieces.by_rows || lane_id() == 0) && field > *static_cast<volatile int*>(word)) atomicMax(word, field);
  });
}

template <class T>
__global__ void __launch_bounds__(threads)
    scale(Pieces pieces, DeviceView<const T> from, DeviceView<T> to, const int* exponents, int target, Status status) {
  pieces.for_each([&](const Run& run) {
    const int field = exponents[run.member * from.cols + run.column];
    const bool finite = field != special_exponent<T>;
    if (run.first == 0 && !finite) report_not_finite(status, run.member);
    if (run.first == 0 && run.column == 0 && !status.factoring) {
      report_failed_factor(status.reporter, status.first_member + run.member);
    }
    const T factor = power_of_two<T>(pass_shift<T>(target, field));
    if (factor == 1 && from.data == to.data) return;
    read_run(from, run,
             [&](Index row, T value) { *to.address(row, run.column, run.member) = finite ? value * factor : T{0}; });
  });
}

template <class T>
__global__ void __launch_bounds__(threads) unscale(Pieces pieces, DeviceView<const T> from, DeviceView<T> to,
                                                   const int* exponents, int target, Status status) {
  pieces.for_each([&](const Run& run) {
    const T factor = power_of_two<T>(-pass_shift<T>(target, exponents[run.member * from.cols + run.column]));
    bool finite = true;
    read_run(from, run, [&](Index row, T value) {
      if (!status.factoring || row <= run.column) value *= factor;
      finite = finite && isfinite(value);
      *to.address(row, run.column, run.member) = value;
    });
    if (!finite) report_not_finite(status, run.member);
  });
}

}  // namespace

template <class T>
cudaError_t scale_columns(cudaStream_t stream, DeviceView<const T> from, DeviceView<T> to, int* exponents,
                          const Status& status) {
  const Pieces pieces = Pieces::of(from, status.skipped);
  cudaError_t error =
      cudaMemsetAsync(exponents, 0, static_cast<std::size_t>(from.cols * from.batch) * sizeof(int), stream);
  if (error == cudaSuccess) error = launch(find_exponents<T>, pieces.shape(stream), pieces, from, exponents);
  if (error != cudaSuccess) return error;
  return launch(scale<T>, pieces.shape(stream), pieces, from, to, exponents, scaled_exponent(from.rows), status);
}

template <class T>
cudaError_t unscale_columns(cudaStream_t stream, DeviceView<const T> from, DeviceView<T> to, const int* exponents,
                            const Status& status) {
  Pieces pieces = Pieces::of(to, status.skipped);
  if (status.factoring && from.data == to.data && to.cols < to.rows) pieces.rows = to.cols;
  return launch(unscale<T>, pieces.shape(stream), pieces, from, to, exponents, scaled_exponent(from.rows), status);
}

template cudaError_t scale_columns(cudaStream_t, DeviceView<const float>, DeviceView<float>, int*, const Status&);
template cudaError_t scale_columns(cudaStream_t, DeviceView<const double>, DeviceView<double>, int*, const Status&);
template cudaError_t unscale_columns(cudaStream_t, DeviceView<const float>, DeviceView<float>, const int*,
                                     const Status&);
template cudaError_t unscale_columns(cudaStream_t, DeviceView<const double>, DeviceView<double>, const int*,
                                     const Status&);

}  // namespace gamhal::cuda::qr
