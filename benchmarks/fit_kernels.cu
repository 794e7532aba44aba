#include "fit_kernels.hpp"

#include "for_each.cuh"
#include "sums.cuh"

namespace gamhal::bench {
namespace {

using Input = DeviceView<const double>;
using Output = DeviceView<double>;

/// A warp's sum of triple products, with each rounding error kept.
class TripleSum {
 public:
  __device__ void add(double a, double b, double c) {
    const double ab = __dmul_rn(a, b);
    sum_.add_product(ab, c);
    sum_.low += fma(a, b, -ab) * c;
    magnitude_ += fabs(ab * c);
  }

  __device__ double relative_error_of(double found) { return fabs(sum_.total(found)) / cuda::warp_reduce(magnitude_); }

 private:
  CompensatedSum sum_;
  double magnitude_ = 0;
};

struct ShiftAndScale {
  Output values;
  double shift, scale;
  __device__ void operator()(Index i) const { values.data[i] = shift + scale * values.data[i]; }
};

struct MakeCount {
  Output values;
  __device__ void operator()(Index i) const { values.data[i] = floor(exp(values.data[i])); }
};

struct DotRow {
  Input a, b;
  Output out;
  __device__ void operator()(Index i) const {
    double sum = 0;
#pragma unroll 8
    for (Index j = 0; j < a.cols; ++j) sum = fma(*a.address(i, j), *b.address(i, j), sum);
    out.data[i] = sum;
  }
};

struct ProductError {
  Input a, weights, b, found;
  Output errors;
  __device__ void operator()(Index e) const {
    const Index i = e % found.rows;
    const Index j = e / found.rows;
    TripleSum sum;
#pragma unroll 4
    for (Index k = cuda::lane_id(); k < a.rows; k += cuda::warp_size) {
      sum.add(*a.address(k, i), weights.rows > 0 ? *weights.address(k, 0) : 1, *b.address(k, j));
    }
    const double error = sum.relative_error_of(*found.address(i, j));
    if (cuda::lane_id() == 0) *errors.address(i, j) = error;
  }
};

struct LeverageError {
  Input x, m, found;
  Output errors;
  __device__ void operator()(Index i) const {
    TripleSum sum;
    for (Index k = cuda::lane_id(); k < m.rows; k += cuda::warp_size) {
      const double own = *x.address(i, k);
      for (Index j = 0; j < m.cols; ++j) sum.add(own, *m.address(k, j), *x.address(i, j));
    }
    const double error = sum.relative_error_of(*found.address(i, 0));
    if (cuda::lane_id() == 0) *errors.address(i, 0) = error;
  }
};

}  // namespace

cudaError_t shift_and_scale(cudaStream_t stream, Output values, double shift, double scale) {
  return for_each(stream, values.rows * values.cols, ShiftAndScale{values, shift, scale});
}

cudaError_t make_counts(cudaStream_t stream, Output values) { return for_each(stream, values.rows, MakeCount{values}); }

cudaError_t dot_rows(cudaStream_t stream, Input a, Input b, Output out) {
  return for_each(stream, a.rows, DotRow{a, b, out});
}

cudaError_t product_errors(cudaStream_t stream, Input a, Input weights, Input b, Input found, Output errors) {
  return for_each<cuda::warp_size>(stream, found.rows * found.cols, ProductError{a, weights, b, found, errors});
}

cudaError_t leverage_errors(cudaStream_t stream, Input x, Input m, Input found, Output errors) {
  return for_each<cuda::warp_size>(stream, x.rows, LeverageError{x, m, found, errors});
}

}  // namespace gamhal::bench
