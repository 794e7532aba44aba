// Coefficients that run to infinity, as that of a factor level does whose counts are all zero.
//
// Along such a direction some rows are fitted ever better, and the others do not move. The limit is the fit of the
// others alone, in which that direction is undetermined. So the fit starts again without those rows, and at its end the
// direction is added back, far enough to fit them.
#pragma once

#include "fit/columns.hpp"

namespace gamhal::fitter {

/// Thrown once a step has been shown to be such a direction.
struct Runaway {
  Vector direction;  ///< In β.
  Vector lost;       ///< The prior weight of each row that moves, and zeros for the others.
  Vector kept;       ///< The reverse.
};

/// Whether a step that gains little still moves some η far. Throws `Runaway` if it can go on for ever.
bool still_moves(Workspace& work, Rows& rows, const PenaltyBasis& basis, Columns& columns, const Vector& step,
                 double gain);

/// The runaways of one fit.
class Limits {
 public:
  Limits(Workspace& work, Rows& rows) : work_(work), rows_(rows), prior_(rows.data().prior_weights) {}

  /// The columns that the whole data leave undetermined, and then those that each runaway added.
  [[nodiscard]] const std::vector<Index>& dropped() const { return dropped_; }
  [[nodiscard]] Index truly_dropped() const { return truly_dropped_; }
  [[nodiscard]] const Table& directions() const { return directions_; }
  /// Those that some direction moves.
  [[nodiscard]] const std::vector<Index>& columns() const { return columns_; }

  /// Takes the weight from the rows that move. Fails if none is left.
  void remove(const Runaway& runaway);
  /// For the Columns of each new start.
  void note(const Columns& columns);
  /// Moves the coefficients and η along the directions, and gives the rows their weights back.
  void restore(Design& design, Vector& coefficients);

 private:
  Workspace& work_;
  Rows& rows_;
  In prior_;
  Resident kept_;
  std::vector<Resident> lost_;
  Table directions_;
  Vector norms_;  ///< Of the columns, on all the rows.
  std::vector<Index> dropped_, columns_;
  Index truly_dropped_ = 0;
};

}  // namespace gamhal::fitter
