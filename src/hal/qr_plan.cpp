// QrPlan: checks the arguments, and hands them to the backend's engine.
#include <array>
#include <type_traits>

#include "gamhal/qr.hpp"
#include "hal/arguments.hpp"
#include "hal/device.hpp"
#include "hal/plan_core.hpp"
#include "hal/qr.hpp"
#include "hal/validate.hpp"

namespace gamhal {
namespace {

enum Operation : std::uint8_t { op_factor, op_apply_q, op_form_q, op_least_squares };
constexpr std::array names{"QrPlan::factor", "QrPlan::apply_q", "QrPlan::form_q", "QrPlan::least_squares"};

}  // namespace

Result<> hal::check_same_rows(const Shape& a, const char* name, const Shape& b) {
  if (b.rows == a.rows && b.batch == a.batch) return ok();
  return invalid("a is " + to_string(a) + ", but " + name + " is " + to_string(b));
}

template <class T>
struct [[gnu::visibility("hidden")]] QrPlan<T>::State {
  hal::PlanCore core;
  hal::QrShape shape;
  std::unique_ptr<hal::QrEngine<T>> engine;  ///< Null without rows or without members.
  bool factored = false;

  [[nodiscard]] hal::Shape matrix() const { return {shape.m, shape.n, shape.batch}; }
  [[nodiscard]] hal::Shape column(Index rows) const { return {rows, 1, shape.batch}; }

  [[nodiscard]] Result<> need_factor() const {
    return factored ? ok() : hal::invalid("the plan has no factor yet; call factor first");
  }

  Result<hal::QrFactors<T>> factors(hal::Arguments& views, DeviceView<const T> qr, DeviceView<const T> tau) const {
    GAMHAL_TRY(views.required("qr", qr, matrix()));
    GAMHAL_TRY(views.required("tau", tau, column(shape.reflectors())));
    GAMHAL_TRY(need_factor());
    return hal::QrFactors<T>{qr, tau};
  }

  /// An output with m rows and any number of columns.
  Result<> columns(hal::Arguments& views, const char* name, DeviceView<T>& view) const {
    GAMHAL_TRY(hal::check_same_rows(matrix(), name, hal::shape_of(view)));
    return views.required(name, view, hal::shape_of(view));
  }

