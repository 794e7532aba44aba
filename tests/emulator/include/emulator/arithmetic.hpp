// CUDA's bit casts and arithmetic intrinsics. Those of fp16 and bf16 come from the toolkit's own headers.
#pragma once

#include <math.h>  // Unlike <cmath>, puts the overloads in the global namespace.

#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <type_traits>

namespace emulator {

/// Keeps the compiler from fusing the operation that made `x` with the one that uses it.
template <class T>
T rounded(T x) {
  asm("" : "+x"(x));
  return x;
}

/// Every NaN that the GPU computes in fp32 has these bits. Its NaNs in fp64 are those of the CPU.
inline constexpr std::uint32_t gpu_nan_bits = 0x7fffffff;

/// The bits that a kernel sees. The CPU computes the plain quiet NaN, of either sign, so that one stands for the GPU's.
inline std::uint32_t gpu_bits(float x) {
  const auto bits = std::bit_cast<std::uint32_t>(x);
  return bits << 1U == 0x7fc00000U << 1U ? gpu_nan_bits : bits;
}

/// What an instruction with .ftz makes of an operand or a result.
template <class T>
T flushed(T x) {
  return std::abs(x) < std::numeric_limits<T>::min() ? std::copysign(T{0}, x) : x;
}

/// Rounds toward zero, as tensor cores do when they accumulate.
inline float truncated(double x) {
  if (std::isnan(x)) return std::bit_cast<float>(gpu_nan_bits);
  const auto nearest = static_cast<float>(x);
  const bool rounded_away = std::abs(nearest) > std::abs(x) && std::isfinite(nearest);
  return std::bit_cast<float>(std::bit_cast<std::uint32_t>(nearest) - (rounded_away ? 1 : 0));
}

}  // namespace emulator

// clang-format off
inline int __float_as_int(float x) { return static_cast<int>(emulator::gpu_bits(x)); }
inline unsigned __float_as_uint(float x) { return emulator::gpu_bits(x); }
inline float __int_as_float(int x) { return std::bit_cast<float>(x); }
inline float __uint_as_float(unsigned x) { return std::bit_cast<float>(x); }
inline long long __double_as_longlong(double x) { return std::bit_cast<long long>(x); }
inline int __double2hiint(double x) { return static_cast<int>(__double_as_longlong(x) >> 32); }
inline int __double2loint(double x) { return static_cast<int>(__double_as_longlong(x)); }
inline double __hiloint2double(int high, int low) {
  return std::bit_cast<double>(std::uint64_t{static_cast<unsigned>(high)} << 32 | static_cast<unsigned>(low));
}

inline unsigned long long __float2ull_rn(float x) { return x > 0 ? static_cast<unsigned long long>(std::rint(std::min(x, 0x1p63F))) : 0; }

inline int __clz(int x) { return std::countl_zero(static_cast<unsigned>(x)); }
inline int __ffs(int x) { return __builtin_ffs(x); }
inline unsigned __byte_perm(unsigned low, unsigned high, unsigned selector) {
  const std::uint64_t bytes = std::uint64_t{high} << 32 | low;
  unsigned result = 0;
  for (int k = 0; k < 4; ++k) result |= static_cast<unsigned>(bytes >> 8 * (selector >> 4 * k & 7) & 0xff) << 8 * k;
  return result;
}

template <class A, class B, class T = std::common_type_t<A, B>> requires std::is_arithmetic_v<T>
T min(A a, B b) { return T(b) < T(a) || a != a ? T(b) : T(a); }
template <class A, class B, class T = std::common_type_t<A, B>> requires std::is_arithmetic_v<T>
T max(A a, B b) { return T(b) > T(a) || a != a ? T(b) : T(a); }

inline double rsqrt(double x) { return 1 / std::sqrt(x); }
inline float rsqrtf(float x) { return static_cast<float>(rsqrt(double{x})); }
inline float rsqrt(float x) { return rsqrtf(x); }
inline double __dadd_rn(double a, double b) { return emulator::rounded(a) + emulator::rounded(b); }
inline double __dmul_rn(double a, double b) { return emulator::rounded(a * b); }
inline float __fadd_rn(float a, float b) { return emulator::rounded(a) + emulator::rounded(b); }
inline float __fdividef(float a, float b) { return std::abs(b) > 0x1p126F ? a * 0 : a / b; }
// clang-format on

// A macro, since the C library declares this name for itself.
#define __expf expf
