#include "hal/symmetric_eigen.hpp"

#include <Eigen/Eigenvalues>
#include <cmath>

#include "cpu_reference/backend.hpp"
#include "cpu_reference/common.hpp"

namespace gamhal::reference {
namespace {

class Engine final : public hal::SymmetricEigenEngine {
 public:
  Result<> decompose(DeviceView<const double> a, DeviceView<double> values, DeviceView<double> vectors) override {
    const Dense<double> lower = member_of(a).triangularView<Eigen::Lower>();
    if (!lower.allFinite()) return Error{.code = Errc::not_finite};
    const Eigen::SelfAdjointEigenSolver<Dense<double>> solver(
        lower, vectors.empty() ? Eigen::EigenvaluesOnly : Eigen::ComputeEigenvectors);
    if (solver.info() != Eigen::Success) return Error{.code = Errc::not_converged};
    if (!solver.eigenvalues().allFinite()) return Error{.code = Errc::not_finite};
    member_of(values) = solver.eigenvalues();
    for (Index j = 0; j < vectors.cols; ++j) {
      const auto vector = solver.eigenvectors().col(j);
      // Hundreds of rotations leave its length further from 1 than its angles from right ones.
      member_of(vectors).col(j) = vector / std::copysign(vector.norm(), vector.maxCoeff() + vector.minCoeff());
    }
    return ok();
  }
};

}  // namespace

hal::Made<hal::SymmetricEigenEngine> Backend::make_symmetric_eigen(Index /*n*/, bool /*values_only*/) {
  return std::make_unique<Engine>();
}

}  // namespace gamhal::reference
