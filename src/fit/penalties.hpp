// What REML needs of S = Σ λₖ Sₖ, in the basis of penalty_basis.hpp. Derivatives are with respect to log λ.
#pragma once

#include <optional>

#include "fit/penalty_basis.hpp"
#include "gamhal/cholesky.hpp"

namespace gamhal::fitter {

class Penalties {
 public:
  Penalties(Workspace& work, const PenaltyBasis& basis);

  void add_to(const Vector& lambda, Out hessian);
  /// out = S A.
  void multiply(const Vector& lambda, In a, Out out);
  /// Column k is λₖ Sₖ θ.
  Table pulls(const Vector& lambda, const Vector& theta);
  /// S θ.
  Vector pull(const Vector& lambda, const Vector& theta);

  /// log |S|₊, over the range of S. Absent if rounding has made S singular there.
  std::optional<double> log_determinant(const Vector& lambda);
  /// The derivatives of log |H| − log |S|₊ with XᵀWX held fixed, at the λ of the last `log_determinant`.
  Slopes determinant_slopes(const Vector& lambda, In inverse);

 private:
  /// A group of dense parts, whose sum is factored.
  struct Overlap {
    const Group* group;
    CholeskyPlan<double> factor;
  };

  /// The sum of the diagonal parts.
  [[nodiscard]] Vector diagonal(const Vector& lambda) const;
  void add_dense(Index k, double lambda, Index origin, Out sum);
  /// Each adds `sign` times what its parts give to the derivatives of log |A|, where A starts at coordinate `origin`.
  /// The first also gives λₖ Sₖ A⁻¹, without its rows of zeros, for each member.
  std::vector<Resident> add_dense_slopes(const std::vector<Index>& members, const Vector& lambda, In inverse,
                                         Index origin, double sign, Slopes& slopes);
  void add_diagonal_slopes(const Vector& lambda, In inverse, const std::vector<Resident>& products, Slopes& slopes);
  void subtract_diagonal_groups(const Vector& lambda, Slopes& slopes) const;

  Workspace& work_;
  const PenaltyBasis& basis_;
  const std::vector<Part>& parts_;
  std::vector<Index> dense_, diagonal_;  ///< The parts of each kind.
  std::vector<Overlap> overlaps_;
};

}  // namespace gamhal::fitter
