#include <cmath>

#include "cpu_reference/backend.hpp"
#include "cpu_reference/common.hpp"
#include "hal/indefinite.hpp"

namespace gamhal::reference {
namespace {

class Engine final : public hal::PivotingEngine {
 public:
  Result<Pivoting> factor(DeviceView<const double> a, double tolerance, DeviceView<double> lower) override {
    const Index n = a.rows;
    const Dense<double> full = member_of(a).selfadjointView<Eigen::Lower>();
    if (!full.allFinite()) return Error{.code = Errc::not_finite};
    const Eigen::VectorXd roots = full.diagonal().cwiseMax(0).cwiseSqrt();
    const Eigen::VectorXd scales = (roots.array() > 0).select(roots.cwiseInverse(), 0);

    // The factor of the matrix with unit diagonal, in the rows' own order.
    Dense<double> l = Dense<double>::Zero(n, n);
    Eigen::VectorXd left = (roots.array() > 0).cast<double>();
    std::vector<Index> pivots;
    for (Index j = 0, pivot = 0; j < n && left.maxCoeff(&pivot) > tolerance; ++j) {
      const double root = std::sqrt(left(pivot));
      l.col(j) =
          (full.col(pivot).cwiseProduct(scales) * scales(pivot) - l.leftCols(j) * l.row(pivot).head(j).transpose()) /
          root;
      for (const Index earlier : pivots) l(earlier, j) = 0;
      l(pivot, j) = root;
      left -= l.col(j).cwiseAbs2();
      left(pivot) = -1;
      pivots.push_back(pivot);
    }

    const Pivoting pivoting = hal::complete_pivoting(std::move(pivots), n);
    l.array().colwise() *= roots.array();
    for (Index k = pivoting.rank; k < n; ++k) {
      const Index row = pivoting.permutation[static_cast<std::size_t>(k)];
      const Eigen::VectorXd remainder =
          full.col(row) - l.leftCols(pivoting.rank) * l.row(row).head(pivoting.rank).transpose();
      if (!(remainder.array().abs() <= hal::largest_remainder(tolerance) * roots(row) * roots.array()).all()) {
        return Error{.code = Errc::not_positive_definite, .pivot = pivoting.rank};
      }
    }
    for (Index k = 0; k < lower.rows; ++k)
      member_of(lower).row(k) = l.row(pivoting.permutation[static_cast<std::size_t>(k)]);
    return pivoting;
  }
};

}  // namespace

Result<> Backend::damp(DeviceView<const double> a, double damping, DeviceView<double> out) {
  auto damped = member_of(out);
  damped = member_of(a).selfadjointView<Eigen::Lower>();
  for (Index i = 0; i < a.rows; ++i) {
    const double size = damped(i, i) != 0 ? std::abs(damped(i, i)) : damped.col(i).cwiseAbs().maxCoeff();
    damped(i, i) += damping * (size != 0 ? size : 1);
  }
  return ok();
}

hal::Made<hal::PivotingEngine> Backend::make_pivoting(Index /*n*/) { return std::make_unique<Engine>(); }

}  // namespace gamhal::reference
