// Seeded random numbers that are the same on every platform and in any order of evaluation.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <iterator>

#include "gamhal/view.hpp"

namespace gamhal::test {

using Seed = std::uint64_t;

/// A new seed from a seed and an index, by the SplitMix64 finalizer.
constexpr Seed derive(Seed seed, Index index) {
  Seed z = seed + 0x9e3779b97f4a7c15U * static_cast<Seed>(index + 1);
  z = (z ^ (z >> 30U)) * 0xbf58476d1ce4e5b9U;
  z = (z ^ (z >> 27U)) * 0x94d049bb133111ebU;
  return z ^ (z >> 31U);
}

/// Element (i, j) of an endless matrix that is uniform on [-1, 1).
constexpr double uniform(Seed seed, Index i, Index j = 0) {
  return static_cast<double>(static_cast<Index>(derive(derive(seed, j), i) >> 11U)) * 0x1p-52 - 1;
}

/// A sequence of choices.
class Random {
 public:
  explicit Random(Seed seed) : seed_(seed) {}

  Seed seed() { return derive(seed_, drawn_++); }
  /// From `low` to `high`, both included.
  Index between(Index low, Index high) { return low + static_cast<Index>(seed() % static_cast<Seed>(high - low + 1)); }
  template <class T>
  T pick(std::initializer_list<T> choices) {
    return choices.begin()[between(0, std::ssize(choices) - 1)];
  }

 private:
  Seed seed_;
  Index drawn_ = 0;
};

}  // namespace gamhal::test
