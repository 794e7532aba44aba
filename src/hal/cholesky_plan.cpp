// CholeskyPlan: checks the arguments, and hands them to the backend's engine.
#include <array>
#include <type_traits>

#include "gamhal/cholesky.hpp"
#include "hal/arguments.hpp"
#include "hal/cholesky.hpp"
#include "hal/device.hpp"
#include "hal/plan_core.hpp"
#include "hal/validate.hpp"

namespace gamhal {
namespace {

enum Operation : std::uint8_t {
  op_factor,
  op_in_place,
  op_solve,
  op_logdet,
  op_factor_and_solve,
  op_lower,
  op_inverse,
  op_solve_lower,
  op_condition
};
constexpr std::array names{
    "CholeskyPlan::factor",  "CholeskyPlan::factor_in_place",  "CholeskyPlan::solve",
    "CholeskyPlan::logdet",  "CholeskyPlan::factor_and_solve", "CholeskyPlan::lower",
    "CholeskyPlan::inverse", "CholeskyPlan::solve_lower",      "CholeskyPlan::reciprocal_condition"};

}  // namespace

template <class T>
struct [[gnu::visibility("hidden")]] CholeskyPlan<T>::State {
  hal::PlanCore core;
  hal::Shape shape;
  std::unique_ptr<hal::CholeskyEngine<T>> engine;  ///< Null for an empty batch.
  bool factored = false;

  [[nodiscard]] hal::Shape per_member() const { return {shape.batch, 1, 1}; }

  Result<hal::CholeskySolve<T>> system(hal::Arguments& views, DeviceView<const T> b, DeviceView<T> x) const {
    GAMHAL_TRY(hal::check_system(shape, hal::shape_of(b)));
    GAMHAL_TRY(views.required("b", b, hal::shape_of(b)));
    GAMHAL_TRY(views.required("x", x, hal::shape_of(b), "b"));
    return hal::CholeskySolve<T>{.b = b, .x = x};
  }

  /// The log-determinant of a 0 × 0 matrix is 0.
  Result<> empty_logdets(DeviceView<double> out) const { return hal::write_zeros(core.backend(), out); }

  Result<> factor(hal::CallId call, const hal::SymmetricInput<T>& input, const hal::CholeskySolve<T>& then) {
    factored = false;
    GAMHAL_TRY(engine ? engine->factor(call, input, then) : empty_logdets(then.logdet));
    factored = true;
    return ok();
  }

  [[nodiscard]] Result<> need_factor() const {
    return factored ? ok() : hal::invalid("the plan holds no factor yet; call factor first");
  }

