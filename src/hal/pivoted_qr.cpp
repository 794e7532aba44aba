// PivotedQrPlan, which checks the arguments for the backend's engine, and the one-call function on top of it.
#include "hal/pivoted_qr.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "hal/arguments.hpp"
#include "hal/device.hpp"
#include "hal/plan_core.hpp"
#include "hal/staging.hpp"

namespace gamhal {
namespace {

enum Operation : std::uint8_t { op_factor, op_least_squares };
constexpr std::array names{"PivotedQrPlan::factor", "PivotedQrPlan::least_squares"};

/// The kernels number the columns, and up to half as many rows again, with an int.
constexpr Index most_columns = Index{1} << 30;

template <class T>
Result<hal::PivotedQrShape> checked_shape(Index m, Index n, const PivotedQrOptions& options) {
  GAMHAL_TRY(hal::dense_bytes({m, n, options.batch}, sizeof(T)));
  GAMHAL_TRY(hal::dense_bytes({std::max({m, n, Index{1}}), 1, options.batch}, sizeof(Index)));
  if (n > most_columns) return hal::invalid("a has " + std::to_string(n) + " columns, but may have at most 2^30");
  if (options.solution != SolutionKind::basic && options.solution != SolutionKind::minimum_norm) {
    return hal::invalid("solution is neither basic nor minimum_norm");
  }
  if (options.tolerance && !(*options.tolerance >= 0 && *options.tolerance < 1)) {
    return hal::invalid("tolerance must be at least 0 and below 1");
  }
  const double roundings = 32 + std::sqrt(static_cast<double>(m)) + static_cast<double>(std::min(m, n));
  return hal::PivotedQrShape{m, n, options.batch, options.solution,
                             options.tolerance.value_or(roundings * std::numeric_limits<T>::epsilon())};
}

template <class T>
Result<PivotedSolution<T>> solve_batch(Device& device, HostView<const T> a, HostView<const T> b,
                                       const PivotedLeastSquaresOptions& options) noexcept {
  return hal::public_call("pivoted_least_squares", [&]() -> Result<PivotedSolution<T>> {
    GAMHAL_TRY(auto* backend, hal::backend_of(device));
    GAMHAL_TRY(hal::check_host_view("a", a));
    GAMHAL_TRY(hal::check_host_view("b", b));
    GAMHAL_TRY(hal::check_same_rows(hal::shape_of(a), "b", hal::shape_of(b)));
    GAMHAL_TRY(auto plan,
               PivotedQrPlan<T>::create(device, a.rows, a.cols, {a.batch, options.solution, options.tolerance}));

    PivotedSolution<T> out;
    hal::Staging staging(*backend);
    GAMHAL_TRY(const auto device_a, staging.input(a));
    GAMHAL_TRY(const auto device_b, staging.input(b));
    GAMHAL_TRY(out.x, Matrix<T>::create(a.cols, b.cols, a.batch));
    GAMHAL_TRY(const auto device_x, staging.output(out.x.view()));
    GAMHAL_TRY(const std::size_t norm_bytes, hal::dense_bytes({b.cols, 1, a.batch}, sizeof(double)));
    out.residual_norm.resize(norm_bytes / sizeof(double));
    GAMHAL_TRY(const auto device_norms,
               staging.output(HostView<double>::column(out.residual_norm.data(), b.cols).batched(a.batch, b.cols)));

    GAMHAL_TRY(staging.upload());
    GAMHAL_TRY(plan.factor(device_a));
    GAMHAL_TRY(plan.least_squares(device_a, device_b, device_x, device_norms));
    GAMHAL_TRY(staging.download());

    GAMHAL_TRY(out.status, hal::batch_outcome(plan, a.batch, options.partial));
    GAMHAL_TRY(out.pivoting, plan.pivoting());
    hal::poison_failed(out.x.elements(), out.status);
    hal::poison_failed(std::span(out.residual_norm), out.status);
    for (Index k = 0; k < a.batch; ++k) {
      if (out.status.begin()[k].ok()) continue;
      out.pivoting.rank.begin()[k] = no_index;
      std::fill_n(out.pivoting.permutation.begin() + k * a.cols, a.cols, no_index);
    }
    return out;
  });
}

}  // namespace

template <class T>
struct [[gnu::visibility("hidden")]] PivotedQrPlan<T>::State {
  hal::PlanCore core;
  hal::PivotedQrShape shape;
  std::unique_ptr<hal::PivotedQrEngine<T>> engine;  ///< Null without rows or without members.
  bool factored = false;

