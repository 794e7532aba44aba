// Borrowed views of one matrix or of a strided batch of matrices.
#pragma once

#include <cstdint>
#include <iterator>
#include <type_traits>

namespace gamhal {

/// Sizes, strides and positions. Positions count from 0.
using Index = std::int64_t;

/// Where a view's elements live. On the reference backend, device memory is ordinary memory.
enum class Space { host, device };

/// Element (i, j) of member k is `data[i * row_stride + j * col_stride + k * batch_stride]`.
///
/// A host view may have any strides. A device view is column-major or row-major, with any padding, and has no negative
/// stride. The elements of an output may not overlap each other. Each call checks this; making a view checks nothing.
template <class T, Space S>
struct View {
  T* data = nullptr;
  Index rows = 0;
  Index cols = 0;
  Index row_stride = 1;
  Index col_stride = 0;
  Index batch = 1;
  Index batch_stride = 0;

  [[nodiscard]] static constexpr View col_major(T* first, Index m, Index n, Index leading) {
    return {first, m, n, 1, leading};
  }
  [[nodiscard]] static constexpr View col_major(T* first, Index m, Index n) { return col_major(first, m, n, m); }
  [[nodiscard]] static constexpr View row_major(T* first, Index m, Index n, Index leading) {
    return {first, m, n, leading, 1};
  }
  [[nodiscard]] static constexpr View row_major(T* first, Index m, Index n) { return row_major(first, m, n, n); }
  /// A column of `size` adjacent elements.
  [[nodiscard]] static constexpr View column(T* first, Index size) { return col_major(first, size, 1); }

  /// `count` matrices laid out like this one, `stride` elements apart.
  [[nodiscard]] constexpr View batched(Index count, Index stride) const {
    return {data, rows, cols, row_stride, col_stride, count, stride};
  }
  /// `count` members, from member `first` on.
  [[nodiscard]] constexpr View members(Index first, Index count) const {
    return {data + first * batch_stride, rows, cols, row_stride, col_stride, count, batch_stride};
  }
  [[nodiscard]] constexpr View member(Index k) const { return members(k, 1); }
  /// The m × n block whose corner is (i, j), in every member.
  [[nodiscard]] constexpr View block(Index i, Index j, Index m, Index n) const {
    return {data + i * row_stride + j * col_stride, m, n, row_stride, col_stride, batch, batch_stride};
  }
  [[nodiscard]] constexpr View transposed() const {
    return {data, cols, rows, col_stride, row_stride, batch, batch_stride};
  }

  [[nodiscard]] constexpr bool empty() const { return rows == 0 || cols == 0 || batch == 0; }
  [[nodiscard]] constexpr T* address(Index i, Index j, Index k = 0) const {
    return data + i * row_stride + j * col_stride + k * batch_stride;
  }
  constexpr T& operator()(Index i, Index j = 0, Index k = 0) const
    requires(S == Space::host)
  {
    return *address(i, j, k);
  }

  /// A writable view is also a read-only one.
  template <class U>
    requires(std::is_same_v<U, const T> && !std::is_const_v<T>)
  constexpr operator View<U, S>() const {
    return {data, rows, cols, row_stride, col_stride, batch, batch_stride};
  }
};

template <class T>
using HostView = View<T, Space::host>;
template <class T>
using DeviceView = View<T, Space::device>;

/// Borrows an Eigen matrix, vector, map or block, or anything else with the same five accessors.
template <class M>
  requires requires(M& m) { m.data() + m.rows() * m.rowStride() + m.cols() * m.colStride(); }
[[nodiscard]] constexpr auto view(M&& m) {
  return HostView<std::remove_pointer_t<decltype(m.data())>>{m.data(), m.rows(), m.cols(), m.rowStride(),
                                                             m.colStride()};
}

/// Borrows a `std::vector`, `std::array` or `std::span` as one column.
template <class R>
  requires requires(R& r) { r.data() + r.size(); } && (!requires(R& r) { r.rows(); })
[[nodiscard]] constexpr auto view(R&& values) {
  return HostView<std::remove_pointer_t<decltype(values.data())>>::column(values.data(), std::ssize(values));
}

}  // namespace gamhal
