// Both products against fp64, over shapes, layouts and special values.
#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numeric>

#include "fp4/model.hpp"
#include "fp4/shapes.hpp"
#include "support/parallel.hpp"

namespace gamhal::test {
namespace {

constexpr auto nvfp4 = Fp4Format::nvfp4;
constexpr auto mxfp4 = Fp4Format::mxfp4;

struct Placement {
  ScaleLayout layout = ScaleLayout::plain;
  Index gap = 0;
  bool col_major = false;
};

/// A value, and how far from it a result may be before it is rounded to 16 bits.
struct Estimate {
  double value = 0;
  double error = 0;
};

Estimate dot(const Matrix<double>& a, const Matrix<double>& b, Index i, Index j, Index k) {
  const std::span left(a.view().address(0, i, k), static_cast<std::size_t>(a.rows()));
  const double* right = b.view().address(0, j, k);
  const auto size = [](double x, double y) { return std::abs(x * y); };
  return {std::transform_reduce(left.begin(), left.end(), right, 0.0),
          std::transform_reduce(left.begin(), left.end(), right, 0.0, std::plus{}, size) *
              static_cast<double>(a.rows()) * 0x1p-24};
}

/// The slope of silu is below 1.1. Its fp32 exponential is good to about 2 + 1.2 |x| units, and underflows near -87.
Estimate gated(Estimate x, Estimate y) {
  const double silu = x.value / (1 + std::exp(-x.value));
  const double error = 1.1 * x.error + std::abs(silu) * 0x1p-23 * (8 + 2 * std::clamp(-x.value, 0.0, 90.0)) + 1e-35;
  return {silu * y.value, error * (std::abs(y.value) + y.error) + std::abs(silu) * y.error};
}

/// The error of a result over its limit.
double excess(Fp4Format format, double actual, Estimate expected) {
  if (!std::isfinite(expected.value)) return identical(actual, expected.value) ? 0 : 2;
  const bool half = format == nvfp4;
  const double reach = std::abs(expected.value) + expected.error;
  if (std::isinf(actual)) return actual * expected.value > 0 && reach >= (half ? 65520 : 0x1.ffp127) ? 0 : 2;
  const double rounding = std::max(reach * (half ? 0x1p-11 : 0x1p-8), half ? 0x1p-25 : 0x1p-134);
  return std::abs(actual - expected.value) / (expected.error + rounding);
}

/// Runs the product twice, and checks that it repeats its bits and is near `expected`.
Halves check_result(Device& device, Fp4Format format, const Sizes& sizes, const Placement& placement,
                    const std::function<Result<>(DeviceView<std::uint16_t>)>& multiply,
                    const std::function<Estimate(Index, Index, Index)>& expected) {
  const auto run = [&] {
    const bool turned = placement.col_major;
    const Placed<std::uint16_t> c(device, turned ? sizes.n : sizes.m, turned ? sizes.m : sizes.n, sizes.batch,
                                  placement.gap);
    multiply(turned ? c.view.transposed() : c.view).value();
    auto result = c.fetch(device);
    return turned ? Halves::copy_of(result.view().transposed()).value() : std::move(result);
  };
  INFO(sizes.m << " x " << sizes.n << " x " << sizes.k << ", batch " << sizes.batch << ", gap " << placement.gap
               << (placement.layout == ScaleLayout::tiled ? ", tiled" : ", plain"));
  Halves c = run();
  const Largest worst = parallel_max(c.size(), 8 * sizes.k, [&](Index e) {
    return excess(format, widen(format, c.data()[e]),
                  expected(e % sizes.m, e / sizes.m % sizes.n, e / sizes.m / sizes.n));
  });
  INFO("row " << worst.at % std::max<Index>(sizes.m, 1) << " of column " << worst.at / std::max<Index>(sizes.m, 1));
  expect_at_most(worst.value, 1, "the error over its limit");
  const Halves again = run();
  expect(std::ranges::equal(again.elements(), c.elements()), "the same bits again");
  return c;
}

/// The per-tensor scales of an operand: none, one for the whole batch, or one for each member.
struct TensorScale {
  std::vector<float> values{};

