// Checking the device views of a call. Every public call passes all of its device views through one `Arguments`.
#pragma once

#include <array>
#include <utility>
#include <vector>

#include "hal/validate.hpp"

namespace gamhal::hal {

/// Whether an optional view was given. It is absent only if it is left at its default, so one of 0 × 1 is given.
template <class T, Space S>
bool given(View<T, S> view) {
  return view.data != nullptr || view.rows != 0 || view.cols != 0;
}

/// Rewrites the strides that a size of 1 leaves free, so that the view has the form that backend.hpp promises.
template <class T>
DeviceView<T> canonical(DeviceView<T> v) {
  if (v.rows == 1 && v.cols == 1) {
    v.row_stride = v.col_stride = 1;
  } else if (v.rows == 1) {
    v.row_stride = 1;
  } else if (v.cols == 1) {
    v.col_stride = v.row_stride == 1 ? v.rows : 1;
  }
  if (v.batch == 1) v.batch_stride = 0;
  return v;
}

/// Checks each view against its shape, and each output against every other view, and puts it in the backends' form.
class Arguments {
 public:
  explicit Arguments(Backend& backend) : backend_(backend) {}

  /// `in_place_of` names an earlier view that this one may be, element for element.
  template <class T>
  Result<> required(const char* name, DeviceView<T>& view, const Shape& shape, const char* in_place_of = "") {
    GAMHAL_TRY(add(name, view, shape, in_place_of));
    view = canonical(view);
    return ok();
  }

  template <class T>
  Result<> optional(const char* name, DeviceView<T>& view, const Shape& shape) {
    return given(view) ? required(name, view, shape) : ok();
  }

 private:
  Result<> add(const char* name, const Layout& view, const Shape& shape, const char* in_place_of);

  Backend& backend_;
  std::vector<std::pair<const char*, Layout>> seen_;
};

/// Queues one value for every element.
Result<> write_constant(Backend& backend, DeviceView<double> out, double value);
/// Queues the result of a sum over nothing.
inline Result<> write_zeros(Backend& backend, DeviceView<double> out) { return write_constant(backend, out, 0); }

}  // namespace gamhal::hal
