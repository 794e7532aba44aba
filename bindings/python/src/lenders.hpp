// From a caller's array to its View.
#pragma once

#include <optional>

#include "view.hpp"

namespace gamhal::python {

/// A string that is interned and never freed, for a name that each call needs.
inline nb::handle name_of(const char* text) { return PyUnicode_InternFromString(text); }

/// That of a gamhal.Device.
inline const Device& handle_of(nb::handle device) {
  static const nb::handle name = name_of("_handle");
  return nb::cast<const Device&>(device.attr(name));
}

using Loan = std::optional<View>;

/// Nothing, unless the array's type has a lender, and the array is on the host or in use on the device's own stream.
Loan lend(nb::handle array, const Device& device, std::int64_t lead);

/// Any array as it is, which may be of no use to the library. The stream of `device`, a gamhal.Device, is ordered after
/// the work that fills it.
View borrow(nb::handle name, nb::handle array, nb::handle device, std::int64_t lead);

/// Room for a result, from the Place of an array that `lend` has just given. It is in use on the same stream.
View fresh_like(const View& lent, const nb::tuple& shape, std::int32_t type, nb::handle device, std::int64_t lead);

void bind_lenders(nb::module_& m);
void bind_shortcuts(nb::module_& m);

}  // namespace gamhal::python
