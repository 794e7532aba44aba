// Keeping tiny rows of an fp32 matrix accurate on tensor cores.
//
// TF32 has fp32's exponents but fewer bits, so its subnormals are coarse: the low half of a value near 2⁻¹²⁶ is lost.
// A product therefore multiplies such rows of its left operand by a power of two, and divides its result by the same.
#pragma once

#include <cstdint>

#include "cuda/primitives/warp.cuh"

namespace gamhal::cuda::tile {

/// The factors of the two rows of a fragment that a lane holds.
struct Lift {
  float up[2];
  float down[2];
};

/// For fp64, and for a matrix that is known to be well scaled. It stands for both `Lift` and `TinyRows`.
struct NoLift {
  static constexpr std::uint64_t bits = 0;

  [[nodiscard]] static __device__ NoLift at(int /*top*/) { return {}; }
};

/// The rows of a tile that need a lift.
struct TinyRows {
  /// Below this, a diagonal entry makes its row tiny. Lifted, the root of any normal one is between 2⁻¹⁵ and 2²⁴.
  static constexpr float least_diagonal = 0x1p-48F;

  std::uint64_t bits;

  /// By a whole warp, from the diagonal entries in rows `lane` and `lane + 32`.
  static __device__ __forceinline__ TinyRows of(float upper, float lower) {
    return {__ballot_sync(all_lanes, upper < least_diagonal) |
            std::uint64_t{__ballot_sync(all_lanes, lower < least_diagonal)} << warp_size};
  }

  /// For the fragment whose first row is `top`.
  [[nodiscard]] __device__ __forceinline__ Lift at(int top) const {
    const auto own = static_cast<unsigned>(bits >> (top + lane_id() / 4));
    Lift lift{};
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      const bool tiny = (own >> (8 * half) & 1U) != 0;
      lift.up[half] = tiny ? 1 / least_diagonal : 1;
      lift.down[half] = tiny ? least_diagonal : 1;
    }
    return lift;
  }
};

}  // namespace gamhal::cuda::tile
