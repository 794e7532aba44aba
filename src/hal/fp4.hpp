// What a backend provides for fp4.hpp. Every call only queues work. In a product, K alone may be 0.
#pragma once

#include <cstdint>

#include "hal/engine.hpp"
#include "hal/fp4_layout.hpp"

namespace gamhal::hal {

class Fp4Backend : public Interface {
 public:
  virtual Result<> dual_gemm(const Fp4Source& a, const Fp4Source& b1, const Fp4Source& b2, const TensorScales& scales,
                             DeviceView<std::uint16_t> c) = 0;
  virtual Result<> quantized_gemm(DeviceView<const std::uint16_t> a, const Fp4Source& b,
                                  DeviceView<std::uint16_t> c) = 0;
  virtual Result<> quantize(DeviceView<const std::uint16_t> values, const Fp4Target& packed) = 0;
  virtual Result<> dequantize(const Fp4Source& packed, DeviceView<std::uint16_t> values) = 0;
  virtual Result<> copy_scales(const Fp4Scales<const std::uint8_t>& source, const Fp4Scales<std::uint8_t>& target) = 0;
};

}  // namespace gamhal::hal
