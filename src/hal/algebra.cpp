// AlgebraPlan: checks the arguments, and hands them to the backend's engine.
#include "hal/algebra.hpp"

#include "hal/device.hpp"
#include "hal/plan_core.hpp"

namespace gamhal {
namespace {

using Input = DeviceView<const double>;
using Output = DeviceView<double>;

enum Operation : std::uint8_t { op_multiply, op_combine, op_dots };
constexpr std::array names{"AlgebraPlan::multiply", "AlgebraPlan::combine", "AlgebraPlan::dots"};

/// Checks an optional operand, and gives it the output's shape.
Result<> repeat(hal::Arguments& views, const char* name, Input& view, Output out) {
  if (!hal::given(view)) return ok();
  GAMHAL_TRY(views.required(name, view, {view.rows == 1 ? 1 : out.rows, view.cols == 1 ? 1 : out.cols}));
  view = {view.data, out.rows, out.cols, view.rows == 1 ? 0 : view.row_stride, view.cols == 1 ? 0 : view.col_stride};
  return ok();
}

}  // namespace

struct AlgebraPlan::State {
  hal::PlanCore core;
  std::unique_ptr<hal::AlgebraEngine> engine;
};

AlgebraPlan::AlgebraPlan(std::unique_ptr<State> state) noexcept : state_(std::move(state)) {}
AlgebraPlan::AlgebraPlan(AlgebraPlan&&) noexcept = default;
AlgebraPlan& AlgebraPlan::operator=(AlgebraPlan&&) noexcept = default;
AlgebraPlan::~AlgebraPlan() = default;

Result<AlgebraPlan> AlgebraPlan::create(Device& device) noexcept {
  return hal::public_call("AlgebraPlan::create", [&]() -> Result<AlgebraPlan> {
    GAMHAL_TRY(auto* backend, hal::backend_of(device));
    GAMHAL_TRY(auto engine, backend->make_algebra());
    return AlgebraPlan(std::make_unique<State>(State{{device.backend(), 1, names}, std::move(engine)}));
  });
}

Result<> AlgebraPlan::multiply(Input a, Input b, Output out, const ProductOptions& options) noexcept {
  return hal::plan_call(names[op_multiply], state_, [&](State& state) -> Result<> {
    auto views = state.core.arguments();
    GAMHAL_TRY(views.required("a", a, {a.rows, a.cols}));
    GAMHAL_TRY(views.required("b", b, {a.cols, b.cols}));
    GAMHAL_TRY(views.required("out", out, {a.rows, b.cols}));
    const hal::CallId call = state.core.next_call(op_multiply);
    if (out.empty()) return ok();
    if (!a.empty()) return state.engine->multiply(call, a, b, out, options);
    return options.accumulate ? ok() : state.engine->combine(call, {.alpha = 0}, out);
  });
}

Result<> AlgebraPlan::combine(const Combination& terms, Output out) noexcept {
  return hal::plan_call(names[op_combine], state_, [&](State& state) -> Result<> {
    Combination whole = terms;
    auto views = state.core.arguments();
    GAMHAL_TRY(repeat(views, "a", whole.a, out));
    GAMHAL_TRY(repeat(views, "b", whole.b, out));
    GAMHAL_TRY(repeat(views, "c", whole.c, out));
    GAMHAL_TRY(views.required("out", out, {out.rows, out.cols}, terms.c.data == out.data ? "c" : "a"));
    const hal::CallId call = state.core.next_call(op_combine);
    return out.empty() ? ok() : state.engine->combine(call, whole, out);
  });
}

Result<> AlgebraPlan::dots(Input a, Input b, Output out) noexcept {
  return hal::plan_call(names[op_dots], state_, [&](State& state) -> Result<> {
    auto views = state.core.arguments();
    GAMHAL_TRY(views.required("a", a, {a.rows, a.cols}));
    GAMHAL_TRY(views.optional("b", b, {a.rows, a.cols}));
    GAMHAL_TRY(views.required("out", out, {a.cols, 1}));
    const hal::CallId call = state.core.next_call(op_dots);
    if (out.empty()) return ok();
    return a.empty() ? state.engine->combine(call, {.alpha = 0}, out) : state.engine->dots(call, a, b, out);
  });
}

Result<> AlgebraPlan::check() noexcept {
  constexpr const char* name = "AlgebraPlan::check";
  if (!state_) return hal::moved_from_plan(name);
  return state_->core.check(name, state_->engine.get());
}

}  // namespace gamhal
