// FamilySpec and FamilyPlan.
#include "c_abi/plan_call.hpp"
#include "c_abi/structs.hpp"

using namespace gamhal;
using namespace gamhal::c_abi;

static_assert(GAMHAL_POISSON == static_cast<int>(Family::poisson));
static_assert(GAMHAL_TWEEDIE == static_cast<int>(Distribution::tweedie));
static_assert(GAMHAL_LINK_INVERSE_SQUARE == static_cast<int>(Link::inverse_square) + 1);

FamilySpec gamhal::c_abi::family_of(const gamhal_family_spec* family) {
  const auto given = read_struct("family", family);
  FamilySpec spec{narrowed("distribution", given.distribution, Distribution::tweedie)};
  const int link = narrowed("link", given.link, int{GAMHAL_LINK_INVERSE_SQUARE});
  if (link != GAMHAL_LINK_DEFAULT) spec.link = static_cast<Link>(link - 1);
  if (given.theta != 0) spec.theta = given.theta;
  if (given.power != 0) spec.power = given.power;
  return spec;
}

namespace {

gamhal_status evaluate(const char* function, gamhal_plan* plan, const gamhal_family_arguments* arguments,
                       const gamhal_family_extras* extras) {
  return plan_call<FamilyPlan>(function, plan, [&](auto& held, Operands& o) {
    const auto a = read_struct("arguments", &required("arguments", arguments));
    const auto e = read_struct("extras", extras);
    return held.evaluate({o.in("y", a.y), o.in("eta", a.eta), o.optional_in("prior_weights", a.prior_weights),
                          o.optional_in("offset", a.offset),
                          e.observed != 0 ? Information::observed : Information::expected, e.scale != 0 ? e.scale : 1},
                         {o.optional_out("weights", a.weights), o.optional_out("response", a.response),
                          o.optional_out("deviance", a.deviance), o.optional_out("mean", a.mean),
                          o.optional_out("weight_slopes", a.weight_slopes), o.optional_out("scores", e.scores),
                          o.optional_out("mean_slopes", e.mean_slopes), o.optional_out("start", e.start),
                          o.optional_out("pearson", e.pearson), o.optional_out("skew", e.skew),
                          o.optional_out("saturated", e.saturated), o.optional_out("observations", e.observations)});
  });
}

}  // namespace

gamhal_status gamhal_family_plan_create(gamhal_device* device, int32_t family, gamhal_plan** out) {
  return create(__func__, out, [&] {
    return make_plan(device,
                     [&](Device& on) { return FamilyPlan::create(on, narrowed("family", family, Family::poisson)); });
  });
}

gamhal_status gamhal_family_plan_create_from_spec(gamhal_device* device, const gamhal_family_spec* family,
                                                  gamhal_plan** out) {
  return create(__func__, out, [&] {
    return make_plan(device, [&](Device& on) { return FamilyPlan::create(on, family_of(family)); });
  });
}

gamhal_status gamhal_family_plan_link(gamhal_plan* plan, int64_t* out) {
  return plan_call<FamilyPlan>(__func__, plan, [&](auto& held, Operands&) {
    required("out", out) = static_cast<int>(held.link()) + 1;
    return ok();
  });
}

gamhal_status gamhal_family_plan_evaluate(gamhal_plan* plan, const gamhal_family_arguments* arguments) {
  return evaluate(__func__, plan, arguments, nullptr);
}

gamhal_status gamhal_family_plan_evaluate_with(gamhal_plan* plan, const gamhal_family_arguments* arguments,
                                               const gamhal_family_extras* extras) {
  return evaluate(__func__, plan, arguments, extras);
}
