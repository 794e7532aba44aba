#include "fp4/model.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>

namespace gamhal::test {
namespace {

constexpr double nan = std::numeric_limits<double>::quiet_NaN();
constexpr double infinity = std::numeric_limits<double>::infinity();

/// A sign bit over `exponent_bits` and `fraction_bits`, with subnormals and no special values.
double small_float(int bits, int exponent_bits, int fraction_bits) {
  const int fraction = bits % (1 << fraction_bits);
  const int exponent = (bits >> fraction_bits) % (1 << exponent_bits);
  const int bias = (1 << (exponent_bits - 1)) - 1;
  const double size =
      std::ldexp(fraction + (exponent > 0 ? 1 << fraction_bits : 0), std::max(exponent, 1) - bias - fraction_bits);
  return bits >> (exponent_bits + fraction_bits) != 0 ? -size : size;
}

double scale_value(Fp4Format format, int byte) {
  if (format == Fp4Format::nvfp4) return byte % 128 == 127 ? nan : small_float(byte, 4, 3);
  return byte == 255 ? nan : std::ldexp(1, byte - 127);
}

Index round_up(Index value, Index multiple) { return (value + multiple - 1) / multiple * multiple; }

Index nearest_code(double value) {
  constexpr std::array middles{0.25, 0.75, 1.25, 1.75, 2.5, 3.5, 5.0};
  Index best = std::ranges::lower_bound(middles, std::abs(value)) - middles.begin();
  if (best % 2 == 1 && std::ranges::binary_search(middles, std::abs(value))) ++best;
  return best + (std::signbit(value) ? 8 : 0);
}

}  // namespace

double widen(Fp4Format format, std::uint16_t bits) {
  if (format == Fp4Format::mxfp4) return std::bit_cast<float>(std::uint32_t{bits} << 16U);
  const double value = small_float(bits, 5, 10);
  if (std::abs(value) < 65536) return value;
  return std::abs(value) == 65536 ? value * infinity : nan;
}

bool identical(double a, double b) {
  return std::isnan(a) ? std::isnan(b) : a == b && std::signbit(a) == std::signbit(b);
}

Index tiled_size(Fp4Format format, Index rows, Index cols) {
  return format == Fp4Format::nvfp4 ? round_up(rows, 128) * round_up(cols, 4) : round_up(rows, 256) * round_up(cols, 8);
}

Index tiled_offset(Fp4Format format, Index r, Index c, Index cols) {
  if (format == Fp4Format::nvfp4) {
    return (r / 128 * ((cols + 3) / 4) + c / 4) * 512 + r % 32 * 16 + r % 128 / 32 * 4 + c % 4;
  }
  return r / 32 * 32 * round_up(cols, 8) + c / 8 * 256 + c % 4 * 64 + r % 16 * 4 + c % 8 / 4 * 2 + r % 32 / 16;
}

Cell random_cells(Seed seed, Index low, Index high) {
  return [=](Index i, Index j, Index k) { return Random(derive(derive(derive(seed, k), j), i)).between(low, high); };
}

Matrix<double> Packed::decoded() const {
  std::array<double, 16> code_values{};
  for (std::size_t code = 0; code < 16; ++code) code_values[code] = small_float(static_cast<int>(code), 2, 1);
  const Index block = block_of(format);
  auto values = Matrix<double>::create(2 * codes.cols(), codes.rows(), codes.batch()).value();
  for (Index e = 0; e < scales.size(); ++e) {
    const Index r = e % scales.rows();
    const Index c = e / scales.rows() % scales.cols();
    const Index k = e / scales.rows() / scales.cols();
    const double scale = scale_value(format, scales(r, c, k));
    for (Index l = c * block; l < (c + 1) * block; ++l) {
      const unsigned byte = codes(r, l / 2, k);
      const double value = code_values[l % 2 == 0 ? byte % 16 : byte / 16] * scale;
      values(l, r, k) = std::abs(value) >= 0x1p128 ? value * infinity : value;
    }
  }
  return values;
}

Bytes Packed::tiled_scales(std::uint8_t padding) const {
  auto tiled = Bytes::create(tiled_size(format, scales.rows(), scales.cols()), 1, scales.batch()).value();
  std::ranges::fill(tiled.elements(), padding);
  for (Index k = 0; k < scales.batch(); ++k) {
    for (Index c = 0; c < scales.cols(); ++c) {
      for (Index r = 0; r < scales.rows(); ++r)
        tiled(tiled_offset(format, r, c, scales.cols()), 0, k) = scales(r, c, k);
    }
  }
  return tiled;
}

Packed random_packed(Fp4Format format, Index rows, Index k, Index batch, Seed seed) {
  const Cell scale = format == Fp4Format::nvfp4 ? random_cells(~seed, 1, 0x2c) : random_cells(~seed, 118, 131);
  return {format, filled<std::uint8_t>(rows, k / 2, batch, random_cells(seed, 0, 255)),
          filled<std::uint8_t>(rows, k / block_of(format), batch, scale)};
}

Halves random_values(Index rows, Index k, Index batch, Seed seed) {
  auto values = filled<std::uint16_t>(rows, k, batch, random_cells(seed, Index{2} * 0x3d00, Index{2} * 0x4080));
  for (std::uint16_t& bits : values.elements()) bits = std::rotr(bits, 1);
  return values;
}

Packed quantized(const Halves& values) {
  constexpr auto format = Fp4Format::mxfp4;
  auto scales = filled<std::uint8_t>(values.rows(), values.cols() / 32, values.batch(), [&](Index r, Index c, Index k) {
    double largest = 0;
    for (Index l = 32 * c; l < 32 * c + 32; ++l) {
      if (!std::isfinite(widen(format, values(r, l, k)))) return 255;
      largest = std::max(largest, std::abs(widen(format, values(r, l, k))));
    }
    int exponent = 0;
    const double fraction = std::frexp(largest, &exponent);
    return largest == 0 ? 0 : std::clamp(exponent - (fraction >= 0.875 ? 2 : 3), -127, 127) + 127;
  });
  auto codes = filled<std::uint8_t>(values.rows(), values.cols() / 2, values.batch(), [&](Index r, Index j, Index k) {
    const double scale = scale_value(format, scales(r, j / 16, k));
    const auto code = [&](Index l) { return nearest_code(widen(format, values(r, l, k)) / scale); };
    return std::isnan(scale) ? 0 : code(2 * j) + 16 * code(2 * j + 1);
  });
  return {format, std::move(codes), std::move(scales)};
}

template <class T>
Placed<T>::Placed(Device& device, Index rows, Index cols, Index batch, Index gap) {
  const Index member = rows * (cols + gap);
  auto ones = Matrix<T>::create(gap + member * batch, 1).value();
  std::ranges::fill(ones.elements(), std::numeric_limits<T>::max());
  memory = upload(device, ones).value();
  view = DeviceView<T>::row_major(memory.data() + gap, rows, cols, cols + gap).batched(batch, member);
}

template <class T>
Placed<T>::Placed(Device& device, const Matrix<T>& source, Index gap)
    : Placed(device, source.rows(), source.cols(), source.batch(), gap) {
  upload(device, source, view).value();
}

template <class T>
Matrix<T> Placed<T>::fetch(Device& device) const {
  auto all = download(device, memory).value();
  const HostView<T> inside{all.data() + (view.data - memory.data()),
                           view.rows,
                           view.cols,
                           view.row_stride,
                           1,
                           view.batch,
                           view.batch_stride};
  auto result = Matrix<T>::copy_of(inside).value();
  constexpr T ones = std::numeric_limits<T>::max();
  const auto written = [](const Matrix<T>& matrix) {
    return matrix.size() - std::ranges::count(matrix.elements(), T{ones});
  };
  expect(written(all) == written(result), "nothing is written beside the output");
  return result;
}

template struct Placed<std::uint8_t>;
template struct Placed<std::uint16_t>;

PlacedPacked::PlacedPacked(Device& device, const Packed& packed, ScaleLayout layout, Index gap)
    : codes(device, packed.codes, gap),
      scales(device,
             layout == ScaleLayout::plain ? Bytes::copy_of(packed.scales).value()
                                          : Bytes::copy_of(packed.tiled_scales(255).view().transposed()).value(),
             gap),
      view{codes.view, layout == ScaleLayout::plain ? scales.view : scales.view.transposed(), layout} {}

Halves hard_blocks() {
  constexpr std::array<Index, 4> leading_fractions{0x00, 0x5f, 0x60, 0x7f};
  constexpr Index rows_per_exponent = 16;
  constexpr Index finite_rows = 255 * rows_per_exponent;
  constexpr std::array<Index, 4> specials{0x8000, 0x7f80, 0xff80, 0xffc1};
  return filled<std::uint16_t>(finite_rows + 8, 32, 1, [&](Index r, Index l, Index) -> Index {
    const Index place = (l + r + r / 32) % 32;
    if (r >= finite_rows) return place == 0 ? specials.at(static_cast<std::size_t>(r % 4)) : r % 8 / 4 * 0x3f80;
    const Index exponent = r / rows_per_exponent;
    const Index largest = exponent * 128 + leading_fractions.at(static_cast<std::size_t>(r % 4));
    // Ties lie on quarters of a binade. These are the quarters of the six binades below, each less 1, exact, and
    // plus 1.
    const Index step = r % rows_per_exponent / 4 * 31 + place;
    const Index other = std::clamp<Index>(exponent * 128 + 96 - step / 3 % 26 * 32 + step % 3 - 1, 0, largest);
    return (place == 0 ? largest : other) + 0x8000 * random_cells(1, 0, 1)(r, l, 0);
  });
}

Packed every_pair(Fp4Format format) {
  const auto code = [](Index l) { return (l / 8 + l % 8 * 3) % 16; };
  return {format,
          filled<std::uint8_t>(256, 64, 1, [&](Index, Index j, Index) { return code(2 * j) + 16 * code(2 * j + 1); }),
          filled<std::uint8_t>(256, 128 / block_of(format), 1, [](Index r, Index, Index) { return r; })};
}

}  // namespace gamhal::test
