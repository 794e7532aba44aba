#include "input_kernels.hpp"

#include <numbers>

#include "for_each.cuh"

namespace gamhal::bench {
namespace {

constexpr double full_turn = 2 * std::numbers::pi;

/// Element `position` of a SplitMix64 sequence, as a number in (0, 1].
__device__ double uniform(std::uint64_t seed, Index position) {
  std::uint64_t x = (seed << 40) + static_cast<std::uint64_t>(position + 1) * 0x9e3779b97f4a7c15;
  x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9;
  x = (x ^ (x >> 27)) * 0x94d049bb133111eb;
  return static_cast<double>(((x ^ (x >> 31)) >> 11) + 1) * 0x1p-53;
}

struct FillNormal {
  double* out;
  std::uint64_t seed;

  __device__ void operator()(Index k) const {
    out[k] = sqrt(-2 * log(uniform(seed, 2 * k))) * cos(full_turn * uniform(seed, 2 * k + 1));
  }
};

struct RoundToFloat {
  const double* source;
  float* out;

  __device__ void operator()(Index k) const { out[k] = static_cast<float>(source[k]); }
};

struct MirrorAndShift {
  DeviceView<double> a;
  double shift;

  __device__ void operator()(Index k) const {
    const Index i = k % a.rows;
    const Index j = k / a.rows % a.rows;
    if (i < j) a.data[k] = *a.address(j, i, k / a.batch_stride);
    if (i == j) a.data[k] += shift;
  }
};

/// The means of λₖ cos(2πkm/n), and after them those of λₖ sin(2πkm/n).
struct TransformSpectrum {
  const double* eigenvalues;
  double* means;
  Index n;

  __device__ void operator()(Index m) const {
    double cosines = 0;
    double sines = 0;
    for (Index k = cuda::lane_id(); k < n; k += cuda::warp_size) {
      const double angle = full_turn * static_cast<double>(k * m % n) / static_cast<double>(n);
      cosines += eigenvalues[k] * cos(angle);
      sines += eigenvalues[k] * sin(angle);
    }
    cosines = cuda::warp_reduce(cosines);
    sines = cuda::warp_reduce(sines);
    if (cuda::lane_id() != 0) return;
    means[m] = cosines / static_cast<double>(n);
    means[n + m] = sines / static_cast<double>(n);
  }
};

/// H has the entries (cos + sin)(2πjk/n) / √n, and (cos x + sin x)(cos y + sin y) = cos(x − y) + sin(x + y).
struct FillFromMeans {
  const double* means;
  const double* order;
  DeviceView<double> a;

  __device__ void operator()(Index k) const {
    const Index n = a.rows;
    const auto i = static_cast<Index>(order[k % n]);
    const auto j = static_cast<Index>(order[k / n]);
    a.data[k] = means[i < j ? j - i : i - j] + means[n + (i + j) % n];
  }
};

struct FillFromStencils {
  DeviceView<const double> stencils;
  Index side;
  DeviceView<double> a;

  __device__ void operator()(Index k) const {
    const Index i = k % a.rows;
    const Index j = k / a.rows;
    const Index dx = i % side - j % side;
    const Index dy = i / side - j / side;
    const bool overlap = dx * dx <= spline_reach * spline_reach && dy * dy <= spline_reach * spline_reach;
    a.data[k] = overlap ? *stencils.address(stencil_slot(dx, dy), j) : 0;
  }
};

}  // namespace

cudaError_t fill_normal(cudaStream_t stream, double* out, Index count, std::uint64_t seed) {
  return for_each(stream, count, FillNormal{out, seed});
}

cudaError_t round_to_float(cudaStream_t stream, const double* source, float* out, Index count) {
  return for_each(stream, count, RoundToFloat{source, out});
}

cudaError_t mirror_and_shift(cudaStream_t stream, DeviceView<double> a, double shift) {
  return for_each(stream, a.batch * a.batch_stride, MirrorAndShift{a, shift});
}

cudaError_t fill_from_spectrum(cudaStream_t stream, const double* eigenvalues, const double* order, double* work,
                               DeviceView<double> a) {
  const cudaError_t status = for_each<cuda::warp_size>(stream, a.rows, TransformSpectrum{eigenvalues, work, a.rows});
  return status != cudaSuccess ? status : for_each(stream, a.rows * a.rows, FillFromMeans{work, order, a});
}

cudaError_t fill_from_stencils(cudaStream_t stream, DeviceView<const double> stencils, Index k, DeviceView<double> a) {
  return for_each(stream, a.rows * a.rows, FillFromStencils{stencils, k, a});
}

}  // namespace gamhal::bench
