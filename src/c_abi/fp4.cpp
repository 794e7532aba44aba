// The FP4 products and conversions, on device views.
#include "c_abi/handles.hpp"
#include "c_abi/structs.hpp"
#include "c_abi/views.hpp"

using namespace gamhal;
using namespace gamhal::c_abi;

namespace {

using Byte = std::uint8_t;
using Half = std::uint16_t;

template <class T>
DeviceView<T> on_device(const char* name, const gamhal_view* given) {
  return typed<T, Space::device>(name, given);
}

Fp4Output packed_view(const std::string& name, const gamhal_fp4_view* given) {
  const gamhal_fp4_view& view = required(name.c_str(), given);
  return {on_device<Byte>((name + ".codes").c_str(), &view.codes),
          on_device<Byte>((name + ".scales").c_str(), &view.scales),
          narrowed((name + ".layout").c_str(), view.layout, ScaleLayout::tiled)};
}

DeviceView<const float> tensor_scale(const char* name, const gamhal_view* given) {
  return given != nullptr ? on_device<const float>(name, given) : DeviceView<const float>{};
}

Fp4Format format_of(std::int32_t format) { return narrowed("format", format, Fp4Format::mxfp4); }

}  // namespace

gamhal_status gamhal_nvfp4_dual_gemm(gamhal_device* device, const gamhal_fp4_view* a, const gamhal_fp4_view* b1,
                                     const gamhal_fp4_view* b2, const gamhal_view* c,
                                     const gamhal_dual_gemm_options* options) {
  return call(__func__, [&] {
    const auto given = read_struct("options", options);
    nvfp4_dual_gemm(device_of(device), packed_view("a", a), packed_view("b1", b1), packed_view("b2", b2),
                    on_device<Half>("c", c),
                    {.a_scale = tensor_scale("a_scale", given.a_scale),
                     .b1_scale = tensor_scale("b1_scale", given.b1_scale),
                     .b2_scale = tensor_scale("b2_scale", given.b2_scale)})
        .value();
  });
}

gamhal_status gamhal_mxfp4_gemm(gamhal_device* device, const gamhal_view* a, const gamhal_fp4_view* b,
                                const gamhal_view* c) {
  return call(__func__, [&] {
    mxfp4_gemm(device_of(device), on_device<const Half>("a", a), packed_view("b", b), on_device<Half>("c", c)).value();
  });
}

gamhal_status gamhal_mxfp4_quantize(gamhal_device* device, const gamhal_view* values, const gamhal_fp4_view* packed) {
  return call(__func__, [&] {
    mxfp4_quantize(device_of(device), on_device<const Half>("values", values), packed_view("packed", packed)).value();
  });
}

gamhal_status gamhal_fp4_dequantize(gamhal_device* device, int32_t format, const gamhal_fp4_view* packed,
                                    const gamhal_view* values) {
  return call(__func__, [&] {
    fp4_dequantize(device_of(device), format_of(format), packed_view("packed", packed),
                   on_device<Half>("values", values))
        .value();
  });
}

gamhal_status gamhal_tiled_scale_bytes(int32_t format, int64_t rows, int64_t k, int64_t* out) {
  return call(__func__, [&] { required("out", out) = tiled_scale_bytes(format_of(format), rows, k).value(); });
}

gamhal_status gamhal_tile_scales(gamhal_device* device, int32_t format, const gamhal_view* plain,
                                 const gamhal_view* tiled) {
  return call(__func__, [&] {
    tile_scales(device_of(device), format_of(format), on_device<const Byte>("plain", plain),
                on_device<Byte>("tiled", tiled))
        .value();
  });
}

gamhal_status gamhal_untile_scales(gamhal_device* device, int32_t format, const gamhal_view* tiled,
                                   const gamhal_view* plain) {
  return call(__func__, [&] {
    untile_scales(device_of(device), format_of(format), on_device<const Byte>("tiled", tiled),
                  on_device<Byte>("plain", plain))
        .value();
  });
}
