// Unblocked Householder QR. Both precisions compute in double, on columns scaled by powers of two.
#include <algorithm>
#include <cmath>
#include <memory>

#include "cpu_reference/backend.hpp"
#include "cpu_reference/common.hpp"
#include "hal/qr.hpp"

namespace gamhal::reference {
namespace {

using Wide = Dense<double>;
using Column = Eigen::VectorXd;

void scale(Eigen::Ref<Column> x, int exponent) {
  for (double& value : x) value = std::ldexp(value, exponent);
}

/// Brings the largest magnitude into [1, 2), and gives the exponent that undoes that.
int normalize(Eigen::Ref<Column> x) {
  const double largest = x.size() == 0 ? 0 : x.cwiseAbs().maxCoeff();
  const int exponent = largest > 0 && std::isfinite(largest) ? std::ilogb(largest) : 0;
  scale(x.head(x.size()), -exponent);
  return exponent;
}

/// In extended precision and in blocks, since the rounding errors of a long sum of equal terms add up.
double dot(const Eigen::Ref<const Column>& x, const Eigen::Ref<const Column>& y) {
  constexpr Index block = 2048;
  long double sum = 0;
  for (Index first = 0; first < x.size(); first += block) {
    const Index size = std::min(block, x.size() - first);
    sum += x.segment(first, size).cast<long double>().dot(y.segment(first, size).cast<long double>());
  }
  return static_cast<double>(sum);
}

double norm_of(Column x) {
  const int exponent = normalize(x);
  return std::ldexp(std::sqrt(dot(x, x)), exponent);
}

/// Replaces x by β and the tail of v, and gives τ.
double make_reflector(Eigen::Ref<Column> x) {
  auto tail = x.tail(x.size() - 1);
  if ((tail.array() == 0).all()) return 0;
  const int exponent = normalize(x);
  const double alpha = x(0);
  const double beta = -std::copysign(norm_of(x), alpha);
  tail /= alpha - beta;
  x(0) = std::ldexp(beta, exponent);
  return (beta - alpha) / beta;
}

/// Applies reflector j to x.
void reflect(const Wide& qr, const Column& tau, Index j, Eigen::Ref<Column> x) {
  const auto v = qr.col(j).tail(qr.rows() - j - 1);
  const double weight = tau(j) * (x(j) + dot(v, x.tail(v.size())));
  x(j) -= weight;
  x.tail(v.size()) -= weight * v;
}

void factor_in_place(Wide& a, Column& tau) {
  for (Index j = 0; j < a.cols(); ++j) {
    const int exponent = normalize(a.col(j));
    for (Index i = 0; i < std::min(j, tau.size()); ++i) reflect(a, tau, i, a.col(j));
    if (j < tau.size()) tau(j) = make_reflector(a.col(j).tail(a.rows() - j));
    scale(a.col(j).head(std::min(j + 1, a.rows())), exponent);
  }
}

void multiply(const Wide& qr, const Column& tau, Wide& c, bool transpose) {
  for (Index j = 0; j < c.cols(); ++j) {
    const int exponent = normalize(c.col(j));
    for (Index i = 0; i < tau.size(); ++i) reflect(qr, tau, transpose ? i : tau.size() - 1 - i, c.col(j));
    scale(c.col(j), exponent);
  }
}

/// With S the R whose columns have norm 1, column j of S⁻¹ combines the columns up to j into a vector of
/// norm 1. So the inverse of its own norm is at least their smallest singular value.
MemberStatus judge_rank(const Wide& qr, double tolerance) {
  const Index order = std::min(qr.rows(), qr.cols());
  Wide s = qr.topLeftCorner(order, order).triangularView<Eigen::Upper>();
  for (Index j = 0; j < order; ++j) {
    normalize(s.col(j));
    s.col(j) /= s.col(j).norm();
    Column z = Column::Unit(j + 1, j);
    for (Index i = j; i >= 0; --i) {
      z(i) /= s(i, i);
      z.head(i) -= z(i) * s.col(i).head(i);
    }
    if (!(z.norm() * tolerance < 1)) return {Errc::rank_deficient, j};
  }
  return order < qr.cols() ? MemberStatus{Errc::rank_deficient, order} : MemberStatus{};
}

/// R⁻¹ times the top n rows of c.
Wide back_substitute(const Wide& qr, const Wide& c) {
  const Index n = qr.cols();
  Wide r = qr.topRows(n);
  Eigen::VectorXi exponents(n);
  for (Index j = 0; j < n; ++j) exponents(j) = normalize(r.col(j).head(j + 1));
  Wide x = c.topRows(n);
  for (Index rhs = 0; rhs < x.cols(); ++rhs) {
    auto y = x.col(rhs);
    const int exponent = normalize(y);
    for (Index j = n - 1; j >= 0; --j) {
      const double scaled = y(j) / r(j, j);
      y.head(j) -= scaled * r.col(j).head(j);
      y(j) = std::ldexp(scaled, exponent - exponents(j));
    }
  }
  return x;
}

template <class T>
Wide load(DeviceView<T> from, Index k) {
  return from.empty() ? Wide(from.rows, from.cols) : Wide(member_of(from, k).template cast<double>());
}

/// Whether the stored values are finite.
template <class T>
bool store(const Wide& values, DeviceView<T> to, Index k) {
  if (to.empty()) return true;
  auto target = member_of(to, k);
  target = values.cast<T>();
  return target.allFinite();
}

template <class T>
class Engine final : public RecordingEngine<hal::QrEngine<T>> {
 public:
  explicit Engine(const hal::QrShape& shape) : RecordingEngine<hal::QrEngine<T>>(shape.batch), shape_(shape) {}