  /// Without rows, the residuals are zero and nothing determines a coefficient.
  [[nodiscard]] Result<> least_squares_without_rows(const hal::LeastSquares<T>& work) const {
    if (!work.x.empty()) return hal::invalid("a is " + hal::to_string(matrix()) + ", so nothing determines x");
    return hal::write_zeros(core.backend(), work.residual_norm);
  }
};

template <class T>
QrPlan<T>::QrPlan(std::unique_ptr<State> state) noexcept : state_(std::move(state)) {}
template <class T>
QrPlan<T>::QrPlan(QrPlan&&) noexcept = default;
template <class T>
QrPlan<T>& QrPlan<T>::operator=(QrPlan&&) noexcept = default;
template <class T>
QrPlan<T>::~QrPlan() = default;

template <class T>
Result<QrPlan<T>> QrPlan<T>::create(Device& device, Index m, Index n, const QrOptions& options) noexcept {
  return hal::public_call("QrPlan::create", [&]() -> Result<QrPlan> {
    GAMHAL_TRY(auto* backend, hal::backend_of(device));
    GAMHAL_TRY(hal::dense_bytes({m, n, options.batch}, sizeof(T)));
    GAMHAL_TRY(hal::check_accuracy(options.accuracy, std::is_same_v<T, float>));
    const hal::QrShape shape{m, n, options.batch, options.accuracy};
    auto state = std::make_unique<State>(State{{device.backend(), options.batch, names}, shape, nullptr});
    if (m > 0 && options.batch > 0) {
      GAMHAL_TRY(hal::dense_bytes({m, 1, options.batch}, sizeof(T)));
      GAMHAL_TRY(state->engine, backend->make_qr(shape, T{}));
    }
    return QrPlan(std::move(state));
  });
}

template <class T>
Result<> QrPlan<T>::factor(DeviceView<T> a, DeviceView<T> tau) noexcept {
  return hal::plan_call(names[op_factor], state_, [&](State& state) -> Result<> {
    auto views = state.core.arguments();
    GAMHAL_TRY(views.required("a", a, state.matrix()));
    GAMHAL_TRY(views.required("tau", tau, state.column(state.shape.reflectors())));
    const hal::CallId call = state.core.next_call(op_factor);
    state.factored = false;
    GAMHAL_TRY(state.engine ? state.engine->factor(call, a, tau) : ok());
    state.factored = true;
    return ok();
  });
}

template <class T>
Result<> QrPlan<T>::apply_q(DeviceView<const T> qr, DeviceView<const T> tau, DeviceView<T> c,
                            Transpose transpose) noexcept {
  return hal::plan_call(names[op_apply_q], state_, [&](State& state) -> Result<> {
    auto views = state.core.arguments();
    GAMHAL_TRY(const auto factors, state.factors(views, qr, tau));
    GAMHAL_TRY(state.columns(views, "c", c));
    GAMHAL_TRY(hal::check_transpose(transpose));
    const hal::CallId call = state.core.next_call(op_apply_q);
    return c.empty() ? ok() : state.engine->apply_q(call, factors, c, transpose == Transpose::yes);
  });
}

template <class T>
Result<> QrPlan<T>::form_q(DeviceView<const T> qr, DeviceView<const T> tau, DeviceView<T> q) noexcept {
  return hal::plan_call(names[op_form_q], state_, [&](State& state) -> Result<> {
    auto views = state.core.arguments();
    GAMHAL_TRY(const auto factors, state.factors(views, qr, tau));
    GAMHAL_TRY(state.columns(views, "q", q));
    if (q.cols > q.rows) return hal::invalid("q is " + hal::to_string(hal::shape_of(q)) + ", but may not be wide");
    const hal::CallId call = state.core.next_call(op_form_q);
    return q.empty() ? ok() : state.engine->form_q(call, factors, q);
  });
}

template <class T>
Result<> QrPlan<T>::least_squares(DeviceView<const T> qr, DeviceView<const T> tau, DeviceView<T> b, DeviceView<T> x,
                                  DeviceView<double> residual_norm) noexcept {
  return hal::plan_call(names[op_least_squares], state_, [&](State& state) -> Result<> {
    auto views = state.core.arguments();
    GAMHAL_TRY(const auto factors, state.factors(views, qr, tau));
    GAMHAL_TRY(state.columns(views, "b", b));
    GAMHAL_TRY(views.required("x", x, {state.shape.n, b.cols, b.batch}));
    if (residual_norm.empty()) residual_norm = {};  // This call's contract lets any empty view decline it.
    GAMHAL_TRY(views.optional("residual_norm", residual_norm, state.column(b.cols)));
    const hal::LeastSquares<T> work{b, x, residual_norm};
    const hal::CallId call = state.core.next_call(op_least_squares);
    return state.engine ? state.engine->least_squares(call, factors, work) : state.least_squares_without_rows(work);
  });
}

template <class T>
Result<> QrPlan<T>::check() noexcept {
  constexpr const char* name = "QrPlan::check";
  if (!state_) return hal::moved_from_plan(name);
  return state_->core.check(name, state_->engine.get());
}

template <class T>
Result<std::vector<MemberStatus>> QrPlan<T>::member_status() noexcept {
  return hal::plan_call("QrPlan::member_status", state_, [](State& state) -> Result<std::vector<MemberStatus>> {
    GAMHAL_TRY(state.need_factor());
    return state.core.member_status(state.engine.get());
  });
}

template class QrPlan<float>;
template class QrPlan<double>;

}  // namespace gamhal
