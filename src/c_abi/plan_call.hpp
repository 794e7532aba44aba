// What the C functions of all plans share: finding the plan's kind, and giving host views a place on the device.
#pragma once

#include <type_traits>
#include <variant>

#include "c_abi/handles.hpp"
#include "c_abi/views.hpp"
#include "hal/staging.hpp"

namespace gamhal::c_abi {

/// Gives the device view of each argument. That of a host input is filled at once, and that of a host output is copied
/// back by `finish`.
class Operands {
 public:
  explicit Operands(gamhal_plan& plan) : plan_(plan), staging_(*plan.device.backend()) {}

  template <class T = double>
  DeviceView<const T> in(const char* name, const gamhal_view* view) {
    return is_on_host(name, view) ? filled(on_host<const T>(name, view)) : typed<T, Space::device>(name, view);
  }

  /// With `read`, the call also reads the view, or writes only a part of it.
  template <class T = double>
  DeviceView<T> out(const char* name, const gamhal_view* view, bool read = false) {
    if (!is_on_host(name, view)) return typed<T, Space::device>(name, view);
    const HostView<T> host = on_host<T>(name, view);
    const DeviceView<T> device = read ? filled<T>(host) : staging_.room_for<T>(host).value();
    staging_.fetch(device, host);
    has_host_output_ = true;
    return device;
  }

  DeviceView<const double> optional_in(const char* name, const gamhal_view* view) {
    return view != nullptr ? in(name, view) : DeviceView<const double>{};
  }
  DeviceView<double> optional_out(const char* name, const gamhal_view* view, bool read = false) {
    return view != nullptr ? out(name, view, read) : DeviceView<double>{};
  }

  /// A host output can be read as soon as the call returns, so its failure may not wait for a later check.
  void finish();

 private:
  static bool is_on_host(const char* name, const gamhal_view* view);

  template <class T>
  DeviceView<T> filled(HostView<const T> host) {
    const DeviceView<T> device = staging_.room_for(host).value();
    upload(plan_.device, host, device).value();
    return device;
  }

  gamhal_plan& plan_;
  hal::Staging staging_;
  bool has_host_output_ = false;
};

/// Runs `body(plan, operands)`, which returns a Result, if the handle holds one of the `Plans`.
template <class... Plans, class Body>
gamhal_status plan_call(const char* function, gamhal_plan* handle, const Body& body) noexcept {
  return call(function, [&] {
    Operands operands(required("plan", handle));
    const auto run = [&](auto* plan) { return plan != nullptr && (body(*plan, operands).value(), true); };
    if (!(run(std::get_if<Plans>(&handle->plan)) || ...)) refuse("the plan is of another kind");
    operands.finish();
  });
}

/// `make(device)` returns the plan's Result.
template <class Make>
gamhal_plan make_plan(gamhal_device* handle, const Make& make) {
  Device& device = device_of(handle);
  auto plan = make(device).value();
  return {Device(device.backend()), std::move(plan)};
}

}  // namespace gamhal::c_abi
