#include <numbers>

#include "design_kernels.hpp"
#include "for_each.cuh"

namespace gamhal::bench {
namespace {

struct Reshape {
  double* values;
  double scale;
  double power;
  bool whole;

  __device__ void operator()(Index i) const {
    const double u = erfc(values[i] / std::numbers::sqrt2) / 2;
    const double x = scale * (power == 0 ? -log(u) : pow(u, power));
    values[i] = whole ? floor(x) : x;
  }
};

struct LookUp {
  const std::int32_t* indices;
  const double* table;
  double* column;
  bool multiplies;

  __device__ void operator()(Index i) const { column[i] = (multiplies ? column[i] : 1) * table[indices[i]]; }
};

}  // namespace

cudaError_t reshape_normal(cudaStream_t stream, DeviceView<double> values, double scale, double power, bool whole) {
  return for_each(stream, values.rows, Reshape{values.data, scale, power, whole});
}

cudaError_t look_up_column(cudaStream_t stream, DeviceView<const std::int32_t> indices, const double* table,
                           DeviceView<double> column, bool multiplies) {
  return for_each(stream, column.rows, LookUp{indices.data, table, column.data, multiplies});
}

}  // namespace gamhal::bench
