#include "cuda/family/kernels/family.hpp"

#include <algorithm>
#include <limits>

#include "cuda/primitives/launch.cuh"
#include "cuda/primitives/long_sum.cuh"
#include "cuda/primitives/results.cuh"
#include "cuda/primitives/warp.cuh"

namespace gamhal::cuda {
namespace {

using Link = FamilyJob::Link;
constexpr int threads = 256;

constexpr double largest = std::numeric_limits<double>::max();

/// What one observation gives.
struct Row {
  double weight;
  double response;
  double mean;
  double weight_slope;
  double deviance;
};

/// One observation, before its prior weight.
struct Point {
  double mean;
  double residual;
  double variance;
  double variance_slope;
  double deviance;
};

/// Everything comes from exp(−|η|), so nothing overflows, and 1 − μ is never a difference.
__device__ Point binomial(double y, double eta) {
  const double odds = exp(-fabs(eta));
  const double larger = 1 / (1 + odds);
  const double mean = eta < 0 ? odds * larger : larger;
  const double rest = eta < 0 ? larger : odds * larger;
  const double saturated = y > 0 && y < 1 ? y * log(y) + (1 - y) * log1p(-y) : 0;
  const double loss = log1p(odds) + fabs(eta) * (eta < 0 ? y : 1 - y);
  return {mean, y * rest - (1 - y) * mean, mean * rest, mean * rest * (rest - mean), 2 * (saturated + loss)};
}

__device__ Point poisson(double y, double eta) {
  const double mean = exp(eta);
  return {mean, y - mean, mean, mean, 2 * ((y > 0 ? y * (log(y) - eta) : 0) - (y - mean))};
}

__device__ Row row_of(const FamilyJob& job, double y, double eta, double prior, double offset) {
  const double predictor = eta + offset;
  if (job.link == Link::identity) {
    // In this order nothing leaves the range unless the result does.
    return {prior, y - offset, predictor, 0, (prior * (y - predictor)) * (y - predictor)};
  }
  const Point point = job.link == Link::logit ? binomial(y, predictor) : poisson(y, predictor);
  const double variance = fmax(point.variance, job.least_variance);
  return {prior * variance, eta + point.residual / variance, point.mean, prior * point.variance_slope,
          prior * point.deviance};
}

/// A row of prior weight zero adds nothing to any sum, and nothing in it overflows.
__device__ Row unweighted(const Row& row, double eta) {
  return {0, isfinite(row.response) ? row.response : eta, fmax(-largest, fmin(row.mean, largest)), 0, 0};
}

/// A thread owns one observation at a time.
__global__ void __launch_bounds__(threads) evaluate_rows(const __grid_constant__ FamilyJob job) {
  bool finite = true;
  bool in_range = true;
  LongSum share;
  for (Index i = grid_thread_id(); i < job.y.rows; i += grid_threads()) {
    const auto read = [&](DeviceView<const double> view, double otherwise) {
      const double value = view.rows == 0 ? otherwise : *view.address(i, 0);
      finite = finite && isfinite(value);
      return isfinite(value) ? value : otherwise;
    };
    const auto write = [&](DeviceView<double> view, double value) {
      if (view.rows == 0) return;
      finite = finite && isfinite(value);
      *view.address(i, 0) = value;
    };
    const double y = read(job.y, 0);
    const double eta = read(job.eta, 0);
    const double prior = read(job.prior_weights, 1);
    in_range = in_range && prior >= 0 && (job.link == Link::identity || y >= 0) && (job.link != Link::logit || y <= 1);
    Row row = row_of(job, y, eta, prior, read(job.offset, 0));
    if (prior == 0) row = unweighted(row, eta);
    write(job.weights, row.weight);
    write(job.response, row.response);
    write(job.mean, row.mean);
    write(job.weight_slopes, row.weight_slope);
    share.add(row.deviance);
  }
  if (!in_range || !finite) {
    report(job.reporter, 0, status_word::result_failure(in_range ? Errc::not_finite : Errc::invalid_argument));
  }
  const double deviance = block_reduce(share.total);
  if (thread_id() == 0) job.parts[blockIdx.x] = deviance;
}

__global__ void __launch_bounds__(threads) add_deviance(const __grid_constant__ FamilyJob job, int parts) {
  double sum = 0;
  for (int part = thread_id(); part < parts; part += threads) sum += job.parts[part];
  sum = block_reduce(sum);
  if (thread_id() == 0) write_finite(job.deviance.data, sum, job.reporter);
}

}  // namespace

cudaError_t evaluate_family(cudaStream_t stream, const FamilyJob& job) {
  const auto blocks = static_cast<int>(std::min(deviance_parts, ceil_div(job.y.rows, threads)));
  const cudaError_t status = launch(evaluate_rows, {stream, dim3(static_cast<unsigned>(blocks)), threads}, job);
  if (status != cudaSuccess || job.deviance.empty()) return status;
  return launch(add_deviance, {stream, dim3(1), threads}, job, blocks);
}

}  // namespace gamhal::cuda
