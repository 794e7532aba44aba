// CUDA's barriers, warp collectives, atomics and cached accesses. Fibers are never preempted, so any access is atomic.
#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <type_traits>

#include "emulator/block.hpp"

inline constexpr int warpSize = emulator::lanes;

namespace emulator {

/// The value of lane `source`, or NaN bits if that lane takes no part.
template <class T>
T shuffle(unsigned mask, T value, int source) {
  static_assert(sizeof(T) <= sizeof(std::uint64_t));
  struct Operands {
    std::uint64_t value;
    std::uint64_t result;
    int source;
  } mine{0, 0, source};
  std::memcpy(&mine.value, &value, sizeof(T));
  warp_collective(mask, &mine, [](const WarpOperands& all) {
    for (void* each : all) {
      if (each == nullptr) continue;
      auto& lane = *static_cast<Operands*>(each);
      const auto* from = static_cast<const Operands*>(all[lane.source]);
      lane.result = from != nullptr ? from->value : 0x7ffd7ffd7ffd7ffd;
    }
  });
  std::memcpy(static_cast<void*>(&value), &mine.result, sizeof(T));
  return value;
}

/// Folds the lanes' values with `Op`, and gives every lane the result.
template <class T, class Op>
T fold(unsigned mask, T value, Op /*op*/) {
  warp_collective(mask, &value, [](const WarpOperands& all) {
    T total{};
    bool first = true;
    for (void* each : all) {
      if (each == nullptr) continue;
      total = first ? *static_cast<T*>(each) : Op{}(total, *static_cast<T*>(each));
      first = false;
    }
    for (void* each : all) {
      if (each != nullptr) *static_cast<T*>(each) = total;
    }
  });
  return value;
}

/// Stores `value` and returns what was there. A write that changes nothing may be a turn of a spin loop.
template <class T>
T exchange(T* address, std::type_identity_t<T> value) {
  const T old = *address;
  *address = value;
  old == value ? poll() : note_progress();
  return old;
}

template <class T>
using Same = std::type_identity_t<T>;

}  // namespace emulator

// clang-format off
inline void __syncthreads() { emulator::barrier_wait(0, 0); }
inline int __syncthreads_count(int vote) { return emulator::barrier_wait(0, 0, vote != 0); }
inline int __syncthreads_or(int vote) { return __syncthreads_count(vote) != 0; }
inline int __syncthreads_and(int vote) { return __syncthreads_count(vote == 0) == 0; }
inline void __syncwarp(unsigned mask = emulator::whole_warp) {
  emulator::warp_collective(mask, nullptr, [](const emulator::WarpOperands&) {});
}
inline void __nanosleep(unsigned) { emulator::poll(); }
[[noreturn]] inline void __trap() { emulator::fail("__trap"); }

template <class T> T __shfl_sync(unsigned mask, T value, int source, int width = warpSize) {
  return emulator::shuffle(mask, value, (emulator::lane() & -width) | (source & (width - 1)));
}
template <class T> T __shfl_xor_sync(unsigned mask, T value, int bits, int width = warpSize) {
  const int lane = emulator::lane(), source = (lane ^ bits) & (warpSize - 1);
  return emulator::shuffle(mask, value, source <= (lane | (width - 1)) ? source : lane);
}
template <class T> T __shfl_down_sync(unsigned mask, T value, int delta, int width = warpSize) {
  const int lane = emulator::lane();
  return emulator::shuffle(mask, value, lane % width + delta < width ? lane + delta : lane);
}

inline unsigned __reduce_or_sync(unsigned mask, unsigned value) { return emulator::fold(mask, value, std::bit_or{}); }
inline unsigned __ballot_sync(unsigned mask, int vote) { return __reduce_or_sync(mask, vote ? 1U << emulator::lane() : 0); }
inline int __any_sync(unsigned mask, int vote) { return __ballot_sync(mask, vote) != 0; }
inline int __all_sync(unsigned mask, int vote) { return __ballot_sync(mask, !vote) == 0; }

// There is no floating-point atomicAdd, since the same call must give the same bits.
template <std::integral T> T atomicAdd(T* p, emulator::Same<T> x) { return emulator::exchange(p, *p + x); }
template <std::integral T> T atomicMax(T* p, emulator::Same<T> x) { return emulator::exchange(p, x > *p ? x : *p); }
template <std::integral T> T atomicCAS(T* p, emulator::Same<T> expected, emulator::Same<T> x) {
  return emulator::exchange(p, *p == expected ? x : *p);
}

template <class T> T __ldg(const T* p) { return *p; }
template <class T> T __ldcs(const T* p) { return *p; }
// clang-format on