  [[nodiscard]] hal::Shape matrix() const { return {shape.m, shape.n, shape.batch}; }
  [[nodiscard]] Result<> need_factor() const {
    return factored ? ok() : hal::invalid("the plan has no factor yet; call factor first");
  }
};

template <class T>
PivotedQrPlan<T>::PivotedQrPlan(std::unique_ptr<State> state) noexcept : state_(std::move(state)) {}
template <class T>
PivotedQrPlan<T>::PivotedQrPlan(PivotedQrPlan&&) noexcept = default;
template <class T>
PivotedQrPlan<T>& PivotedQrPlan<T>::operator=(PivotedQrPlan&&) noexcept = default;
template <class T>
PivotedQrPlan<T>::~PivotedQrPlan() = default;

template <class T>
Result<PivotedQrPlan<T>> PivotedQrPlan<T>::create(Device& device, Index m, Index n,
                                                  const PivotedQrOptions& options) noexcept {
  return hal::public_call("PivotedQrPlan::create", [&]() -> Result<PivotedQrPlan> {
    GAMHAL_TRY(auto* backend, hal::backend_of(device));
    GAMHAL_TRY(const auto shape, checked_shape<T>(m, n, options));
    auto state = std::make_unique<State>(State{{device.backend(), options.batch, names}, shape, nullptr});
    if (m > 0 && options.batch > 0) {
      GAMHAL_TRY(state->engine, backend->make_pivoted_qr(shape, T{}));
    }
    return PivotedQrPlan(std::move(state));
  });
}

template <class T>
Result<> PivotedQrPlan<T>::factor(DeviceView<T> a, DeviceView<T> upper) noexcept {
  return hal::plan_call(names[op_factor], state_, [&](State& state) -> Result<> {
    auto views = state.core.arguments();
    GAMHAL_TRY(views.required("a", a, state.matrix()));
    GAMHAL_TRY(views.optional("upper", upper, {state.shape.most_rank(), state.shape.n, state.shape.batch}));
    const hal::CallId call = state.core.next_call(op_factor);
    state.factored = false;
    GAMHAL_TRY(state.engine ? state.engine->factor(call, a, upper) : ok());
    state.factored = true;
    return ok();
  });
}

template <class T>
Result<> PivotedQrPlan<T>::least_squares(DeviceView<const T> qr, DeviceView<T> b, DeviceView<T> x,
                                         DeviceView<double> residual_norm) noexcept {
  return hal::plan_call(names[op_least_squares], state_, [&](State& state) -> Result<> {
    auto views = state.core.arguments();
    GAMHAL_TRY(views.required("qr", qr, state.matrix()));
    GAMHAL_TRY(hal::check_same_rows(state.matrix(), "b", hal::shape_of(b)));
    GAMHAL_TRY(views.required("b", b, hal::shape_of(b)));
    GAMHAL_TRY(views.required("x", x, {state.shape.n, b.cols, b.batch}));
    GAMHAL_TRY(views.optional("residual_norm", residual_norm, {b.cols, 1, b.batch}));
    GAMHAL_TRY(state.need_factor());
    const hal::CallId call = state.core.next_call(op_least_squares);
    if (!b.empty()) return state.engine->least_squares(call, qr, {b, x, residual_norm});

    static constexpr T zero = 0;
    const HostView<const T> zeros{&zero, x.rows, x.cols, 0, 0, x.batch, 0};
    GAMHAL_TRY(x.empty() ? ok() : state.core.backend().upload(std::array{hal::Transfer::between(zeros, x)}));
    return residual_norm.empty() ? ok() : hal::write_zeros(state.core.backend(), residual_norm);
  });
}

template <class T>
Result<ColumnPivoting> PivotedQrPlan<T>::pivoting() noexcept {
  return hal::plan_call("PivotedQrPlan::pivoting", state_, [](State& state) -> Result<ColumnPivoting> {
    GAMHAL_TRY(state.need_factor());
    const Index n = state.shape.n;
    ColumnPivoting out{std::vector<Index>(static_cast<std::size_t>(state.shape.batch)),
                       std::vector<Index>(static_cast<std::size_t>(state.shape.batch * n))};
    if (state.engine) {
      GAMHAL_TRY(state.engine->pivoting(out));
    } else {
      std::ranges::generate(out.permutation, [n, next = Index{0}]() mutable { return next++ % n; });
    }
    return out;
  });
}

template <class T>
Result<> PivotedQrPlan<T>::check() noexcept {
  constexpr const char* name = "PivotedQrPlan::check";
  if (!state_) return hal::moved_from_plan(name);
  return state_->core.check(name, state_->engine.get());
}

template <class T>
Result<std::vector<MemberStatus>> PivotedQrPlan<T>::member_status() noexcept {
  return hal::plan_call("PivotedQrPlan::member_status", state_, [](State& state) -> Result<std::vector<MemberStatus>> {
    GAMHAL_TRY(state.need_factor());
    return state.core.member_status(state.engine.get());
  });
}

template class PivotedQrPlan<float>;
template class PivotedQrPlan<double>;

Result<PivotedSolution<float>> pivoted_least_squares(Device& device, HostView<const float> a, HostView<const float> b,
                                                     const PivotedLeastSquaresOptions& options) noexcept {
  return solve_batch(device, a, b, options);
}
Result<PivotedSolution<double>> pivoted_least_squares(Device& device, HostView<const double> a,
                                                      HostView<const double> b,
                                                      const PivotedLeastSquaresOptions& options) noexcept {
  return solve_batch(device, a, b, options);
}
Result<PivotedSolution<float>> pivoted_least_squares(HostView<const float> a, HostView<const float> b,
                                                     const PivotedLeastSquaresOptions& options) noexcept {
  return hal::on_default_device("pivoted_least_squares", [&](Device& on) { return solve_batch(on, a, b, options); });
}
Result<PivotedSolution<double>> pivoted_least_squares(HostView<const double> a, HostView<const double> b,
                                                      const PivotedLeastSquaresOptions& options) noexcept {
  return hal::on_default_device("pivoted_least_squares", [&](Device& on) { return solve_batch(on, a, b, options); });
}

}  // namespace gamhal
