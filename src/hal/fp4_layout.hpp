// Checked FP4 operands, and where their scales lie. For host and device code.
#pragma once

#include <cstdint>

#include "gamhal/fp4_view.hpp"

namespace gamhal::hal {

/// The values that share a scale.
constexpr int block_of(Fp4Format format) { return format == Fp4Format::nvfp4 ? 16 : 32; }

/// A scale's offset is the sum of a part for its row and a part for its column.
template <class Int>
constexpr Int tiled_column_offset(Fp4Format format, Int c) {
  return format == Fp4Format::nvfp4 ? c / 4 * 512 + c % 4 : c / 8 * 256 + c % 4 * 64 + c % 8 / 4 * 2;
}

/// A rows × cols array of scales for each member.
template <class Byte>
struct Fp4Scales {
  Fp4Format format{};
  ScaleLayout layout{};
  Index rows = 0;
  Index cols = 0;
  DeviceView<Byte> bytes{};

  [[nodiscard]] constexpr bool tiled() const { return layout == ScaleLayout::tiled; }
  [[nodiscard]] constexpr Index padded_rows() const { return padded(rows, 128, 256); }
  [[nodiscard]] constexpr Index padded_cols() const { return padded(cols, 4, 8); }

  [[nodiscard]] constexpr Byte* address(Index row, Index col, Index member) const {
    Byte* first = bytes.data + member * bytes.batch_stride;
    if (!tiled()) return first + row * bytes.row_stride + col;
    const auto r = static_cast<std::uint64_t>(row);
    const auto width = static_cast<std::uint64_t>(padded_cols());
    first += tiled_column_offset(format, static_cast<std::uint64_t>(col));
    if (format == Fp4Format::nvfp4) return first + (r / 128 * 128 * width + r % 32 * 16 + r % 128 / 32 * 4);
    return first + (r / 32 * 32 * width + r % 16 * 4 + r % 32 / 16);
  }

 private:
  [[nodiscard]] constexpr Index padded(Index size, Index nvfp4_multiple, Index mxfp4_multiple) const {
    const Index multiple = format == Fp4Format::nvfp4 ? nvfp4_multiple : mxfp4_multiple;
    return tiled() ? (size + multiple - 1) & -multiple : size;
  }
};

template <class Byte>
struct Fp4Matrix {
  DeviceView<Byte> codes;
  Fp4Scales<Byte> scales;

  [[nodiscard]] constexpr Index rows() const { return codes.rows; }
  [[nodiscard]] constexpr Index depth() const { return 2 * codes.cols; }
};

/// The per-tensor scales of the dual product's operands, each 1 × 1 for a member, or absent.
struct TensorScales {
  DeviceView<const float> a{};
  DeviceView<const float> b1{};
  DeviceView<const float> b2{};

  /// What a member's A B₁ᵀ and A B₂ᵀ are multiplied by. These read the device's memory.
  [[nodiscard]] constexpr float gate(Index member) const { return value(a, member) * value(b1, member); }
  [[nodiscard]] constexpr float up(Index member) const { return value(a, member) * value(b2, member); }

 private:
  static constexpr float value(const DeviceView<const float>& scale, Index member) {
    return scale.data != nullptr ? scale.data[member * scale.batch_stride] : 1;
  }
};

using Fp4Source = Fp4Matrix<const std::uint8_t>;
using Fp4Target = Fp4Matrix<std::uint8_t>;

}  // namespace gamhal::hal
