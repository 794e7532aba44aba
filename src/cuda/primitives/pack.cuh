// The elements that one load or store moves.
#pragma once

namespace gamhal::cuda {

/// The elements in 16 bytes, the widest load.
template <class T>
inline constexpr int pack_size = 16 / sizeof(T);

template <class T, int Count = pack_size<T>>
struct alignas(Count < pack_size<T> ? Count * sizeof(T) : 16) Pack {
  T v[Count];
};

}  // namespace gamhal::cuda
