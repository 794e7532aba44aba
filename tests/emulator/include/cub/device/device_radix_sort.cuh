// Stands in for CUB's radix sort.
#pragma once

#include <algorithm>
#include <numeric>
#include <utility>

namespace cub {

template <class T>
struct DoubleBuffer {
  DoubleBuffer(T* first, T* second) : current(first), alternate(second) {}
  T* Current() { return current; }
  T* Alternate() { return alternate; }

  T* current;
  T* alternate;
};

struct DeviceRadixSort {
  /// It keeps to the temporary storage, since tests make the heap fail.
  template <class Key, class Value>
  static cudaError_t SortPairs(void* temporary, std::size_t& bytes, DoubleBuffer<Key>& keys,
                               DoubleBuffer<Value>& values, int count, int /*first_bit*/, int end_bit, cudaStream_t) {
    if (temporary == nullptr) {
      bytes = sizeof(int) * count;
      return cudaSuccess;
    }
    int* const order = static_cast<int*>(temporary);
    std::iota(order, order + count, 0);
    const auto rank = [&](int i) { return std::pair(keys.current[i] << (8 * sizeof(Key) - end_bit), i); };
    std::sort(order, order + count, [&](int a, int b) { return rank(a) < rank(b); });
    for (int i = 0; i < count; ++i) {
      keys.alternate[i] = keys.current[order[i]];
      values.alternate[i] = values.current[order[i]];
    }
    std::swap(keys.current, keys.alternate);
    std::swap(values.current, values.alternate);
    return cudaSuccess;
  }
};

}  // namespace cub
