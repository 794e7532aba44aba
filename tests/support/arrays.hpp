// Matrices in any layout, on the host and on the device, inside padding that shows a stray read or write.
#pragma once

#include <string>

#include "gamhal/matrix.hpp"
#include "support/random.hpp"

namespace gamhal::test {

/// The default is dense and column-major. Lengths count elements.
struct Layout {
  bool row_major = false;
  Index padding = 0;  ///< After each column, or row.
  Index gap = 0;      ///< After each member.
  Index offset = 0;   ///< Of the first element from an aligned address.

  static Layout any(Random& random);
  [[nodiscard]] std::string describe() const;
};

/// Whether the shapes and every element's bits agree.
bool same_bits(HostView<const float> a, HostView<const float> b);
bool same_bits(HostView<const double> a, HostView<const double> b);

/// Everything starts as a marked NaN: the padding, and the elements that are not assigned.
template <class T>
class HostArray {
 public:
  HostArray(Index rows, Index cols, Index batch, const Layout& layout);
  static HostArray copy_of(HostView<const T> source, const Layout& layout);
  /// The same for the lower triangle alone.
  static HostArray lower_of(HostView<const T> source, const Layout& layout);

  [[nodiscard]] HostView<T> view() { return view_; }
  [[nodiscard]] HostView<const T> view() const { return view_; }
  /// The elements and all the padding, as one column.
  [[nodiscard]] HostView<T> storage() { return storage_.view(); }
  [[nodiscard]] HostView<const T> storage() const { return storage_.view(); }

  [[nodiscard]] bool padding_intact() const;
  /// Whether nothing was written above the diagonal.
  [[nodiscard]] bool upper_intact() const;

 private:
  void assign(HostView<const T> source, bool lower_only);

  Matrix<T> storage_;
  HostView<T> view_;
};

/// A HostArray's image on the device, padding included.
template <class T>
class DeviceArray {
 public:
  DeviceArray(Device& device, HostArray<T> host);

  [[nodiscard]] DeviceView<T> view() { return view_; }
  /// Downloads everything, and checks that the padding is intact. The result is valid until the next call.
  const HostArray<T>& fetch();
  /// Whether the device still holds what was uploaded, or last fetched.
  [[nodiscard]] bool unchanged();

 private:
  Device* device_;
  HostArray<T> host_;
  DeviceMatrix<T> storage_;
  DeviceView<T> view_;
};

}  // namespace gamhal::test
