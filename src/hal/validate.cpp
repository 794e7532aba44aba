#include "hal/validate.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <utility>

namespace gamhal::hal {
namespace {

/// Beyond any address space, and small enough that sums of a few extents cannot overflow.
constexpr Index max_bytes = Index{1} << 56;

struct Axis {
  Index stride;
  Index size;
};

/// The view's axes by rising stride. An axis of size 1 gets stride 0.
std::array<Axis, 3> axes_of(const Layout& view) {
  std::array<Axis, 3> axes{
      {{view.row_stride, view.shape.rows}, {view.col_stride, view.shape.cols}, {view.batch_stride, view.shape.batch}}};
  for (Axis& axis : axes) axis.stride = axis.size > 1 ? std::abs(std::max(axis.stride, -max_bytes)) : 0;
  std::ranges::sort(axes, {}, &Axis::stride);
  return axes;
}

Error bad_view(const char* name, const Layout& view, const char* problem) {
  return invalid(std::string(name) + " (" + to_string(view.shape) + ", strides " + std::to_string(view.row_stride) +
                 ", " + std::to_string(view.col_stride) + ", " + std::to_string(view.batch_stride) + ") " + problem);
}

/// The bytes from a view's first element to the end of its last, over the axes whose stride is below `period` bytes.
/// Zero if another axis has a stride that is no multiple of the period.
Index span_within(const Layout& view, Index period) {
  const auto element = static_cast<Index>(view.element_bytes);
  Index span = element;
  for (const Axis& axis : axes_of(view)) {
    const Index stride = axis.stride * element;
    if (stride < period) {
      span += (axis.size - 1) * stride;
    } else if (stride % period != 0) {
      return 0;
    }
  }
  return span;
}

/// Whether the views occupy disjoint ranges of addresses modulo `period`.
bool apart_modulo(const Layout& a, const Layout& b, Index period) {
  const Index span_a = span_within(a, period);
  const Index span_b = span_within(b, period);
  const auto distance =
      static_cast<Index>(reinterpret_cast<std::uintptr_t>(b.data) - reinterpret_cast<std::uintptr_t>(a.data));
  const Index offset = (distance % period + period) % period;
  return span_a != 0 && span_b != 0 && offset >= span_a && offset + span_b <= period;
}

}  // namespace

std::string to_string(const Shape& shape) {
  const std::string matrix = std::to_string(shape.rows) + " x " + std::to_string(shape.cols);
  return shape.batch == 1 ? matrix : "a batch of " + std::to_string(shape.batch) + " of " + matrix;
}

Result<std::size_t> dense_bytes(const Shape& shape, std::size_t element_bytes) {
  if (shape.rows < 0 || shape.cols < 0 || shape.batch < 0) return invalid(to_string(shape) + " has a negative size");
  auto bytes = static_cast<Index>(element_bytes);
  for (const Index size : {shape.rows, shape.cols, shape.batch}) {
    if (size != 0 && bytes > max_bytes / size) {
      return Error{.code = Errc::out_of_memory, .detail = to_string(shape) + " is larger than any memory"};
    }
    bytes *= size;
  }
  return static_cast<std::size_t>(bytes);
}

Result<> check_host_view(const char* name, const Layout& view) {
  const Shape& shape = view.shape;
  if (shape.rows < 0 || shape.cols < 0 || shape.batch < 0) return bad_view(name, view, "has a negative size");
  if (shape.empty()) return ok();
  if (view.data == nullptr) return bad_view(name, view, "has a null pointer");
  if (reinterpret_cast<std::uintptr_t>(view.data) % view.element_bytes != 0) {
    return bad_view(name, view, "has a misaligned pointer");
  }
  Index covered = 1;
  for (const Axis& axis : axes_of(view)) {
    if (axis.size == 1) continue;
    if (axis.stride > max_bytes / static_cast<Index>(view.element_bytes) / axis.size) {
      return bad_view(name, view, "reaches beyond any memory");
    }
    if (view.written && axis.stride < covered) return bad_view(name, view, "overlaps itself");
    covered += (axis.size - 1) * axis.stride;
  }
  return ok();
}

Result<> check_device_view(Backend& backend, const char* name, const Layout& view) {
  GAMHAL_TRY(check_host_view(name, view));
  const Shape& shape = view.shape;
  if (shape.empty()) return ok();
  const bool col_major =
      (shape.rows == 1 || view.row_stride == 1) && (shape.cols == 1 || view.col_stride >= shape.rows);
  const bool row_major =
      (shape.cols == 1 || view.col_stride == 1) && (shape.rows == 1 || view.row_stride >= shape.cols);
  if (!col_major && !row_major) return bad_view(name, view, "is neither column-major nor row-major");
  if (shape.batch > 1 && view.batch_stride < 0) return bad_view(name, view, "has a negative batch stride");
  GAMHAL_TRY(const bool usable, backend.can_address(view.data));
  if (!usable) return bad_view(name, view, "is not in this device's memory");
  return ok();
}

Result<> check_shape(const char* name, const Shape& actual, const Shape& expected) {
  if (actual == expected) return ok();
  return invalid(std::string(name) + " is " + to_string(actual) + ", but must be " + to_string(expected));
}

Result<> check_apart(const char* output_name, const Layout& output, const char* input_name, const Layout& input) {
  if (output.shape.empty() || input.shape.empty()) return ok();
  if (apart_modulo(output, input, 16 * max_bytes)) return ok();
  // Blocks of one larger array interleave, and are apart modulo one of its strides.
  for (const Layout* view : {&output, &input}) {
    for (const Axis& axis : axes_of(*view)) {
      const Index period = axis.stride * static_cast<Index>(view->element_bytes);
      if (period > 0 && apart_modulo(output, input, period)) return ok();
    }
  }
  return invalid(std::string(output_name) + " overlaps " + input_name);
}

bool same_elements(const Layout& a, const Layout& b) {
  return a.data == b.data && a.shape == b.shape && (a.shape.rows <= 1 || a.row_stride == b.row_stride) &&
         (a.shape.cols <= 1 || a.col_stride == b.col_stride) &&
         (a.shape.batch <= 1 || a.batch_stride == b.batch_stride);
}

Result<> check_accuracy(Accuracy accuracy, bool is_fp32) {
  if (accuracy == Accuracy::full || (accuracy == Accuracy::fast && is_fp32)) return ok();
  return invalid(accuracy == Accuracy::fast ? "Accuracy::fast is for fp32 only" : "accuracy is neither full nor fast");
}

Result<> check_transpose(Transpose transpose) {
  return transpose == Transpose::no || transpose == Transpose::yes ? ok() : invalid("transpose is neither no nor yes");
}

Result<> check_system(const Shape& a, const Shape& b) {
  if (a.rows != a.cols) return invalid("a is " + to_string(a) + ", but must be square");
  if (b.rows != a.rows || b.batch != a.batch) {
    return invalid("a is " + to_string(a) + ", but b is " + to_string(b));
  }
  return ok();
}

}  // namespace gamhal::hal
