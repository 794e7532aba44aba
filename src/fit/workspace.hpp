// The fitter's way to the device and to the other processes. Inside the fitter a failure is thrown, as `value()` does.
//
// With several processes, each sum over rows is added up, and each then solves the same system. All go on from the
// first one's result, so that unlike devices cannot round their way into different decisions.
#pragma once

#include <functional>
#include <span>
#include <string>

#include "fit/books.hpp"
#include "gamhal/algebra.hpp"

namespace gamhal::fitter {

using Resident = DeviceMatrix<double>;
using In = DeviceView<const double>;
using Out = DeviceView<double>;

[[noreturn]] void fail(Errc code, std::string detail, Index column = no_index);
void require(bool holds, const std::string& rule);
/// False for a failure with this code. Throws any other.
bool passes(const Result<>& status, Errc code);

template <class T>
bool given(DeviceView<T> view) {
  return view.data != nullptr || view.rows != 0 || view.cols != 0;
}
template <class T>
DeviceView<T> diagonal_of(DeviceView<T> square) {
  return DeviceView<T>::row_major(square.data, square.rows, 1, square.row_stride + square.col_stride);
}
template <class T>
DeviceView<T> rows_of(DeviceView<T> matrix, Index first, Index count = 1) {
  return matrix.block(first, 0, count, matrix.cols);
}
template <class T>
DeviceView<T> columns_of(DeviceView<T> matrix, Index first, Index count = 1) {
  return matrix.block(0, first, matrix.rows, count);
}

/// Turns what the body of a public call throws into its Error.
template <class T, class Body>
Result<T> public_call(const char* operation, const Body& body) noexcept {
  try {
    try {
      return body();
    } catch (const BadResultAccess& failure) {
      const Error& cause = failure.error();
      return Error{cause.code, cause.detail, operation, no_index, cause.pivot, no_index, cause.native};
    }
  } catch (const std::bad_alloc&) {
    return Error{.code = Errc::out_of_memory, .operation = operation};
  } catch (...) {
    return Error{.code = Errc::backend_failure, .operation = operation};
  }
}

class Workspace {
 public:
  using Sum = std::function<bool(std::span<double>)>;

  explicit Workspace(Device& device, Sum sum = {}, int process = 0);

  [[nodiscard]] Device& device() const { return device_; }

  [[nodiscard]] Resident allocate(Index rows, Index cols = 1) const;
  [[nodiscard]] Resident put(const Vector& values) const;
  [[nodiscard]] Resident put(const Table& columns, Index rows) const;
  void put(const Vector& values, Out target) const;

  /// Each waits, and gives the elements column by column: this process's, the first one's, or the sum over all.
  Vector own(In source);
  Vector agreed(In source);
  Vector summed(In source);
  Table agreed_columns(In source);
  [[nodiscard]] Vector summed(Vector values) const;
  [[nodiscard]] bool anywhere(bool flag) const { return summed(Vector{flag ? 1.0 : 0.0})[0] > 0; }
  /// These two cross the bus only if there are several processes.
  void agree_in_place(Out matrix);
  void sum_in_place(Out matrix);
  [[nodiscard]] Vector agreed(Vector values) const;

  // As in AlgebraPlan.
  void multiply(In a, In b, Out out, const ProductOptions& options = {});
  void combine(const Combination& terms, Out out);
  void dots(In a, In b, Out out);
  void check();

  void copy(In source, Out target) { combine({source}, target); }
  void fill(Out target, double value) { combine({.alpha = value}, target); }
  /// Of two columns with a value for each row, over all processes.
  double dot_rows(In a, In b = {});
  /// Replaces a symmetric matrix by its eigenvectors, and gives its eigenvalues, which rise.
  Vector decompose(Out matrix);

 private:
  Device& device_;
  Sum sum_;
  int process_;
  AlgebraPlan algebra_;
};

}  // namespace gamhal::fitter
