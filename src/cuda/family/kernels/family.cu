#include "cuda/family/kernels/family.hpp"

#include <algorithm>
#include <array>

#include "cuda/primitives/launch.cuh"
#include "cuda/primitives/long_sum.cuh"
#include "cuda/primitives/results.cuh"
#include "cuda/primitives/warp.cuh"

namespace gamhal::cuda {
namespace {

constexpr int threads = 256;

/// The families of most large models each get a kernel without the others' branches and registers.
enum class Shortcut : std::uint8_t { none, binomial_logit, poisson_log };

template <Shortcut Known>
__device__ hal::FamilyForm form_of(const FamilyJob& job) {
  if (Known == Shortcut::none) return job.form;
  if (Known == Shortcut::binomial_logit) return {Distribution::binomial, Link::logit};
  return {Distribution::poisson, Link::log, 1};
}

constexpr std::array<DeviceView<double>, family_sums> sums_of(const FamilyJob& job) {
  return {job.deviance, job.pearson, job.skew, job.saturated, job.observations};
}

/// A thread owns one observation at a time.
template <Shortcut Known>
__global__ void __launch_bounds__(threads) evaluate_rows(const __grid_constant__ FamilyJob job) {
  const hal::FamilyForm form = form_of<Known>(job);
  bool finite = true;
  bool in_range = true;
  LongSum shares[family_sums];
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
    const double y = read(job.y, 1);
    const double eta = read(job.eta, 0);
    const double prior = read(job.prior_weights, 1);
    const double offset = read(job.offset, 0);
    in_range = in_range && prior >= 0 && hal::in_range(form, y);
    const hal::FamilyRow row = hal::family_row(form, y, eta, prior, offset);
    write(job.weights, row.weight);
    write(job.response, row.response);
    write(job.mean, row.mean);
    write(job.weight_slopes, row.weight_slope);
    write(job.scores, row.score);
    write(job.mean_slopes, row.mean_slope);
    if (job.start.rows > 0) write(job.start, hal::starting_predictor(form, y, prior) - offset);
    shares[0].add(row.deviance);
    shares[1].add(row.pearson);
    shares[2].add(row.skew);
    if (job.saturated.rows > 0 && prior > 0) shares[3].add(hal::saturated_likelihood(form, y, prior));
    shares[4].total += prior > 0 ? 1 : 0;
  }
  if (!in_range || !finite) {
    report(job.reporter, 0, status_word::result_failure(in_range ? Errc::not_finite : Errc::invalid_argument));
  }
#pragma unroll
  for (int k = 0; k < family_sums; ++k) {
    if (sums_of(job)[k].rows == 0) continue;
    const double sum = block_reduce(shares[k].total);
    if (thread_id() == 0) job.parts[k * family_parts + blockIdx.x] = sum;
  }
}

/// One block adds up the parts of each sum.
__global__ void __launch_bounds__(threads) add_parts(const __grid_constant__ FamilyJob job, int parts) {
#pragma unroll
  for (int k = 0; k < family_sums; ++k) {
    if (sums_of(job)[k].rows == 0) continue;
    double sum = 0;
    for (int part = thread_id(); part < parts; part += threads) sum += job.parts[k * family_parts + part];
    sum = block_reduce(sum);
    if (thread_id() == 0) write_finite(sums_of(job)[k].data, sum, job.reporter);
  }
}

auto* kernel_for(const hal::FamilyForm& form) {
  if (form.distribution == Distribution::binomial && form.link == Link::logit) {
    return &evaluate_rows<Shortcut::binomial_logit>;
  }
  const bool poisson_log = form.distribution == Distribution::poisson && form.link == Link::log;
  return poisson_log ? &evaluate_rows<Shortcut::poisson_log> : &evaluate_rows<Shortcut::none>;
}

}  // namespace

cudaError_t evaluate_family(cudaStream_t stream, const FamilyJob& job) {
  const auto blocks = static_cast<int>(std::min(family_parts, ceil_div(job.y.rows, threads)));
  const cudaError_t status = launch(kernel_for(job.form), {stream, dim3(static_cast<unsigned>(blocks)), threads}, job);
  if (status != cudaSuccess || std::ranges::all_of(sums_of(job), &DeviceView<double>::empty)) return status;
  return launch(add_parts, {stream, dim3(1), threads}, job, blocks);
}

}  // namespace gamhal::cuda
