// The checks on views and options that every capability shares. Each failure is `invalid_argument` and names the view.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <type_traits>

#include "gamhal/options.hpp"
#include "hal/backend.hpp"
#include "hal/call.hpp"

namespace gamhal::hal {

struct Shape {
  Index rows = 0;
  Index cols = 0;
  Index batch = 1;

  [[nodiscard]] bool empty() const { return rows == 0 || cols == 0 || batch == 0; }
  friend bool operator==(const Shape&, const Shape&) = default;
};

template <class T, Space S>
Shape shape_of(const View<T, S>& v) {
  return {v.rows, v.cols, v.batch};
}

/// "3 x 4", or "a batch of 5 of 3 x 4".
std::string to_string(const Shape& shape);

/// The bytes of a dense array of this shape. Errors: a negative size; `out_of_memory` if no machine could hold it.
Result<std::size_t> dense_bytes(const Shape& shape, std::size_t element_bytes);

/// A view with its element type erased.
struct Layout {
  const void* data;
  Shape shape;
  Index row_stride, col_stride, batch_stride;
  std::size_t element_bytes;
  bool written;

  template <class T, Space S>
  Layout(const View<T, S>& v)
      : data(v.data),
        shape(shape_of(v)),
        row_stride(v.row_stride),
        col_stride(v.col_stride),
        batch_stride(v.batch_stride),
        element_bytes(sizeof(T)),
        written(!std::is_const_v<T>) {}
};

/// Sizes, pointer and extent; and for a writable view, that no two elements coincide.
Result<> check_host_view(const char* name, const Layout& view);
/// For `Arguments`: the same, and that the view is row- or column-major in memory that the device can use.
Result<> check_device_view(Backend& backend, const char* name, const Layout& view);
Result<> check_shape(const char* name, const Shape& actual, const Shape& expected);
/// For `Arguments`: that two checked views have no element in common. Views that interleave in an irregular way are
/// refused too.
Result<> check_apart(const char* output_name, const Layout& output, const char* input_name, const Layout& input);
/// Whether two checked views name the same elements in the same order.
bool same_elements(const Layout& a, const Layout& b);
Result<> check_accuracy(Accuracy accuracy, bool is_fp32);
Result<> check_transpose(Transpose transpose);

/// That `a` is square and `b` has its rows and its batch size.
Result<> check_system(const Shape& a, const Shape& b);

}  // namespace gamhal::hal
