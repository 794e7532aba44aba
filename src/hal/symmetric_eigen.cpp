// SymmetricEigenPlan, which checks the arguments for the backend's engine, and the one-call function on top of it.
#include "gamhal/symmetric_eigen.hpp"

#include "hal/arguments.hpp"
#include "hal/device.hpp"
#include "hal/plan_core.hpp"
#include "hal/staging.hpp"
#include "hal/symmetric_eigen.hpp"

namespace gamhal {

struct SymmetricEigenPlan::State {
  std::shared_ptr<hal::Backend> backend;
  Index n;
  bool values_only;
  std::unique_ptr<hal::SymmetricEigenEngine> engine;  ///< Null for an empty matrix.
};

SymmetricEigenPlan::SymmetricEigenPlan(std::unique_ptr<State> state) noexcept : state_(std::move(state)) {}
SymmetricEigenPlan::SymmetricEigenPlan(SymmetricEigenPlan&&) noexcept = default;
SymmetricEigenPlan& SymmetricEigenPlan::operator=(SymmetricEigenPlan&&) noexcept = default;
SymmetricEigenPlan::~SymmetricEigenPlan() = default;

Result<SymmetricEigenPlan> SymmetricEigenPlan::create(Device& device, Index n,
                                                      const SymmetricEigenOptions& options) noexcept {
  return hal::public_call("SymmetricEigenPlan::create", [&]() -> Result<SymmetricEigenPlan> {
    GAMHAL_TRY(auto* backend, hal::backend_of(device));
    GAMHAL_TRY(hal::dense_bytes({n, n}, sizeof(double)));
    auto state = std::make_unique<State>(State{device.backend(), n, options.values_only, nullptr});
    if (n > 0) {
      GAMHAL_TRY(state->engine, backend->make_symmetric_eigen(n, options.values_only));
    }
    return SymmetricEigenPlan(std::move(state));
  });
}

Result<> SymmetricEigenPlan::decompose(DeviceView<const double> a, DeviceView<double> values,
                                       DeviceView<double> vectors) noexcept {
  return hal::plan_call("SymmetricEigenPlan::decompose", state_, [&](State& state) -> Result<> {
    hal::Arguments views(*state.backend);
    GAMHAL_TRY(views.required("a", a, {state.n, state.n}));
    GAMHAL_TRY(views.required("values", values, {state.n, 1}));
    if (!state.values_only) {
      GAMHAL_TRY(views.required("vectors", vectors, {state.n, state.n}, "a"));
    } else if (hal::given(vectors)) {
      return hal::invalid("vectors is given, but the plan was made with values_only");
    }
    return state.engine ? state.engine->decompose(a, values, vectors) : ok();
  });
}

Result<SymmetricEigen> symmetric_eigen(Device& device, HostView<const double> a,
                                       const SymmetricEigenOptions& options) noexcept {
  return hal::public_call("symmetric_eigen", [&]() -> Result<SymmetricEigen> {
    GAMHAL_TRY(auto* backend, hal::backend_of(device));
    GAMHAL_TRY(hal::check_host_view("a", a));
    GAMHAL_TRY(hal::check_shape("a", hal::shape_of(a), {a.rows, a.rows}));
    GAMHAL_TRY(auto plan, SymmetricEigenPlan::create(device, a.rows, options));

    SymmetricEigen out;
    hal::Staging staging(*backend);
    GAMHAL_TRY(const auto device_a, staging.room_for(a));
    staging.send(a, device_a, hal::Part::lower);
    GAMHAL_TRY(out.values, Matrix<double>::create(a.rows, 1));
    GAMHAL_TRY(const auto device_values, staging.output(out.values.view()));
    DeviceView<double> device_vectors;
    if (!options.values_only) {
      GAMHAL_TRY(out.vectors, Matrix<double>::create(a.rows, a.rows));
      device_vectors = device_a;
      staging.fetch(device_vectors, out.vectors.view());
    }
    GAMHAL_TRY(staging.upload());
    GAMHAL_TRY(plan.decompose(device_a, device_values, device_vectors));
    GAMHAL_TRY(staging.download());
    return out;
  });
}

Result<SymmetricEigen> symmetric_eigen(HostView<const double> a, const SymmetricEigenOptions& options) noexcept {
  return hal::on_default_device("symmetric_eigen", [&](Device& on) { return symmetric_eigen(on, a, options); });
}

}  // namespace gamhal
