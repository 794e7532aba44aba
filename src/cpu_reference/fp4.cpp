// The FP4 operations, value by value from their definitions. Sums are in fp64, and are rounded to fp32 once.
#include <Eigen/Core>
#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>
#include <numeric>
#include <span>
#include <vector>

#include "cpu_reference/backend.hpp"
#include "hal/fp4.hpp"

namespace gamhal::reference {
namespace {

constexpr std::array magnitudes{0.0F, 0.5F, 1.0F, 1.5F, 2.0F, 3.0F, 4.0F, 6.0F};
constexpr unsigned sign_bit = 8;
constexpr std::uint8_t nan_e8m0 = 255;
constexpr int mx_block = hal::block_of(Fp4Format::mxfp4);

float from_bf16(std::uint16_t bits) { return std::bit_cast<float>(std::uint32_t{bits} << 16U); }

/// Rounds to fp16 for NVFP4, and to bf16 for MXFP4.
std::uint16_t narrowed(Fp4Format format, float value) {
  return format == Fp4Format::nvfp4 ? Eigen::numext::bit_cast<std::uint16_t>(Eigen::half(value))
                                    : Eigen::numext::bit_cast<std::uint16_t>(Eigen::bfloat16(value));
}

float scale_value(Fp4Format format, int byte) {
  constexpr float nan = std::numeric_limits<float>::quiet_NaN();
  if (format == Fp4Format::mxfp4) return byte == nan_e8m0 ? nan : std::ldexp(1.0F, byte - 127);
  if (byte % 128 == 127) return nan;
  const int exponent = byte % 128 / 8;
  const float size = std::ldexp(static_cast<float>(byte % 8 + (exponent > 0 ? 8 : 0)), std::max(exponent, 1) - 10);
  return byte < 128 ? size : -size;
}

float code_value(unsigned code) { return (code & sign_bit) != 0 ? -magnitudes[code % 8] : magnitudes[code % 8]; }

/// The nearest code, and of two the even one.
unsigned nearest_code(float value) {
  unsigned code = 0;
  for (; code + 1 < magnitudes.size(); ++code) {
    const float middle = (magnitudes[code] + magnitudes[code + 1]) / 2;
    if (std::abs(value) < middle || (std::abs(value) == middle && code % 2 == 0)) break;
  }
  return std::signbit(value) ? code | sign_bit : code;
}

struct Block {
  std::array<unsigned, mx_block> codes{};
  std::uint8_t scale = nan_e8m0;
};

Block quantize_block(const std::uint16_t* values) {
  Block block;
  float largest = 0;
  for (const std::uint16_t bits : std::span(values, mx_block)) {
    if (!std::isfinite(from_bf16(bits))) return block;
    largest = std::max(largest, std::abs(from_bf16(bits)));
  }
  const int exponent = static_cast<int>((std::bit_cast<std::uint32_t>(largest) + 0x200000U) >> 23U) - 127;
  const int e = std::clamp(exponent - 2, -127, 127);
  block.scale = static_cast<std::uint8_t>(e + 127);
  for (std::size_t l = 0; l < mx_block; ++l) block.codes[l] = nearest_code(std::ldexp(from_bf16(values[l]), -e));
  return block;
}

using Rows = std::vector<std::vector<float>>;

Rows decoded(const hal::Fp4Source& packed, Index member) {
  const Fp4Format format = packed.scales.format;
  const int block = hal::block_of(format);
  Rows rows;
  for (Index i = 0; i < packed.rows(); ++i) {
    auto& row = rows.emplace_back();
    for (Index c = 0; c < packed.scales.cols; ++c) {
      const float scale = scale_value(format, *packed.scales.address(i, c, member));
      for (Index l = c * block; l < (c + 1) * block; ++l) {
        const unsigned byte = *packed.codes.address(i, l / 2, member);
        row.push_back(code_value(l % 2 == 0 ? byte % 16 : byte / 16) * scale);
      }
    }
  }
  return rows;
}

Rows quantized(DeviceView<const std::uint16_t> values, Index member) {
  Rows rows;
  for (Index i = 0; i < values.rows; ++i) {
    auto& row = rows.emplace_back();
    for (Index l = 0; l < values.cols; l += mx_block) {
      const Block block = quantize_block(values.address(i, l, member));
      const float scale = scale_value(Fp4Format::mxfp4, block.scale);
      for (const unsigned code : block.codes) row.push_back(code_value(code) * scale);
    }
  }
  return rows;
}

/// Element (i, j) of A Bᵀ.
double product(const Rows& a, const Rows& b, Index i, Index j) {
  const auto& left = a[static_cast<std::size_t>(i)];
  return std::inner_product(left.begin(), left.end(), b[static_cast<std::size_t>(j)].begin(), 0.0, std::plus{},
                            std::multiplies<double>{});
}

/// Sets each scale to `value(row, column, member)`, and the padding to 0.
template <class Value>
void fill_scales(const hal::Fp4Scales<std::uint8_t>& scales, const Value& value) {
  for (Index k = 0; k < scales.bytes.batch; ++k) {
    for (Index r = 0; r < scales.padded_rows(); ++r) {
      for (Index c = 0; c < scales.padded_cols(); ++c) {
        *scales.address(r, c, k) = r < scales.rows && c < scales.cols ? value(r, c, k) : 0;
      }
    }
  }
}

template <class Value>
void fill_member(Fp4Format format, DeviceView<std::uint16_t> target, Index member, const Value& value) {
  for (Index i = 0; i < target.rows; ++i) {
    for (Index j = 0; j < target.cols; ++j) {
      *target.address(i, j, member) = narrowed(format, static_cast<float>(value(i, j)));
    }
  }
}

class Fp4Backend final : public hal::Fp4Backend {
 public:
  Result<> dual_gemm(const hal::Fp4Source& a, const hal::Fp4Source& b1, const hal::Fp4Source& b2,
                     const hal::TensorScales& scales, DeviceView<std::uint16_t> c) override {
    for (Index k = 0; k < c.batch; ++k) {
      const Rows left = decoded(a, k);
      const Rows gate = decoded(b1, k);
      const Rows up = decoded(b2, k);
      fill_member(Fp4Format::nvfp4, c, k, [&](Index i, Index j) {
        const double x = static_cast<float>(product(left, gate, i, j) * scales.gate(k));
        const double y = static_cast<float>(product(left, up, i, j) * scales.up(k));
        return x / (1 + std::exp(-x)) * y;
      });
    }
    return ok();
  }

