// The warp-wide products of mma.sync, for any element type and fragment layout.
#pragma once

#include <cmath>
#include <type_traits>

#include "emulator/arithmetic.hpp"
#include "emulator/block.hpp"

namespace emulator {

/// C += A B, for A of M × K and B of K × 8. Each lane passes its elements of A and B, decoded, in register order.
/// `Packed` elements that are adjacent in k share a register: 2 for fp16 and bf16, else 1. With g = lane / 4 and
/// t = lane % 4, registers of A step by 8 rows from (g, Packed t) and then by 4 Packed columns; registers of B step by
/// 4 Packed rows from (Packed t, g). An fp64 sum is a chain of fused operations; an fp32 sum is truncated.
template <int M, int K, int Packed, class T>
void mma(T* c, const T* a, const T* b) {
  struct Operands {
    T* c;
    const T* a;
    const T* b;
  } mine{c, a, b};
  warp_collective(whole_warp, &mine, [](const WarpOperands& all) __attribute__((no_sanitize("undefined"))) {
    constexpr int row_groups = M / 8;
    double left[M][K];
    double right[K][8];
    double sum[M][8];
    for (int lane = 0; lane < lanes; ++lane) {
      if (all[lane] == nullptr) fail("mma.sync in a warp that has lost lanes");
      const auto& from = *static_cast<const Operands*>(all[lane]);
      const int g = lane / 4;
      const int t = lane % 4;
#pragma GCC unroll 16
      for (int e = 0; e < K / 4; ++e) {
        const int step = e / Packed;
        const int k = (4 * step + t) * Packed + e % Packed;
        right[k][g] = from.b[e];
        for (int h = 0; h < row_groups; ++h) left[g + 8 * h][k] = from.a[(step * row_groups + h) * Packed + e % Packed];
      }
#pragma GCC unroll 4
      for (int e = 0; e < 2 * row_groups; ++e) sum[g + 8 * (e / 2)][2 * t + e % 2] = from.c[e];
    }
    static const bool errs = has_fault("products");
    if (errs) left[1][0] *= 1.001;
    for (int i = 0; i < M; ++i) {
      for (int k = 0; k < K; ++k) {
        for (int j = 0; j < 8; ++j) sum[i][j] = std::fma(left[i][k], right[k][j], sum[i][j]);
      }
    }
    for (int lane = 0; lane < lanes; ++lane) {
#pragma GCC unroll 4
      for (int e = 0; e < 2 * row_groups; ++e) {
        const double value = sum[lane / 4 + 8 * (e / 2)][2 * (lane % 4) + e % 2];
        static_cast<const Operands*>(all[lane])->c[e] = std::is_same_v<T, float> ? truncated(value) : value;
      }
    }
  });
}

}  // namespace emulator
