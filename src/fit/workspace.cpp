#include "fit/workspace.hpp"

#include <algorithm>

#include "gamhal/symmetric_eigen.hpp"

namespace gamhal::fitter {

void fail(Errc code, std::string detail, Index column) {
  throw BadResultAccess({.code = code, .detail = std::move(detail), .pivot = column});
}

void require(bool holds, const std::string& rule) {
  if (!holds) fail(Errc::invalid_argument, rule);
}

bool passes(const Result<>& status, Errc code) {
  if (!status && status.error().code == code) return false;
  status.value();
  return true;
}

Workspace::Workspace(Device& device, Sum sum, int process)
    : device_(device), sum_(std::move(sum)), process_(process), algebra_(AlgebraPlan::create(device).value()) {
  require(process >= 0 && (sum_ || process == 0), "process must be 0 without sum, and never negative");
  const Vector counts = summed(Vector{process == 0 ? 1.0 : 0.0, 1});
  require(counts[0] == 1, "exactly one process must have the number 0");
  if (counts[1] == 1) sum_ = nullptr;
}

Resident Workspace::allocate(Index rows, Index cols) const { return Resident::create(device_, rows, cols).value(); }

Resident Workspace::put(const Vector& values) const { return upload(device_, view(values)).value(); }

Resident Workspace::put(const Table& columns, Index rows) const {
  Vector all;
  for (const Vector& column : columns) all.insert(all.end(), column.begin(), column.end());
  return upload(device_, HostView<const double>::col_major(all.data(), rows, std::ssize(columns))).value();
}

void Workspace::put(const Vector& values, Out target) const {
  upload(device_, HostView<const double>::col_major(values.data(), target.rows, target.cols), target).value();
}

Vector Workspace::own(In source) {
  Vector values = zeros(source.rows * source.cols);
  download(device_, source, HostView<double>::col_major(values.data(), source.rows, source.cols)).value();
  check();
  return values;
}

Vector Workspace::agreed(In source) { return agreed(own(source)); }
Vector Workspace::summed(In source) { return summed(own(source)); }

Table Workspace::agreed_columns(In source) {
  const Vector all = agreed(source);
  Table columns = zeros(source.rows, source.cols);
  for (Index j = 0; j < source.cols; ++j) std::copy_n(all.begin() + j * source.rows, source.rows, columns[j].begin());
  return columns;
}

Vector Workspace::agreed(Vector values) const {
  if (process_ > 0) std::ranges::fill(values, 0);
  return summed(std::move(values));
}

Vector Workspace::summed(Vector values) const {
  if (sum_ && !sum_(values)) fail(Errc::backend_failure, "the sum over processes failed");
  return values;
}

void Workspace::agree_in_place(Out matrix) {
  if (sum_) put(agreed(matrix), matrix);
}

void Workspace::sum_in_place(Out matrix) {
  if (sum_) put(summed(matrix), matrix);
}

void Workspace::multiply(In a, In b, Out out, const ProductOptions& options) {
  algebra_.multiply(a, b, out, options).value();
}
void Workspace::combine(const Combination& terms, Out out) { algebra_.combine(terms, out).value(); }
void Workspace::dots(In a, In b, Out out) { algebra_.dots(a, b, out).value(); }

void Workspace::check() {
  if (!passes(algebra_.check(), Errc::not_finite)) {
    fail(Errc::not_finite, "the fit overflows; rescale the response, the weights or the columns");
  }
}

double Workspace::dot_rows(In a, In b) {
  Resident result = allocate(1);
  dots(a, b, result);
  return summed(result)[0];
}

Vector Workspace::decompose(Out matrix) {
  Resident values = allocate(matrix.rows);
  SymmetricEigenPlan::create(device_, matrix.rows).value().decompose(matrix, values, matrix).value();
  agree_in_place(matrix);
  return agreed(values);
}

}  // namespace gamhal::fitter
