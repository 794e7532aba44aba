#include "cuda/fp4/kernels/conversions.hpp"

#include "cuda/fp4/kernels/decode.cuh"
#include "cuda/primitives/launch.cuh"
#include "cuda/primitives/warp.cuh"

namespace gamhal::cuda::fp4 {
namespace {

constexpr int threads = 256;

template <class Body>
__global__ void __launch_bounds__(threads) visit(Index rows, Index cols, Index batch, Body body) {
  for (Index e = grid_thread_id(); e < rows * cols * batch; e += grid_threads()) {
    body(e / cols % rows, e % cols, e / cols / rows);
  }
}

/// Queues `body(row, column, member)` on a thread each, with adjacent threads along a row.
template <class Body>
cudaError_t for_each_cell(cudaStream_t stream, Index rows, Index cols, Index batch, const Body& body) {
  return launch(visit<Body>, {stream, strided_grid(rows * cols * batch, threads), threads}, rows, cols, batch, body);
}

/// Copies elements that have only their own alignment for certain, 16 bytes at a time if the side `in_memory` allows.
template <int Count, class T>
__device__ __forceinline__ void copy_run(T* target, const T* source, const T* in_memory) {
  if (reinterpret_cast<std::uintptr_t>(in_memory) % sizeof(uint4) == 0) {
#pragma unroll
    for (std::size_t v = 0; v < Count * sizeof(T) / sizeof(uint4); ++v) {
      reinterpret_cast<uint4*>(target)[v] = reinterpret_cast<const uint4*>(source)[v];
    }
  } else {
#pragma unroll
    for (int e = 0; e < Count; ++e) target[e] = source[e];
  }
}

/// A tie goes to the even code.
__device__ __forceinline__ Word nearest_code(Word bf16, float inverse_scale) {
  const float x = __uint_as_float((bf16 & 0x7fffU) << 16U) * inverse_scale;
  const bool passed[] = {x > 0.25F, x >= 0.75F, x > 1.25F, x >= 1.75F, x > 2.5F, x >= 3.5F, x > 5.0F};
  Word code = bf16 >> 12U & 8U;
#pragma unroll
  for (const bool step : passed) code += step ? 1 : 0;
  return code;
}

struct QuantizeBlock {
  DeviceView<const std::uint16_t> values;
  hal::Fp4Target packed;

  __device__ void operator()(Index r, Index c, Index k) const {
    constexpr int block = hal::block_of(Fp4Format::mxfp4);
    std::uint8_t& scale = *packed.scales.address(r, c, k);
    if (r >= packed.scales.rows || c >= packed.scales.cols) {
      scale = 0;
      return;
    }
    alignas(uint4) std::uint16_t x[block];
    const std::uint16_t* source = values.address(r, c * block, k);
    copy_run<block>(x, source, source);
    Word largest = 0;
#pragma unroll
    for (const Word bits : x) largest = max(largest, bits & 0x7fffU);
    const bool finite = largest < 0x7f80;
    const float inverse_scale = __uint_as_float((254 - scale_for(largest)) << 23U);
    scale = finite ? static_cast<std::uint8_t>(scale_for(largest)) : 255;

    alignas(uint4) std::uint8_t codes[block / 2];
#pragma unroll
    for (int e = 0; e < block; e += 2) {
      const Word both = nearest_code(x[e], inverse_scale) | nearest_code(x[e + 1], inverse_scale) << 4U;
      codes[e / 2] = finite ? static_cast<std::uint8_t>(both) : 0;
    }
    std::uint8_t* target = packed.codes.address(r, c * (block / 2), k);
    copy_run<block / 2>(target, codes, target);
  }
};

template <Fp4Format Format>
struct DequantizeWord {
  hal::Fp4Source packed;
  DeviceView<std::uint16_t> values;

  __device__ void operator()(Index r, Index word, Index k) const {
    const std::uint8_t* source = packed.codes.address(r, 4 * word, k);
    const Word codes = source[0] | Word{source[1]} << 8U | Word{source[2]} << 16U | Word{source[3]} << 24U;
    Pairs pairs;
    const Decoder<Format> decode(*packed.scales.address(r, 8 * word / hal::block_of(Format), k));
    decode(0, codes, pairs);
    alignas(uint4) std::uint16_t x[8];
#pragma unroll
    for (int j = 0; j < 4; ++j) {
      if constexpr (Format == Fp4Format::nvfp4)
        pairs[j] = ptx::multiply_fp16x2(pairs[j], Decoder<Format>::shortfall_pair);
      x[j] = static_cast<std::uint16_t>(pairs[j]);
      x[j + 4] = static_cast<std::uint16_t>(pairs[j] >> 16U);
    }
    std::uint16_t* target = values.address(r, 8 * word, k);
    copy_run<8>(target, x, target);
  }
};

struct CopyScale {
  hal::Fp4Scales<const std::uint8_t> source;
  hal::Fp4Scales<std::uint8_t> target;

  __device__ void operator()(Index r, Index c, Index k) const {
    *target.address(r, c, k) = r < source.rows && c < source.cols ? *source.address(r, c, k) : 0;
  }
};

struct RoundSum {
  const float* sums;
  DeviceView<std::uint16_t> c;

  __device__ void operator()(Index i, Index j, Index k) const {
    *c.address(i, j, k) = bf16_bits(sums != nullptr ? sums[(k * c.rows + i) * c.cols + j] : 0);
  }
};

struct GateSum {
  const float* gate;
  const float* up;
  hal::TensorScales scales;
  DeviceView<std::uint16_t> c;

  __device__ void operator()(Index i, Index j, Index k) const {
    const Index e = (k * c.rows + i) * c.cols + j;
    *c.address(i, j, k) = gated(gate[e] * scales.gate(k), up[e] * scales.up(k));
  }
};

}  // namespace

cudaError_t quantize(cudaStream_t stream, DeviceView<const std::uint16_t> values, const hal::Fp4Target& packed) {
  return for_each_cell(stream, packed.scales.padded_rows(), packed.scales.padded_cols(), values.batch,
                       QuantizeBlock{values, packed});
}

cudaError_t dequantize(cudaStream_t stream, const hal::Fp4Source& packed, DeviceView<std::uint16_t> values) {
  const auto run = [&](const auto& body) {
    return for_each_cell(stream, values.rows, values.cols / 8, values.batch, body);
  };
  return packed.scales.format == Fp4Format::nvfp4 ? run(DequantizeWord<Fp4Format::nvfp4>{packed, values})
                                                  : run(DequantizeWord<Fp4Format::mxfp4>{packed, values});
}

cudaError_t copy_scales(cudaStream_t stream, const hal::Fp4Scales<const std::uint8_t>& source,
                        const hal::Fp4Scales<std::uint8_t>& target) {
  return for_each_cell(stream, target.padded_rows(), target.padded_cols(), target.bytes.batch,
                       CopyScale{source, target});
}

cudaError_t round_sums(cudaStream_t stream, const float* sums, DeviceView<std::uint16_t> c) {
  return for_each_cell(stream, c.rows, c.cols, c.batch, RoundSum{sums, c});
}

cudaError_t gate_sums(cudaStream_t stream, const float* gate, const float* up, const hal::TensorScales& scales,
                      DeviceView<std::uint16_t> c) {
  return for_each_cell(stream, c.rows, c.cols, c.batch, GateSum{gate, up, scales, c});
}

}  // namespace gamhal::cuda::fp4
