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
    kept_.assign(pivoting.permutation.begin(), pivoting.permutation.begin() + pivoting.rank);
    factor_ = l(kept_, Eigen::seqN(0, pivoting.rank));
    return pivoting;
  }

  Result<> solve(DeviceView<const double> b, DeviceView<double> x) override {
    Dense<double> solved = member_of(b)(kept_, Eigen::all);
    factor_.triangularView<Eigen::Lower>().solveInPlace(solved);
    factor_.transpose().triangularView<Eigen::Upper>().solveInPlace(solved);
    if (!member_of(b).allFinite() || !solved.allFinite()) return Error{.code = Errc::not_finite};
    member_of(x).setZero()(kept_, Eigen::all) = solved;
    return ok();
  }

  Result<double> logdet() override { return 2 * factor_.diagonal().array().log().sum(); }

  Result<> inverse(DeviceView<double> out) override {
    Dense<double> root = Dense<double>::Identity(factor_.rows(), factor_.rows());
    factor_.triangularView<Eigen::Lower>().solveInPlace(root);
    const Dense<double> product = root.transpose() * root;
    if (!product.allFinite()) return Error{.code = Errc::not_finite};
    member_of(out).setZero()(kept_, kept_) = Dense<double>(product.selfadjointView<Eigen::Lower>());
    return ok();
  }

 private:
  std::vector<Index> kept_;
  Dense<double> factor_;  ///< Of the kept rows and columns.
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
