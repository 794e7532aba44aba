// Selecting a GPU for the length of a call.
#pragma once

#include <utility>

#include "cuda/runtime/errors.hpp"

namespace gamhal::cuda {

/// Makes a GPU current on this thread, and restores the caller's when it ends.
class DeviceScope {
 public:
  static Result<DeviceScope> enter(int ordinal) {
    if (in_forked_child()) return forked_child_error();
    int previous = 0;
    GAMHAL_TRY(checked(cudaGetDevice(&previous), "cudaGetDevice"));
    GAMHAL_TRY(checked(cudaSetDevice(ordinal), "cudaSetDevice"));
    return DeviceScope(previous == ordinal ? unchanged : previous);
  }

  DeviceScope(DeviceScope&& other) noexcept : previous_(std::exchange(other.previous_, unchanged)) {}
  DeviceScope& operator=(DeviceScope&&) = delete;
  DeviceScope(const DeviceScope&) = delete;
  DeviceScope& operator=(const DeviceScope&) = delete;
  ~DeviceScope() {
    if (previous_ != unchanged) cudaSetDevice(previous_);
  }

 private:
  static constexpr int unchanged = -1;
  explicit DeviceScope(int previous) : previous_(previous) {}
  int previous_;
};

/// For destructors: runs `release` on the GPU, unless CUDA can no longer be called.
template <class Release>
void release_on(int ordinal, const Release& release) noexcept {
  const auto scope = hal::without_exceptions([&] { return DeviceScope::enter(ordinal); });
  if (scope) release();
}

}  // namespace gamhal::cuda