  [[nodiscard]] double of(Index member) const { return values.empty() ? 1 : values[member % values.size()]; }
  [[nodiscard]] DeviceView<const float> place(Device& device, Index batch, DeviceMatrix<float>& memory) const {
    if (values.empty()) return {};
    memory = upload(device, view(values)).value();
    return DeviceView<const float>::col_major(memory.data(), 1, 1).batched(batch, values.size() > 1 ? 1 : 0);
  }
};

/// A factor other than 1 adds two roundings: its own, and the product's.
Estimate scaled(Estimate sum, double factor) {
  const double rounding = factor != 1 ? (std::abs(sum.value) + sum.error) * 0x1p-23 : 0;
  return {sum.value * factor, (sum.error + rounding) * std::abs(factor)};
}

Halves check_dual(Device& device, const Packed& a, const Packed& b1, const Packed& b2, const Placement& placement = {},
                  const std::array<TensorScale, 3>& scales = {}) {
  const auto other = placement.layout == ScaleLayout::plain ? ScaleLayout::tiled : ScaleLayout::plain;
  const PlacedPacked left(device, a, placement.layout, placement.gap);
  const PlacedPacked gate(device, b1, placement.layout, placement.gap);
  const PlacedPacked up(device, b2, other, placement.gap);
  const auto x = a.decoded();
  const auto y1 = b1.decoded();
  const auto y2 = b2.decoded();
  std::array<DeviceMatrix<float>, 3> memory;
  const DualGemmOptions options{scales[0].place(device, x.batch(), memory[0]),
                                scales[1].place(device, x.batch(), memory[1]),
                                scales[2].place(device, x.batch(), memory[2])};
  return check_result(
      device, nvfp4, {x.cols(), y1.cols(), x.rows(), x.batch()}, placement,
      [&](DeviceView<std::uint16_t> c) { return nvfp4_dual_gemm(device, left.view, gate.view, up.view, c, options); },
      [&](Index i, Index j, Index k) {
        return gated(scaled(dot(x, y1, i, j, k), scales[0].of(k) * scales[1].of(k)),
                     scaled(dot(x, y2, i, j, k), scales[0].of(k) * scales[2].of(k)));
      });
}

Halves check_quantized(Device& device, const Halves& a, const Packed& b, const Placement& placement = {}) {
  const Placed<std::uint16_t> left(device, a, placement.gap);
  const PlacedPacked right(device, b, placement.layout, placement.gap);
  const auto x = quantized(a).decoded();
  const auto y = b.decoded();
  return check_result(
      device, mxfp4, {x.cols(), y.cols(), x.rows(), x.batch()}, placement,
      [&](DeviceView<std::uint16_t> c) { return mxfp4_gemm(device, left.view, right.view, c); },
      [&](Index i, Index j, Index k) { return dot(x, y, i, j, k); });
}

void check_random(Device& device, Fp4Format format, const Sizes& s, const Placement& placement, Seed seed) {
  const auto operand = [&](Index rows, Index which) {
    return random_packed(format, rows, s.k, s.batch, derive(seed, which));
  };
  if (format == nvfp4) {
    check_dual(device, operand(s.m, 0), operand(s.n, 1), operand(s.n, 2), placement);
  } else {
    check_quantized(device, random_values(s.m, s.k, s.batch, seed), operand(s.n, 1), placement);
  }
}

CONTRACT_TEST("random shapes and placements agree with fp64") {
  Random random(7);
  for (int trial = 0; trial < 32; ++trial) {
    const auto format = trial % 2 == 0 ? nvfp4 : mxfp4;
    const Sizes sizes{random.between(1, random.pick({8, 32, 140})), random.between(1, random.pick({20, 200})),
                      block_of(format) * random.between(1, random.pick({4, 30})), random.pick({1, 1, 3})};
    check_random(target.device, format, sizes,
                 {random.pick({ScaleLayout::plain, ScaleLayout::tiled}), random.pick({0, 0, 16, 1}), trial % 5 == 0},
                 random.seed());
  }
}

CONTRACT_TEST("a long K agrees with fp64") {
  for (const auto format : {nvfp4, mxfp4}) {
    for (const Index m : {5, 40}) check_random(target.device, format, {m, 19, 9248}, {ScaleLayout::tiled}, 8);
  }
}

CONTRACT_TEST("empty sizes do nothing, and a K of 0 gives zeros") {
  for (const auto format : {nvfp4, mxfp4}) {
    for (const Sizes& sizes : {Sizes{0, 3, 32}, {3, 0, 32}, {3, 3, 32, 0}, {3, 5, 0, 2}}) {
      check_random(target.device, format, sizes, {}, 9);
    }
  }
}

CUDA_TEST("a shape for every tile agrees with fp64") {
  for (const auto& [format, sizes] : shapes_for_every_tile()) {
    if (fits(sizes.m * sizes.n * sizes.batch / 100))
      check_random(target.device, format, sizes, {ScaleLayout::tiled}, 10);
  }
}

void check_scaled(Device& device, const Sizes& s, const Placement& placement,
                  const std::array<TensorScale, 3>& scales) {
  const auto operand = [&](Index rows, Seed seed) { return random_packed(nvfp4, rows, s.k, s.batch, seed); };
  check_dual(device, operand(s.m, 1), operand(s.n, 2), operand(s.n, 3), placement, scales);
}

CONTRACT_TEST("per-tensor scales apply before SiLU") {
  const TensorScale none;
  const TensorScale shared{{0.37F}};
  const TensorScale each{{2.9F, -0.013F, 0}};
  const TensorScale tiny{{0x1.3p-124F}};
  const TensorScale huge{{0x1.7p125F, -0x1.1p122F, 0x1.9p120F}};
  for (const auto& scales : {std::array{each, none, none},
                             {none, each, none},
                             {none, none, each},
                             {shared, each, shared},
                             {tiny, huge, huge},
                             {huge, tiny, tiny}}) {
    for (const Index gap : {0, 1}) check_scaled(target.device, {9, 21, 64, 3}, {.gap = gap}, scales);
  }
}

CUDA_TEST("per-tensor scales apply on every tile") {
  for (const auto& [format, sizes] : shapes_for_every_tile()) {
    if (format == nvfp4 && fits(sizes.m * sizes.n * sizes.batch / 100))
      check_scaled(target.device, sizes, {}, {{{{0.37F}}, {{-1.9F}}, {{0.11F}}}});
  }
}

CONTRACT_TEST("a per-tensor scale that is not finite, or that overflows a sum, gives nothing finite") {
  Device& device = target.device;
  const PlacedPacked x(device, random_packed(nvfp4, 5, 64, 1, 1), ScaleLayout::plain);
  const PlacedPacked empty(device, random_packed(nvfp4, 5, 0, 1, 1), ScaleLayout::plain);
  const Placed<std::uint16_t> c(device, 5, 5, 1, 0);
  constexpr float infinity = std::numeric_limits<float>::infinity();
  for (const float value : {std::numeric_limits<float>::quiet_NaN(), infinity, -infinity, -0x1p100F}) {
    const auto scale = upload(device, HostView<const float>::col_major(&value, 1, 1)).value();
    for (const DualGemmOptions& options : {DualGemmOptions{scale, scale, {}}, {scale, {}, scale}}) {
      nvfp4_dual_gemm(device, x.view, x.view, x.view, c.view, options).value();
      const Halves spoilt = c.fetch(device);
      expect(std::ranges::none_of(spoilt.elements(), [](auto bits) { return std::isfinite(widen(nvfp4, bits)); }),
             "no finite element");
      nvfp4_dual_gemm(device, empty.view, empty.view, empty.view, c.view, options).value();
      const Halves zeros = c.fetch(device);
      expect(std::ranges::count(zeros.elements(), 0) == 25, "a K of 0 still gives zeros");
    }
  }
}

/// The identity times a scale.
Packed identity(Fp4Format format, Index size, Index scale) {
  return {
      format,
      filled<std::uint8_t>(size, size / 2, 1, [](Index r, Index j, Index) { return r / 2 == j ? 2 << r % 2 * 4 : 0; }),
      filled<std::uint8_t>(size, size / block_of(format), 1, [=](Index, Index, Index) { return scale; })};
}

/// Whether C is `values` transposed, but for the signs of zeros and for rows that hold something not finite.
bool reproduces(Fp4Format format, HostView<const std::uint16_t> c, const Matrix<double>& values) {
  for (Index i = 0; i < c.rows; ++i) {
    const std::span row(&values(0, i), static_cast<std::size_t>(values.rows()));
    if (!std::ranges::all_of(row, [](double value) { return std::isfinite(value); })) continue;
    for (Index l = 0; l < c.cols; ++l) {
      if (widen(format, c(i, l)) != values(l, i)) return false;
    }
  }
  return true;
}

CONTRACT_TEST("the dual product decodes every code and scale exactly") {
  // The gate is 32, which silu leaves as it is, and the other factor is a value over 32.
  const auto constant = [](Index rows, Index codes, Index scale) {
    return Packed{nvfp4, filled<std::uint8_t>(rows, 64, 1, [=](Index, Index, Index) { return codes; }),
                  filled<std::uint8_t>(rows, 8, 1, [=](Index, Index, Index) { return scale; })};
  };
  const Packed pairs = every_pair(nvfp4);
  const Halves c = check_dual(target.device, identity(nvfp4, 128, 0x10), constant(256, 0x66, 0x78), pairs);
  expect(reproduces(nvfp4, c.view().transposed(), pairs.decoded()), "the weights come out exactly");
  check_dual(target.device, pairs, identity(nvfp4, 128, 0x38), identity(nvfp4, 128, 0xb8));
}

CONTRACT_TEST("SiLU keeps its relative accuracy far into its tail") {
  // The gates run from -60 to 60, and the other factor lifts one size of result at a time into view.
  const Packed unit = identity(nvfp4, 16, 0x38);
  const Packed every_code{nvfp4, filled<std::uint8_t>(1, 8, 1, [](Index, Index j, Index) { return 0x10 + 0x22 * j; }),
                          filled<std::uint8_t>(1, 1, 1, [](Index, Index, Index) { return 0x38; })};
  for (const float lift : {1e3F, 1e8F, 1e12F, 1e16F, 1e24F}) {
    check_dual(target.device, unit, every_code, every_code, {}, {{{}, {{10}}, {{lift}}}});
  }
}

CONTRACT_TEST("the quantizing product decodes every code and scale exactly") {
  const Packed pairs = every_pair(mxfp4);
  for (const Index m : {16, 128}) {
    const auto unit = filled<std::uint16_t>(m, 128, 1, [](Index i, Index l, Index) { return i == l ? 0x3f80 : 0; });
    const Halves c = check_quantized(target.device, unit, pairs);
    expect(reproduces(mxfp4, c.view().transposed(), pairs.decoded()), "the weights come out exactly");
  }
}

CONTRACT_TEST("the product quantizes as mxfp4_quantize does") {
  Device& device = target.device;
  const Halves blocks = hard_blocks();
  const Packed unit = identity(mxfp4, 32, 127);
  const Halves c = check_quantized(device, blocks, unit);
  expect(reproduces(mxfp4, c, quantized(blocks).decoded()), "the quantized values come out exactly");

  // The same rows as a batch of few, all with the same weights.
  const Placed<std::uint16_t> a(device, blocks, 0);
  const Placed<std::uint16_t> batched(device, blocks.rows(), 32, 1, 0);
  const PlacedPacked b(device, unit, ScaleLayout::plain);
  const Index members = blocks.rows() / 8;
  const auto split = [&](DeviceView<std::uint16_t> all) { return all.block(0, 0, 8, 32).batched(members, 256); };
  mxfp4_gemm(device, split(a.view), {b.view.codes.batched(members, 0), b.view.scales.batched(members, 0)},
             split(batched.view))
      .value();
  const Halves again = batched.fetch(device);
  expect(std::ranges::equal(again.elements(), c.elements(),
                            [](auto x, auto y) { return identical(widen(mxfp4, x) + 0.0, widen(mxfp4, y) + 0.0); }),
         "the same values");
}

CONTRACT_TEST("a NaN scale spoils its own row or column, and overflow is infinite") {
  const auto count = [](Fp4Format format, const Halves& c, bool (*is)(double)) {
    return std::ranges::count_if(c.elements(), [&](std::uint16_t bits) { return is(widen(format, bits)); });
  };
  const auto is_nan = [](double x) { return std::isnan(x); };
  const auto is_infinite = [](double x) { return std::isinf(x); };
  for (const Index m : {9, 70}) {
    Packed a = random_packed(nvfp4, m, 160, 1, 1);
    Packed b = random_packed(nvfp4, 21, 160, 1, 2);
    a.scales(m - 1, 9) = 0x7f;
    b.scales(20, 0) = 0xff;
    CHECK(count(nvfp4, check_dual(target.device, a, b, b), is_nan) == m + 20);
    std::ranges::fill(a.scales.elements(), 0x7e);
    CHECK(count(nvfp4, check_dual(target.device, a, a, a), is_infinite) >= m);

    Halves values = random_values(m, 160, 1, 3);
    Packed weights = random_packed(mxfp4, 21, 160, 1, 4);
    values(m - 1, 159) = 0x7f80;
    weights.scales(20, 0) = 255;
    CHECK(count(mxfp4, check_quantized(target.device, values, weights), is_nan) == m + 20);
    std::ranges::fill(values.elements(), 0x7c00);
    std::ranges::fill(weights.codes.elements(), 0xff);
    std::ranges::fill(weights.scales.elements(), 127);
    CHECK(count(mxfp4, check_quantized(target.device, values, weights), is_infinite) == m * 21);
  }
}

}  // namespace
}  // namespace gamhal::test
