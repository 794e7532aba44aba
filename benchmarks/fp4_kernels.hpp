// The inputs of suite `fp4`, its peer's SiLU pass, and its fp64 check. Arrays are dense and row-major.
#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>

#include "gamhal/view.hpp"

namespace gamhal::bench {

/// Uniform from `low` to `high`, both included.
cudaError_t fill_uniform(cudaStream_t stream, std::uint8_t* bytes, Index count, unsigned low, unsigned high,
                         std::uint64_t seed);
/// Standard normal, in bf16.
cudaError_t fill_normal_bf16(cudaStream_t stream, std::uint16_t* values, Index count);

/// C = silu(X) ⊙ Y in fp16, where each row of `both` is a row of X and then one of Y. 8 divides n.
cudaError_t gate_halves(cudaStream_t stream, const std::uint16_t* both, std::uint16_t* c, Index m, Index n);

/// Decoded operands and a result. In a dual product all are fp16, and `b` is B₁ and then B₂; otherwise all are bf16.
struct DecodedProduct {
  bool dual;
  const std::uint16_t* a;
  const std::uint16_t* b;
  const std::uint16_t* c;
  Index m;
  Index n;
  Index k;
};

/// Raises `worst` to the float bits of C's largest error, over the limit that docs/fp4.md gives.
cudaError_t measure_product(cudaStream_t stream, const DecodedProduct& product, unsigned* worst);

}  // namespace gamhal::bench
