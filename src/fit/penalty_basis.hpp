// The basis in which the fit works: β = T θ, for an orthogonal T with one block for each group of overlapping
// penalties.
//
// In it each penalty is exactly zero on its null space, where otherwise the rounding of a large λS would swamp XᵀWX. A
// penalty that overlaps no other becomes diagonal. Overlapping ones are taken from the largest λS down, as in Wood 2011
// (appendix B): each gets the directions that it reaches and no larger one does. So T changes when that order does.
#pragma once

#include <span>

#include "fit/workspace.hpp"
#include "gamhal/fit.hpp"

namespace gamhal::fitter {

/// One penalty in the basis. It is zero outside its block.
struct Part {
  Index first = 0;
  Index size = 0;
  Vector diagonal{};  ///< Either this,
  Resident dense{};   ///< or this.

  [[nodiscard]] bool is_dense() const { return diagonal.empty(); }
};

struct Group {
  Index first = 0;
  Index size = 0;
  std::vector<Index> members{};  ///< If their parts are dense, from the largest down.
  bool rotated = false;          ///< If so, its range is its last `rank` coordinates.
  Index rank = 0;
};

/// A coordinate that no penalty reaches.
struct FreeCoordinate {
  Index at;
  bool rotated;  ///< If not, it is a column of X.
};

class PenaltyBasis {
 public:
  /// Each penalty lies within the p columns. Finds the ranks, and refuses one that is not positive semidefinite.
  PenaltyBasis(Workspace& work, Index p, std::span<const Penalty> penalties);

  [[nodiscard]] Index size() const { return p_; }
  [[nodiscard]] const std::vector<Part>& parts() const { return parts_; }
  [[nodiscard]] const std::vector<Group>& groups() const { return groups_; }
  /// These directions never change.
  [[nodiscard]] const std::vector<FreeCoordinate>& free_coordinates() const { return free_; }

  [[nodiscard]] bool suits(const Vector& lambda) const;
  void adapt(const Vector& lambda);

  /// T A, or TᵀA.
  void to_columns(In a, Out out) { apply(a, out, false); }
  void to_basis(In a, Out out) { apply(a, out, true); }
  Vector to_columns(const Vector& v) { return apply(v, false); }
  Vector to_basis(const Vector& v) { return apply(v, true); }

 private:
  /// Of a member of a rotated group, in the group's coordinates. The positive values belong to the last vectors.
  struct Spectrum {
    Vector positive;
    Resident vectors;
  };

  /// Adjacent blocks of T, which one product applies.
  struct Panel {
    Index first;
    Resident matrix;
  };

  void make_panels();
  Out block_of(const Group& group);
  void set_diagonal_group(Group& group, std::span<const Penalty> penalties);
  void set_rotated_group(Group& group, std::span<const Penalty> penalties);
  /// Fills `basis` for this order of a group's members, and gives the rank of each one together with those before it.
  std::vector<Index> nest(const std::vector<Index>& order, Out basis);
  void set_dense_parts(const Group& group, const std::vector<Index>& ranks);
  [[nodiscard]] double magnitude(Index k, const Vector& lambda) const;
  [[nodiscard]] bool suits(const Group& group, const Vector& lambda) const;
  void apply(In a, Out out, bool transposed);
  Vector apply(const Vector& v, bool transposed);

  Workspace& work_;
  Index p_;
  std::vector<Part> parts_;
  std::vector<Spectrum> spectra_;
  std::vector<Group> groups_;
  std::vector<Panel> panels_;
  std::vector<FreeCoordinate> free_;
};

/// The diagonal of a penalty's block.
Vector diagonal_of(const Penalty& penalty);

}  // namespace gamhal::fitter
