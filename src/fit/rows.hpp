// All that has a value for each row: the observations, the linear predictor, and the working weights and scores.
#pragma once

#include "fit/workspace.hpp"
#include "gamhal/family.hpp"
#include "gamhal/fit.hpp"

namespace gamhal::fitter {

/// Sums over the rows of all processes. Both are infinite where η is not feasible.
struct Misfit {
  double deviance = infinity;
  double pearson = infinity;
};

class Rows {
 public:
  /// Checks the observations, and the options that concern them.
  Rows(Workspace& work, Index n, const Observations& data, const FitOptions& options);

  /// With its link, and the present θ.
  [[nodiscard]] const FamilySpec& family() const { return family_; }
  /// Gaussian with the identity link: then the weights never change, and the working model is exact.
  [[nodiscard]] bool is_linear() const;
  [[nodiscard]] bool is_canonical() const;
  [[nodiscard]] bool has_scale() const;
  [[nodiscard]] const Observations& data() const { return data_; }
  /// The rows of positive weight, and their mean weight. `set_prior_weights` does not change them.
  [[nodiscard]] double count() const { return count_; }
  [[nodiscard]] double mean_prior() const { return mean_prior_; }
  /// A deviance that rounding in the response explains.
  [[nodiscard]] double exact_fit() const { return exact_fit_; }
  /// Half the log-determinant of the inverse of the residuals' correlation matrix.
  [[nodiscard]] double decorrelation() const { return decorrelation_; }

  void set_theta(double theta);
  /// The view must outlive its use here.
  void set_prior_weights(In weights) { data_.prior_weights = weights; }

  /// Xβ, without the offset.
  Out eta() { return eta_; }
  Out weights() { return weights_; }
  Out scores() { return scores_; }
  [[nodiscard]] In off_diagonal() const { return off_diagonal_.rows() > 0 ? In(off_diagonal_) : In(); }

  /// Sets η from the response alone.
  void guess();
  /// Sets the weights and scores from η.
  Misfit reweight(Information information);
  /// out = W v.
  void weigh(In v, Out out);

  /// At the present η, and at another θ if one is given. Gives whether every process's outputs are finite.
  bool evaluate(const FamilyOutput& output, Information information = Information::expected, double scale = 1,
                std::optional<double> theta = {});
  /// One of the sums of FamilyOutput, which is infinite if it is not finite.
  double sum(Out FamilyOutput::* which, double scale = 1, std::optional<double> theta = {});
  /// Minus the log-likelihood of a negative binomial model, as a function of log θ.
  Differences theta_loss();

 private:
  [[noreturn]] void name_bad_row(const Error& error);
  void correlate(double rho, const std::vector<Index>& starts);

  Workspace& work_;
  Observations data_;
  FamilySpec family_;
  FamilyPlan plan_;
  Resident eta_, weights_, scores_, off_diagonal_, sums_;
  bool correlated_ = false;
  double count_ = 0;
  double mean_prior_ = 1;
  double exact_fit_ = 0;
  double decorrelation_ = 0;
};

}  // namespace gamhal::fitter
