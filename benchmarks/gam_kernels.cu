#include "gam_kernels.hpp"

#include <numbers>

#include "for_each.cuh"

namespace gamhal::bench {
namespace {

struct Draw {
  Distribution distribution;
  const double* eta;
  double* values;

  __device__ void operator()(Index i) const {
    const double mean = exp(eta[i]);
    double u = erfc(values[i] / std::numbers::sqrt2) / 2;
    if (distribution == Distribution::poisson) {
      double count = 0;
      double mass = exp(-mean);
      while (u > mass && mass > 0) {
        u -= mass;
        mass *= mean / ++count;
      }
      values[i] = count;
    } else {
      values[i] = distribution == Distribution::binomial ? (u < mean / (1 + mean) ? 1 : 0) : eta[i] + values[i] / 2;
    }
  }
};

}  // namespace

cudaError_t draw_response(cudaStream_t stream, Distribution distribution, DeviceView<const double> eta,
                          DeviceView<double> values) {
  return for_each(stream, values.rows, Draw{distribution, eta.data, values.data});
}

}  // namespace gamhal::bench
