#pragma once

#include <memory>
#include <utility>

#include "cuda/runtime/context.hpp"
#include "hal/fp4.hpp"

namespace gamhal::cuda {

class Fp4Backend final : public hal::Fp4Backend {
 public:
  explicit Fp4Backend(std::shared_ptr<Context> context) : context_(std::move(context)) {}

  Result<> dual_gemm(const hal::Fp4Source& a, const hal::Fp4Source& b1, const hal::Fp4Source& b2,
                     const hal::TensorScales& scales, DeviceView<std::uint16_t> c) override;
  Result<> quantized_gemm(DeviceView<const std::uint16_t> a, const hal::Fp4Source& b,
                          DeviceView<std::uint16_t> c) override;
  Result<> quantize(DeviceView<const std::uint16_t> values, const hal::Fp4Target& packed) override;
  Result<> dequantize(const hal::Fp4Source& packed, DeviceView<std::uint16_t> values) override;
  Result<> copy_scales(const hal::Fp4Scales<const std::uint8_t>& source,
                       const hal::Fp4Scales<std::uint8_t>& target) override;

 private:
  std::shared_ptr<Context> context_;
};

}  // namespace gamhal::cuda
