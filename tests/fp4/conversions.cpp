// Transfers of small elements, decoding, quantizing and the scale layouts, all bit for bit.
#include <algorithm>
#include <array>

#include "fp4/model.hpp"

namespace gamhal::test {
namespace {

template <class T>
bool same(const Matrix<T>& a, const Matrix<T>& b) {
  return std::ranges::equal(a.elements(), b.elements());
}

template <class T>
void check_round_trip(Device& device, Index rows) {
  const auto source = filled<T>(rows, 37, 3, random_cells(1, 0, 65535));
  expect(same(download(device, upload(device, source).value().view()).value(), source), "column-major comes back");
  const Placed<T> placed(device, source, 3);
  expect(same(placed.fetch(device), source), "row-major arrives");
  expect(same(download(device, placed.view).value(), source), "row-major comes back");
}

CONTRACT_TEST("bytes and 16-bit values travel unchanged") {
  for (const Index rows : sizes({1, 33, 20001})) {
    check_round_trip<std::uint8_t>(target.device, rows);
    check_round_trip<std::uint16_t>(target.device, rows);
  }
}

void check_decoding(Device& device, const Packed& packed, ScaleLayout layout, Index gap) {
  const auto expected = packed.decoded();
  const PlacedPacked placed(device, packed, layout, gap);
  const Placed<std::uint16_t> values(device, expected.cols(), expected.rows(), expected.batch(), gap);
  fp4_dequantize(device, packed.format, placed.view, values.view).value();
  const auto actual = Halves::copy_of(values.fetch(device).view().transposed()).value();
  expect(std::ranges::equal(
             actual.elements(), expected.elements(),
             [&](std::uint16_t bits, double value) { return identical(widen(packed.format, bits), value); }),
         "every value is exact");
}

CONTRACT_TEST("every code and scale decodes exactly") {
  for (const auto format : {Fp4Format::nvfp4, Fp4Format::mxfp4}) {
    for (const auto layout : {ScaleLayout::plain, ScaleLayout::tiled}) {
      check_decoding(target.device, every_pair(format), layout, 0);
      check_decoding(target.device, random_packed(format, 261, 9 * block_of(format), 2, 3), layout, 1);
    }
  }
}

void check_quantizing(Device& device, const Halves& values, ScaleLayout layout, Index gap) {
  const Packed expected = quantized(values);
  const Placed<std::uint16_t> source(device, values, gap);
  const PlacedPacked packed(device, random_packed(Fp4Format::mxfp4, values.rows(), values.cols(), values.batch(), 1),
                            layout, gap);
  mxfp4_quantize(device, source.view, packed.view).value();
  expect(same(packed.codes.fetch(device), expected.codes), "the codes");
  const Bytes scales = packed.scales.fetch(device);
  expect(layout == ScaleLayout::plain ? same(scales, expected.scales) : same(scales, expected.tiled_scales(0)),
         "the scales");
}

CONTRACT_TEST("quantizing is exact, with ties, extreme exponents, zeros and non-finite values") {
  for (const auto layout : {ScaleLayout::plain, ScaleLayout::tiled}) {
    check_quantizing(target.device, hard_blocks(), layout, 0);
    check_quantizing(target.device, random_values(35, 288, 2, 4), layout, 1);
    check_quantizing(target.device, filled<std::uint16_t>(9, 64, 1, random_cells(5, 0, 65535)), layout, 16);
  }
}

CONTRACT_TEST("a block worked by hand") {
  // 6.5, 0.25, 0.75, 1.25, 1.75, 2.5, -3.5 and 5, all times 2⁴.
  const std::array<std::uint16_t, 8> first{0x42d0, 0x4080, 0x4140, 0x41a0, 0x41e0, 0x4220, 0xc260, 0x42a0};
  auto values = Halves::create(2, 32).value();
  for (std::size_t l = 0; l < first.size(); ++l) values(0, static_cast<Index>(l)) = first[l];
  const Placed<std::uint16_t> source(target.device, values, 0);
  const PlacedPacked packed(target.device, random_packed(Fp4Format::mxfp4, 2, 32, 1, 1), ScaleLayout::plain);
  mxfp4_quantize(target.device, source.view, packed.view).value();
  const Bytes codes = packed.codes.fetch(target.device);
  const Bytes scales = packed.scales.fetch(target.device);
  expect(codes(0, 0) == 0x07 && codes(0, 1) == 0x22 && codes(0, 2) == 0x44 && codes(0, 3) == 0x6e, "the codes");
  expect(scales(0) == 131 && scales(1) == 0 && codes(1, 0) == 0, "the scales, and a block of zeros");
}

CONTRACT_TEST("a block's scale doubles from a largest significand of 1.75 on") {
  // 6.96875 and 7, each with 0.5.
  const auto values =
      filled<std::uint16_t>(2, 32, 1, [](Index i, Index l, Index) { return l == 0 ? 0x40df + i : 0x3f00; });
  const Placed<std::uint16_t> source(target.device, values, 0);
  const PlacedPacked packed(target.device, random_packed(Fp4Format::mxfp4, 2, 32, 1, 1), ScaleLayout::plain);
  mxfp4_quantize(target.device, source.view, packed.view).value();
  const Bytes codes = packed.codes.fetch(target.device);
  const Bytes scales = packed.scales.fetch(target.device);
  expect(scales(0) == 127 && codes(0, 0) == 0x17, "6 and 0.5");
  expect(scales(1) == 128 && codes(1, 0) == 0x06, "8 and 0");
}

CONTRACT_TEST("scales go between the layouts") {
  Device& device = target.device;
  for (const auto format : {Fp4Format::nvfp4, Fp4Format::mxfp4}) {
    for (const auto [rows, cols] : {std::array<Index, 2>{1, 1}, {256, 8}, {290, 13}}) {
      const Packed packed = random_packed(format, rows, cols * block_of(format), 2, 6);
      const Index bytes = tiled_scale_bytes(format, rows, cols * block_of(format)).value();
      CHECK(bytes == tiled_size(format, rows, cols));
      const Placed<std::uint8_t> plain(device, packed.scales, 1);
      const Placed<std::uint8_t> tiled(device, 1, bytes, 2, 5);
      const Placed<std::uint8_t> back(device, rows, cols, 2, 2);
      tile_scales(device, format, plain.view, tiled.view.transposed()).value();
      untile_scales(device, format, tiled.view.transposed(), back.view).value();
      expect(same(tiled.fetch(device), packed.tiled_scales(0)), "tiled");
      expect(same(back.fetch(device), packed.scales), "plain again");
    }
  }
}

}  // namespace
}  // namespace gamhal::test
