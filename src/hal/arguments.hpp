// Checking the device views of a call that has many.
#pragma once

#include <array>
#include <utility>
#include <vector>

#include "hal/validate.hpp"

namespace gamhal::hal {

/// Whether an optional view was given. One of n × 0 or 0 × 1 was.
template <class T>
bool given(DeviceView<T> view) {
  return view.data != nullptr || view.rows != 0 || view.cols != 0;
}

/// Checks each view against its shape, and each output against every other view, and puts it in the backends' form.
class Arguments {
 public:
  explicit Arguments(Backend& backend) : backend_(backend) {}

  template <class T>
  Result<> required(const char* name, DeviceView<T>& view, const Shape& shape) {
    GAMHAL_TRY(view, device_argument(backend_, name, view, shape));
    const Layout layout = view;
    for (const auto& [other_name, other] : seen_) {
      if (layout.written || other.written) {
        GAMHAL_TRY(check_apart(name, layout, other_name, other));
      }
    }
    seen_.emplace_back(name, layout);
    return ok();
  }

  template <class T>
  Result<> optional(const char* name, DeviceView<T>& view, const Shape& shape) {
    return given(view) ? required(name, view, shape) : ok();
  }

 private:
  Backend& backend_;
  std::vector<std::pair<const char*, Layout>> seen_;
};

/// Queues the result of a sum over nothing.
inline Result<> write_zeros(Backend& backend, DeviceView<double> out) {
  static constexpr double zero = 0;
  const HostView<const double> zeros{&zero, out.rows, out.cols, 0, 0, out.batch, 0};
  return backend.upload(std::array{Transfer::between(zeros, out)});
}

}  // namespace gamhal::hal
