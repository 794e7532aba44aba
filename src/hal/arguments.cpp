#include "hal/arguments.hpp"

#include <string_view>

namespace gamhal::hal {

Result<> Arguments::add(const char* name, const Layout& view, const Shape& shape, const char* in_place_of) {
  GAMHAL_TRY(check_device_view(backend_, name, view));
  GAMHAL_TRY(check_shape(name, view.shape, shape));
  for (const auto& [other_name, other] : seen_) {
    if (!view.written && !other.written) continue;
    if (other_name == std::string_view(in_place_of) && same_elements(view, other)) continue;
    GAMHAL_TRY(view.written ? check_apart(name, view, other_name, other) : check_apart(other_name, other, name, view));
  }
  seen_.emplace_back(name, view);
  return ok();
}

Result<> write_constant(Backend& backend, DeviceView<double> out, double value) {
  const HostView<const double> repeated{&value, out.rows, out.cols, 0, 0, out.batch, 0};
  return backend.upload(std::array{Transfer::between(repeated, out)});
}

}  // namespace gamhal::hal
