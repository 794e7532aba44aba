// Selecting a GPU for the length of a call, in a process that others share.
#pragma once

#include <optional>
#include <utility>

#include "cuda/runtime/errors.hpp"

struct CUctx_st;

namespace gamhal::cuda {

/// The driver's context that all CUDA runtimes in the process share on one GPU. `cudaDeviceReset` ends it, with all its
/// memory and streams. The next one has the same handle and another id.
struct PrimaryContext {
  CUctx_st* handle = nullptr;
  unsigned long long id = 0;

  static Result<PrimaryContext> open(int ordinal);
  [[nodiscard]] bool was_reset() const noexcept;
};

/// Makes a context current on this thread, in relaxed capture mode, so that allocating and waiting do not break a graph
/// capture on another stream. When it ends, it restores the caller's mode, and the caller's context or lack of one.
class DeviceScope {
 public:
  static Result<DeviceScope> enter(const PrimaryContext& context);

  DeviceScope(DeviceScope&& other) noexcept
      : context_(std::exchange(other.context_, std::nullopt)), mode_(std::exchange(other.mode_, relaxed)) {}
  DeviceScope& operator=(DeviceScope&&) = delete;
  DeviceScope(const DeviceScope&) = delete;
  DeviceScope& operator=(const DeviceScope&) = delete;
  ~DeviceScope();

 private:
  friend PrimaryContext;
  static constexpr cudaStreamCaptureMode relaxed = cudaStreamCaptureModeRelaxed;

  DeviceScope() = default;

  /// The caller's.
  std::optional<CUctx_st*> context_;
  cudaStreamCaptureMode mode_ = relaxed;
};

/// For destructors: runs `release` in the context, unless that has ended, and taken the resource with it.
template <class Release>
void release_on(const PrimaryContext& context, const Release& release) noexcept {
  const auto scope = hal::without_exceptions([&] { return DeviceScope::enter(context); });
  if (scope) release();
}

}  // namespace gamhal::cuda
