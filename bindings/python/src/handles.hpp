// Owners of the C ABI's handles, and the one way in which a C function is called.
#pragma once

#include <gamhal/gamhal.h>
#include <nanobind/nanobind.h>

#include <cstdint>
#include <memory>
#include <mutex>
#include <utility>

namespace gamhal::python {

namespace nb = nanobind;

/// This thread's latest failure, as the package's exception.
nb::python_error last_error();

inline void check(gamhal_status status) {
  if (status != GAMHAL_OK) throw last_error();
}

/// In place of a GPU's number, for the host and the reference.
inline constexpr int no_gpu = -1;

class Device {
 public:
  Device(gamhal_device* handle, int gpu)
      : handle_(handle, gamhal_device_destroy),
        turn_(std::make_shared<std::recursive_mutex>()),
        gpu_(gpu),
        stream_(gamhal_device_stream(handle)) {}

  gamhal_device* get() const { return handle_.get(); }
  int gpu() const { return gpu_; }
  std::uint64_t stream() const { return stream_; }

  /// CUDA's default stream has two handles, 0 and 1.
  bool works_on(int gpu, std::uint64_t stream) const {
    return gpu == gpu_ && (stream == stream_ || (stream <= 1 && stream_ <= 1));
  }

  /// Runs `body` without the GIL, when no other thread is using the device. A callback may use it again.
  template <class Body>
  auto in_turn(const Body& body) const {
    const nb::gil_scoped_release released;
    const std::lock_guard lock(*turn_);
    return body();
  }

  /// The same for a body that returns a status. With `waits`, the queued work ends first, even after a failure.
  template <class Body>
  void run(bool waits, const Body& body) const {
    check(in_turn([&] {
      const gamhal_status status = body();
      const gamhal_status waited = waits ? gamhal_device_synchronize(get()) : gamhal_status{GAMHAL_OK};
      return waited != GAMHAL_OK ? waited : status;
    }));
  }

 private:
  std::shared_ptr<gamhal_device> handle_;
  std::shared_ptr<std::recursive_mutex> turn_;
  int gpu_;
  std::uint64_t stream_;
};

/// A handle that shares its device's turns.
template <class T, void (*destroy)(T*)>
class OnDevice {
 public:
  OnDevice(Device device, T* handle) : device_(std::move(device)), handle_(handle) {}
  OnDevice(OnDevice&&) noexcept = default;
  OnDevice& operator=(OnDevice&&) = delete;
  OnDevice(const OnDevice&) = delete;
  OnDevice& operator=(const OnDevice&) = delete;
  ~OnDevice() {
    if (handle_) device_.in_turn([&] { handle_.reset(); });
  }

  T* get() const { return handle_.get(); }
  const Device& device() const { return device_; }

 private:
  struct Destroy {
    void operator()(T* handle) const { destroy(handle); }
  };

  Device device_;
  std::unique_ptr<T, Destroy> handle_;
};

using Plan = OnDevice<gamhal_plan, gamhal_plan_destroy>;
using Fitted = OnDevice<gamhal_fitted, gamhal_fitted_destroy>;
using Buffer = OnDevice<gamhal_buffer, gamhal_buffer_destroy>;

/// `create(out)` calls a C function that makes a handle.
template <class Handle, class Create>
Handle make(const Device& device, bool waits, const Create& create) {
  decltype(std::declval<Handle>().get()) handle = nullptr;
  const gamhal_status status = device.in_turn([&] { return create(&handle); });
  Handle made(device, handle);
  if (waits) device.run(true, [] { return gamhal_status{GAMHAL_OK}; });
  check(status);
  return made;
}

}  // namespace gamhal::python
