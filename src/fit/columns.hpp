// The model matrix in the coordinates θ of the fit: X T, less its dependent columns, with the nearly dependent centred.
//
// Only the directions that no penalty reaches can be either. A column such as a year or a timestamp would ruin the
// normal equations, so its residual from the other free columns is stored, and takes its place. That is never an
// approximation.
#pragma once

#include "fit/penalty_basis.hpp"
#include "fit/rows.hpp"

namespace gamhal::fitter {

/// Xᵀv, and the products of v with the centred columns. It does not depend on the basis.
struct Products {
  Vector columns;
  Vector centred;
};

/// A covariance of β, as `rest` + Σ s sᵀ over the columns s of `spread`. A leverage from their sum would cancel.
struct SplitCovariance {
  Resident rest;
  Table spread;
};

/// out = diag(X V Xᵀ), for V as in SplitCovariance.
void leverages(Workspace& work, Design& design, In rest, const Table& spread, Out out,
               std::optional<TermRange> only = {});

class Columns {
 public:
  /// Forms XᵀWX at the present weights, and finds the columns to centre and to drop, `known_dropped` among them.
  Columns(Workspace& work, Design& design, Rows& rows, PenaltyBasis& basis, const std::vector<Index>& known_dropped);

  [[nodiscard]] Design& design() const { return design_; }
  /// The diagonal of the first XᵀWX.
  [[nodiscard]] const Vector& information() const { return information_; }
  /// The columns of X whose coefficients are held at zero.
  [[nodiscard]] const std::vector<Index>& dropped() const { return dropped_; }
  /// For each of them, the β that neither X nor a penalty sees, with 1 there and 0 in the other dropped columns.
  [[nodiscard]] const Table& null_vectors() const { return null_vectors_; }
  /// The coordinates of θ that are held at zero.
  [[nodiscard]] const std::vector<Index>& held() const { return held_; }

  /// Forms XᵀWX anew, at the present weights.
  void weigh();
  /// The latest, in the columns of X. Ends the use of this object's other XᵀWX calls.
  Resident take_gram() { return std::move(gram_); }
  /// The same in θ. A held coordinate has 1 on the diagonal, and zeros beside it.
  void gram(Out out, Out scratch);

  /// Gives whether every process's result is finite.
  bool predictor(Vector theta, Out out);
  Products products(In v, In weights = {});
  Vector in_basis(const Products& products);

  Vector coefficients(Vector theta);
  /// The same for each column of a matrix, which it overwrites. If its centred rows are zero, it need not `uncentre`.
  void coefficients(Out theta, Out beta, bool uncentre);
  /// From a covariance of θ, which it overwrites.
  SplitCovariance split(Out covariance, Out scratch);

 private:
  struct Centred {
    Index at;
    Vector shift;  ///< What the column adds to its coordinate's own, in the other free coordinates.
    Resident column;
    Products weighted{};  ///< With W times the column.
  };

  void identify();
  void choose_dropped(const std::vector<Index>& known);
  void form_gram();
  void weigh_centred();
  /// Multiplies the centred and held rows and columns by zero.
  void mask(Out square);

  Workspace& work_;
  Design& design_;
  Rows& rows_;
  PenaltyBasis& basis_;
  Resident gram_;
  Vector information_;
  std::vector<Centred> centred_;
  std::vector<Index> held_, dropped_;
  Table null_vectors_;
};

}  // namespace gamhal::fitter
