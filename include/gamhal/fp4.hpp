// Matrix products of block-scaled FP4 operands, and conversions. See docs/fp4.md.
//
// fp16 and bf16 values travel as their bits, in std::uint16_t. Codes, plain scales and unpacked operands are row-major;
// the result of a product may also be column-major. All the views of a call have the same batch size, and an input may
// repeat one member with a batch stride of 0. No output may overlap another argument. K is a multiple of the format's
// block, and at most 2³⁰.
//
// Each call queues its work on the Device's stream and returns. The products cannot be captured in a graph. NaN and
// infinity are values here, not errors.
// Errors: `invalid_argument`, `out_of_memory`, and the failures of the device.
#pragma once

#include <cstdint>

#include "gamhal/fp4_view.hpp"
#include "gamhal/matrix.hpp"

namespace gamhal {

/// C = silu(A B₁ᵀ) ⊙ (A B₂ᵀ), summed in fp32. A is M × K and each B is N × K, in NVFP4. C is M × N, in fp16.
GAMHAL_API Result<> nvfp4_dual_gemm(Device& device, const Fp4Input& a, const Fp4Input& b1, const Fp4Input& b2,
                                    DeviceView<std::uint16_t> c) noexcept;

struct DualGemmOptions {
  /// The per-tensor scales, by which each operand's values are multiplied: 1 × 1 for each member. An absent one is 1.
  DeviceView<const float> a_scale{};
  DeviceView<const float> b1_scale{};
  DeviceView<const float> b2_scale{};
};

/// The same for operands with per-tensor scales, which are applied to the sums before SiLU.
GAMHAL_API Result<> nvfp4_dual_gemm(Device& device, const Fp4Input& a, const Fp4Input& b1, const Fp4Input& b2,
                                    DeviceView<std::uint16_t> c, const DualGemmOptions& options) noexcept;

/// C = quantize(A) Bᵀ, summed in fp32. A is M × K in bf16, B is N × K in MXFP4, and C is M × N in bf16.
GAMHAL_API Result<> mxfp4_gemm(Device& device, DeviceView<const std::uint16_t> a, const Fp4Input& b,
                               DeviceView<std::uint16_t> c) noexcept;

/// Packs bf16 values. A block that holds a NaN or an infinity gets the NaN scale and codes of 0.
GAMHAL_API Result<> mxfp4_quantize(Device& device, DeviceView<const std::uint16_t> values,
                                   const Fp4Output& packed) noexcept;

/// Unpacks NVFP4 to fp16, or MXFP4 to bf16. Both are exact, except that a magnitude of 2¹²⁸ or more is infinite.
GAMHAL_API Result<> fp4_dequantize(Device& device, Fp4Format format, const Fp4Input& packed,
                                   DeviceView<std::uint16_t> values) noexcept;

/// The size of the tiled scales of one rows × k matrix, with their padding.
GAMHAL_API Result<Index> tiled_scale_bytes(Fp4Format format, Index rows, Index k) noexcept;

/// Copies scales from one layout to the other. Padding is written as 0, and its value never matters.
GAMHAL_API Result<> tile_scales(Device& device, Fp4Format format, DeviceView<const std::uint8_t> plain,
                                DeviceView<std::uint8_t> tiled) noexcept;
GAMHAL_API Result<> untile_scales(Device& device, Fp4Format format, DeviceView<const std::uint8_t> tiled,
                                  DeviceView<std::uint8_t> plain) noexcept;

}  // namespace gamhal
