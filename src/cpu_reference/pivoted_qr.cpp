// Pivoted Gram-Schmidt in long double, whose range spares it all scaling.
#include "hal/pivoted_qr.hpp"

#include <cmath>

#include "cpu_reference/backend.hpp"
#include "cpu_reference/common.hpp"
#include "hal/indefinite.hpp"

namespace gamhal::reference {
namespace {

using Real = long double;
using Wide = Dense<Real>;
using Vector = Eigen::Matrix<Real, Eigen::Dynamic, 1>;

/// What is left of x outside the span of the first `count` columns of q, which are orthonormal.
Vector outside(const Wide& q, Index count, Vector x) {
  for (int pass = 0; pass < 2; ++pass) {
    for (Index j = 0; j < count; ++j) x -= q.col(j) * q.col(j).dot(x);
  }
  return x;
}

Real as_compared(Real squares) {
  int exponent = 0;
  const Real fraction = std::frexp(squares, &exponent);
  return std::ldexp(std::round(std::ldexp(fraction, hal::compared_bits + 1)), exponent);
}

/// A P = Q R, but for what the dropped columns have outside the span of Q.
class Factors {
 public:
  Factors() = default;
  Factors(Wide a, double tolerance) : a_(std::move(a)), norms_(a_.colwise().norm().transpose()) {
    Vector eligible = norms_;
    while (true) {
      choose_pivots(eligible, tolerance);
      const Index hidden = hidden_dependence(hal::hidden_dependence_share * tolerance);
      if (hidden == no_index) return;
      eligible(hidden) = 0;
    }
  }

  [[nodiscard]] const Pivoting& pivoting() const { return pivoting_; }
  [[nodiscard]] const Wide& r() const { return r_; }
  [[nodiscard]] Real residual_norm(const Vector& b, const Vector& x) const { return (b - a_.lazyProduct(x)).norm(); }

  /// The solution that has the entries of `x` for the dropped columns.
  [[nodiscard]] Vector solution(const Vector& b, Vector x) const {
    Vector c = q_.transpose().lazyProduct(b);
    for (Index j = rank(); j < a_.cols(); ++j) c -= r_.col(j) * x(column(j));
    back_substitute(c, 0, x);
    return x;
  }

  /// An orthonormal basis of the null space.
  [[nodiscard]] Wide null_space(double negligible_share) const {
    Wide basis(a_.cols(), a_.cols() - rank());
    for (Index k = 0; k < basis.cols(); ++k) {
      const Index dropped = column(rank() + k);
      Vector x = Vector::Unit(a_.cols(), dropped);
      back_substitute(-r_.col(rank() + k), negligible_share * norms_(dropped), x);
      basis.col(k) = outside(basis, k, x).normalized();
    }
    return basis;
  }

 private:
  [[nodiscard]] Index rank() const { return pivoting_.rank; }
  [[nodiscard]] Index column(Index j) const { return pivoting_.permutation.begin()[j]; }

  /// `eligible` has the norm of each column that may be chosen, and zeros.
  void choose_pivots(Vector eligible, double tolerance) {
    Wide rest = a_;
    Wide q(a_.rows(), std::min(a_.rows(), a_.cols()));
    std::vector<Index> pivots;
    for (Index k = 0; k < q.cols(); ++k) {
      Index pivot = no_index;
      Real best = 0;
      for (Index j = 0; j < a_.cols(); ++j) {
        const Real distance = eligible(j) > 0 ? rest.col(j).norm() / eligible(j) : 0;
        if (distance <= tolerance || as_compared(distance * distance) <= best) continue;
        best = as_compared(distance * distance);
        pivot = j;
      }
      if (pivot == no_index) break;
      q.col(k) = outside(q, k, rest.col(pivot)).normalized();
      for (Index j = 0; j < a_.cols(); ++j) rest.col(j) -= q.col(k) * q.col(k).dot(rest.col(j));
      eligible(pivot) = 0;
      pivots.push_back(pivot);
    }
    pivoting_ = hal::complete_pivoting(std::move(pivots), a_.cols());
    q_ = q.leftCols(rank());
    r_ = Wide::Zero(rank(), a_.cols());
    for (Index j = 0; j < a_.cols(); ++j) {
      for (Index i = 0; i < std::min(j + 1, rank()); ++i) r_(i, j) = q_.col(i).dot(a_.col(column(j)));
    }
  }

