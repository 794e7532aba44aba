// ModelMatrixPlan: checks the arguments, and hands them to the backend's engine.
#include "hal/model_matrix.hpp"

#include "hal/arguments.hpp"
#include "hal/device.hpp"
#include "hal/plan_core.hpp"

namespace gamhal {
namespace {

enum Operation : std::uint8_t { op_gram, op_multiply, op_transposed, op_leverages };
constexpr std::array names{"ModelMatrixPlan::gram", "ModelMatrixPlan::multiply", "ModelMatrixPlan::multiply_transposed",
                           "ModelMatrixPlan::leverages"};

}  // namespace

struct ModelMatrixPlan::State {
  hal::PlanCore core;
  Index max_rows;
  Index p;
  std::unique_ptr<hal::ModelMatrixEngine> engine;  ///< Null if every X is empty.

  /// Starts the checks of a call with that of X.
  Result<hal::Arguments> arguments(DeviceView<const double>& x) const {
    auto views = core.arguments();
    GAMHAL_TRY(views.required("x", x, {x.rows, p}));
    if (x.rows > max_rows) {
      return hal::invalid("x is " + hal::to_string(hal::shape_of(x)) + ", but the plan was made for at most " +
                          hal::to_string({max_rows, p}));
    }
    return views;
  }

  Result<> multiply(Operation operation, DeviceView<const double> a, DeviceView<const double> weights,
                    DeviceView<const double> b, DeviceView<double> out) {
    const hal::CallId call = core.next_call(operation);
    if (a.empty() || out.empty()) return hal::write_zeros(core.backend(), out);
    return engine->multiply(call, hal::canonical(a), weights, b, out);
  }
};

ModelMatrixPlan::ModelMatrixPlan(std::unique_ptr<State> state) noexcept : state_(std::move(state)) {}
ModelMatrixPlan::ModelMatrixPlan(ModelMatrixPlan&&) noexcept = default;
ModelMatrixPlan& ModelMatrixPlan::operator=(ModelMatrixPlan&&) noexcept = default;
ModelMatrixPlan::~ModelMatrixPlan() = default;

Result<ModelMatrixPlan> ModelMatrixPlan::create(Device& device, Index max_rows, Index p) noexcept {
  return hal::public_call("ModelMatrixPlan::create", [&]() -> Result<ModelMatrixPlan> {
    GAMHAL_TRY(auto* backend, hal::backend_of(device));
    GAMHAL_TRY(hal::dense_bytes({max_rows, p}, sizeof(double)));
    GAMHAL_TRY(hal::dense_bytes({p, p}, sizeof(double)));
    auto state = std::make_unique<State>(State{{device.backend(), 1, names}, max_rows, p, nullptr});
    if (max_rows > 0 && p > 0) {
      GAMHAL_TRY(state->engine, backend->make_model_matrix(max_rows, p));
    }
    return ModelMatrixPlan(std::move(state));
  });
}

Result<> ModelMatrixPlan::gram(DeviceView<const double> x, const GramArguments& arguments) noexcept {
  return hal::plan_call(names[op_gram], state_, [&](State& state) -> Result<> {
    GramArguments work = arguments;
    if (hal::given(work.response) != hal::given(work.xtwz))
      return hal::invalid("give both response and xtwz, or neither");
    GAMHAL_TRY(auto views, state.arguments(x));
    GAMHAL_TRY(views.optional("weights", work.weights, {x.rows, 1}));
    GAMHAL_TRY(views.optional("response", work.response, {x.rows, 1}));
    GAMHAL_TRY(views.required("xtwx", work.xtwx, {state.p, state.p}));
    GAMHAL_TRY(views.optional("xtwz", work.xtwz, {state.p, 1}));
    const hal::CallId call = state.core.next_call(op_gram);
    if (!x.empty()) return state.engine->gram(call, x, work);
    if (work.accumulate) return ok();
    GAMHAL_TRY(hal::write_zeros(state.core.backend(), work.xtwx));
    return hal::write_zeros(state.core.backend(), work.xtwz);
  });
}

Result<> ModelMatrixPlan::multiply(DeviceView<const double> x, DeviceView<const double> b,
                                   DeviceView<double> out) noexcept {
  return hal::plan_call(names[op_multiply], state_, [&](State& state) -> Result<> {
    GAMHAL_TRY(auto views, state.arguments(x));
    GAMHAL_TRY(views.required("b", b, {state.p, b.cols}));
    GAMHAL_TRY(views.required("out", out, {x.rows, b.cols}));
    return state.multiply(op_multiply, x, {}, b, out);
  });
}

Result<> ModelMatrixPlan::multiply_transposed(DeviceView<const double> x, DeviceView<const double> r,
                                              DeviceView<double> out, DeviceView<const double> weights) noexcept {
  return hal::plan_call(names[op_transposed], state_, [&](State& state) -> Result<> {
    GAMHAL_TRY(auto views, state.arguments(x));
    GAMHAL_TRY(views.required("r", r, {x.rows, r.cols}));
    GAMHAL_TRY(views.optional("weights", weights, {x.rows, 1}));
    GAMHAL_TRY(views.required("out", out, {state.p, r.cols}));
    return state.multiply(op_transposed, x.transposed(), weights, r, out);
  });
}

Result<> ModelMatrixPlan::leverages(DeviceView<const double> x, DeviceView<const double> inverse,
                                    DeviceView<double> out) noexcept {
  return hal::plan_call(names[op_leverages], state_, [&](State& state) -> Result<> {
    GAMHAL_TRY(auto views, state.arguments(x));
    GAMHAL_TRY(views.required("inverse", inverse, {state.p, state.p}));
    GAMHAL_TRY(views.required("out", out, {x.rows, 1}));
    const hal::CallId call = state.core.next_call(op_leverages);
    return x.empty() ? hal::write_zeros(state.core.backend(), out) : state.engine->leverages(call, x, inverse, out);
  });
}

Result<> ModelMatrixPlan::check() noexcept {
  constexpr const char* name = "ModelMatrixPlan::check";
  if (!state_) return hal::moved_from_plan(name);
  return state_->core.check(name, state_->engine.get());
}

}  // namespace gamhal
