#include "view.hpp"

#include <nanobind/stl/vector.h>

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <functional>
#include <numeric>
#include <string_view>
#include <vector>

namespace gamhal::python {
namespace {

constexpr std::int64_t largest_stride = std::int64_t{1} << 56;

std::int64_t element_bytes(std::int32_t type) { return type == GAMHAL_F64 ? 8 : 4; }

bool suits_device(const gamhal_view& v) {
  const bool by_columns = (v.rows == 1 || v.row_stride == 1) && (v.cols == 1 || v.col_stride >= v.rows);
  const bool by_rows = (v.cols == 1 || v.col_stride == 1) && (v.rows == 1 || v.row_stride >= v.cols);
  return (by_columns || by_rows) && v.batch_stride >= 0;
}

/// Sets the shape and the strides, which are given in `unit`s to an element.
void lay_out(View& out, Sizes shape, Sizes strides, std::int64_t unit, std::int64_t lead) {
  const auto dimensions = std::ssize(shape);
  out.present = true;
  out.shape = nb::steal<nb::tuple>(PyTuple_New(dimensions));
  for (Py_ssize_t k = 0; k < dimensions; ++k) PyTuple_SET_ITEM(out.shape.ptr(), k, PyLong_FromLongLong(shape[k]));
  if (lead < 0) lead += dimensions;
  if (lead < 0 || lead > dimensions || dimensions > lead + 2) return;

  gamhal_view& v = out.view;
  bool regular = reinterpret_cast<std::uintptr_t>(v.data) % element_bytes(v.type) == 0;
  const auto stride = [&](std::int64_t k) -> std::int64_t {
    if (k >= dimensions || shape[k] <= 1) return 0;
    if (strides.empty()) return std::reduce(shape.begin() + k + 1, shape.end(), std::int64_t{1}, std::multiplies());
    regular = regular && strides[k] % unit == 0 && std::abs(strides[k]) < largest_stride;
    return strides[k] / unit;
  };
  v.rows = lead < dimensions ? shape[lead] : 1;
  v.cols = lead + 1 < dimensions ? shape[lead + 1] : 1;
  v.row_stride = v.rows > 1 ? stride(lead) : 1;
  v.col_stride = v.cols > 1 ? stride(lead + 1) : v.rows;
  v.batch = 1;
  for (std::int64_t k = lead - 1; k >= 0; --k) {
    if (v.batch == 1) v.batch_stride = stride(k);
    regular = regular && (shape[k] == 1 || stride(k) == v.batch_stride * v.batch);
    v.batch *= shape[k];
  }
  const bool empty = v.rows == 0 || v.cols == 0 || v.batch == 0;
  out.usable = empty || (regular && (v.space == GAMHAL_HOST || suits_device(v)));
}

std::int32_t type_of(std::string_view format) {
  static_assert(std::endian::native == std::endian::little);
  if (format.starts_with('<') || format.starts_with('=')) format.remove_prefix(1);
  return format == "d" ? GAMHAL_F64 : format == "f" ? GAMHAL_F32 : format == "i" ? GAMHAL_I32 : 0;
}

nb::dlpack::dtype dtype_of(std::int32_t type) {
  return type == GAMHAL_F64 ? nb::dtype<double>() : type == GAMHAL_F32 ? nb::dtype<float>() : nb::dtype<std::int32_t>();
}

std::int32_t type_of(nb::dlpack::dtype dtype) {
  for (const std::int32_t type : {GAMHAL_F64, GAMHAL_F32, GAMHAL_I32}) {
    if (dtype == dtype_of(type)) return type;
  }
  return 0;
}

/// The capsule is kept and not consumed, so it still owns the tensor, and frees it.
View dlpack_view(nb::handle array, nb::object place, std::int64_t lead, nb::object capsule, bool on_device) {
  const auto* tensor = static_cast<const nb::dlpack::dltensor*>(PyCapsule_GetPointer(capsule.ptr(), "dltensor"));
  if (tensor == nullptr) throw nb::python_error();
  View out = tensor_view(array, std::move(place), lead, *tensor, on_device);
  out.lease = std::move(capsule);
  return out;
}

/// A buffer's elements as a dense row-major array.
nb::ndarray<> export_buffer(const Buffer& buffer, const std::vector<std::size_t>& shape) {
  const int gpu = buffer.device().gpu();
  const gamhal_view& v = *gamhal_buffer_view(buffer.get());
  // NOLINTNEXTLINE(cppcoreguidelines-pro-type-const-cast): C has one view for inputs and outputs.
  return {const_cast<void*>(v.data),
          shape.size(),
          shape.data(),
          nb::find(buffer),
          nullptr,
          dtype_of(v.type),
          gpu == no_gpu ? nb::device::cpu::value : nb::device::cuda::value,
          std::max(gpu, 0)};
}

View member(const View& whole, std::int64_t index) {
  if (index < 0 || index >= whole.view.batch) throw nb::index_error();
  View out = whole;
  out.view.data =
      static_cast<const char*>(out.view.data) + index * out.view.batch_stride * element_bytes(out.view.type);
  out.view.batch = 1;
  return out;
}

}  // namespace

View host_view(nb::object array, nb::object place, std::int64_t lead) {
  View out;
  out.lease = nb::steal(PyMemoryView_FromObject(array.ptr()));
  if (!out.lease.is_valid()) throw nb::python_error();
  const Py_buffer& buffer = *PyMemoryView_GET_BUFFER(out.lease.ptr());
  out.view = {.data = buffer.buf, .type = type_of(buffer.format), .space = GAMHAL_HOST};
  out.writable = buffer.readonly == 0;
  out.array = std::move(array);
  out.place = std::move(place);
  const auto dimensions = static_cast<std::size_t>(buffer.ndim);
  lay_out(out, {buffer.shape, dimensions}, {buffer.strides, dimensions}, std::max<Py_ssize_t>(buffer.itemsize, 1),
          lead);
  return out;
}

View strided_view(nb::handle array, nb::object place, std::int64_t lead, const gamhal_view& first, Sizes shape,
                  Sizes strides, bool in_bytes) {
  View out;
  out.view = {.data = first.data, .type = first.type, .space = first.space};
  out.writable = true;
  out.array = nb::borrow(array);
  out.place = std::move(place);
  lay_out(out, shape, strides, in_bytes ? element_bytes(first.type) : 1, lead);
  return out;
}

View tensor_view(nb::handle array, nb::object place, std::int64_t lead, const nb::dlpack::dltensor& tensor,
                 bool on_device) {
  const gamhal_view first{static_cast<const char*>(tensor.data) + tensor.byte_offset, type_of(tensor.dtype),
                          on_device ? GAMHAL_DEVICE : GAMHAL_HOST};
  const Sizes shape(tensor.shape, tensor.ndim);
  return strided_view(array, std::move(place), lead, first, shape,
                      tensor.strides != nullptr ? Sizes(tensor.strides, shape.size()) : Sizes());
}

View column(View numbers) {
  gamhal_view& v = numbers.view;
  v = {v.data, v.type, v.space, v.batch, 1, 1, v.batch > 1 ? v.batch_stride : 1, v.batch, 0};
  return numbers;
}

void bind_views(nb::module_& m) {
  nb::class_<View>(m, "View")
      .def(nb::init<>())
      .def_prop_ro("type", [](const View& v) { return v.view.type; })
      .def_prop_ro("usable_as", &View::usable_as)
      .def_prop_ro("resident", [](const View& v) { return v.view.space == GAMHAL_DEVICE; })
      .def_rw("writable", &View::writable)
      .def_rw("waits", &View::waits)
      .def_ro("shape", &View::shape)
      .def_ro("array", &View::array)
      .def_ro("place", &View::place)
      .def("member", member)
      .def("column", column);
  m.def("host_view", host_view);
  m.def("dlpack_view", dlpack_view);

  nb::class_<Buffer>(m, "Buffer")
      .def_prop_ro("size",
                   [](const Buffer& buffer) {
                     const gamhal_view& v = *gamhal_buffer_view(buffer.get());
                     return v.rows * v.cols;
                   })
      .def_prop_ro("rows", [](const Buffer& buffer) { return gamhal_buffer_view(buffer.get())->rows; })
      .def("export", export_buffer);
  m.def("buffer_create", [](const Device& device, std::int32_t type, std::int64_t size) {
    return make<Buffer>(device, false,
                        [&](auto** out) { return gamhal_buffer_create(device.get(), type, size, 1, 1, out); });
  });
}

}  // namespace gamhal::python
