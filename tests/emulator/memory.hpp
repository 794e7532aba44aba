// Memory in which faults show: it starts as NaN, and has guard pages at both ends.
#pragma once

#include <cstddef>

namespace emulator {

/// Fills with a pattern that is NaN in fp16, fp32 and fp64, and huge as an integer.
void poison(void* first, std::size_t bytes);
bool is_poisoned(const void* first, std::size_t bytes);

/// The data end as close to the guard page as their alignment allows; the gap is a red zone.
class GuardedMemory {
 public:
  GuardedMemory(std::size_t bytes, std::size_t alignment);
  GuardedMemory(const GuardedMemory&) = delete;
  GuardedMemory& operator=(const GuardedMemory&) = delete;
  GuardedMemory(GuardedMemory&&) = delete;
  GuardedMemory& operator=(GuardedMemory&&) = delete;
  ~GuardedMemory();

  [[nodiscard]] std::byte* data() const { return data_; }
  [[nodiscard]] std::size_t size() const { return bytes_; }
  [[nodiscard]] bool red_zones_intact() const;

 private:
  std::size_t bytes_;
  std::size_t mapped_bytes_;
  std::byte* mapping_;
  std::byte* data_;
};

/// Ends all allocations, streams and events. Defined in runtime.cpp.
void reset_runtime();

}  // namespace emulator