  Result<> quantized_gemm(DeviceView<const std::uint16_t> a, const hal::Fp4Source& b,
                          DeviceView<std::uint16_t> c) override {
    for (Index k = 0; k < c.batch; ++k) {
      const Rows left = quantized(a, k);
      const Rows right = decoded(b, k);
      fill_member(Fp4Format::mxfp4, c, k, [&](Index i, Index j) { return product(left, right, i, j); });
    }
    return ok();
  }

  Result<> quantize(DeviceView<const std::uint16_t> values, const hal::Fp4Target& packed) override {
    fill_scales(packed.scales, [&](Index r, Index c, Index k) {
      const Block block = quantize_block(values.address(r, c * mx_block, k));
      std::uint8_t* codes = packed.codes.address(r, c * mx_block / 2, k);
      for (std::size_t l = 0; l < mx_block; l += 2) {
        codes[l / 2] = static_cast<std::uint8_t>(block.codes[l] + 16 * block.codes[l + 1]);
      }
      return block.scale;
    });
    return ok();
  }

  Result<> dequantize(const hal::Fp4Source& packed, DeviceView<std::uint16_t> values) override {
    for (Index k = 0; k < values.batch; ++k) {
      const Rows rows = decoded(packed, k);
      fill_member(packed.scales.format, values, k,
                  [&](Index i, Index j) { return rows[static_cast<std::size_t>(i)][static_cast<std::size_t>(j)]; });
    }
    return ok();
  }

  Result<> copy_scales(const hal::Fp4Scales<const std::uint8_t>& source,
                       const hal::Fp4Scales<std::uint8_t>& target) override {
    fill_scales(target, [&](Index r, Index c, Index k) { return *source.address(r, c, k); });
    return ok();
  }
};

}  // namespace

hal::Fp4Backend& Backend::fp4() noexcept {
  static Fp4Backend backend;
  return backend;
}

}  // namespace gamhal::reference
