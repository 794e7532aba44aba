#include <cmath>

#include "cpu_reference/backend.hpp"
#include "cpu_reference/common.hpp"
#include "hal/family.hpp"

namespace gamhal::reference {
namespace {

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
  if (family == Family::gaussian) return {eta, y - eta, 1, 0, (y - eta) * (y - eta)};
  if (family == Family::poisson) {
    const double mean = std::exp(eta);
    return {mean, y - mean, mean, mean, 2 * ((y > 0 ? y * (std::log(y) - eta) : 0) - (y - mean))};
  }
  const double mean = 1 / (1 + std::exp(-eta));
  const double rest = 1 / (1 + std::exp(eta));
  return {mean, y * rest - (1 - y) * mean, mean * rest, mean * rest * (rest - mean),
          2 * (x_log_x(y) + x_log_x(1 - y) + y * softplus(-eta) + (1 - y) * softplus(eta))};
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
    long double deviance = 0;
    for (Index i = 0; i < input.y.rows; ++i) {
      const double y = read(input.y, i, 0);
      const double eta = read(input.eta, i, 0);
      const double prior = read(input.prior_weights, i, 1);
      in_range =
          in_range && prior >= 0 && (family_ == Family::gaussian || y >= 0) && (family_ != Family::binomial || y <= 1);
      const Point point = point_of(family_, y, eta + read(input.offset, i, 0));
      const double variance = std::max(point.variance, least_variance);
      write(output.weights, i, prior * variance);
      write(output.response, i, eta + point.residual / variance);
      write(output.mean, i, point.mean);
      write(output.weight_slopes, i, prior * point.variance_slope);
      deviance += prior * point.deviance;
    }
    write(output.deviance, 0, static_cast<double>(deviance));
    if (!in_range || !finite) failed(call, 0, {in_range ? Errc::not_finite : Errc::invalid_argument});
    return ok();
  }

 private:
  Family family_;
};

}  // namespace

hal::Made<hal::FamilyEngine> Backend::make_family(Family family) { return std::make_unique<Engine>(family); }

}  // namespace gamhal::reference
