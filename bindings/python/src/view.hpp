// An array of any library, as the C ABI sees it.
#pragma once

#include "handles.hpp"

namespace gamhal::python {

/// An array's leading dimensions are the batch. The rest, at most two, are the rows and then the columns.
struct View {
  gamhal_view view{};    ///< `type` is 0 for an element type that the library lacks.
  bool present = false;  ///< A default View stands for NULL.
  bool usable = false;   ///< Whether the library can take this layout.
  bool writable = false;
  bool waits = false;  ///< The array's library works on another stream, so a call must end before it returns.
  nb::tuple shape;
  nb::object array;               ///< What the caller knows it as.
  nb::object place = nb::none();  ///< Where results of its kind are made.
  nb::object lease;               ///< Keeps the memory in place.

  const gamhal_view* get() const { return present ? &view : nullptr; }
};

void bind_views(nb::module_& m);

}  // namespace gamhal::python
