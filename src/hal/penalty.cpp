// PenaltyPlan: checks and packs the blocks, and hands each call to the backend's engine.
#include "hal/penalty.hpp"

#include <algorithm>
#include <cmath>

#include "gamhal/penalty.hpp"
#include "hal/arguments.hpp"
#include "hal/device.hpp"
#include "hal/plan_core.hpp"

namespace gamhal {
namespace {

enum Operation : std::uint8_t { op_hessian, op_traces, op_edf };
constexpr std::array names{"PenaltyPlan::hessian", "PenaltyPlan::traces", "PenaltyPlan::edf"};

Result<> append(hal::PackedPenalties& packed, const PenaltyBlock& block) {
  const std::string name = "blocks[" + std::to_string(packed.blocks.size()) + "]";
  const bool diagonal = hal::given(block.diagonal);
  if (diagonal && hal::given(block.matrix)) return hal::invalid(name + " has both a matrix and a diagonal");
  const HostView<const double> values = diagonal ? block.diagonal : block.matrix;
  const Index size = values.rows;
  const hal::PackedPenalties::Block place{block.first, size, std::ssize(packed.values), diagonal};
  GAMHAL_TRY(hal::check_host_view(name.c_str(), values));
  GAMHAL_TRY(hal::check_shape(name.c_str(), hal::shape_of(values), {size, place.stored_cols()}));
  if (block.first < 0 || block.first > packed.p - size) {
    return hal::invalid(name + " is " + hal::to_string({size, size}) + " and starts at " + std::to_string(block.first) +
                        ", so it does not lie within " + hal::to_string({packed.p, packed.p}));
  }
  packed.blocks.push_back(place);
  for (Index j = 0; j < place.stored_cols(); ++j) {
    for (Index i = 0; i < size; ++i) {
      packed.values.push_back(values(std::max(i, j), std::min(i, j)));
      if (!std::isfinite(packed.values.back())) return Error{.code = Errc::not_finite, .detail = name};
    }
  }
  return ok();
}

}  // namespace

struct PenaltyPlan::State {
  hal::PlanCore core;
  hal::Shape square;
  Index penalties;
  std::unique_ptr<hal::PenaltyEngine> engine;  ///< Null without coefficients.
};

PenaltyPlan::PenaltyPlan(std::unique_ptr<State> state) noexcept : state_(std::move(state)) {}
PenaltyPlan::PenaltyPlan(PenaltyPlan&&) noexcept = default;
PenaltyPlan& PenaltyPlan::operator=(PenaltyPlan&&) noexcept = default;
PenaltyPlan::~PenaltyPlan() = default;

Result<PenaltyPlan> PenaltyPlan::create(Device& device, Index p, std::span<const PenaltyBlock> blocks) noexcept {
  return hal::public_call("PenaltyPlan::create", [&]() -> Result<PenaltyPlan> {
    GAMHAL_TRY(auto* backend, hal::backend_of(device));
    GAMHAL_TRY(hal::dense_bytes({p, p}, sizeof(double)));
    hal::PackedPenalties packed{p, {}, {}};
    for (const PenaltyBlock& block : blocks) {
      GAMHAL_TRY(append(packed, block));
    }
    auto state = std::make_unique<State>(State{{device.backend(), 1, names}, {p, p}, std::ssize(blocks), nullptr});
    if (p > 0) {
      GAMHAL_TRY(state->engine, backend->make_penalty(std::move(packed)));
    }
    return PenaltyPlan(std::move(state));
  });
}

Result<> PenaltyPlan::hessian(DeviceView<const double> xtwx, DeviceView<const double> lambda,
                              DeviceView<double> out) noexcept {
  return hal::plan_call(names[op_hessian], state_, [&](State& state) -> Result<> {
    auto views = state.core.arguments();
    GAMHAL_TRY(views.required("lambda", lambda, {state.penalties, 1}));
    GAMHAL_TRY(views.required("xtwx", xtwx, state.square));
    GAMHAL_TRY(views.required("out", out, state.square, "xtwx"));
    const hal::CallId call = state.core.next_call(op_hessian);
    return state.engine ? state.engine->hessian(call, xtwx, lambda, out) : ok();
  });
}

Result<> PenaltyPlan::traces(DeviceView<const double> inverse, DeviceView<double> out) noexcept {
  return hal::plan_call(names[op_traces], state_, [&](State& state) -> Result<> {
    auto views = state.core.arguments();
    GAMHAL_TRY(views.required("inverse", inverse, state.square));
    GAMHAL_TRY(views.required("out", out, {state.penalties, 1}));
    const hal::CallId call = state.core.next_call(op_traces);
    if (inverse.empty() || out.empty()) return hal::write_zeros(state.core.backend(), out);
    return state.engine->traces(call, inverse, out);
  });
}

Result<> PenaltyPlan::edf(DeviceView<const double> inverse, DeviceView<const double> xtwx,
                          DeviceView<double> out) noexcept {
  return hal::plan_call(names[op_edf], state_, [&](State& state) -> Result<> {
    auto views = state.core.arguments();
    GAMHAL_TRY(views.required("inverse", inverse, state.square));
    GAMHAL_TRY(views.required("xtwx", xtwx, state.square));
    GAMHAL_TRY(views.required("out", out, {state.square.rows, 1}));
    const hal::CallId call = state.core.next_call(op_edf);
    return state.engine ? state.engine->edf(call, inverse, xtwx, out) : ok();
  });
}

Result<> PenaltyPlan::check() noexcept {
  constexpr const char* name = "PenaltyPlan::check";
  if (!state_) return hal::moved_from_plan(name);
  return state_->core.check(name, state_->engine.get());
}

}  // namespace gamhal
