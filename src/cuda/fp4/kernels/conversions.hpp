// The element-wise FP4 kernels, for any GPU.
#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>

#include "hal/fp4_layout.hpp"

namespace gamhal::cuda::fp4 {

cudaError_t quantize(cudaStream_t stream, DeviceView<const std::uint16_t> values, const hal::Fp4Target& packed);
cudaError_t dequantize(cudaStream_t stream, const hal::Fp4Source& packed, DeviceView<std::uint16_t> values);
cudaError_t copy_scales(cudaStream_t stream, const hal::Fp4Scales<const std::uint8_t>& source,
                        const hal::Fp4Scales<std::uint8_t>& target);

/// Rounds dense row-major sums to bf16. Without `sums`, C becomes zero.
cudaError_t round_sums(cudaStream_t stream, const float* sums, DeviceView<std::uint16_t> c);
/// Scales dense row-major sums, and rounds silu(gate) ⊙ up to fp16.
cudaError_t gate_sums(cudaStream_t stream, const float* gate, const float* up, const hal::TensorScales& scales,
                      DeviceView<std::uint16_t> c);

}  // namespace gamhal::cuda::fp4
