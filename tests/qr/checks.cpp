#include "qr/checks.hpp"

#include <algorithm>
#include <cmath>
#include <type_traits>

namespace gamhal::test {
namespace {

template <class T>
using Wide = std::conditional_t<std::is_same_v<T, float>, double, long double>;
template <class T>
using Column = std::vector<Wide<T>>;

double entry_of(Kind kind, Seed seed, Index i, Index j, Index m, Index n) {
  const double x = uniform(seed, i, j);
  const auto along = [](Index k, Index size) { return static_cast<double>(k) / static_cast<double>(size); };
  switch (kind) {
    case Kind::one_large_column:
      return j == n / 3 ? 1e6 * x : x;
    case Kind::zero_columns:
      return j % 5 == 1 ? 0 : x;
    case Kind::tiny_columns:
      return j % 3 == 1 ? 1e-30 * x : x;
    case Kind::repeated_columns:
      return uniform(seed, i, j % 7);
    case Kind::nearly_collinear:
      return uniform(seed, i, n) + 1e-5 * x;
    case Kind::banded:
      return std::abs(i - j) <= 3 ? x : 0;
    case Kind::graded_rows:
      return x * std::pow(1e-4, along(i, m));
    case Kind::graded_columns:
      return x * std::pow(1e60, along(j, n) - 0.5);
    case Kind::near_identity:
      return (i == j ? 1 : 0) + 1e-4 * x;
    case Kind::upper_triangular:
      return i <= j ? x : 0;
    case Kind::ones_then_dense:
      return j < n / 2 ? 1 : x;
    default:
      return x;
  }
}

template <class T>
Column<T> column_of(HostView<const T> a, Index j, Index k) {
  Column<T> x(static_cast<std::size_t>(a.rows));
  for (Index i = 0; i < a.rows; ++i) x[i] = a(i, j, k);
  return x;
}

/// In blocks, since a million like terms would cost even the wider type too many digits.
template <class Term>
auto sum_of(Index first, Index end, const Term& term) {
  constexpr Index block = 2048;
  decltype(term(first)) sum = 0;
  for (; first < end; first += block) {
    decltype(sum) part = 0;
    for (Index i = first; i < std::min(first + block, end); ++i) part += term(i);
    sum += part;
  }
  return sum;
}

template <class W>
W norm_of(const std::vector<W>& x) {
  return std::sqrt(sum_of(0, std::ssize(x), [&](Index i) { return x[i] * x[i]; }));
}

/// ‖x − y‖ / scale, where 0 / 0 is 0.
template <class W>
double distance(std::vector<W> x, const std::vector<W>& y, W scale) {
  for (std::size_t i = 0; i < x.size(); ++i) x[i] -= y[i];
  const W norm = norm_of(x);
  return norm == 0 ? 0 : static_cast<double>(norm / scale);
}

/// By the first `count` reflectors of member k.
template <class T>
Column<T> multiplied(const Factors<T>& f, Index k, Column<T> column, Transpose transpose, Index count) {
  Wide<T>* x = column.data();
  count = std::min(count, f.tau.rows);
  for (Index step = 0; step < count; ++step) {
    const Index j = transpose == Transpose::yes ? step : count - 1 - step;
    const T* v = f.qr.address(0, j, k);
    const Wide<T> tail = sum_of(j + 1, f.qr.rows, [&](Index i) { return v[i * f.qr.row_stride] * x[i]; });
    const Wide<T> weight = (x[j] + tail) * f.tau(j, 0, k);
    x[j] -= weight;
    for (Index i = j + 1; i < f.qr.rows; ++i) x[i] -= weight * v[i * f.qr.row_stride];
  }
  return column;
}

template <class T>
double column_error(const Factors<T>& f, HostView<const T> a, Index j, Index k) {
  Column<T> r = column_of(f.qr, j, k);
  std::fill(r.begin() + std::min(j + 1, a.rows), r.end(), 0);
  const Column<T> wanted = column_of(a, j, k);
  return distance(multiplied(f, k, r, Transpose::no, j + 1), wanted, norm_of(wanted));
}

/// The root mean square of all the columns' errors, near enough.
template <class T>
double combination_error(const Factors<T>& f, HostView<const T> a, Index k) {
  Column<T> r(static_cast<std::size_t>(a.rows));
  Column<T> wanted = r;
  for (Index j = 0; j < a.cols; ++j) {
    const Wide<T> norm = norm_of(column_of(a, j, k));
    const Wide<T> weight = (uniform(7, j, k) < 0 ? -1 : 1) / (norm == 0 ? 1 : norm);
    for (Index i = 0; i < a.rows; ++i) {
      wanted[i] += weight * a(i, j, k);
      if (i <= j) r[i] += weight * f.qr(i, j, k);
    }
  }
  const Wide<T> scale = std::max(norm_of(wanted), std::sqrt(static_cast<Wide<T>>(a.cols)));
  return distance(multiplied(f, k, r, Transpose::no, a.cols), wanted, scale);
}

template <class T>
double orthogonality_error(const Factors<T>& f, Index j, Index k) {
  Column<T> unit(static_cast<std::size_t>(f.qr.rows));
  unit[j] = 1;
  const Column<T> q = multiplied(f, k, unit, Transpose::no, j + 1);
  return distance(multiplied(f, k, q, Transpose::yes, f.tau.rows), unit, Wide<T>{1});
}

/// In units of epsilon. The promise is 30, or 10 times cuSOLVER's error, which is 6 or more beyond 512 reflectors.
double limit_for(Index reflectors) { return reflectors <= 512 ? 30 : 60; }

}  // namespace

std::string QrProblem::describe() const {
  return std::to_string(batch) + " of " + std::to_string(m) + " x " + std::to_string(n) + ", kind " +
         std::to_string(static_cast<int>(kind)) + ", seed " + std::to_string(seed);
}

template <class T>
Matrix<T> QrProblem::make() const {
  return tabulate<T>(m, n, batch, [&](Index i, Index j, Index k) {
    return entry_of(kind == Kind::mixed ? static_cast<Kind>(k % kind_count) : kind, derive(seed, k), i, j, m, n);
  });
}

std::vector<QrProblem> problems_for(const Target& target, const std::vector<QrProblem>& all) {
  std::vector<QrProblem> kept;
  for (const QrProblem& p : all) {
    const bool quick = target.is_cuda() || p.m * p.n * std::min(p.m, p.n) * p.batch <= 100'000'000;
    if (quick && fits(std::max({p.m, p.n, p.batch}))) kept.push_back(p);
  }
  return kept;
}

template <class T>
void Factors<T>::expect_factors_of(HostView<const T> a, double allowance) const {
  const Index cost = 4 * a.rows * tau.rows + 1;
  const Index affordable = std::max<Index>(7, 600'000'000 / cost / std::max<Index>(a.batch, 1));
  const auto expect_small = [&](const char* what, Index columns, const auto& error) {
    const Index count = std::min(columns, affordable);
    const Largest worst = parallel_max(count * a.batch, cost, [&](Index item) {
      return error(count == 1 ? 0 : item % count * (columns - 1) / (count - 1), item / count) / epsilon<T>;
    });
    const Index member = worst.at / std::max<Index>(count, 1);
    INFO("member " << member);
    expect_at_most(worst.value, allowance * limit_for(tau.rows), what);
  };
  expect_small("the error of a column", a.cols, [&](Index j, Index k) { return column_error(*this, a, j, k); });
  expect_small("the loss of orthogonality", tau.rows,
               [&](Index j, Index k) { return orthogonality_error(*this, j, k); });
  if (a.cols > affordable) {
    expect_small("the error of a combination of all the columns", 1,
                 [&](Index, Index k) { return combination_error(*this, a, k); });
  }
}

template <class T>
void Factors<T>::expect_product(HostView<const T> c, HostView<const T> result, Transpose transpose) const {
  const Largest error = parallel_max(c.cols * c.batch, 4 * c.rows * tau.rows + 1, [&](Index item) {
    const Index k = item / c.cols;
    const Column<T> x = column_of(c, item % c.cols, k);
    return distance(multiplied(*this, k, x, transpose, tau.rows), column_of(result, item % c.cols, k), norm_of(x));
  });
  expect_at_most(error.value / epsilon<T>, limit_for(tau.rows), "the error of a product with Q");
}

template <class T>
void check_factorization(const Target& target, const QrProblem& problem, Accuracy accuracy) {
  INFO(problem.describe());
  const Matrix<T> a = problem.make<T>();
  const auto result = batched_qr(target.device, a.view(), {.accuracy = accuracy}).value();
  Factors<T>{result.qr, result.tau}.expect_factors_of(a);
}

template <class T>
void expect_least_squares(HostView<const T> a, HostView<const T> b, HostView<const T> x,
                          const std::vector<double>& norms) {
  const Largest error = parallel_max(b.cols * b.batch, 6 * a.rows * a.cols + 1, [&](Index item) {
    const Index k = item / b.cols;
    Column<T> residual = column_of(b, item % b.cols, k);
    Wide<T> scale = norm_of(residual);
    for (Index j = 0; j < a.cols; ++j) {
      const Wide<T> coefficient = x(j, item % b.cols, k);
      scale += std::abs(coefficient) * norm_of(column_of(a, j, k));
      for (Index i = 0; i < a.rows; ++i) residual[i] -= a(i, j, k) * coefficient;
    }
    Wide<T> largest = std::abs(norm_of(residual) - norms[item]);
    for (Index j = 0; j < a.cols; ++j) {
      const Wide<T> dot = sum_of(0, a.rows, [&](Index i) { return a(i, j, k) * residual[i]; });
      largest = std::max(largest, std::abs(dot) / norm_of(column_of(a, j, k)));
    }
    return static_cast<double>(largest / scale);
  });
  expect_at_most(error.value / epsilon<T>, 30, "the error of the normal equations or of the residual norm");
}

template Matrix<float> QrProblem::make() const;
template Matrix<double> QrProblem::make() const;
template struct Factors<float>;
template struct Factors<double>;
template void check_factorization<float>(const Target&, const QrProblem&, Accuracy);
template void check_factorization<double>(const Target&, const QrProblem&, Accuracy);
template void expect_least_squares(HostView<const float>, HostView<const float>, HostView<const float>,
                                   const std::vector<double>&);
template void expect_least_squares(HostView<const double>, HostView<const double>, HostView<const double>,
                                   const std::vector<double>&);

}  // namespace gamhal::test
