// What REML needs of S = Σ λₖ Sₖ alone. It works block by block, on the host. Derivatives are with respect to log λ.
//
// The fit works with θ = Tᵀβ, where the orthogonal T holds the eigenvectors of each block. A penalty is then exactly
// zero on its block's null space, where otherwise the rounding of a large λS would swamp XᵀWX. Everything here is in
// that basis.
#pragma once

#include <Eigen/SparseCore>
#include <vector>

#include "model.hpp"

namespace gam {

/// A function of log λ at one point.
struct Expansion {
  double value = 0;
  Vector gradient;
  Dense hessian;
};

class Penalties {
 public:
  using Sparse = Eigen::SparseMatrix<double>;

  /// Finds the ranks, and refuses a penalty that is not positive semidefinite.
  Penalties(const std::vector<Penalty>& penalties, Index p);

  [[nodiscard]] Index count() const { return std::ssize(parts_); }
  [[nodiscard]] Index rank() const;
  /// T.
  [[nodiscard]] const Sparse& basis() const { return basis_; }
  [[nodiscard]] std::vector<Penalty> blocks() const;
  /// The ranges of coefficients that overlapping penalties cover together.
  [[nodiscard]] std::vector<Term> terms() const;

  /// λₖ θᵀSₖθ for each k.
  [[nodiscard]] Vector sizes(const Vector& lambda, const Vector& theta) const;
  /// Column k is λₖ Sₖ θ.
  [[nodiscard]] Dense products(const Vector& lambda, const Vector& theta) const;
  /// λⱼ λₖ tr(H⁻¹ Sⱼ H⁻¹ Sₖ).
  [[nodiscard]] Dense double_traces(const Vector& lambda, const Dense& inverse) const;
  /// log |S|₊, over the range space of S, which does not depend on λ.
  [[nodiscard]] Expansion log_determinant(const Vector& lambda) const;

 private:
  struct Part {
    Index first;  ///< That of its group.
    Sparse block;
    Sparse root;  ///< E, with a row for each positive eigenvalue, and EᵀE = the block.
  };

  struct Group {
    Index first;
    Index end;
    std::vector<Index> members;
    Index rank = 0;
    Dense roots{};  ///< Of several members: their roots, stacked, without the columns of the null space.
  };

  /// Sets the parts of a group's members, and gives its block of T.
  Dense rotate(Group& group, const std::vector<Penalty>& penalties);

  Sparse basis_;
  std::vector<Part> parts_;
  std::vector<Group> groups_;
};

}  // namespace gam
