#include "cpu_reference/cholesky.hpp"

#include <cmath>
#include <memory>

#include "cpu_reference/backend.hpp"
#include "hal/call.hpp"

namespace gamhal::reference {

// Eigen's LLT does not say which pivot failed, and lets NaN pass.
template <class T>
MemberStatus factor_lower(Eigen::Ref<Dense<T>> a) {
  constexpr Index block = 64;
  const Index n = a.rows();
  for (Index first = 0; first < n; first += block) {
    const Index end = std::min(n, first + block);
    for (Index j = first; j < end; ++j) {
      auto column = a.col(j).tail(n - j);
      for (Index k = first; k < j; ++k) column -= a.col(k).tail(n - j) * a(j, k);
      if (!(a(j, j) > 0 && a.row(j).head(j + 1).allFinite())) return {Errc::not_positive_definite, j};
      a(j, j) = std::sqrt(a(j, j));
      column.tail(n - j - 1) /= a(j, j);
    }
    if (end == n) break;
    a.bottomRightCorner(n - end, n - end)
        .template selfadjointView<Eigen::Lower>()
        .rankUpdate(a.block(end, first, n - end, end - first), T{-1});
  }
  return {};
}

template <class T>
void solve_with(const Eigen::Ref<const Dense<T>>& lower, Dense<T>& b, hal::Sweeps sweeps) {
  if (sweeps.forward) lower.template triangularView<Eigen::Lower>().solveInPlace(b);
  if (sweeps.back) lower.transpose().template triangularView<Eigen::Upper>().solveInPlace(b);
}

template <class T>
Dense<T> inverse_from(const Eigen::Ref<const Dense<T>>& lower) {
  Dense<T> w = Dense<T>::Identity(lower.rows(), lower.cols());
  solve_with<T>(lower, w, {.back = false});
  const Dense<T> product = w.transpose() * w;
  return product.template selfadjointView<Eigen::Lower>();
}

template MemberStatus factor_lower<float>(Eigen::Ref<Dense<float>>);
template MemberStatus factor_lower<double>(Eigen::Ref<Dense<double>>);
template void solve_with<float>(const Eigen::Ref<const Dense<float>>&, Dense<float>&, hal::Sweeps);
template void solve_with<double>(const Eigen::Ref<const Dense<double>>&, Dense<double>&, hal::Sweeps);
template Dense<float> inverse_from<float>(const Eigen::Ref<const Dense<float>>&);
template Dense<double> inverse_from<double>(const Eigen::Ref<const Dense<double>>&);

namespace {

template <class T>
class Engine final : public RecordingEngine<hal::CholeskyEngine<T>> {
 public:
  explicit Engine(const hal::CholeskyShape& shape)
      : RecordingEngine<hal::CholeskyEngine<T>>(shape.batch),
        n_(shape.n),
        batch_(shape.batch),
        factors_(shape.n, shape.n * shape.batch) {}

  Result<> factor(hal::CallId call, const hal::SymmetricInput<T>& input, const hal::CholeskySolve<T>& then) override {
    GAMHAL_TRY(input.upload_all());
    for (Index k = 0; k < batch_; ++k) {
      auto l = factor_of(k);
      l = member_of(input.a, k).template triangularView<Eigen::Lower>();
      this->factored(call, k, l.allFinite() ? factor_lower<T>(l) : MemberStatus{Errc::not_finite});
    }
    return solve(call, then);
  }

  Result<> solve(hal::CallId call, const hal::CholeskySolve<T>& work) override {
    for (Index k = 0; k < batch_; ++k) {
      if (!this->usable(call, k)) continue;
      if (!work.x.empty()) {
        Dense<T> x = member_of(work.b, k);
        solve_with<T>(factor_of(k), x, work.sweeps);
        this->write(call, x, work.x, k);
      }
      if (!work.logdet.empty()) {
        double sum = 0;
        for (const T pivot : factor_of(k).diagonal()) sum += std::log(static_cast<double>(pivot));
        *work.logdet.address(k, 0) = 2 * sum;
      }
    }
    return ok();
  }

  Result<> lower(hal::CallId call, DeviceView<T> out, bool zero_upper) override {
    for (Index k = 0; k < batch_; ++k) {
      if (!this->usable(call, k)) continue;
      auto target = member_of(out, k);
      if (zero_upper) target.setZero();
      target.template triangularView<Eigen::Lower>() = factor_of(k);
    }
    return ok();
  }

  Result<> inverse(hal::CallId call, DeviceView<T> out) override {
    for (Index k = 0; k < batch_; ++k) {
      if (this->usable(call, k)) this->write(call, inverse_from<T>(factor_of(k)), out, k);
    }
    return ok();
  }

  /// Not an estimate: the value itself.
  Result<> reciprocal_condition(hal::CallId call, DeviceView<double> out) override {
    for (Index k = 0; k < batch_; ++k) {
      if (!this->usable(call, k)) continue;
      Dense<double> l = factor_of(k).template cast<double>();
      for (Index i = 0; i < n_; ++i) l.row(i) /= l.row(i).stableNorm();
      const auto norm = [](const Dense<double>& m) {
        return m.cwiseAbs().colwise().sum().template maxCoeff<Eigen::PropagateNaN>();
      };
      const double condition = norm(l * l.transpose()) * norm(inverse_from<double>(l));
      *out.address(k, 0) = std::isfinite(condition) ? 1 / condition : 0;
    }
    return ok();
  }

 private:
  auto factor_of(Index k) { return factors_.middleCols(k * n_, n_); }

  Index n_;
  Index batch_;
  Dense<T> factors_;
};

}  // namespace

hal::Made<hal::CholeskyEngine<float>> Backend::make_cholesky(const hal::CholeskyShape& shape, float) {
  return std::make_unique<Engine<float>>(shape);
}

hal::Made<hal::CholeskyEngine<double>> Backend::make_cholesky(const hal::CholeskyShape& shape, double) {
  return std::make_unique<Engine<double>>(shape);
}

}  // namespace gamhal::reference
