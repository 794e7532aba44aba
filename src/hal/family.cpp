// FamilyPlan: checks the arguments, and hands them to the backend's engine.
#include "hal/family.hpp"

#include "hal/arguments.hpp"
#include "hal/device.hpp"
#include "hal/plan_core.hpp"

namespace gamhal {
namespace {

constexpr std::array names{"FamilyPlan::evaluate"};

const char* describe_range(Family family) {
  if (family == Family::binomial) return "a response is outside [0, 1], or a prior weight is negative";
  return family == Family::poisson ? "a response or a prior weight is negative" : "a prior weight is negative";
}

}  // namespace

struct FamilyPlan::State {
  hal::PlanCore core;
  Family family;
  std::unique_ptr<hal::FamilyEngine> engine;
};

FamilyPlan::FamilyPlan(std::unique_ptr<State> state) noexcept : state_(std::move(state)) {}
FamilyPlan::FamilyPlan(FamilyPlan&&) noexcept = default;
FamilyPlan& FamilyPlan::operator=(FamilyPlan&&) noexcept = default;
FamilyPlan::~FamilyPlan() = default;

Result<FamilyPlan> FamilyPlan::create(Device& device, Family family) noexcept {
  return hal::public_call("FamilyPlan::create", [&]() -> Result<FamilyPlan> {
    GAMHAL_TRY(auto* backend, hal::backend_of(device));
    if (family != Family::gaussian && family != Family::binomial && family != Family::poisson) {
      return hal::invalid("family is none of gaussian, binomial and poisson");
    }
    GAMHAL_TRY(auto engine, backend->make_family(family));
    return FamilyPlan(std::make_unique<State>(State{{device.backend(), 1, names}, family, std::move(engine)}));
  });
}

Result<> FamilyPlan::evaluate(const FamilyInput& input, const FamilyOutput& output) noexcept {
  return hal::plan_call(names[0], state_, [&](State& state) -> Result<> {
    FamilyInput in = input;
    FamilyOutput out = output;
    const hal::Shape column{in.y.rows, 1};
    auto views = state.core.arguments();
    GAMHAL_TRY(views.required("y", in.y, column));
    GAMHAL_TRY(views.required("eta", in.eta, column));
    GAMHAL_TRY(views.optional("prior_weights", in.prior_weights, column));
    GAMHAL_TRY(views.optional("offset", in.offset, column));
    GAMHAL_TRY(views.optional("weights", out.weights, column));
    GAMHAL_TRY(views.optional("response", out.response, column));
    GAMHAL_TRY(views.optional("deviance", out.deviance, {1, 1}));
    GAMHAL_TRY(views.optional("mean", out.mean, column));
    GAMHAL_TRY(views.optional("weight_slopes", out.weight_slopes, column));
    const hal::CallId call = state.core.next_call(0);
    return column.empty() ? hal::write_zeros(state.core.backend(), out.deviance)
                          : state.engine->evaluate(call, in, out);
  });
}

Result<> FamilyPlan::check() noexcept {
  constexpr const char* name = "FamilyPlan::check";
  if (!state_) return hal::moved_from_plan(name);
  return hal::without_exceptions([&] {
    Result<> result = state_->core.check(name, state_->engine.get());
    if (!result && result.error().code == Errc::invalid_argument && result.error().call != no_index) {
      result.assume_error().detail = describe_range(state_->family);
    }
    return result;
  });
}

}  // namespace gamhal
