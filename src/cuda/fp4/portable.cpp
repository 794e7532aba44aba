#include "cuda/fp4/portable.hpp"

#include "cuda/fp4/kernels/conversions.hpp"
#include "cuda/runtime/blas.hpp"
#include "hal/validate.hpp"

namespace gamhal::cuda {
namespace {

/// A dense row-major batch in pooled memory.
template <class T>
struct Scratch {
  Buffer<T> memory;
  DeviceView<T> view;
};

template <class T>
Result<Scratch<T>> scratch(Context& context, const hal::Shape& shape) {
  GAMHAL_TRY(hal::dense_bytes(shape, sizeof(T)));
  const Index member = shape.rows * shape.cols;
  GAMHAL_TRY(const auto memory, context.allocate<T>(member * shape.batch));
  return Scratch<T>{memory,
                    DeviceView<T>::row_major(memory.get(), shape.rows, shape.cols).batched(shape.batch, member)};
}

Result<Scratch<std::uint16_t>> decoded(Context& context, const hal::Fp4Source& packed) {
  GAMHAL_TRY(auto values, scratch<std::uint16_t>(context, {packed.rows(), packed.depth(), packed.codes.batch}));
  GAMHAL_TRY(checked(fp4::dequantize(context.stream(), packed, values.view), "decoding"));
  return values;
}

/// A Bᵀ in fp32, for a decoded A.
Result<Scratch<float>> product(Context& context, DeviceView<std::uint16_t> a, const hal::Fp4Source& packed_b) {
  GAMHAL_TRY(const auto b, decoded(context, packed_b));
  GAMHAL_TRY(auto c, scratch<float>(context, {a.rows, packed_b.rows(), a.batch}));
  const cudaDataType type = packed_b.scales.format == Fp4Format::nvfp4 ? CUDA_R_16F : CUDA_R_16BF;
  const BlasProduct<std::uint16_t, float> work{.a = a, .b = b.view.transposed(), .c = c.view, .operand_type = type};
  GAMHAL_TRY(multiply_with_blas(context, work));
  return c;
}

Result<> finish(const Context& context, const float* sums, DeviceView<std::uint16_t> c) {
  return checked(fp4::round_sums(context.stream(), sums, c), "rounding the sums");
}

}  // namespace

Result<> portable_dual_gemm(Context& context, const hal::Fp4Source& a, const hal::Fp4Source& b1,
                            const hal::Fp4Source& b2, const hal::TensorScales& scales, DeviceView<std::uint16_t> c) {
  if (a.depth() == 0) return finish(context, nullptr, c);
  GAMHAL_TRY(const auto left, decoded(context, a));
  GAMHAL_TRY(const auto gate, product(context, left.view, b1));
  GAMHAL_TRY(const auto up, product(context, left.view, b2));
  return checked(fp4::gate_sums(context.stream(), gate.view.data, up.view.data, scales, c), "gating the sums");
}

Result<> portable_quantized_gemm(Context& context, DeviceView<const std::uint16_t> a, const hal::Fp4Source& b,
                                 DeviceView<std::uint16_t> c) {
  if (a.cols == 0) return finish(context, nullptr, c);
  constexpr auto format = Fp4Format::mxfp4;
  const Index blocks = b.scales.cols;
  GAMHAL_TRY(const auto codes, scratch<std::uint8_t>(context, {a.rows, a.cols / 2, a.batch}));
  GAMHAL_TRY(const auto scales, scratch<std::uint8_t>(context, {a.rows, blocks, a.batch}));
  const hal::Fp4Target target{codes.view, {format, ScaleLayout::plain, a.rows, blocks, scales.view}};
  GAMHAL_TRY(checked(fp4::quantize(context.stream(), a, target), "quantizing"));
  GAMHAL_TRY(const auto left,
             decoded(context, {codes.view, {format, ScaleLayout::plain, a.rows, blocks, scales.view}}));
  GAMHAL_TRY(const auto sums, product(context, left.view, b));
  return finish(context, sums.view.data, c);
}

}  // namespace gamhal::cuda
