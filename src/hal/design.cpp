// Design: checks the arguments of each call, and hands them to the backend's engine.
#include "hal/design.hpp"

#include "hal/device.hpp"
#include "hal/plan_core.hpp"

namespace gamhal {
namespace {

enum Operation : std::uint8_t { op_gram, op_multiply, op_transposed, op_leverages };
constexpr std::array names{"Design::gram", "Design::multiply", "Design::multiply_transposed", "Design::leverages"};

}  // namespace

struct Design::State {
  hal::PlanCore core;
  Index n;
  Index p;
  bool tridiagonal;
  std::vector<TermColumns> terms;
  std::unique_ptr<hal::DesignEngine> engine;  ///< Null if X is empty or zero.

  /// Starts the checks of a call with that of W.
  Result<hal::Arguments> arguments(hal::RowWeights& w) const {
    if (hal::given(w.off_diagonal) && !tridiagonal) {
      return hal::invalid("off_diagonal needs a Design that was made with the option tridiagonal");
    }
    auto views = core.arguments();
    GAMHAL_TRY(views.optional("weights", w.diagonal, {n, 1}));
    GAMHAL_TRY(views.optional("off_diagonal", w.off_diagonal, {std::max<Index>(n - 1, 0), 1}));
    return views;
  }

  Result<hal::ColumnRange> columns_of(const std::optional<TermRange>& only) const {
    if (!only) return hal::ColumnRange{0, p};
    const auto [first, count] = *only;
    if (first < 0 || count < 0 || first > std::ssize(terms) - count) {
      return hal::invalid(std::to_string(count) + " terms from number " + std::to_string(first) +
                          " are asked for, but the Design has " + std::to_string(terms.size()));
    }
    const auto start = [&](Index term) { return term < std::ssize(terms) ? terms[term].first : p; };
    return hal::ColumnRange{start(first), start(first + count)};
  }
};

Design::Design(std::unique_ptr<State> state) noexcept : state_(std::move(state)) {}
Design::Design(Design&&) noexcept = default;
Design& Design::operator=(Design&&) noexcept = default;
Design::~Design() = default;

Result<Design> Design::create(Device& device, Index rows, std::span<const Term> terms,
                              const DesignOptions& options) noexcept {
  return hal::public_call("Design::create", [&]() -> Result<Design> {
    GAMHAL_TRY(auto* backend, hal::backend_of(device));
    std::vector<TermColumns> columns;
    GAMHAL_TRY(const auto design, hal::check_design(*backend, rows, terms, options, columns));
    const Index p = design.constraints.cols;
    auto state = std::make_unique<State>(
        State{{device.backend(), 1, names}, rows, p, options.tridiagonal, std::move(columns), nullptr});
    if (rows > 0 && p > 0 && !design.terms.empty()) {
      GAMHAL_TRY(state->engine, backend->make_design(design));
    }
    return Design(std::move(state));
  });
}

Index Design::rows() const noexcept { return state_ ? state_->n : 0; }
Index Design::cols() const noexcept { return state_ ? state_->p : 0; }
std::span<const TermColumns> Design::terms() const noexcept {
  return state_ ? state_->terms : std::span<const TermColumns>{};
}

Result<> Design::gram(const GramArguments& arguments, DeviceView<const double> off_diagonal) noexcept {
  return hal::plan_call(names[op_gram], state_, [&](State& state) -> Result<> {
    GramArguments work = arguments;
    if (hal::given(work.response) != hal::given(work.xtwz)) {
      return hal::invalid("give both response and xtwz, or neither");
    }
    hal::RowWeights w{work.weights, off_diagonal};
    GAMHAL_TRY(auto views, state.arguments(w));
    GAMHAL_TRY(views.optional("response", work.response, {state.n, 1}));
    GAMHAL_TRY(views.required("xtwx", work.xtwx, {state.p, state.p}));
    GAMHAL_TRY(views.optional("xtwz", work.xtwz, {state.p, 1}));
    const hal::CallId call = state.core.next_call(op_gram);
    if (state.engine) {
      GAMHAL_TRY(state.engine->gram(call, w, work.xtwx, work.accumulate));
      if (work.xtwz.empty()) return ok();
      return state.engine->multiply_transposed(call, w, work.response, work.xtwz, work.accumulate);
    }
    if (work.accumulate) return ok();
    GAMHAL_TRY(hal::write_zeros(state.core.backend(), work.xtwx));
    return hal::write_zeros(state.core.backend(), work.xtwz);
  });
}

Result<> Design::multiply(DeviceView<const double> b, DeviceView<double> out, std::optional<TermRange> only) noexcept {
  return hal::plan_call(names[op_multiply], state_, [&](State& state) -> Result<> {
    auto views = state.core.arguments();
    GAMHAL_TRY(views.required("b", b, {state.p, b.cols}));
    GAMHAL_TRY(views.required("out", out, {state.n, b.cols}));
    GAMHAL_TRY(const auto columns, state.columns_of(only));
    const hal::CallId call = state.core.next_call(op_multiply);
    if (!state.engine || out.empty()) return hal::write_zeros(state.core.backend(), out);
    return state.engine->multiply(call, b, columns, out);
  });
}

Result<> Design::multiply_transposed(DeviceView<const double> r, DeviceView<double> out,
                                     DeviceView<const double> weights, DeviceView<const double> off_diagonal) noexcept {
  return hal::plan_call(names[op_transposed], state_, [&](State& state) -> Result<> {
    hal::RowWeights w{weights, off_diagonal};
    GAMHAL_TRY(auto views, state.arguments(w));
    GAMHAL_TRY(views.required("r", r, {state.n, r.cols}));
    GAMHAL_TRY(views.required("out", out, {state.p, r.cols}));
    const hal::CallId call = state.core.next_call(op_transposed);
    if (!state.engine || out.empty()) return hal::write_zeros(state.core.backend(), out);
    return state.engine->multiply_transposed(call, w, r, out, false);
  });
}

Result<> Design::leverages(DeviceView<const double> inverse, DeviceView<double> out,
                           std::optional<TermRange> only) noexcept {
  return hal::plan_call(names[op_leverages], state_, [&](State& state) -> Result<> {
    auto views = state.core.arguments();
    GAMHAL_TRY(views.required("inverse", inverse, {state.p, state.p}));
    GAMHAL_TRY(views.required("out", out, {state.n, 1}));
    GAMHAL_TRY(const auto columns, state.columns_of(only));
    const hal::CallId call = state.core.next_call(op_leverages);
    if (!state.engine) return hal::write_zeros(state.core.backend(), out);
    return state.engine->leverages(call, inverse, columns, out);
  });
}

Result<> Design::check() noexcept {
  constexpr const char* name = "Design::check";
  if (!state_) return hal::moved_from_plan(name);
  return state_->core.check(name, state_->engine.get());
}

}  // namespace gamhal
