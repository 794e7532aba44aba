#include "error_kernels.hpp"

#include <type_traits>

#include "for_each.cuh"
#include "sums.cuh"

namespace gamhal::bench {
namespace {

using cuda::lane_id;
using cuda::Largest;
using cuda::warp_reduce;
using cuda::warp_size;

template <class T>
__device__ double diagonal_root(const DeviceView<const T>& a, Index i, Index member) {
  return sqrt(static_cast<double>(*a.address(i, i, member)));
}

enum Norm { residual_norm, matrix_norm, solution_norm, rhs_norm, norm_count };

struct MeasureRow {
  DeviceView<const double> a, b, x;
  double* norms;

  __device__ void operator()(Index k) const {
    const Index i = k % a.rows;
    const Index system = k / a.rows;
    const Index column = system % b.cols;
    const Index member = system / b.cols;
    CompensatedSum residual{lane_id() == 0 ? -*b.address(i, column, member) : 0};
    double row_sum = 0;
    for (Index j = lane_id(); j < a.rows; j += warp_size) {
      const double entry = *a.address(j, i, member);
      residual.add_product(entry, *x.address(j, column, member));
      if (column == 0) row_sum += fabs(entry) / diagonal_root(a, j, member);
    }
    const double total = residual.total();
    row_sum = warp_reduce(row_sum);
    if (lane_id() != 0) return;
    const double root = diagonal_root(a, i, member);
    double* const mine = norms + system * norm_count;
    keep_largest(mine + residual_norm, total / root);
    keep_largest(mine + matrix_norm, row_sum / root);
    keep_largest(mine + solution_norm, *x.address(i, column, member) * root);
    keep_largest(mine + rhs_norm, *b.address(i, column, member) / root);
  }
};

struct CombineNorms {
  const double* norms;
  Index columns;
  double* largest;

  __device__ void operator()(Index system) const {
    const double* const mine = norms + system * norm_count;
    const double matrix = norms[system / columns * columns * norm_count + matrix_norm];
    keep_largest(largest, mine[residual_norm] / (matrix * mine[solution_norm] + mine[rhs_norm]));
  }
};

template <class T>
struct SplitFactor {
  DeviceView<const T> a;
  T* lower;
  double* high;
  double* low;

  __device__ void operator()(Index k) const {
    const Index i = k % a.rows;
    if (k / a.rows % a.rows > i) lower[k] = 0;
    const double value = lower[k];
    if constexpr (std::is_same_v<T, float>) {
      high[k] = value;
    } else {
      // Row i has the norm √aᵢᵢ, so on this grid a product of two rows, and each partial sum, has at most 51 bits.
      const double unit = ldexp(1.0, ilogb(diagonal_root(a, i, k / a.batch_stride)) - 24);
      high[k] = rint(value / unit) * unit;
      low[k] = value - high[k];
    }
  }
};

/// The warp of index d takes the panel's part of row d up to the diagonal, and of column d below it.
template <class T>
struct MeasurePanel {
  DeviceView<const T> a;
  ProductPanel panel;
  double* sums;
  double* largest;

  __device__ void operator()(Index k) const {
    const Index d = k % panel.high.rows;
    const Index member = k / panel.high.rows;
    const Index first = panel.first;
    const double root = diagonal_root(a, first + d, member);
    double error_sum = 0;
    double entry_sum = 0;
    double worst = 0;
    const Index length = d < panel.high.cols ? panel.high.rows : panel.high.cols;
    for (Index other = lane_id(); other < length; other += warp_size) {
      const Index i = other < d ? d : other;
      const Index j = other < d ? other : d;
      const double entry = *a.address(first + other, first + d, member);
      const double low = panel.low.empty() ? 0 : *panel.low.address(i, j, member);
      const double error = fabs(entry - *panel.high.address(i, j, member) - low);
      error_sum += error;
      entry_sum += fabs(entry);
      worst = Largest{}(worst, error / (root * diagonal_root(a, first + other, member)));
    }
    error_sum = warp_reduce(error_sum);
    entry_sum = warp_reduce(entry_sum);
    worst = warp_reduce(worst, Largest{});
    if (lane_id() != 0) return;
    double* const mine = sums + 2 * (member * a.rows + first + d);
    mine[0] += error_sum;
    mine[1] += entry_sum;
    keep_largest(largest, worst);
  }
};

struct MeasureNormRatio {
  const double* sums;
  Index n;
  double* largest;

  __device__ void operator()(Index member) const {
    double error = 0;
    double norm = 0;
    for (Index j = lane_id(); j < n; j += warp_size) {
      error = Largest{}(error, sums[2 * (member * n + j)]);
      norm = Largest{}(norm, sums[2 * (member * n + j) + 1]);
    }
    error = warp_reduce(error, Largest{});
    norm = warp_reduce(norm, Largest{});
    if (lane_id() == 0) keep_largest(largest, error / norm);
  }
};

struct MeasureLogdet {
  DeviceView<const double> lower;
  const double* logdet;
  double* largest;

  __device__ void operator()(Index member) const {
    CompensatedSum error{lane_id() == 0 ? -logdet[member] : 0};
    double size = 0;
    for (Index i = lane_id(); i < lower.rows; i += warp_size) {
      const double term = 2 * log(*lower.address(i, i, member));
      error.add(term);
      size += 1 + fabs(term);
    }
    const double total = error.total();
    size = warp_reduce(size);
    if (lane_id() == 0) keep_largest(largest, total / size);
  }
};

}  // namespace

cudaError_t measure_backward_error(cudaStream_t stream, DeviceView<const double> a, DeviceView<const double> b,
                                   DeviceView<const double> x, double* norms, double* largest) {
  const Index systems = b.cols * b.batch;
  const cudaError_t status = for_each<warp_size>(stream, systems * a.rows, MeasureRow{a, b, x, norms});
  return status != cudaSuccess ? status : for_each(stream, systems, CombineNorms{norms, b.cols, largest});
}

// NOLINTBEGIN(readability-non-const-parameter): the function objects write through them.
template <class T>
cudaError_t split_factor(cudaStream_t stream, DeviceView<const T> a, T* lower, double* high, double* low) {
  return for_each(stream, a.batch * a.batch_stride, SplitFactor<T>{a, lower, high, low});
}

template <class T>
cudaError_t measure_panel(cudaStream_t stream, DeviceView<const T> a, const ProductPanel& panel, double* sums,
                          double* largest) {
  return for_each<warp_size>(stream, a.batch * panel.high.rows, MeasurePanel<T>{a, panel, sums, largest});
}
// NOLINTEND(readability-non-const-parameter)

cudaError_t measure_norm_ratio(cudaStream_t stream, const double* sums, Index n, Index batch, double* largest) {
  return for_each<warp_size>(stream, batch, MeasureNormRatio{sums, n, largest});
}

cudaError_t measure_logdet_error(cudaStream_t stream, DeviceView<const double> lower, const double* logdet,
                                 double* largest) {
  return for_each<warp_size>(stream, lower.batch, MeasureLogdet{lower, logdet, largest});
}

template cudaError_t split_factor(cudaStream_t, DeviceView<const float>, float*, double*, double*);
template cudaError_t split_factor(cudaStream_t, DeviceView<const double>, double*, double*, double*);
template cudaError_t measure_panel(cudaStream_t, DeviceView<const float>, const ProductPanel&, double*, double*);
template cudaError_t measure_panel(cudaStream_t, DeviceView<const double>, const ProductPanel&, double*, double*);

}  // namespace gamhal::bench
