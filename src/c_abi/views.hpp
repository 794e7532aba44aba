// From a gamhal_view, whose type and space are values, to a typed view.
#pragma once

#include <algorithm>
#include <string>

#include "c_abi/call.hpp"
#include "hal/validate.hpp"

namespace gamhal::c_abi {

struct ElementType {
  std::int32_t code;
  const char* name;
};

constexpr ElementType element_type(double /*any*/) { return {GAMHAL_F64, "GAMHAL_F64"}; }
constexpr ElementType element_type(float /*any*/) { return {GAMHAL_F32, "GAMHAL_F32"}; }
constexpr ElementType element_type(std::uint8_t /*any*/) { return {GAMHAL_U8, "GAMHAL_U8"}; }
constexpr ElementType element_type(std::uint16_t /*any*/) { return {GAMHAL_U16, "GAMHAL_U16"}; }
constexpr ElementType element_type(std::int32_t /*any*/) { return {GAMHAL_I32, "GAMHAL_I32"}; }

template <class T>
inline constexpr std::int32_t type_code = element_type(T{}).code;

/// Calls `body(T{})` for the floating-point type that has this code.
template <class Body>
auto with_type(std::int32_t type, const Body& body) {
  if (type == GAMHAL_F32) return body(float{});
  if (type != GAMHAL_F64) refuse("the type is " + std::to_string(type) + ", neither GAMHAL_F64 nor GAMHAL_F32");
  return body(double{});
}

/// The same for any type that a buffer can hold.
template <class Body>
auto with_element_type(std::int32_t type, const Body& body) {
  if (type == GAMHAL_U8) return body(std::uint8_t{});
  if (type == GAMHAL_U16) return body(std::uint16_t{});
  if (type == GAMHAL_I32) return body(std::int32_t{});
  if (type != GAMHAL_F64 && type != GAMHAL_F32) refuse("the type is " + std::to_string(type) + ", which is unknown");
  return with_type(type, body);
}

template <class T>
gamhal_view untyped(DeviceView<T> v) {
  return {v.data, type_code<T>, GAMHAL_DEVICE, v.rows, v.cols, v.batch, v.row_stride, v.col_stride, v.batch_stride};
}

template <class T, Space S>
View<T, S> typed(const char* name, const gamhal_view* given) {
  const gamhal_view& v = required(name, given);
  if (v.type != type_code<T>) refuse(std::string(name) + " must have the type " + element_type(T{}).name);
  if (v.space != (S == Space::host ? GAMHAL_HOST : GAMHAL_DEVICE)) {
    refuse(std::string(name) + " must have the space " + (S == Space::host ? "GAMHAL_HOST" : "GAMHAL_DEVICE"));
  }
  // NOLINTNEXTLINE(cppcoreguidelines-pro-type-const-cast): C has one view for inputs and outputs.
  auto* data = static_cast<T*>(const_cast<void*>(v.data));
  return {data, v.rows, v.cols, v.row_stride, v.col_stride, v.batch, v.batch_stride};
}

template <class T>
HostView<T> on_host(const char* name, const gamhal_view* given) {
  const auto view = typed<T, Space::host>(name, given);
  hal::check_host_view(name, view).value();
  return view;
}

inline HostView<const double> optional_on_host(const char* name, const gamhal_view* view) {
  return view != nullptr ? on_host<const double>(name, view) : HostView<const double>{};
}

/// A host output of a one-call function. It is checked before the work, and filled after it.
template <class T>
class HostOutput {
 public:
  HostOutput(const char* name, const gamhal_view* given, const hal::Shape& shape) : view_(on_host<T>(name, given)) {
    hal::check_shape(name, hal::shape_of(view_), shape).value();
  }
  static HostOutput optional(const char* name, const gamhal_view* given, const hal::Shape& shape) {
    return given != nullptr ? HostOutput(name, given, shape) : HostOutput();
  }

  /// From dense column-major values.
  void fill(const T* values) const {
    if (view_.empty()) return;
    for (Index k = 0; k < view_.batch; ++k) {
      for (Index j = 0; j < view_.cols; ++j) {
        for (Index i = 0; i < view_.rows; ++i) view_(i, j, k) = *values++;
      }
    }
  }

 private:
  HostOutput() = default;
  HostView<T> view_;
};

}  // namespace gamhal::c_abi
