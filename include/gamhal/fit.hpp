// A whole generalized additive model, with its smoothing parameters chosen by REML. See docs/reml.md.
//
// Errors: `invalid_argument`; `not_finite`; `not_converged`, with the cause, such as complete separation or a
// cancelled fit; `out_of_memory`; and the device errors. Where one column is to blame, it is the Error's `pivot`.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "gamhal/design.hpp"
#include "gamhal/family_spec.hpp"

namespace gamhal {

namespace fitter {
struct Predictor;
}

/// Each is n × 1, and is left unchanged.
struct Observations {
  DeviceView<const double> y{};
  DeviceView<const double> prior_weights{};  ///< At least 0; ones if left at its default.
  DeviceView<const double> offset{};         ///< Zeros if left at its default.
};

/// λ βᵀSβ, for an S that is zero outside one block on its diagonal. The blocks of different penalties may overlap.
///
/// λ is estimated unless it is fixed. At most one of `lambda`, `start` and `shares` may be given.
struct Penalty {
  std::string name{};  ///< For messages.
  Index first = 0;     ///< The block's first row and column.
  /// Positive semidefinite. Either square, and then only its lower triangle is read, or its diagonal as one column.
  HostView<const double> matrix{};
  std::optional<Index> rank{};     ///< By default, the number of eigenvalues above 3e-13 of the largest.
  std::optional<double> lambda{};  ///< Fixes λ, at zero or above.
  std::optional<double> start{};   ///< Where the search for λ begins.
  std::optional<Index> shares{};   ///< An earlier penalty, whose λ this one has too.
};

enum class Method {
  reml,       ///< The Laplace approximation to the restricted likelihood, as in mgcv's `gam(method = "REML")`.
  fast_reml,  ///< REML on the working linear model of each step, as in mgcv's `bam`. It needs no leverages.
};

struct FitProgress {
  int iteration = 0;  ///< From 0.
  double score = 0;
  double gradient = 0;  ///< What is left of the score's steepest slope; the search ends near 1e-5.
};

struct FitOptions {
  FamilySpec family{};
  Method method = Method::reml;
  double gamma = 1;               ///< Above 1 the fit is smoother, as if there were n / gamma rows.
  std::optional<double> scale{};  ///< A known φ, for a distribution that has one. By default it is estimated.
  std::vector<double> start{};    ///< Coefficients from which to start. By default the start comes from y.
  /// The correlation of adjacent residuals, for a Gaussian model with the identity link. Unless it is 0, the Design
  /// must be `tridiagonal`, and no prior weight may be 0.
  double rho = 0;
  std::vector<Index> series_starts{};  ///< The rows that are independent of the one before, besides row 0.
  int max_iterations = 200;
  /// Called once an iteration. Returning false ends the fit with `not_converged`.
  std::function<bool(const FitProgress&)> progress{};
  /// For a model whose rows are shared among processes, which all call `fit` with the same penalties and options:
  /// replaces each value by its sum over them, with the same bits in each. Returning false fails the fit.
  std::function<bool(std::span<double>)> sum{};
  int process = 0;  ///< With `sum`, this one's number, from 0.
};

struct FitWarning {
  enum class Kind {
    dropped_columns,        ///< They depend on other columns, and their coefficients are 0.
    infinite_coefficients,  ///< They run to infinity, and the rest is the limiting fit.
    no_residual,            ///< The fit all but interpolates the response, so the scale means little.
  };

  Kind kind{};
  std::vector<Index> columns{};
  std::string message{};  ///< One line for a person, which names the terms and counts columns from 1.
};

/// What has n rows or p × p elements stays on the device.
struct Fit {
  FamilySpec family;  ///< With the link that was used, and θ if it was estimated.
  std::vector<double> coefficients;
  std::vector<double> lambda;  ///< One for each penalty.
  double scale = 1;
  double score = 0;
  double deviance = 0;
  Index observations = 0;  ///< The rows of positive weight.

  std::vector<double> edf;       ///< Of each coefficient: the diagonal of F = (XᵀWX + S)⁻¹ XᵀWX.
  std::vector<double> test_edf;  ///< The diagonal of 2F − F², which tests of a term use.
  /// The score's, m × m: in each estimated log λ, then in a log θ that `reml` estimates. The weights are held fixed,
  /// and an estimated scale is profiled out. A λ that has run to the end of its range has zeros.
  std::vector<double> hessian;

  DeviceMatrix<double> covariance;              ///< φ (XᵀWX + S)⁻¹, with zeros for the dropped columns.
  DeviceMatrix<double> corrected_covariance;    ///< With the uncertainty in λ added, to first order.
  DeviceMatrix<double> frequentist_covariance;  ///< F times `covariance`.
  DeviceMatrix<double> gram;                    ///< XᵀWX.
  DeviceMatrix<double> linear_predictor;        ///< With the offset.
  DeviceMatrix<double> weights;                 ///< The diagonal of W.

  std::vector<Index> dropped;  ///< In rising order.
  std::vector<FitWarning> warnings;
  int iterations = 0;  ///< Of the search for λ.
  int steps = 0;       ///< Of the coefficients.

  std::shared_ptr<const fitter::Predictor> predictor;  ///< For the library's own use.
};

/// Blocks until the model is fitted. The Design and the observations must be on this Device.
GAMHAL_API Result<Fit> fit(Device& device, Design& design, const Observations& observations,
                           std::span<const Penalty> penalties, const FitOptions& options = {}) noexcept;

struct PredictOptions {
  DeviceView<const double> offset{};
  bool response = false;  ///< Gives the mean, in place of the linear predictor.
  bool standard_errors = true;
  bool corrected = false;           ///< Takes the standard errors from `corrected_covariance`.
  std::optional<TermRange> only{};  ///< The other terms count as zero.
};

/// Each has a row for each of the Design's, or none if it was not asked for.
struct Prediction {
  DeviceMatrix<double> values;
  DeviceMatrix<double> standard_errors;
};

/// For a Design with the same columns as the one that was fitted, and on the same Device. Waits.
GAMHAL_API Result<Prediction> predict(Device& device, Design& design, const Fit& fit,
                                      const PredictOptions& options = {}) noexcept;

}  // namespace gamhal
