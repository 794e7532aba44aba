// Derives a Python function from the signature of a C function. Each keeps its C name, less `gamhal_`.
#pragma once

#include <cstdint>
#include <type_traits>

#include "view.hpp"

namespace gamhal::python {

/// What Python passes for a C parameter of type T. Numbers are passed as they are.
template <class T>
struct Parameter {
  using Type = T;
  static T get(T value) { return value; }
};

/// Options.
template <class T>
struct Parameter<const T*> {
  using Type = const T&;
  static const T* get(const T& options) { return &options; }
};

/// Room for results on the host: a dense array that the package has made.
template <class T>
struct Parameter<T*> {
  using Type = const View&;
  // NOLINTNEXTLINE(cppcoreguidelines-pro-type-const-cast): C has one view for inputs and outputs.
  static T* get(const View& room) { return static_cast<T*>(const_cast<void*>(room.view.data)); }
};

template <class Owner>
struct OwnedParameter {
  using Type = const Owner&;
  static auto* get(const Owner& owner) { return owner.get(); }
};

template <>
struct Parameter<const gamhal_view*> : OwnedParameter<View> {};
template <>
struct Parameter<gamhal_device*> : OwnedParameter<Device> {};
template <>
struct Parameter<gamhal_plan*> : OwnedParameter<Plan> {};
template <>
struct Parameter<gamhal_fitted*> : OwnedParameter<Fitted> {};

template <>
struct Parameter<gamhal_refinement_report*> {
  using Type = gamhal_refinement_report&;
  static gamhal_refinement_report* get(gamhal_refinement_report& report) { return &report; }
};

/// Adjacent terms, or all of them.
struct Only {
  gamhal_term_range range;
  bool present;

  const gamhal_term_range* get() const { return present ? &range : nullptr; }
};

template <>
struct Parameter<const gamhal_term_range*> : OwnedParameter<Only> {};

template <class... T>
bool any_waits(const T&... arguments) {
  [[maybe_unused]] const auto waits = []<class U>([[maybe_unused]] const U& argument) {
    if constexpr (std::is_same_v<U, View>) return argument.waits;
    return false;
  };
  return (waits(arguments) || ...);
}

inline const Device* device_of(const Device& device) { return &device; }
inline const Device* device_of(const Plan& plan) { return &plan.device(); }
inline const Device* device_of(const Fitted& fitted) { return &fitted.device(); }

template <class First, class... Rest>
void def_call(nb::module_& m, const char* name, gamhal_status (*function)(First, Rest...)) {
  m.def(name, [function](typename Parameter<First>::Type first, typename Parameter<Rest>::Type... rest) {
    device_of(first)->run(any_waits(rest...), [&] { return function(first.get(), Parameter<Rest>::get(rest)...); });
  });
}

/// For a function that makes a plan. `Middle` are its parameters between the device and the output.
template <class... Middle>
void def_create(nb::module_& m, const char* name,
                std::type_identity_t<gamhal_status (*)(gamhal_device*, Middle..., gamhal_plan**)> function) {
  m.def(name, [function](const Device& device, typename Parameter<Middle>::Type... middle) {
    return make<Plan>(device, false, [&](gamhal_plan** out) {
      return function(device.get(), Parameter<Middle>::get(middle)..., out);
    });
  });
}

/// A struct that starts with its `size`, and is made from its other fields in order.
template <class T, class... Fields>
nb::class_<T> def_struct(nb::module_& m, const char* name) {
  return nb::class_<T>(m, name).def("__init__", [](T* self, Fields... fields) { new (self) T{sizeof(T), fields...}; });
}

#define GAMHAL_DEF_CALL(name) def_call(m, #name, gamhal_##name)

void bind_solvers(nb::module_& m);
void bind_fitting(nb::module_& m);

}  // namespace gamhal::python
