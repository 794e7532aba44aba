#include "cuda/fp4/backend.hpp"

#include "cuda/fp4/kernels/conversions.hpp"
#include "cuda/fp4/kernels/products.hpp"
#include "cuda/fp4/portable.hpp"
#include "cuda/fp4/route.hpp"
#include "hal/validate.hpp"

namespace gamhal::cuda {
namespace {

/// Room for A as the wide kernels take it.
Result<Buffer<std::uint16_t>> allocate_stages(Context& context, int tokens, DeviceView<std::uint16_t> c, Index k) {
  const Index size = fp4::Stages::size(tokens, c.rows, k);
  GAMHAL_TRY(hal::dense_bytes({size, 1, c.batch}, sizeof(std::uint16_t)));
  return context.allocate<std::uint16_t>(size * c.batch);
}

}  // namespace

Result<> Fp4Backend::dual_gemm(const hal::Fp4Source& a, const hal::Fp4Source& b1, const hal::Fp4Source& b2,
                               const hal::TensorScales& scales, DeviceView<std::uint16_t> c) {
  GAMHAL_TRY(const auto scope, context_->enter());
  GAMHAL_TRY(context_->check_not_capturing());
  const bool aligned = is_aligned(b1) && is_aligned(b2);
  const auto route = choose_fp4_route(context_->gpu(), {Fp4Format::nvfp4, c.rows, c.cols, a.depth(), c.batch, aligned});
  if (route.kernel == Fp4Kernel::portable) return portable_dual_gemm(*context_, a, b1, b2, scales, c);

  const int tokens = fp4::dual_tiles[route.tile].tokens;
  GAMHAL_TRY(const auto memory, allocate_stages(*context_, tokens, c, a.depth()));
  const fp4::Stages stages{memory.get(), tokens};
  GAMHAL_TRY(checked(fp4::decode_stages(context_->stream(), is_aligned(a), a, stages), "decoding A"));
  return checked(fp4::wide_dual_gemm(context_->stream(), route.tile, aligned, stages, b1, b2, scales, c),
                 "the NVFP4 product");
}

Result<> Fp4Backend::quantized_gemm(DeviceView<const std::uint16_t> a, const hal::Fp4Source& b,
                                    DeviceView<std::uint16_t> c) {
  GAMHAL_TRY(const auto scope, context_->enter());
  GAMHAL_TRY(context_->check_not_capturing());
  const bool aligned = is_aligned(a) && is_aligned(b);
  const auto route = choose_fp4_route(context_->gpu(), {Fp4Format::mxfp4, c.rows, c.cols, a.cols, c.batch, aligned});
  if (route.kernel == Fp4Kernel::portable) return portable_quantized_gemm(*context_, a, b, c);
  if (route.kernel == Fp4Kernel::skinny) {
    return checked(fp4::skinny_quantized_gemm(context_->stream(), route.tile, a, b, c), "the MXFP4 product");
  }

  const int tokens = fp4::wide_tiles[route.tile].tokens;
  GAMHAL_TRY(const auto memory, allocate_stages(*context_, tokens, c, a.cols));
  const fp4::Stages stages{memory.get(), tokens};
  GAMHAL_TRY(checked(fp4::quantize_stages(context_->stream(), is_aligned(a), a, stages), "quantizing A"));
  return checked(fp4::wide_quantized_gemm(context_->stream(), route.tile, is_aligned(b), stages, b, c),
                 "the MXFP4 product");
}

Result<> Fp4Backend::quantize(DeviceView<const std::uint16_t> values, const hal::Fp4Target& packed) {
  GAMHAL_TRY(const auto scope, context_->enter());
  return checked(fp4::quantize(context_->stream(), values, packed), "quantizing");
}

Result<> Fp4Backend::dequantize(const hal::Fp4Source& packed, DeviceView<std::uint16_t> values) {
  GAMHAL_TRY(const auto scope, context_->enter());
  return checked(fp4::dequantize(context_->stream(), packed, values), "decoding");
}

Result<> Fp4Backend::copy_scales(const hal::Fp4Scales<const std::uint8_t>& source,
                                 const hal::Fp4Scales<std::uint8_t>& target) {
  GAMHAL_TRY(const auto scope, context_->enter());
  return checked(fp4::copy_scales(context_->stream(), source, target), "copying scales");
}

}  // namespace gamhal::cuda
