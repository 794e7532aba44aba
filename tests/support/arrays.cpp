#include "support/arrays.hpp"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <type_traits>
#include <utility>

#include "support/harness.hpp"
#include "support/parallel.hpp"

namespace gamhal::test {
namespace {

/// Elements before and after the array. A multiple of 256 bytes, so that it keeps the alignment.
constexpr Index guard = 64;

template <class T>
using Bits = std::conditional_t<std::is_same_v<T, float>, std::uint32_t, std::uint64_t>;

template <class T>
constexpr Bits<T> mark = ~Bits<T>{0x1234};

template <class T>
bool marked(T value) {
  return std::bit_cast<Bits<T>>(value) == mark<T>;
}

/// Whether `holds(i, j, k)` is true of every position in the view.
template <class T, class Predicate>
bool everywhere(HostView<T> v, const Predicate& holds) {
  constexpr Index piece = 4096;
  const Index pieces = (v.rows + piece - 1) / piece;
  const auto failures = [&](Index task) {
    const Index first = task % pieces * piece;
    const Index j = task / pieces % v.cols;
    const Index k = task / pieces / v.cols;
    for (Index i = first; i < std::min(v.rows, first + piece); ++i) {
      if (!holds(i, j, k)) return 1.0;
    }
    return 0.0;
  };
  return parallel_max(pieces * v.cols * v.batch, 20 + 4 * std::min(piece, v.rows), failures).value == 0;
}

template <class T>
bool equal_bits(HostView<const T> a, HostView<const T> b) {
  return a.rows == b.rows && a.cols == b.cols && a.batch == b.batch && everywhere(a, [&](Index i, Index j, Index k) {
           return std::bit_cast<Bits<T>>(a(i, j, k)) == std::bit_cast<Bits<T>>(b(i, j, k));
         });
}

}  // namespace

Layout Layout::any(Random& random) {
  return {.row_major = random.pick({false, true}),
          .padding = random.pick({0, 0, 1, 3, 8}),
          .gap = random.pick({0, 0, 1, 6}),
          .offset = random.pick({0, 0, 1, 2, 3})};
}

std::string Layout::describe() const {
  return std::string(row_major ? "{row-major" : "{column-major") + ", padding " + std::to_string(padding) + ", gap " +
         std::to_string(gap) + ", offset " + std::to_string(offset) + "}";
}

bool same_bits(HostView<const float> a, HostView<const float> b) { return equal_bits(a, b); }
bool same_bits(HostView<const double> a, HostView<const double> b) { return equal_bits(a, b); }

template <class T>
HostArray<T>::HostArray(Index rows, Index cols, Index batch, const Layout& layout) {
  const Index leading = (layout.row_major ? cols : rows) + layout.padding;
  const Index stride = leading * (layout.row_major ? rows : cols) + layout.gap;
  storage_ = Matrix<T>::create(guard + layout.offset + stride * batch + guard, 1).value();
  T* const all = storage_.data();
  everywhere(storage(), [&](Index i, Index, Index) {
    all[i] = std::bit_cast<T>(mark<T>);
    return true;
  });
  const auto shaped = layout.row_major ? HostView<T>::row_major(all + guard + layout.offset, rows, cols, leading)
                                       : HostView<T>::col_major(all + guard + layout.offset, rows, cols, leading);
  view_ = shaped.batched(batch, stride);
}

template <class T>
HostArray<T> HostArray<T>::copy_of(HostView<const T> source, const Layout& layout) {
  HostArray array(source.rows, source.cols, source.batch, layout);
  array.assign(source, false);
  return array;
}

template <class T>
HostArray<T> HostArray<T>::lower_of(HostView<const T> source, const Layout& layout) {
  HostArray array(source.rows, source.cols, source.batch, layout);
  array.assign(source, true);
  return array;
}

template <class T>
void HostArray<T>::assign(HostView<const T> source, bool lower_only) {
  everywhere(view_, [&](Index i, Index j, Index k) {
    if (i >= j || !lower_only) view_(i, j, k) = source(i, j, k);
    return true;
  });
}

template <class T>
bool HostArray<T>::padding_intact() const {
  const auto lines = view_.col_stride < view_.row_stride ? view_.transposed() : view_;
  const T* next = storage_.data();
  const auto intact_until = [&](const T* end) { return end <= next || std::all_of(next, end, marked<T>); };
  for (Index k = 0; k < lines.batch && !lines.empty(); ++k) {
    for (Index j = 0; j < lines.cols; ++j) {
      if (!intact_until(lines.address(0, j, k))) return false;
      next = lines.address(lines.rows - 1, j, k) + 1;
    }
  }
  return intact_until(storage_.data() + storage_.size());
}

template <class T>
bool HostArray<T>::upper_intact() const {
  return everywhere(view_, [&](Index i, Index j, Index k) { return i >= j || marked(view_(i, j, k)); });
}

template <class T>
DeviceArray<T>::DeviceArray(Device& device, HostArray<T> host)
    : device_(&device), host_(std::move(host)), storage_(upload(device, host_.storage()).value()) {
  const HostView<T> v = host_.view();
  view_ = {storage_.data() + (v.data - host_.storage().data),
           v.rows,
           v.cols,
           v.row_stride,
           v.col_stride,
           v.batch,
           v.batch_stride};
}

template <class T>
const HostArray<T>& DeviceArray<T>::fetch() {
  download(*device_, storage_, host_.storage()).value();
  expect(host_.padding_intact(), "the padding is not written");
  return host_;
}

template <class T>
bool DeviceArray<T>::unchanged() {
  return same_bits(download(*device_, storage_).value().view(), host_.storage());
}

template class HostArray<float>;
template class HostArray<double>;
template class DeviceArray<float>;
template class DeviceArray<double>;

}  // namespace gamhal::test
