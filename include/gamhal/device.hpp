// Finding and opening devices.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "gamhal/export.hpp"
#include "gamhal/result.hpp"

struct CUstream_st;  // cudaStream_t points to this.

namespace gamhal {

namespace hal {
class Backend;
}

enum class Kernels {
  tuned,   ///< gamhal's own kernels, wherever the GPU can run them.
  vendor,  ///< cuSOLVER and cuBLAS, with the same promises.
};

/// Whose kernels a family of operations uses. See docs/gpus.md.
struct KernelRoute {
  std::string family;  ///< "cholesky", "qr", "pivoting", "model_matrix", "design" or "fp4".
  Kernels kernels = Kernels::tuned;
  std::string reason;  ///< About gamhal's own, such as "they passed their check on this card".
};

struct DeviceInfo {
  std::string name;
  int ordinal = -1;            ///< -1 for the reference.
  int compute_capability = 0;  ///< 90 for 9.0.
  std::size_t memory_bytes = 0;
  std::vector<KernelRoute> routes{};  ///< Only for a GPU that has been opened.
};

enum class BackendState { not_compiled, no_driver, no_device, ready };

struct BackendStatus {
  BackendState state = BackendState::not_compiled;
  std::string reason;  ///< Why CUDA cannot be used; empty when it is ready.
  std::vector<DeviceInfo> devices;
};

/// Whether CUDA can be used, and on which devices.
[[nodiscard]] GAMHAL_API BackendStatus backend_status() noexcept;

struct CudaOptions {
  int ordinal = 0;
  /// The caller's stream, which must outlive all use of the Device and its plans; nullptr is the default stream.
  /// Without one, the Device makes a non-blocking stream of its own.
  std::optional<CUstream_st*> stream{};
  Kernels kernels = Kernels::tuned;
  /// Threads that stage a large transfer, the caller's included, so 1 starts none. 0 picks up to 8.
  int copy_threads = 0;
  /// The most freed device memory that is kept for later calls. Without a value, a quarter of the card's.
  std::optional<std::size_t> cache_bytes{};
};

/// One stream on one GPU, with its library handles and cached workspace; or the reference.
///
/// A Device and its plans serve one thread at a time; any number of Devices work at once. Each call selects the
/// Device's GPU and restores the caller's. Devices, plans and matrices may be destroyed in any order. Calls on a
/// moved-from Device give `invalid_argument`.
class GAMHAL_API Device {
 public:
  explicit Device(std::shared_ptr<hal::Backend> backend) noexcept : backend_(std::move(backend)) {}
  Device(Device&&) noexcept = default;
  Device& operator=(Device&&) noexcept = default;
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;
  ~Device() = default;

  [[nodiscard]] const DeviceInfo& info() const noexcept;
  /// The stream on which all work is queued; nullptr for the reference.
  [[nodiscard]] CUstream_st* stream() const noexcept;
  /// Waits for everything queued on the stream.
  Result<> synchronize() noexcept;

  /// Device memory that is kept for later calls and is not in use now.
  [[nodiscard]] std::size_t cached_bytes() const noexcept;
  /// Waits, then frees the cached device memory and the pinned staging buffers.
  Result<> release_workspace() noexcept;

  /// For the library's own use.
  [[nodiscard]] const std::shared_ptr<hal::Backend>& backend() const noexcept { return backend_; }

 private:
  std::shared_ptr<hal::Backend> backend_;
};

/// On an architecture that gamhal is not tested on, the first call in a process checks the kernels on known answers.
///
/// Errors: `device_unavailable`, with the reason; `invalid_argument`.
GAMHAL_API Result<Device> open_cuda(const CudaOptions& options = {}) noexcept;

}  // namespace gamhal
