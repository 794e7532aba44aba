// Block-scaled FP4 matrices on a device. docs/fp4.md defines the formats and the layouts.
#pragma once

#include <cstdint>

#include "gamhal/view.hpp"

namespace gamhal {

enum class Fp4Format {
  nvfp4,  ///< One E4M3 scale for 16 values. Decodes to fp16.
  mxfp4,  ///< One E8M0 scale for 32 values. Decodes to bf16.
};

enum class ScaleLayout {
  plain,  ///< rows × K/block, row-major.
  tiled,  ///< For each member, one column of `tiled_scale_bytes` adjacent bytes.
};

/// Borrows a rows × K matrix, or a batch of them.
template <class Byte>
struct Fp4View {
  DeviceView<Byte> codes;  ///< rows × K/2, row-major. Two E2M1 codes share a byte, the even index in the low nibble.
  DeviceView<Byte> scales;
  ScaleLayout layout = ScaleLayout::plain;

  /// A writable view is also a read-only one.
  template <class U>
    requires(std::is_same_v<U, const Byte> && !std::is_const_v<Byte>)
  constexpr operator Fp4View<U>() const {
    return {codes, scales, layout};
  }
};

using Fp4Input = Fp4View<const std::uint8_t>;
using Fp4Output = Fp4View<std::uint8_t>;

}  // namespace gamhal
