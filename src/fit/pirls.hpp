// Penalized iteratively reweighted least squares: moves the centre of the working model, and keeps it current.
#pragma once

#include "fit/working_model.hpp"

namespace gamhal::fitter {

/// The parts of one fit.
struct Model {
  Workspace& work;
  Rows& rows;
  PenaltyBasis& basis;
  Columns& columns;
  WorkingModel& working;
};

class Pirls {
 public:
  /// The rows stand at a guess, at which `columns` has formed XᵀWX. Later weights are of the kind that is given.
  Pirls(const Model& model, Information information);

  /// At the centre.
  [[nodiscard]] const Misfit& misfit() const { return misfit_; }
  /// Where the last `advance` ended.
  [[nodiscard]] const Vector& theta() const { return theta_; }
  [[nodiscard]] int steps() const { return steps_; }

  /// Solves the working model. Where the observed weights make H indefinite, it changes to the expected ones.
  Solution solve(const Vector& lambda);
  /// Moves toward the solution as far as lowers the penalized deviance, and reweights the rows.
  void advance(const Solution& solution);
  /// After `advance`, makes the working model that of the rows' new weights.
  void update();
  /// Reweights the rows at the centre, as after a change in the family, and updates.
  void refresh(std::optional<Information> information = {});
  /// Between `advance` and `update`, reweights the rows after a change in the family.
  void reweight(std::optional<Information> information = {});
  /// Whether the centre is within `tolerance` times the scale of the solution. May throw `Runaway`.
  bool has_arrived(const Solution& solution, double tolerance);

  /// Iterates to the coefficients that minimize the penalized deviance, from where the last call ended.
  Solution mode(const Vector& lambda);

  /// The centre in a form that outlasts a change of basis, and the way back to it.
  Vector position() { return model_.basis.to_columns(model_.working.centre()); }
  void return_to(const Vector& position);

 private:
  /// Gives the deviance.
  double move_to(const Vector& theta);
  Solution linear_mode(const Vector& lambda);
  /// The coefficients of a constant predictor, for when the first step is not feasible.
  Vector level_start();

  Model model_;
  Information information_;
  bool substituted_ = false;  ///< Whether the weights are expected ones in place of observed ones.
  Vector theta_;              ///< Where the rows stand; empty while that is the guess.
  double level_ = 0;          ///< The mean of the guess.
  Misfit misfit_;
  double last_gain_ = infinity;
  int steps_ = 0;
};

}  // namespace gamhal::fitter
