#include "gamhal/fp4.hpp"

#include <algorithm>
#include <string>

#include "hal/arguments.hpp"
#include "hal/device.hpp"
#include "hal/fp4.hpp"

namespace gamhal {
namespace {

using hal::Shape;

constexpr Index max_depth = Index{1} << 30;

struct Names {
  const char* codes;
  const char* scales;
};

/// Checks the format, and the shape that an operand has when it is unpacked.
Result<> check_sizes(Fp4Format format, const Shape& shape) {
  if (format != Fp4Format::nvfp4 && format != Fp4Format::mxfp4) {
    return hal::invalid("format is neither nvfp4 nor mxfp4");
  }
  if (shape.rows < 0 || shape.cols < 0 || shape.batch < 0) {
    return hal::invalid(hal::to_string(shape) + " has a negative size");
  }
  if (shape.cols > max_depth) return hal::invalid("K is above 2^30");
  if (shape.cols % hal::block_of(format) != 0) {
    return hal::invalid("K is " + std::to_string(shape.cols) + ", but must be a multiple of " +
                        std::to_string(hal::block_of(format)));
  }
  if (!hal::dense_bytes({shape.rows, std::max(shape.cols, Index{1}), 1}, 1)) {
    return hal::invalid(hal::to_string(shape) + " is larger than any memory");
  }
  return ok();
}

/// The unpacked shape of a view whose columns stand for `values` each. Absurd widths stay absurd, but do not overflow.
template <class T>
Shape unpacked_shape(DeviceView<T> view, Index values) {
  return {view.rows, std::clamp(view.cols, -max_depth, max_depth + 1) * values, view.batch};
}

template <class T>
Result<DeviceView<T>> row_major(hal::Arguments& views, const char* name, DeviceView<T> view, const Shape& shape) {
  GAMHAL_TRY(views.required(name, view, shape));
  if (!view.empty() && view.cols > 1 && view.col_stride != 1) {
    return hal::invalid(std::string(name) + " is column-major, but must be row-major");
  }
  return view;
}

template <class Byte>
Result<hal::Fp4Scales<Byte>> scales_argument(hal::Arguments& views, const char* name, Fp4Format format,
                                             ScaleLayout layout, DeviceView<Byte> bytes, const Shape& unpacked) {
  hal::Fp4Scales<Byte> scales{format, layout, unpacked.rows, unpacked.cols / hal::block_of(format)};
  if (layout == ScaleLayout::plain) {
    GAMHAL_TRY(scales.bytes, row_major(views, name, bytes, {scales.rows, scales.cols, unpacked.batch}));
    return scales;
  }
  if (layout != ScaleLayout::tiled) return hal::invalid(std::string(name) + " is neither plain nor tiled");
  const Shape column{scales.padded_rows() * scales.padded_cols(), 1, unpacked.batch};
  GAMHAL_TRY(views.required(name, bytes, column));
  scales.bytes = bytes;
  if (!bytes.empty() && bytes.row_stride != 1) return hal::invalid(std::string(name) + " has gaps between its bytes");
  return scales;
}

template <class Byte>
Result<hal::Fp4Matrix<Byte>> packed_argument(hal::Arguments& views, Names names, Fp4Format format,
                                             const Fp4View<Byte>& view, const Shape& unpacked) {
  GAMHAL_TRY(check_sizes(format, unpacked));
  GAMHAL_TRY(const auto codes,
             row_major(views, names.codes, view.codes, {unpacked.rows, unpacked.cols / 2, unpacked.batch}));
  GAMHAL_TRY(const auto scales, scales_argument(views, names.scales, format, view.layout, view.scales, unpacked));
  return hal::Fp4Matrix<Byte>{codes, scales};
}

Result<> convert_scales(Device& device, Fp4Format format, DeviceView<const std::uint8_t> source,
                        DeviceView<std::uint8_t> target, bool to_tiled) {
  GAMHAL_TRY(auto* backend, hal::backend_of(device));
  hal::Arguments views(*backend);
  const Shape shape = unpacked_shape<const std::uint8_t>(to_tiled ? source : target, hal::block_of(format));
  GAMHAL_TRY(check_sizes(format, shape));
  const auto name = [](bool tiled) { return tiled ? "tiled" : "plain"; };
  const auto layout = [](bool tiled) { return tiled ? ScaleLayout::tiled : ScaleLayout::plain; };
  GAMHAL_TRY(const auto from, scales_argument(views, name(!to_tiled), format, layout(!to_tiled), source, shape));
  GAMHAL_TRY(const auto to, scales_argument(views, name(to_tiled), format, layout(to_tiled), target, shape));
  return shape.empty() ? ok() : backend->fp4().copy_scales(from, to);
}

}  // namespace

Result<> nvfp4_dual_gemm(Device& device, const Fp4Input& a, const Fp4Input& b1, const Fp4Input& b2,
                         DeviceView<std::uint16_t> c) noexcept {
  return nvfp4_dual_gemm(device, a, b1, b2, c, {});
}

Result<> nvfp4_dual_gemm(Device& device, const Fp4Input& a, const Fp4Input& b1, const Fp4Input& b2,
                         DeviceView<std::uint16_t> c, const DualGemmOptions& options) noexcept {
  return hal::public_call("nvfp4_dual_gemm", [&]() -> Result<> {
    constexpr auto format = Fp4Format::nvfp4;
    GAMHAL_TRY(auto* backend, hal::backend_of(device));
    hal::Arguments views(*backend);
    const Shape a_shape = unpacked_shape(a.codes, 2);
    const Shape b_shape{b1.codes.rows, a_shape.cols, a_shape.batch};
    GAMHAL_TRY(views.required("c", c, {a_shape.rows, b_shape.rows, a_shape.batch}));
    GAMHAL_TRY(const auto left, packed_argument(views, {"a.codes", "a.scales"}, format, a, a_shape));
    GAMHAL_TRY(const auto gate, packed_argument(views, {"b1.codes", "b1.scales"}, format, b1, b_shape));
    GAMHAL_TRY(const auto up, packed_argument(views, {"b2.codes", "b2.scales"}, format, b2, b_shape));
    hal::TensorScales scales{options.a_scale, options.b1_scale, options.b2_scale};
    GAMHAL_TRY(views.optional("a_scale", scales.a, {1, 1, a_shape.batch}));
    GAMHAL_TRY(views.optional("b1_scale", scales.b1, {1, 1, a_shape.batch}));
    GAMHAL_TRY(views.optional("b2_scale", scales.b2, {1, 1, a_shape.batch}));
    if (a_shape.cols == 0) scales = {};  // There is no value for even a NaN to scale.
    return c.empty() ? ok() : backend->fp4().dual_gemm(left, gate, up, scales, c);
  });
}

Result<> mxfp4_gemm(Device& device, DeviceView<const std::uint16_t> a, const Fp4Input& b,
                    DeviceView<std::uint16_t> c) noexcept {
  return hal::public_call("mxfp4_gemm", [&]() -> Result<> {
    GAMHAL_TRY(auto* backend, hal::backend_of(device));
    hal::Arguments views(*backend);
    const Shape b_shape{b.codes.rows, a.cols, a.batch};
    GAMHAL_TRY(a, row_major(views, "a", a, hal::shape_of(a)));
    GAMHAL_TRY(views.required("c", c, {a.rows, b_shape.rows, a.batch}));
    GAMHAL_TRY(const auto weights, packed_argument(views, {"b.codes", "b.scales"}, Fp4Format::mxfp4, b, b_shape));
    return c.empty() ? ok() : backend->fp4().quantized_gemm(a, weights, c);
  });
}

Result<> mxfp4_quantize(Device& device, DeviceView<const std::uint16_t> values, const Fp4Output& packed) noexcept {
  return hal::public_call("mxfp4_quantize", [&]() -> Result<> {
    constexpr Names names{"packed.codes", "packed.scales"};
    GAMHAL_TRY(auto* backend, hal::backend_of(device));
    hal::Arguments views(*backend);
    GAMHAL_TRY(values, row_major(views, "values", values, hal::shape_of(values)));
    GAMHAL_TRY(const auto target, packed_argument(views, names, Fp4Format::mxfp4, packed, hal::shape_of(values)));
    return values.empty() ? ok() : backend->fp4().quantize(values, target);
  });
}

Result<> fp4_dequantize(Device& device, Fp4Format format, const Fp4Input& packed,
                        DeviceView<std::uint16_t> values) noexcept {
  return hal::public_call("fp4_dequantize", [&]() -> Result<> {
    GAMHAL_TRY(auto* backend, hal::backend_of(device));
    hal::Arguments views(*backend);
    const Shape shape = unpacked_shape(packed.codes, 2);
    GAMHAL_TRY(check_sizes(format, shape));
    GAMHAL_TRY(values, row_major(views, "values", values, shape));
    GAMHAL_TRY(const auto source, packed_argument(views, {"packed.codes", "packed.scales"}, format, packed, shape));
    return values.empty() ? ok() : backend->fp4().dequantize(source, values);
  });
}

Result<Index> tiled_scale_bytes(Fp4Format format, Index rows, Index k) noexcept {
  return hal::public_call("tiled_scale_bytes", [&]() -> Result<Index> {
    GAMHAL_TRY(check_sizes(format, {rows, k}));
    const hal::Fp4Scales<std::uint8_t> scales{format, ScaleLayout::tiled, rows, k / hal::block_of(format)};
    return scales.padded_rows() * scales.padded_cols();
  });
}

Result<> tile_scales(Device& device, Fp4Format format, DeviceView<const std::uint8_t> plain,
                     DeviceView<std::uint8_t> tiled) noexcept {
  return hal::public_call("tile_scales", [&] { return convert_scales(device, format, plain, tiled, true); });
}

Result<> untile_scales(Device& device, Fp4Format format, DeviceView<const std::uint8_t> tiled,
                       DeviceView<std::uint8_t> plain) noexcept {
  return hal::public_call("untile_scales", [&] { return convert_scales(device, format, tiled, plain, false); });
}

}  // namespace gamhal
