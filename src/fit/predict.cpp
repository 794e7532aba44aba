// gamhal::predict.
#include "fit/posterior.hpp"

namespace gamhal {
namespace fitter {
namespace {

Resident standard_errors(Workspace& work, Design& design, const Fit& fit, const PredictOptions& options) {
  const auto& [rest, spread] = fit.predictor->covariance;
  Table columns = spread;
  if (options.corrected)
    columns.insert(columns.end(), fit.predictor->correction.begin(), fit.predictor->correction.end());
  Resident variances = work.allocate(design.rows());
  leverages(work, design, spread.empty() ? fit.covariance : rest, columns, variances, options.only);
  return variances;
}

Prediction run(Device& device, Design& design, const Fit& fit, const PredictOptions& options) {
  require(fit.predictor != nullptr, "the Fit is empty");
  require(design.cols() == std::ssize(fit.coefficients), "the design has " + std::to_string(design.cols()) +
                                                             " columns, but the fit has " +
                                                             std::to_string(fit.coefficients.size()));
  require(options.standard_errors || !options.corrected, "corrected needs standard_errors");
  const Index n = design.rows();
  require(!given(options.offset) || (options.offset.rows == n && options.offset.cols == 1),
          "offset must be one column with a row for each of the design's");
  Workspace work(device);
  Resident eta = work.allocate(n);
  const Resident beta = work.put(fit.coefficients);
  design.multiply(beta, eta, options.only).value();
  design.check().value();
  work.combine({.a = eta, .c = options.offset}, eta);

  Prediction result{std::move(eta), {}};
  Resident slopes;
  if (options.response) {
    Resident ones = work.allocate(n);  // A response that suits every family.
    Resident mean = work.allocate(n);
    slopes = work.allocate(n);
    work.fill(ones, 1);
    FamilyPlan family = FamilyPlan::create(device, fit.family).value();
    family.evaluate({ones, result.values}, {.mean = mean, .mean_slopes = slopes}).value();
    family.check().value();
    result.values = std::move(mean);
  }
  if (options.standard_errors) {
    Resident& errors = result.standard_errors = standard_errors(work, design, fit, options);
    for (int twice = 0; twice < 2 && options.response; ++twice) work.combine({errors, slopes}, errors);
    work.combine({.a = errors, .root = true}, errors);
  }
  work.check();
  return result;
}

}  // namespace
}  // namespace fitter

Result<Prediction> predict(Device& device, Design& design, const Fit& fit, const PredictOptions& options) noexcept {
  return fitter::public_call<Prediction>("predict", [&] { return fitter::run(device, design, fit, options); });
}

}  // namespace gamhal
