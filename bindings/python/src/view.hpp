// An array of any library, as the C ABI sees it.
#pragma once

#include <nanobind/ndarray.h>

#include <span>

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
  std::int32_t usable_as() const { return usable ? view.type : 0; }
};

using Sizes = std::span<const std::int64_t>;

// `lead` is how many dimensions are the batch. A negative one counts from the end.

/// Through the buffer protocol.
View host_view(nb::object array, nb::object place, std::int64_t lead);
/// `first` gives the data, the type and the space. Without strides the array is dense and row-major.
View strided_view(nb::handle array, nb::object place, std::int64_t lead, const gamhal_view& first, Sizes shape,
                  Sizes strides = {}, bool in_bytes = false);
View tensor_view(nb::handle array, nb::object place, std::int64_t lead, const nb::dlpack::dltensor& tensor,
                 bool on_device);

/// From a batch of numbers to one column of them.
View column(View numbers);

void bind_views(nb::module_& m);

}  // namespace gamhal::python
