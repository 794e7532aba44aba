#include "rank/checks.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "support/accuracy.hpp"
#include "support/spd.hpp"

namespace gamhal::test {
namespace {

using Real = long double;
constexpr int terms = 3;

}  // namespace

template <class T>
Matrix<T> filled(Index rows, Index cols, Index batch, const std::function<double(Index, Index, Index)>& entry) {
  return tabulate<T>(rows, cols, batch, entry);
}

template <class T>
Matrix<T> random_matrix(Index rows, Index cols, Index batch) {
  return filled<T>(rows, cols, batch, [&](Index i, Index j, Index k) { return uniform(derive(cols, k), i, j); });
}

Index Planted::place(Index k, Index member) const {
  constexpr Index prime = 7919;
  return (k * prime + member) % n;
}

double Planted::unit(Index k, Index member) const {
  return std::ldexp(1, static_cast<int>(spread * uniform(2, k, member)));
}

Index Planted::term(Index k, int t, Index member) const {
  return static_cast<Index>(derive(derive(t, k), member) % static_cast<Seed>(rank));
}

template <class T>
Matrix<T> Planted::make() const {
  auto a = Matrix<T>::create(m, n, batch).value();
  parallel_for(n * batch, 50 * m, [&](Index item) {
    const Index k = item % n;
    const Index member = item / n;
    const double strong = std::round(32 * std::sqrt(static_cast<double>(rank)));
    const auto independent = [&](Index i, Index j) {
      return std::round(16 * uniform(derive(3, member), i, j)) + (i == j ? strong : 0);
    };
    const double scale = unit(k, member);
    for (Index i = 0; i < m; ++i) {
      double value = k < rank ? independent(i, k) : 0;
      for (int t = 0; t < terms && k >= rank && rank > 0; ++t) value += independent(i, term(k, t, member));
      a(i, place(k, member), member) = static_cast<T>(value * scale);
    }
  });
  return a;
}

template <class T>
void Planted::expect_shortest(HostView<const T> x) const {
  const Largest worst = parallel_max(batch * x.cols, 50 * n, [&](Index item) {
    const Index member = item / x.cols;
    const auto at = [&](Index k) { return Real{x(place(k, member), item % x.cols, member)}; };
    Real squares = 0;
    for (Index k = 0; k < n; ++k) squares += at(k) * at(k);
    Real largest = 0;
    for (Index k = rank; k < n && squares > 0; ++k) {
      Real dot = -at(k) / unit(k, member);
      Real length = 1 / unit(k, member);
      for (int t = 0; t < terms && rank > 0; ++t) {
        dot += at(term(k, t, member)) / unit(term(k, t, member), member);
        length += 1 / unit(term(k, t, member), member);
      }
      largest = std::max(largest, std::abs(dot) / (length * std::sqrt(squares)));
    }
    return static_cast<double>(largest);
  });
  expect_at_most(worst.value / epsilon<T>, 30, "the solution's part along a null vector");
}

std::string Planted::describe() const {
  return std::to_string(batch) + " of " + std::to_string(m) + " x " + std::to_string(n) + ", rank " +
         std::to_string(rank) + ", spread " + std::to_string(spread);
}

template <class T>
void expect_fit(HostView<const T> a, HostView<const T> b, HostView<const T> x, std::span<const double> residual_norm) {
  const Largest worst = parallel_max(b.cols * b.batch, 10 * a.rows * a.cols, [&](Index item) {
    const Index member = item / b.cols;
    const Index column = item % b.cols;
    const auto norm = [&](const auto& entry) {
      Real squares = 0;
      for (Index i = 0; i < a.rows; ++i) squares += Real{entry(i)} * entry(i);
      return std::sqrt(squares);
    };
    std::vector<Real> r(static_cast<std::size_t>(a.rows));
    std::vector<Real> norms;
    for (Index i = 0; i < a.rows; ++i) r.begin()[i] = b(i, column, member);
    Real size = norm([&](Index i) { return r.begin()[i]; });
    for (Index j = 0; j < a.cols; ++j) {
      norms.push_back(norm([&](Index i) { return a(i, j, member); }));
      size += norms.back() * std::abs(x(j, column, member));
      for (Index i = 0; i < a.rows; ++i) r.begin()[i] -= Real{a(i, j, member)} * x(j, column, member);
    }
    Real largest = std::abs(norm([&](Index i) { return r.begin()[i]; }) - residual_norm.begin()[item]);
    for (Index j = 0; j < a.cols; ++j) {
      Real dot = 0;
      for (Index i = 0; i < a.rows; ++i) dot += a(i, j, member) * r.begin()[i];
      if (dot != 0) largest = std::max(largest, std::abs(dot) / norms.begin()[j]);
    }
    return static_cast<double>(largest == 0 ? 0 : largest / size);
  });
  INFO("right-hand side " << worst.at);
  expect_at_most(worst.value / epsilon<T>, 30, "the error in the normal equations or the residual's norm");
}

void expect_permutations(const ColumnPivoting& pivoting, Index n) {
  REQUIRE(std::ssize(pivoting.permutation) == n * std::ssize(pivoting.rank));
  std::vector<Index> all(static_cast<std::size_t>(n));
  std::iota(all.begin(), all.end(), 0);
  auto first = pivoting.permutation.begin();
  for (const Index rank : pivoting.rank) {
    std::vector<Index> sorted(first, first + n);
    std::ranges::sort(sorted);
    expect(sorted == all && std::is_sorted(first + rank, first + n), "a permutation, whose dropped columns rise");
    first += n;
  }
}

template Matrix<float> filled(Index, Index, Index, const std::function<double(Index, Index, Index)>&);
template Matrix<double> filled(Index, Index, Index, const std::function<double(Index, Index, Index)>&);
template Matrix<float> random_matrix(Index, Index, Index);
template Matrix<double> random_matrix(Index, Index, Index);
template Matrix<float> Planted::make() const;
template Matrix<double> Planted::make() const;
template void Planted::expect_shortest(HostView<const float>) const;
template void Planted::expect_shortest(HostView<const double>) const;
template void expect_fit(HostView<const float>, HostView<const float>, HostView<const float>, std::span<const double>);
template void expect_fit(HostView<const double>, HostView<const double>, HostView<const double>,
                         std::span<const double>);

}  // namespace gamhal::test
