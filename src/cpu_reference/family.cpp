#include <algorithm>
#include <cmath>
#include <limits>

#include "cpu_reference/backend.hpp"
#include "cpu_reference/common.hpp"
#include "cpu_reference/long_sum.hpp"
#include "hal/family.hpp"

namespace gamhal::reference {
namespace {

/// What one observation gives.
struct Row {
  double weight;
  double response;
  double mean;
  double weight_slope;
  double deviance;
};

/// One observation, before its prior weight.
struct Point {
  double mean;
  double residual;
  double variance;
  double variance_slope;
  double deviance;
};

double x_log_x(double x) { return x > 0 ? x * std::log(x) : 0; }

/// log(1 + exp x).
double softplus(double x) { return std::max(x, 0.0) + std::log1p(std::exp(-std::abs(x))); }

Point point_of(Family family, double y, double eta) {
  if (family == Family::poisson) {
    const double mean = std::exp(eta);
    return {mean, y - mean, mean, mean, 2 * ((y > 0 ? y * (std::log(y) - eta) : 0) - (y - mean))};
  }
  const double mean = 1 / (1 + std::exp(-eta));
  const double rest = 1 / (1 + std::exp(eta));
  return {mean, y * rest - (1 - y) * mean, mean * rest, mean * rest * (rest - mean),
          2 * (x_log_x(y) + x_log_x(1 - y) + y * softplus(-eta) + (1 - y) * softplus(eta))};
}

Row row_of(Family family, double y, double eta, double prior, double offset) {
  const double predictor = eta + offset;
  if (family == Family::gaussian) {
    return {prior, y - offset, predictor, 0, (prior * (y - predictor)) * (y - predictor)};
  }
  const Point point = point_of(family, y, predictor);
  const double variance = std::max(point.variance, least_variance);
  return {prior * variance, eta + point.residual / variance, point.mean, prior * point.variance_slope,
          prior * point.deviance};
}

/// A row of prior weight zero adds nothing to any sum, and nothing in it overflows.
Row unweighted(const Row& row, double eta) {
  constexpr double largest = std::numeric_limits<double>::max();
  return {0, std::isfinite(row.response) ? row.response : eta, std::clamp(row.mean, -largest, largest), 0, 0};
}

class Engine final : public RecordingEngine<hal::FamilyEngine> {
 public:
  explicit Engine(Family family) : RecordingEngine(1), family_(family) {}

  Result<> evaluate(hal::CallId call, const FamilyInput& input, const FamilyOutput& output) override {
    bool finite = true;
    bool in_range = true;
    const auto read = [&](DeviceView<const double> view, Index i, double otherwise) {
      const double value = view.empty() ? otherwise : *view.address(i, 0);
      finite = finite && std::isfinite(value);
      return std::isfinite(value) ? value : otherwise;
    };
    const auto write = [&](DeviceView<double> view, Index i, double value) {
      if (view.empty()) return;
      finite = finite && std::isfinite(value);
      *view.address(i, 0) = value;
    };
    LongSum deviance;
    for (Index i = 0; i < input.y.rows; ++i) {
      const double y = read(input.y, i, 0);
      const double eta = read(input.eta, i, 0);
      const double prior = read(input.prior_weights, i, 1);
      in_range =
          in_range && prior >= 0 && (family_ == Family::gaussian || y >= 0) && (family_ != Family::binomial || y <= 1);
      Row row = row_of(family_, y, eta, prior, read(input.offset, i, 0));
      if (prior == 0) row = unweighted(row, eta);
      write(output.weights, i, row.weight);
      write(output.response, i, row.response);
      write(output.mean, i, row.mean);
      write(output.weight_slopes, i, row.weight_slope);
      deviance.add(row.deviance);
    }
    write(output.deviance, 0, deviance.total());
    if (!in_range || !finite) failed(call, 0, {in_range ? Errc::not_finite : Errc::invalid_argument});
    return ok();
  }

 private:
  Family family_;
};

}  // namespace

hal::Made<hal::FamilyEngine> Backend::make_family(Family family) { return std::make_unique<Engine>(family); }

}  // namespace gamhal::reference
