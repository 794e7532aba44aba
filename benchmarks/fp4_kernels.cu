#include "fp4_kernels.hpp"

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include "for_each.cuh"

namespace gamhal::bench {
namespace {

__device__ std::uint64_t mixed(std::uint64_t seed, Index index) {
  std::uint64_t z = (seed << 40U) + static_cast<std::uint64_t>(index);
  for (int round = 0; round < 3; ++round) z = (z ^ z >> 29U) * 0x9e3779b97f4a7c15U;
  return z >> 16U;
}

__device__ float widened(bool half, std::uint16_t bits) {
  return half ? __half2float(__ushort_as_half(bits)) : __uint_as_float(unsigned{bits} << 16U);
}

struct FillUniform {
  std::uint8_t* bytes;
  unsigned low;
  unsigned high;
  std::uint64_t seed;

  __device__ void operator()(Index e) const {
    bytes[e] = static_cast<std::uint8_t>(low + (mixed(seed, e) >> 16U) % (high - low + 1));
  }
};

struct FillNormal {
  std::uint16_t* values;

  __device__ void operator()(Index e) const {
    const auto unit = [&](std::uint64_t seed) { return static_cast<float>(mixed(seed, e) + 1) * 0x1p-48F; };
    values[e] = __bfloat16_as_ushort(__float2bfloat16_rn(sqrtf(-2 * logf(unit(1))) * cosf(6.2831853F * unit(2))));
  }
};

struct GateHalves {
  struct alignas(16) Run {
    std::uint16_t bits[8];
  };
  const Run* both;
  Run* c;
  unsigned runs_per_row;

  __device__ void operator()(Index e) const {
    const Run* first = both + e + Index{static_cast<unsigned>(e) / runs_per_row} * runs_per_row;
    Run x = first[0];
    const Run y = first[runs_per_row];
#pragma unroll
    for (int j = 0; j < 8; ++j) {
      const float gate = widened(true, x.bits[j]);
      x.bits[j] = __half_as_ushort(__float2half_rn(__fdividef(gate, 1 + __expf(-gate)) * widened(true, y.bits[j])));
    }
    c[e] = x;
  }
};

struct MeasureElement {
  DecodedProduct p;
  unsigned* worst;

  struct Estimate {
    double value;
    double error;
  };

  /// Each term is exact in fp32.
  [[nodiscard]] __device__ Estimate dot(Index i, Index j) const {
    double sum = 0;
    double size = 0;
    for (Index l = cuda::lane_id(); l < p.k; l += cuda::warp_size) {
      const double term = widened(p.dual, p.a[i * p.k + l]) * widened(p.dual, p.b[j * p.k + l]);
      sum += term;
      size += fabs(term);
    }
    return {cuda::warp_reduce(sum), cuda::warp_reduce(size) * static_cast<double>(p.k) * 0x1p-24};
  }

  __device__ void operator()(Index e) const {
    const Index i = e % p.m;
    const Index j = e / p.m;
    Estimate x = dot(i, j);
    if (p.dual) {
      const Estimate y = dot(i, p.n + j);
      const double silu = x.value / (1 + exp(-x.value));
      x = {silu * y.value, 1.1 * x.error * (fabs(y.value) + y.error) + fabs(silu) * y.error};
    }
    const double limit =
        x.error + (fabs(x.value) + x.error) * (p.dual ? 0x1p-11 : 0x1p-8) + (p.dual ? 0x1p-25 : 0x1p-134);
    const auto excess = static_cast<float>(fabs(widened(p.dual, p.c[i * p.n + j]) - x.value) / limit);
    const unsigned bits = __float_as_uint(excess) & 0x7fffffffU;  // NaN is above every number.
    if (cuda::lane_id() == 0 && bits > *worst) atomicMax(worst, bits);
  }
};

}  // namespace

cudaError_t fill_uniform(cudaStream_t stream, std::uint8_t* bytes, Index count, unsigned low, unsigned high,
                         std::uint64_t seed) {
  return for_each(stream, count, FillUniform{bytes, low, high, seed});
}

cudaError_t fill_normal_bf16(cudaStream_t stream, std::uint16_t* values, Index count) {
  return for_each(stream, count, FillNormal{values});
}

cudaError_t gate_halves(cudaStream_t stream, const std::uint16_t* both, std::uint16_t* c, Index m, Index n) {
  using Run = GateHalves::Run;
  return for_each(
      stream, m * n / 8,
      GateHalves{reinterpret_cast<const Run*>(both), reinterpret_cast<Run*>(c), static_cast<unsigned>(n / 8)});
}

cudaError_t measure_product(cudaStream_t stream, const DecodedProduct& product, unsigned* worst) {
  return for_each<cuda::warp_size>(stream, product.m * product.n, MeasureElement{product, worst});
}

}  // namespace gamhal::bench
