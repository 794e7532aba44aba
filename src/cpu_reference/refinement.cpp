#include <algorithm>
#include <climits>
#include <cmath>
#include <limits>

#include "cpu_reference/backend.hpp"
#include "cpu_reference/cholesky.hpp"
#include "hal/call.hpp"
#include "hal/probe.hpp"
#include "hal/refinement.hpp"

namespace gamhal::reference {
namespace {

using Vector = Eigen::VectorXd;

double largest(const Vector& v) { return v.cwiseAbs().maxCoeff<Eigen::PropagateNaN>(); }

/// The state of conjugate gradients for one right-hand side, all scaled.
struct Column {
  int exponent = 0;  ///< Of the scale c.
  Vector b, x, r;
  Vector p, ap;  ///< The last direction and A′ times it; empty before the first step.
};

class Engine final : public hal::RefinementEngine {
 public:
  explicit Engine(Index n) : n_(n), exponents_(n), a_(n, n), factor_(n, n) {}

  [[nodiscard]] hal::RefinementCosts costs() const noexcept override {
    // A direct solve is n³/3 operations and a step 4n². Small systems get as many steps as a GPU would allow them.
    const double direct = std::max(30.0, static_cast<double>(n_) / 12);
    return {.has_one_product = false, .split_factor = direct / 2, .direct_solve = direct};
  }

  Result<bool> load(hal::SymmetricInput<double> input) override {
    if (!(member_of(input.a).diagonal().array() > 0).all()) return false;
    GAMHAL_TRY(input.upload_all());
    a_ = member_of(input.a).selfadjointView<Eigen::Lower>();
    if (!a_.allFinite()) return Error{.code = Errc::not_finite};
    for (Index i = 0; i < n_; ++i) exponents_[i] = -(std::ilogb(a_(i, i)) >> 1);
    for (Index j = 0; j < n_; ++j) {
      for (Index i = 0; i < n_; ++i) a_(i, j) = std::ldexp(a_(i, j), exponents_[i] + exponents_[j]);
    }
    a_norm_ = a_.cwiseAbs().rowwise().sum().maxCoeff();
    return true;
  }

  Result<FallbackReason> factor(bool /*split*/, double shift, double /*weak_pivot*/) override {
    factor_ = (a_ + shift * Dense<double>::Identity(n_, n_)).cast<float>();
    return factor_lower<float>(factor_).ok() ? FallbackReason::none : FallbackReason::breakdown;
  }

  Result<> begin(DeviceView<const double> b, bool probe) override {
    if (!member_of(b).allFinite()) return Error{.code = Errc::not_finite};
    columns_.assign(static_cast<std::size_t>(b.cols), {});
    for (Index j = 0; j < b.cols; ++j) {
      const Vector source = member_of(b).col(j);
      int top = INT_MIN;
      for (Index i = 0; i < n_; ++i) {
        if (source[i] != 0) top = std::max(top, std::ilogb(source[i]) + exponents_[i]);
      }
      Column& column = columns_[static_cast<std::size_t>(j)];
      column.exponent = top == INT_MIN ? 0 : -top;
      column.r = column.b = scaled(source, 1, column.exponent);
      column.x = Vector::Zero(n_);
    }
    right_hand_sides_ = columns_.size();
    if (probe) {
      Column& column = columns_.emplace_back();
      column.r = column.b = Vector::NullaryExpr(n_, [](Index i) { return hal::probe_entry(i); });
      column.x = Vector::Zero(n_);
    }
    return ok();
  }

  Result<hal::Progress> step(hal::ColumnSet active) override {
    hal::Progress progress;
    for (std::size_t j = 0; j < columns_.size(); ++j) {
      if (!active[j]) continue;
      Column& c = columns_[j];
      // The rounded preconditioner is not exactly linear, so the direction is made conjugate to the last one
      // explicitly.
      Vector p = preconditioned(c.r);
      if (c.p.size() != 0) p -= c.p * (p.dot(c.ap) / c.p.dot(c.ap));
      c.p = p;
      c.ap = a_ * p;
      const double curvature = p.dot(c.ap);
      progress[j].curvature = curvature / (a_norm_ * p.squaredNorm());
      if (curvature > 0) {
        const double length = p.dot(c.r) / curvature;
        c.x += length * p;
        c.r -= length * c.ap;
      }
      progress[j].residual = largest(c.r);
      progress[j].backward_error = backward_error(c);
    }
    return progress;
  }

  Result<> correct(hal::ColumnSet active) override {
    for (std::size_t j = 0; j < columns_.size(); ++j) {
      if (active[j]) columns_[j].x += largest(columns_[j].r) * preconditioned(columns_[j].r);
    }
    return ok();
  }

  Result<hal::Progress> measure() override {
    hal::Progress progress;
    for (std::size_t j = 0; j < right_hand_sides_; ++j) {
      Column& c = columns_[j];
      c.r = c.b - a_ * c.x;
      c.p.resize(0);
      progress[j].backward_error = backward_error(c);
      if (largest(c.r) != 0)
        progress[j].relative_residual = scaled(c.r, -1, 0).stableNorm() / scaled(c.b, -1, 0).stableNorm();
    }
    return progress;
  }

  Result<> store(DeviceView<double> x) override {
    for (Index j = 0; j < x.cols; ++j) {
      const Column& c = columns_[static_cast<std::size_t>(j)];
      member_of(x).col(j) = scaled(c.x, 1, -c.exponent);
    }
    return member_of(x).allFinite() ? ok() : Error{.code = Errc::not_finite};
  }

  Result<> adopt(DeviceView<const double> x) override {
    for (Index j = 0; j < x.cols; ++j) {
      Column& c = columns_[static_cast<std::size_t>(j)];
      c.x = scaled(member_of(x).col(j), -1, c.exponent);
    }
    return ok();
  }

 private:
  /// 2^exponent · D^power · v.
  [[nodiscard]] Vector scaled(Vector v, int power, int exponent) const {
    for (Index i = 0; i < n_; ++i) v[i] = std::ldexp(v[i], power * exponents_[i] + exponent);
    return v;
  }

  /// (L Lᵀ)⁻¹ r / ‖r‖∞. The residual is brought near 1 before it is rounded to fp32.
  [[nodiscard]] Vector preconditioned(const Vector& r) const {
    const double top = largest(r);
    Dense<float> z = (top > 0 ? Vector(r / top) : r).cast<float>();
    solve_with<float>(factor_, z);
    return z.cast<double>();
  }

  [[nodiscard]] double backward_error(const Column& c) const {
    const double residual = largest(c.r);
    const double size = a_norm_ * largest(c.x) + largest(c.b);
    if (!std::isfinite(residual + size)) return std::numeric_limits<double>::quiet_NaN();
    return residual == 0 ? 0 : residual / size;
  }

  Index n_;
  Eigen::VectorXi exponents_;  ///< Of D.
  Dense<double> a_;
  double a_norm_ = 0;
  Dense<float> factor_;
  std::vector<Column> columns_;
  std::size_t right_hand_sides_ = 0;  ///< The probe may follow them.
};

}  // namespace

hal::Made<hal::RefinementEngine> Backend::make_refinement(Index n) { return std::make_unique<Engine>(n); }

bool Backend::refinement_pays(Index /*n*/, Index /*right_hand_sides*/) const noexcept { return false; }

}  // namespace gamhal::reference
