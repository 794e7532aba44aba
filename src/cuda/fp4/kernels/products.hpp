// The tuned FP4 products, for compute capability 9.0. `tile` is a position in a list of tiles.hpp, and K is positive.
#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <cstdint>

#include "cuda/fp4/kernels/tiles.hpp"
#include "hal/fp4_layout.hpp"

namespace gamhal::cuda::fp4 {

/// A in 16 bits, as the wide kernels want it in shared memory. For each member, group of `tokens` rows and stage, it
/// has two swizzled tiles that are 64 deep.
struct Stages {
  std::uint16_t* values;
  int tokens;

  [[nodiscard]] static constexpr Index size(int tokens, Index m, Index k) {
    return round_up(m, tokens) * round_up(k, stage_depth);
  }
};

cudaError_t decode_stages(cudaStream_t stream, bool aligned, const hal::Fp4Source& a, Stages stages);
cudaError_t quantize_stages(cudaStream_t stream, bool aligned, DeviceView<const std::uint16_t> a, Stages stages);

/// Each follows the call that fills `a`, and may start before that has ended.
cudaError_t wide_dual_gemm(cudaStream_t stream, std::size_t tile, bool aligned, Stages a, const hal::Fp4Source& b1,
                           const hal::Fp4Source& b2, const hal::TensorScales& scales, DeviceView<std::uint16_t> c);
cudaError_t wide_quantized_gemm(cudaStream_t stream, std::size_t tile, bool aligned, Stages a, const hal::Fp4Source& b,
                                DeviceView<std::uint16_t> c);

/// The operands must be aligned.
cudaError_t skinny_quantized_gemm(cudaStream_t stream, std::size_t tile, DeviceView<const std::uint16_t> a,
                                  const hal::Fp4Source& b, DeviceView<std::uint16_t> c);

}  // namespace gamhal::cuda::fp4
