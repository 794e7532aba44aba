// Penalized iteratively reweighted least squares, and all else that this program does on the device.
//
// X, the working vectors and the p × p matrices stay there. A step moves only vectors of p across the bus. H is
// formed in the basis of penalties.hpp, in which the coefficients are θ.
//
// With several ranks, XᵀWX also crosses the bus to be summed. Every rank then solves the same system, and all go on
// from the first one's result, so that unlike devices cannot round their way into different decisions.
#pragma once

#include <limits>
#include <stdexcept>

#include "model.hpp"
#include "penalties.hpp"

namespace gam {

struct NotConverged : std::runtime_error {
  explicit NotConverged(const std::string& cause) : std::runtime_error("not converged: " + cause) {}
};

/// The coefficients that minimize the penalized deviance at one λ.
struct Mode {
  Vector lambda;
  Vector theta;
  double deviance = 0;
  double logdet = 0;  ///< Of H = XᵀWX + S.
};

/// What depends on H⁻¹ in the gradient of the score.
struct Sensitivity {
  Dense inverse;
  Vector traces;        ///< tr(H⁻¹Sₖ).
  Vector logdet_slope;  ///< ∂ log |H| / ∂θ, which comes through the weights.
};

class Pirls {
 public:
  /// Forms XᵀWX from a guess at the fit, and refuses a model that is not identifiable.
  Pirls(gamhal::Device& device, const Model& model, const Penalties& penalties);

  /// Smoothing parameters at which each penalty is about as large as its part of XᵀWX.
  [[nodiscard]] const Vector& balanced_lambda() const { return balanced_lambda_; }
  [[nodiscard]] int steps() const { return steps_; }

  /// Starts from where the last call ended, or from `restart`.
  Mode solve(const Vector& lambda);
  void restart(const Vector& theta);

  // These are at the last mode.
  Sensitivity sensitivity();
  /// The columns are the effective degrees of freedom and the unscaled variance of each element of β.
  Dense uncertainty();
  /// The columns are Xβ, μ and diag(X H⁻¹ Xᵀ).
  Dense fitted();

 private:
  using View = gamhal::DeviceView<double>;

  [[nodiscard]] Resident allocate(Index rows, Index cols = 1) const;
  [[nodiscard]] Dense fetch(View source) const;
  /// The first rank's values, and the sum of every rank's.
  [[nodiscard]] Dense agreed(View source) const;
  [[nodiscard]] Dense summed(Dense values) const;
  /// Whether the flag is set on any rank.
  [[nodiscard]] bool anywhere(bool flag) const;
  [[nodiscard]] gamhal::FamilyInput family_input();

  /// Sets the working vectors from η, and gives the deviance, or infinity if something overflows.
  double reweight();
  double move_to(const Vector& theta);
  void update_gram();
  /// Factors H at the current weights, and gives the next θ.
  Vector propose(const Vector& lambda);
  void check_identifiable();
  /// These leave H⁻¹ in `square_`, and then turn it from the basis of θ to that of β.
  void invert();
  void unrotate_inverse();

  gamhal::Device& device_;
  const Model& model_;
  const Penalties& penalties_;
  gamhal::ModelMatrixPlan products_;
  gamhal::ModelMatrixPlan rotations_;  ///< For products of p × p matrices.
  gamhal::FamilyPlan family_;
  gamhal::PenaltyPlan blocks_;
  gamhal::CholeskyPlan<double> cholesky_;
  Resident y_, prior_weights_, offset_, eta_, weights_, response_, slopes_, leverages_;
  Resident basis_, xtwx_, xtwz_, rotated_xtwx_, rotated_xtwz_, square_, scratch_;
  Resident lambda_, coefficients_, traces_, scalar_;

  Vector balanced_lambda_;
  Vector column_norms_;  ///< About those of X: they turn a change in β into one in η.
  Vector theta_;
  /// At `theta_`; infinite while the weights are those of the first guess.
  double deviance_ = std::numeric_limits<double>::infinity();
  bool gram_is_current_ = false;
  int steps_ = 0;
};

}  // namespace gam
