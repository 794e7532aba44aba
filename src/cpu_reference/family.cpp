#include <cmath>

#include "cpu_reference/backend.hpp"
#include "cpu_reference/common.hpp"
#include "cpu_reference/long_sum.hpp"
#include "hal/family.hpp"

namespace gamhal::reference {
namespace {

class Engine final : public RecordingEngine<hal::FamilyEngine> {
 public:
  Engine() : RecordingEngine(1) {}

  Result<> evaluate(hal::CallId call, const hal::FamilyForm& form, const FamilyInput& input,
                    const FamilyOutput& output) override {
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
    LongSum pearson;
    LongSum skew;
    LongSum saturated;
    double observations = 0;
    for (Index i = 0; i < input.y.rows; ++i) {
      const double y = read(input.y, i, 1);
      const double eta = read(input.eta, i, 0);
      const double prior = read(input.prior_weights, i, 1);
      const double offset = read(input.offset, i, 0);
      in_range = in_range && prior >= 0 && hal::in_range(form, y);
      const hal::FamilyRow row = hal::family_row(form, y, eta, prior, offset);
      write(output.weights, i, row.weight);
      write(output.response, i, row.response);
      write(output.mean, i, row.mean);
      write(output.weight_slopes, i, row.weight_slope);
      write(output.scores, i, row.score);
      write(output.mean_slopes, i, row.mean_slope);
      if (!output.start.empty()) write(output.start, i, hal::starting_predictor(form, y, prior) - offset);
      deviance.add(row.deviance);
      pearson.add(row.pearson);
      skew.add(row.skew);
      if (!output.saturated.empty() && prior > 0) saturated.add(hal::saturated_likelihood(form, y, prior));
      observations += prior > 0 ? 1 : 0;
    }
    write(output.deviance, 0, deviance.total());
    write(output.pearson, 0, pearson.total());
    write(output.skew, 0, skew.total());
    write(output.saturated, 0, saturated.total());
    write(output.observations, 0, observations);
    if (!in_range || !finite) failed(call, 0, {in_range ? Errc::not_finite : Errc::invalid_argument});
    return ok();
  }
};

}  // namespace

hal::Made<hal::FamilyEngine> Backend::make_family() { return std::make_unique<Engine>(); }

}  // namespace gamhal::reference
