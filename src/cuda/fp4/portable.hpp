// The FP4 products on any GPU: the operands are decoded into workspace, and cuBLAS multiplies them.
#pragma once

#include "cuda/runtime/context.hpp"
#include "hal/fp4_layout.hpp"

namespace gamhal::cuda {

Result<> portable_dual_gemm(Context& context, const hal::Fp4Source& a, const hal::Fp4Source& b1,
                            const hal::Fp4Source& b2, const hal::TensorScales& scales, DeviceView<std::uint16_t> c);
Result<> portable_quantized_gemm(Context& context, DeviceView<const std::uint16_t> a, const hal::Fp4Source& b,
                                 DeviceView<std::uint16_t> c);

}  // namespace gamhal::cuda
