// FamilyPlan: checks the arguments, and hands them to the backend's engine.
#include "hal/family.hpp"

#include "hal/arguments.hpp"
#include "hal/device.hpp"
#include "hal/plan_core.hpp"

namespace gamhal {
namespace {

constexpr std::array names{"FamilyPlan::evaluate"};

struct Traits {
  Distribution variance;
  Link link;
  double power;
  const char* out_of_range;
};

constexpr const char* not_a_share = "a response is outside [0, 1], or a prior weight is negative";
constexpr const char* negative = "a response or a prior weight is negative";
constexpr const char* not_positive = "a response is not positive, or a prior weight is negative";

/// In the order of Distribution.
constexpr std::array<Traits, 9> all_traits{{
    {Distribution::gaussian, Link::identity, 0, "a prior weight is negative"},
    {Distribution::binomial, Link::logit, 0, not_a_share},
    {Distribution::poisson, Link::log, 1, negative},
    {Distribution::gamma, Link::inverse, 2, not_positive},
    {Distribution::inverse_gaussian, Link::inverse_square, 3, not_positive},
    {Distribution::negative_binomial, Link::log, 0, negative},
    {Distribution::binomial, Link::logit, 0, not_a_share},
    {Distribution::poisson, Link::log, 1, negative},
    {Distribution::tweedie, Link::log, 0, negative},
}};

const Traits& traits_of(Distribution distribution) { return all_traits[static_cast<std::size_t>(distribution)]; }

bool is_positive(double value) { return value > 0 && std::isfinite(value); }

Result<hal::FamilyForm> form_of(const FamilySpec& family) {
  if (static_cast<std::size_t>(family.distribution) >= all_traits.size()) return hal::invalid("unknown distribution");
  const Traits& traits = traits_of(family.distribution);
  const Link link = family.link.value_or(traits.link);
  if (link < Link::identity || link > Link::inverse_square) return hal::invalid("unknown link");
  if (family.distribution != Distribution::negative_binomial) {
    if (family.theta) return hal::invalid("only the negative binomial has a theta");
  } else if (!is_positive(family.theta.value_or(0))) {
    return hal::invalid("the negative binomial needs a positive, finite theta");
  }
  if (family.distribution != Distribution::tweedie) {
    if (family.power) return hal::invalid("only the Tweedie distribution has a power");
  } else if (const double power = family.power.value_or(0); !(power > 1) || power >= 2) {
    return hal::invalid("the Tweedie distribution needs a power above 1 and below 2");
  }
  return hal::FamilyForm{traits.variance, link, family.theta.value_or(family.power.value_or(traits.power))};
}

Result<> check_choices(Distribution distribution, const FamilyInput& in, const FamilyOutput& out) {
  if (in.information != Information::expected && in.information != Information::observed) {
    return hal::invalid("information is neither expected nor observed");
  }
  if (in.information == Information::observed && hal::given(out.response)) {
    return hal::invalid("observed weights have no working response; use the scores");
  }
  if (!is_positive(in.scale)) return hal::invalid("scale must be positive and finite");
  if (distribution >= Distribution::quasi_binomial && hal::given(out.saturated)) {
    return hal::invalid("a quasi or Tweedie family has no saturated likelihood here");
  }
  const bool has_scale = distribution != Distribution::binomial && distribution != Distribution::poisson &&
                         distribution != Distribution::negative_binomial;
  return has_scale || in.scale == 1 ? ok() : hal::invalid("the scale of this distribution is 1");
}

}  // namespace

struct FamilyPlan::State {
  hal::PlanCore core;
  Distribution distribution;
  hal::FamilyForm form;
  std::unique_ptr<hal::FamilyEngine> engine;
};

FamilyPlan::FamilyPlan(std::unique_ptr<State> state) noexcept : state_(std::move(state)) {}
FamilyPlan::FamilyPlan(FamilyPlan&&) noexcept = default;
FamilyPlan& FamilyPlan::operator=(FamilyPlan&&) noexcept = default;
FamilyPlan::~FamilyPlan() = default;

Result<FamilyPlan> FamilyPlan::create(Device& device, Family family) noexcept {
  return hal::public_call("FamilyPlan::create", [&]() -> Result<FamilyPlan> {
    if (family == Family::gaussian) return create(device, FamilySpec{Distribution::gaussian});
    if (family == Family::binomial) return create(device, FamilySpec{Distribution::binomial});
    if (family == Family::poisson) return create(device, FamilySpec{Distribution::poisson});
    return hal::invalid("family is none of gaussian, binomial and poisson");
  });
}

Result<FamilyPlan> FamilyPlan::create(Device& device, const FamilySpec& family) noexcept {
  return hal::public_call("FamilyPlan::create", [&]() -> Result<FamilyPlan> {
    GAMHAL_TRY(auto* backend, hal::backend_of(device));
    GAMHAL_TRY(const auto form, form_of(family));
    GAMHAL_TRY(auto engine, backend->make_family());
    return FamilyPlan(
        std::make_unique<State>(State{{device.backend(), 1, names}, family.distribution, form, std::move(engine)}));
  });
}

Link FamilyPlan::link() const noexcept { return state_ ? state_->form.link : Link::identity; }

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
    for (const auto& [name, view] : {std::pair{"weights", &out.weights},
                                     {"response", &out.response},
                                     {"mean", &out.mean},
                                     {"weight_slopes", &out.weight_slopes},
                                     {"scores", &out.scores},
                                     {"mean_slopes", &out.mean_slopes},
                                     {"start", &out.start}}) {
      GAMHAL_TRY(views.optional(name, *view, column));
    }
    const std::array sums{std::pair{"deviance", &out.deviance}, std::pair{"pearson", &out.pearson},
                          std::pair{"skew", &out.skew}, std::pair{"saturated", &out.saturated},
                          std::pair{"observations", &out.observations}};
    for (const auto& [name, view] : sums) {
      GAMHAL_TRY(views.optional(name, *view, {1, 1}));
    }
    GAMHAL_TRY(check_choices(state.distribution, in, out));
    const hal::CallId call = state.core.next_call(0);
    hal::FamilyForm form = state.form;
    form.observed = in.information == Information::observed;
    form.scale = in.scale;
    if (!column.empty()) return state.engine->evaluate(call, form, in, out);
    for (const auto& sum : sums) {
      GAMHAL_TRY(hal::write_zeros(state.core.backend(), *sum.second));
    }
    return ok();
  });
}

Result<> FamilyPlan::check() noexcept {
  constexpr const char* name = "FamilyPlan::check";
  if (!state_) return hal::moved_from_plan(name);
  return hal::without_exceptions([&] {
    Result<> result = state_->core.check(name, state_->engine.get());
    if (!result && result.error().code == Errc::invalid_argument && result.error().call != no_index) {
      result.assume_error().detail = traits_of(state_->distribution).out_of_range;
    }
    return result;
  });
}

}  // namespace gamhal
