// Stands in for the header of this name in src.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "emulator/block.hpp"

namespace emulator {

/// The shared address of dynamic shared memory, which has no more alignment than is promised.
inline constexpr std::uint32_t dynamic_shared_start = 1024 + 128;

template <class T>
T& at_shared(std::uint32_t address) {
  return *reinterpret_cast<T*>(static_cast<std::byte*>(dynamic_shared()) + (address - dynamic_shared_start));
}

}  // namespace emulator

namespace gamhal::cuda::ptx {

template <class T>
T* dynamic_shared() {
  return static_cast<T*>(emulator::dynamic_shared());
}

using SharedAddress = std::uint32_t;

inline SharedAddress shared_address_of(const void* shared) {
  const auto offset = static_cast<const std::byte*>(shared) - static_cast<std::byte*>(emulator::dynamic_shared());
  return emulator::dynamic_shared_start + static_cast<SharedAddress>(offset);
}

inline void copy_async_16(void* shared, const void* global, bool valid = true) {
  emulator::copy_async(shared, global, 16, valid ? 16 : 0);
}

template <class T>
void copy_async_element(T* shared, const T* global, bool valid) {
  emulator::copy_async(shared, global, sizeof(T), valid ? sizeof(T) : 0);
}

inline void prefetch(const void* /*global*/) {}

inline void commit_copies() { emulator::commit_copies(); }

template <int Pending>
void wait_copies() {
  emulator::wait_copies(Pending);
}

template <class T>
T load_relaxed(const T* source) {
  emulator::poll();
  return *source;
}

template <class T>
void store_relaxed(T* target, std::type_identity_t<T> value) {
  *target = value;
  emulator::note_progress();
}

inline int load_acquire(const int* flag) { return load_relaxed(flag); }
inline void store_release(int* flag, int value) { store_relaxed(flag, value); }

/// Reads both ends, so that a bad address is found.
inline void prefetch_bytes(std::uintptr_t global, int bytes) {
  if (global % 16 != 0 || bytes % 16 != 0 || bytes <= 0) emulator::fail("a misaligned or empty prefetch");
  const auto* data = reinterpret_cast<const volatile char*>(global);  // NOLINT(performance-no-int-to-ptr)
  static_cast<void>(data[0] + data[bytes - 1]);
}

}  // namespace gamhal::cuda::ptx