  /// Solves with the leading triangle of R, into the kept columns' entries of x. A row within `noise` of zero is zero.
  void back_substitute(Vector c, Real noise, Vector& x) const {
    for (Index j = rank() - 1; j >= 0; --j) {
      x(column(j)) = std::abs(c(j)) <= noise ? 0 : c(j) / r_(j, j);
      c.head(j) -= r_.col(j).head(j) * x(column(j));
    }
  }

  /// The kept column that is nearest to the span of the others, if it is within `limit`. That distance is the
  /// reciprocal of the norm of its row of R⁻¹.
  [[nodiscard]] Index hidden_dependence(double limit) const {
    if (rank() == 0) return no_index;
    Vector squares = Vector::Zero(a_.cols());
    Vector x = squares;
    for (Index j = 0; j < rank(); ++j) {
      back_substitute(Vector::Unit(rank(), j), 0, x);
      squares += x.cwiseProduct(norms_).cwiseAbs2();
    }
    Index nearest = 0;
    return limit * std::sqrt(squares.maxCoeff(&nearest)) >= 1 ? nearest : no_index;
  }

  Wide a_;
  Vector norms_;
  Pivoting pivoting_;
  Wide q_;
  Wide r_;
};

template <class T>
class Engine final : public RecordingEngine<hal::PivotedQrEngine<T>> {
 public:
  explicit Engine(const hal::PivotedQrShape& shape)
      : RecordingEngine<hal::PivotedQrEngine<T>>(shape.batch),
        shape_(shape),
        members_(static_cast<std::size_t>(shape.batch)) {}

  Result<> factor(hal::CallId call, DeviceView<T> a, DeviceView<T> upper) override {
    for (Index k = 0; k < shape_.batch; ++k) {
      const Wide input = a.empty() ? Wide(a.rows, 0) : Wide(member_of(a, k).template cast<Real>());
      Member& member = members_.begin()[k];
      member = {};
      bool sound = input.allFinite();
      if (sound) {
        member.factors = Factors(input, shape_.tolerance);
        if (shape_.solution == SolutionKind::minimum_norm) {
          member.null_space = member.factors.null_space(hal::negligible_share<T>);
        }
      }
      if (sound && !upper.empty()) {
        auto r = member_of(upper, k);
        r.setZero();
        r.topRows(member.factors.r().rows()) = member.factors.r().template cast<T>();
        sound = r.allFinite();
      }
      this->factored(call, k, sound ? MemberStatus{} : MemberStatus{Errc::not_finite});
    }
    return ok();
  }

  Result<> least_squares(hal::CallId call, DeviceView<const T> /*qr*/, const hal::LeastSquares<T>& work) override {
    for (Index k = 0; k < shape_.batch; ++k) {
      if (!this->usable(call, k)) continue;
      const Member& member = members_.begin()[k];
      Dense<T> solutions(shape_.n, work.b.cols);
      Dense<double> norms(work.b.cols, 1);
      for (Index j = 0; j < work.b.cols; ++j) {
        const Vector b = member_of(work.b, k).col(j).template cast<Real>();
        if (!b.allFinite()) this->failed(call, k, {Errc::not_finite});
        Vector x = member.factors.solution(b, Vector::Zero(shape_.n));
        // Solving again for the kept columns keeps the fit, however the projection rounds.
        x = member.factors.solution(b, outside(member.null_space, member.null_space.cols(), x));
        solutions.col(j) = x.template cast<T>();
        norms(j) = static_cast<double>(member.factors.residual_norm(b, x));
      }
      if (!work.x.empty()) this->write(call, solutions, work.x, k);
      if (!work.residual_norm.empty()) this->write(call, norms, work.residual_norm, k);
    }
    return ok();
  }

  Result<> pivoting(ColumnPivoting& out) override {
    for (Index k = 0; k < shape_.batch; ++k) {
      const Member& member = members_.begin()[k];
      out.rank.begin()[k] = member.factors.pivoting().rank;
      std::ranges::copy(member.factors.pivoting().permutation, out.permutation.begin() + k * shape_.n);
    }
    return ok();
  }

 private:
  struct Member {
    Factors factors{};
    Wide null_space{};  ///< Without columns for the basic solution.
  };

  hal::PivotedQrShape shape_;
  std::vector<Member> members_;
};

}  // namespace

hal::Made<hal::PivotedQrEngine<float>> Backend::make_pivoted_qr(const hal::PivotedQrShape& shape, float /*precision*/) {
  return std::make_unique<Engine<float>>(shape);
}

hal::Made<hal::PivotedQrEngine<double>> Backend::make_pivoted_qr(const hal::PivotedQrShape& shape,
                                                                 double /*precision*/) {
  return std::make_unique<Engine<double>>(shape);
}

}  // namespace gamhal::reference
