#include "support/accuracy.hpp"

#include <algorithm>
#include <cmath>
#include <type_traits>
#include <vector>

#include "support/random.hpp"

namespace gamhal::test {
namespace {

static_assert(std::numeric_limits<long double>::digits >= 64, "fp64 results are judged in long double");

template <class T>
using Wide = std::conditional_t<std::is_same_v<T, float>, double, long double>;

/// A vector with signed indices.
template <class T>
class Values {
 public:
  explicit Values(Index size) : values_(static_cast<std::size_t>(size)) {}
  T& operator[](Index i) { return values_[static_cast<std::size_t>(i)]; }
  [[nodiscard]] T* data() { return values_.data(); }
  [[nodiscard]] T largest() const {
    T result = 0;
    for (const T value : values_) {
      result = std::isnan(value) ? std::numeric_limits<T>::infinity() : std::max(result, std::abs(value));
    }
    return result;
  }

 private:
  std::vector<T> values_;
};

template <class T, class U>
Wide<T> dot(const T* x, const U* y, Index count) {
  using W = Wide<T>;
  W s0 = 0;
  W s1 = 0;
  W s2 = 0;
  W s3 = 0;
  Index i = 0;
  for (; i + 4 <= count; i += 4) {
    s0 += W{x[i]} * y[i];
    s1 += W{x[i + 1]} * y[i + 1];
    s2 += W{x[i + 2]} * y[i + 2];
    s3 += W{x[i + 3]} * y[i + 3];
  }
  for (; i < count; ++i) s0 += W{x[i]} * y[i];
  return (s0 + s1) + (s2 + s3);
}

/// ‖D A D‖∞
template <class T>
Wide<T> scaled_norm(HostView<const T> a, Values<double>& d) {
  Values<Wide<T>> sums(a.rows);
  parallel_for(a.rows, 2 * a.rows, [&](Index j) {
    Wide<T> sum = 0;
    for (Index i = 0; i < a.rows; ++i) sum += Wide<T>{std::abs(a(i, j))} * d[i];
    sums[j] = sum * d[j];
  });
  return sums.largest();
}

template <class T>
Values<double> scales_of(HostView<const T> a, Scaling scaling) {
  Values<double> d(a.rows);
  for (Index i = 0; i < a.rows; ++i) d[i] = scaling == Scaling::none ? 1 : std::ldexp(1.0, -(std::ilogb(a(i, i)) >> 1));
  return d;
}

/// (A − L Lᵀ) v, for a row-major L.
template <class T>
Values<Wide<T>> residual_times(HostView<const T> a, HostView<const T> l, Values<double>& v) {
  constexpr Index strip = 128;
  const Index n = a.rows;
  Values<Wide<T>> y(n);
  parallel_for((n + strip - 1) / strip, 2 * strip * n, [&](Index s) {
    for (Index first = s * strip; first < n; first += 8) {
      for (Index j = s * strip; j < std::min(n, (s + 1) * strip); ++j) {
        Wide<T> sum = 0;
        for (Index i = std::max(first, j); i < std::min(n, first + 8); ++i) sum += Wide<T>{l(i, j)} * v[i];
        y[j] += sum;
      }
    }
  });
  Values<Wide<T>> product(n);
  parallel_for(n, 3 * n, [&](Index i) {
    product[i] = dot(a.address(0, i), v.data(), n) - dot(l.address(i, 0), y.data(), i + 1);
  });
  return product;
}

struct MemberErrors {
  double elementwise = 0;
  double normwise = 0;
};

/// For one matrix and a row-major L.
template <class T>
MemberErrors member_errors(HostView<const T> a, HostView<const T> l) {
  using W = Wide<T>;
  const Index n = a.rows;
  const bool sampled = n > fully_checked_size;
  Values<double> inverse_roots(n);
  for (Index i = 0; i < n; ++i) inverse_roots[i] = 1 / std::sqrt(static_cast<double>(a(i, i)));

  Values<W> worst(n);
  Values<W> row_sums(n);
  const auto visit = [&](Index i, Index j) {
    const W error = std::abs(a(j, i) - dot(l.address(i, 0), l.address(j, 0), std::min(i, j) + 1));
    worst[i] = std::max(worst[i], error * inverse_roots[i] * inverse_roots[j]);
    row_sums[i] += error;
  };
  parallel_for(n, sampled ? 8 * n : n * n, [&](Index i) {
    if (!sampled || i == n - 1 || i == n / 2) {
      for (Index j = 0; j < n; ++j) visit(i, j);
      return;
    }
    visit(i, i);
    if (i < 2) return;
    visit(i, i - 1);
    visit(i, Random(static_cast<Seed>(i)).between(0, i - 2));
  });

  W elementwise = std::isfinite(row_sums.largest()) ? worst.largest() : row_sums.largest();
  if (sampled) {
    for (Index i = 0; i < n; ++i) inverse_roots[i] = std::copysign(inverse_roots[i], uniform(7, i));
    auto probe = residual_times(a, l, inverse_roots);
    for (Index i = 0; i < n; ++i) probe[i] *= inverse_roots[i] / static_cast<W>(n);
    elementwise = std::max(elementwise, probe.largest());
  }
  auto unscaled = scales_of(a, Scaling::none);
  return {static_cast<double>(elementwise), static_cast<double>(row_sums.largest() / scaled_norm(a, unscaled))};
}

template <class T>
double member_backward_error(HostView<const T> a, HostView<const T> b, HostView<const T> x, Scaling scaling) {
  using W = Wide<T>;
  const Index n = a.rows;
  auto d = scales_of(a, scaling);
  const W a_norm = scaled_norm(a, d);
  const auto column_error = [&](Index c) {
    Values<T> solution(n);
    Values<W> scaled_x(n);
    Values<W> scaled_b(n);
    for (Index i = 0; i < n; ++i) {
      solution[i] = x(i, c);
      scaled_x[i] = W{x(i, c)} / d[i];
      scaled_b[i] = W{b(i, c)} * d[i];
    }
    Values<W> residual(n);
    parallel_for(n, 2 * n, [&](Index i) { residual[i] = (b(i, c) - dot(a.address(0, i), solution.data(), n)) * d[i]; });
    const W size = residual.largest();
    return size == 0 ? 0 : static_cast<double>(size / (a_norm * scaled_x.largest() + scaled_b.largest()));
  };
  return parallel_max(b.cols, 200 + 2 * n * n, column_error).value;
}

}  // namespace

template <class T>
FactorErrors factor_errors(HostView<const T> a, HostView<const T> l) {
  const Index n = a.rows;
  if (a.empty()) return {};
  Values<double> normwise(a.batch);
  const Largest elementwise = parallel_max(a.batch, 200 + n * n * std::min(n, fully_checked_size), [&](Index k) {
    auto rows = l.member(k);
    Values<T> copy(l.col_stride == 1 ? 0 : n * n);
    if (l.col_stride != 1) {
      parallel_for(n, 4 * n, [&](Index i) {
        for (Index j = 0; j <= i; ++j) copy[i * n + j] = l(i, j, k);
      });
      rows = HostView<const T>::row_major(copy.data(), n, n);
    }
    const MemberErrors errors = member_errors(a.member(k), rows);
    normwise[k] = std::isfinite(errors.elementwise) ? errors.normwise : errors.elementwise;
    return errors.elementwise;
  });
  return {elementwise, parallel_max(a.batch, 1, [&](Index k) { return normwise[k]; })};
}

template <class T>
Largest backward_error(HostView<const T> a, HostView<const T> b, HostView<const T> x, Scaling scaling) {
  if (b.empty()) return {};
  return parallel_max(a.batch, (200 + 2 * a.rows * a.rows) * b.cols,
                      [&](Index k) { return member_backward_error(a.member(k), b.member(k), x.member(k), scaling); });
}

template <class T>
Largest logdet_error(HostView<const T> l, HostView<const double> logdet) {
  return parallel_max(l.batch, 100 * l.rows, [&](Index k) {
    Wide<T> sum = 0;
    Wide<T> size = 0;
    for (Index i = 0; i < l.rows; ++i) {
      const Wide<T> term = 2 * std::log(Wide<T>{l(i, i, k)});
      sum += term;
      size += 1 + std::abs(term);
    }
    return logdet(k) == sum ? 0 : static_cast<double>(std::abs(logdet(k) - sum) / size);
  });
}

double forward_error(HostView<const double> x, HostView<const double> truth) {
  if (x.rows != truth.rows || x.cols != truth.cols) return std::numeric_limits<double>::infinity();
  Values<double> errors(x.rows * x.cols);
  double size = 0;
  for (Index j = 0; j < x.cols; ++j) {
    for (Index i = 0; i < x.rows; ++i) {
      errors[j * x.rows + i] = x(i, j) - truth(i, j);
      size = std::max(size, std::abs(truth(i, j)));
    }
  }
  return errors.largest() == 0 ? 0 : errors.largest() / size;
}

template FactorErrors factor_errors(HostView<const float>, HostView<const float>);
template FactorErrors factor_errors(HostView<const double>, HostView<const double>);
template Largest backward_error(HostView<const float>, HostView<const float>, HostView<const float>, Scaling);
template Largest backward_error(HostView<const double>, HostView<const double>, HostView<const double>, Scaling);
template Largest logdet_error(HostView<const float>, HostView<const double>);
template Largest logdet_error(HostView<const double>, HostView<const double>);

}  // namespace gamhal::test