  Result<> solve(Operation operation, const hal::CholeskySolve<T>& work) {
    GAMHAL_TRY(need_factor());
    const hal::CallId call = core.next_call(operation);
    return engine ? engine->solve(call, work) : empty_logdets(work.logdet);
  }
};

template <class T>
CholeskyPlan<T>::CholeskyPlan(std::unique_ptr<State> state) noexcept : state_(std::move(state)) {}
template <class T>
CholeskyPlan<T>::CholeskyPlan(CholeskyPlan&&) noexcept = default;
template <class T>
CholeskyPlan<T>& CholeskyPlan<T>::operator=(CholeskyPlan&&) noexcept = default;
template <class T>
CholeskyPlan<T>::~CholeskyPlan() = default;

template <class T>
Result<CholeskyPlan<T>> CholeskyPlan<T>::create(Device& device, Index n, const CholeskyOptions& options) noexcept {
  return hal::public_call("CholeskyPlan::create", [&]() -> Result<CholeskyPlan> {
    GAMHAL_TRY(auto* backend, hal::backend_of(device));
    const hal::Shape shape{n, n, options.batch};
    GAMHAL_TRY(hal::dense_bytes(shape, sizeof(T)));
    GAMHAL_TRY(hal::check_accuracy(options.accuracy, std::is_same_v<T, float>));
    auto state = std::make_unique<State>(State{{device.backend(), options.batch, names}, shape, nullptr});
    if (!shape.empty()) {
      GAMHAL_TRY(state->engine, backend->make_cholesky({n, options.batch, options.accuracy}, T{}));
    }
    return CholeskyPlan(std::move(state));
  });
}

template <class T>
Result<> CholeskyPlan<T>::factor(DeviceView<const T> a) noexcept {
  return hal::plan_call(names[op_factor], state_, [&](State& state) -> Result<> {
    GAMHAL_TRY(state.core.arguments().required("a", a, state.shape));
    return state.factor(state.core.next_call(op_factor), {a}, {});
  });
}

template <class T>
Result<> CholeskyPlan<T>::factor_in_place(DeviceView<T> a) noexcept {
  return hal::plan_call(names[op_in_place], state_, [&](State& state) -> Result<> {
    GAMHAL_TRY(state.core.arguments().required("a", a, state.shape));
    const hal::CallId call = state.core.next_call(op_in_place);
    GAMHAL_TRY(state.factor(call, {a}, {}));
    return state.engine ? state.engine->lower(call, a, false) : ok();
  });
}

template <class T>
Result<> CholeskyPlan<T>::solve(DeviceView<const T> b, DeviceView<T> x) noexcept {
  return hal::plan_call(names[op_solve], state_, [&](State& state) -> Result<> {
    auto views = state.core.arguments();
    GAMHAL_TRY(const auto work, state.system(views, b, x));
    return state.solve(op_solve, work);
  });
}

template <class T>
Result<> CholeskyPlan<T>::solve_lower(DeviceView<const T> b, DeviceView<T> x, Transpose transpose) noexcept {
  return hal::plan_call(names[op_solve_lower], state_, [&](State& state) -> Result<> {
    GAMHAL_TRY(hal::check_transpose(transpose));
    auto views = state.core.arguments();
    GAMHAL_TRY(auto work, state.system(views, b, x));
    work.sweeps = {.forward = transpose == Transpose::no, .back = transpose == Transpose::yes};
    return state.solve(op_solve_lower, work);
  });
}

template <class T>
Result<> CholeskyPlan<T>::logdet(DeviceView<double> out) noexcept {
  return hal::plan_call(names[op_logdet], state_, [&](State& state) -> Result<> {
    GAMHAL_TRY(state.core.arguments().required("logdet", out, state.per_member()));
    return state.solve(op_logdet, {.logdet = out});
  });
}

template <class T>
Result<> CholeskyPlan<T>::factor_and_solve(DeviceView<const T> a, DeviceView<const T> b, DeviceView<T> x,
                                           DeviceView<double> logdet) noexcept {
  return hal::CholeskyPlanAccess<T>::factor_and_solve(*this, {a}, b, x, logdet);
}

template <class T>
Result<> hal::CholeskyPlanAccess<T>::factor_and_solve(CholeskyPlan<T>& plan, SymmetricInput<T> input,
                                                      DeviceView<const T> b, DeviceView<T> x,
                                                      DeviceView<double> logdet) {
  using State = typename CholeskyPlan<T>::State;
  if (logdet.empty()) logdet = {};  // This call's contract lets any empty view decline it.
  return hal::plan_call(names[op_factor_and_solve], plan.state_, [&](State& state) -> Result<> {
    auto views = state.core.arguments();
    GAMHAL_TRY(views.required("a", input.a, state.shape));
    GAMHAL_TRY(auto work, state.system(views, b, x));
    GAMHAL_TRY(views.optional("logdet", logdet, state.per_member()));
    work.logdet = logdet;
    return state.factor(state.core.next_call(op_factor_and_solve), input, work);
  });
}

template <class T>
Result<> CholeskyPlan<T>::lower(DeviceView<T> out) noexcept {
  return hal::plan_call(names[op_lower], state_, [&](State& state) -> Result<> {
    GAMHAL_TRY(state.core.arguments().required("out", out, state.shape));
    GAMHAL_TRY(state.need_factor());
    const hal::CallId call = state.core.next_call(op_lower);
    return state.engine ? state.engine->lower(call, out, true) : ok();
  });
}

template <class T>
Result<> CholeskyPlan<T>::inverse(DeviceView<T> out) noexcept {
  return hal::plan_call(names[op_inverse], state_, [&](State& state) -> Result<> {
    GAMHAL_TRY(state.core.arguments().required("out", out, state.shape));
    GAMHAL_TRY(state.need_factor());
    const hal::CallId call = state.core.next_call(op_inverse);
    return state.engine ? state.engine->inverse(call, out) : ok();
  });
}

template <class T>
Result<> CholeskyPlan<T>::reciprocal_condition(DeviceView<double> out) noexcept {
  return hal::plan_call(names[op_condition], state_, [&](State& state) -> Result<> {
    GAMHAL_TRY(state.core.arguments().required("out", out, state.per_member()));
    GAMHAL_TRY(state.need_factor());
    const hal::CallId call = state.core.next_call(op_condition);
    return state.engine ? state.engine->reciprocal_condition(call, out)
                        : hal::write_constant(state.core.backend(), out, 1);
  });
}

template <class T>
Result<> CholeskyPlan<T>::check() noexcept {
  constexpr const char* name = "CholeskyPlan::check";
  if (!state_) return hal::moved_from_plan(name);
  return state_->core.check(name, state_->engine.get());
}

template <class T>
Result<std::vector<MemberStatus>> CholeskyPlan<T>::member_status() noexcept {
  return hal::plan_call("CholeskyPlan::member_status", state_, [](State& state) -> Result<std::vector<MemberStatus>> {
    GAMHAL_TRY(state.need_factor());
    return state.core.member_status(state.engine.get());
  });
}

template class CholeskyPlan<float>;
template class CholeskyPlan<double>;
template struct hal::CholeskyPlanAccess<float>;
template struct hal::CholeskyPlanAccess<double>;

}  // namespace gamhal