  Result<> factor(hal::CallId call, DeviceView<T> a, DeviceView<T> tau) override {
    for (Index k = 0; k < shape_.batch; ++k) {
      Wide qr = load(a, k);
      Column scalars(shape_.reflectors());
      factor_in_place(qr, scalars);
      const bool finite = store(qr, a, k) && store(scalars, tau, k);
      this->factored(call, k, finite ? MemberStatus{} : MemberStatus{Errc::not_finite});
    }
    return ok();
  }

  Result<> apply_q(hal::CallId call, const hal::QrFactors<T>& factors, DeviceView<T> c, bool transpose) override {
    for (Index k = 0; k < shape_.batch; ++k) write_product(call, k, factors, load(c, k), transpose, c);
    return ok();
  }

  Result<> form_q(hal::CallId call, const hal::QrFactors<T>& factors, DeviceView<T> q) override {
    for (Index k = 0; k < shape_.batch; ++k) write_product(call, k, factors, Wide::Identity(q.rows, q.cols), false, q);
    return ok();
  }

  Result<> least_squares(hal::CallId call, const hal::QrFactors<T>& factors,
                         const hal::LeastSquares<T>& work) override {
    for (Index k = 0; k < shape_.batch; ++k) {
      if (!write_product(call, k, factors, load(work.b, k), true, work.b)) continue;
      const MemberStatus status = solve(load(factors.qr, k), work, k);
      if (!status.ok()) this->failed(call, k, status);
    }
    return ok();
  }

 private:
  bool write_product(hal::CallId call, Index k, const hal::QrFactors<T>& factors, Wide c, bool transpose,
                     DeviceView<T> out) {
    if (!this->usable(call, k)) return false;
    multiply(load(factors.qr, k), load(factors.tau, k), c, transpose);
    if (store(c, out, k)) return true;
    this->failed(call, k, {Errc::not_finite});
    return false;
  }

  [[nodiscard]] MemberStatus solve(const Wide& qr, const hal::LeastSquares<T>& work, Index k) const {
    const MemberStatus rank = judge_rank(qr, hal::rank_tolerance<T>(shape_.m));
    if (!rank.ok()) return rank;
    const Wide c = load(work.b, k);
    Column norms(c.cols());
    for (Index j = 0; j < c.cols(); ++j) norms(j) = norm_of(c.col(j).tail(shape_.m - shape_.n));
    const bool finite = store(back_substitute(qr, c), work.x, k) && store(norms, work.residual_norm, k);
    return finite ? MemberStatus{} : MemberStatus{Errc::not_finite};
  }

  hal::QrShape shape_;
};

}  // namespace

hal::Made<hal::QrEngine<float>> Backend::make_qr(const hal::QrShape& shape, float) {
  return std::make_unique<Engine<float>>(shape);
}

hal::Made<hal::QrEngine<double>> Backend::make_qr(const hal::QrShape& shape, double) {
  return std::make_unique<Engine<double>>(shape);
}

}  // namespace gamhal::reference
