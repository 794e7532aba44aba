// The choice of kernel for an FP4 product, as a pure function of its sizes and the GPU.
#pragma once

#include <cstddef>
#include <cstdint>

#include "cuda/runtime/gpu_traits.hpp"
#include "hal/fp4_layout.hpp"

namespace gamhal::cuda {

enum class Fp4Kernel {
  portable,  ///< Decodes into workspace, and calls cuBLAS.
  wide,      ///< kernels/wide.cu
  skinny,    ///< kernels/skinny.cu
};

struct Fp4Route {
  Fp4Kernel kernel = Fp4Kernel::portable;
  std::size_t tile = 0;  ///< A position in the kernel's list in kernels/tiles.hpp.
};

struct Fp4Product {
  Fp4Format format{};
  Index m = 0;
  Index n = 0;
  Index k = 0;
  Index batch = 1;
  bool aligned = true;  ///< Whether `is_aligned` holds for the weights, and for an A in bf16.
};

Fp4Route choose_fp4_route(const GpuTraits& gpu, const Fp4Product& product);

/// Whether the operand can be read 32 values at a time: in 16-byte loads, with their scales in one more.
bool is_aligned(const hal::Fp4Source& packed);
bool is_aligned(DeviceView<const std::uint16_t> values);

}  // namespace gamhal::cuda
