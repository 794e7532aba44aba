// The one-call functions, on host views.
#include "c_abi/handles.hpp"
#include "c_abi/structs.hpp"
#include "c_abi/views.hpp"

using namespace gamhal;
using namespace gamhal::c_abi;
using hal::shape_of;

namespace {

/// The arguments of A X = B.
template <class T>
struct System {
  HostView<const T> a;
  HostView<const T> b;
  HostOutput<T> x;

  System(const gamhal_view* given_a, const gamhal_view* given_b, const gamhal_view* given_x)
      : a(on_host<const T>("a", given_a)),
        b(on_host<const T>("b", given_b)),
        x("x", given_x, {a.cols, b.cols, b.batch}) {}
};

BatchOptions batch_options(const gamhal_batch_options* options, const gamhal_member_status* status) {
  return {.accuracy = accuracy_of(options), .partial = status != nullptr};
}

}  // namespace

gamhal_status gamhal_cholesky_solve(gamhal_device* device, const gamhal_view* a, const gamhal_view* b,
                                    const gamhal_view* x, double* logdet) {
  return call(__func__, [&] {
    const System<double> system(a, b, x);
    const auto solution = cholesky_solve(device_of(device), system.a, system.b).value();
    system.x.fill(solution.x.data());
    if (logdet != nullptr) *logdet = solution.logdet;
  });
}

gamhal_status gamhal_cholesky_solve_only(gamhal_device* device, const gamhal_view* a, const gamhal_view* b,
                                         const gamhal_view* x) {
  return call(__func__, [&] {
    const System<double> system(a, b, x);
    system.x.fill(cholesky_solve_only(device_of(device), system.a, system.b).value().data());
  });
}

gamhal_status gamhal_cholesky_logdet(gamhal_device* device, const gamhal_view* a, double* logdet) {
  return call(__func__, [&] {
    double& out = required("logdet", logdet);
    out = cholesky_logdet(device_of(device), on_host<const double>("a", a)).value();
  });
}

gamhal_status gamhal_cholesky_lower(gamhal_device* device, const gamhal_view* a, const gamhal_view* lower) {
  return call(__func__, [&] {
    const auto input = on_host<const double>("a", a);
    const HostOutput<double> output("lower", lower, shape_of(input));
    output.fill(cholesky_lower(device_of(device), input).value().data());
  });
}

gamhal_status gamhal_iterative_refinement_cholesky_solve(gamhal_device* device, const gamhal_view* a,
                                                         const gamhal_view* b, const gamhal_view* x,
                                                         const gamhal_refinement_options* options,
                                                         gamhal_refinement_report* report) {
  return call(__func__, [&] {
    const System<double> system(a, b, x);
    const RefinementOptions chosen = refinement_options(options, report);
    const auto solution = iterative_refinement_cholesky_solve(device_of(device), system.a, system.b, chosen).value();
    system.x.fill(solution.x.data());
    write_report(solution.report, report);
  });
}

gamhal_status gamhal_batched_cholesky(gamhal_device* device, const gamhal_view* a, const gamhal_view* lower,
                                      const gamhal_view* logdet, const gamhal_batch_options* options,
                                      gamhal_member_status* status) {
  return call(__func__, [&] {
    with_type(required("a", a).type, [&]<class T>(T) {
      const auto input = on_host<const T>("a", a);
      const HostOutput<T> factors("lower", lower, shape_of(input));
      const auto logdets = HostOutput<double>::optional("logdet", logdet, {input.batch, 1});
      const auto result = batched_cholesky(device_of(device), input, batch_options(options, status)).value();
      factors.fill(result.lower.data());
      logdets.fill(result.logdet.data());
      write_status(result.status, status);
    });
  });
}

gamhal_status gamhal_batched_cholesky_solve(gamhal_device* device, const gamhal_view* a, const gamhal_view* b,
                                            const gamhal_view* x, const gamhal_view* logdet,
                                            const gamhal_batch_options* options, gamhal_member_status* status) {
  return call(__func__, [&] {
    with_type(required("a", a).type, [&]<class T>(T) {
      const System<T> system(a, b, x);
      const auto logdets = HostOutput<double>::optional("logdet", logdet, {system.a.batch, 1});
      const auto result =
          batched_cholesky_solve(device_of(device), system.a, system.b, batch_options(options, status)).value();
      system.x.fill(result.x.data());
      logdets.fill(result.logdet.data());
      write_status(result.status, status);
    });
  });
}

gamhal_status gamhal_batched_qr(gamhal_device* device, const gamhal_view* a, const gamhal_view* qr,
                                const gamhal_view* tau, const gamhal_batch_options* options,
                                gamhal_member_status* status) {
  return call(__func__, [&] {
    with_type(required("a", a).type, [&]<class T>(T) {
      const auto input = on_host<const T>("a", a);
      const HostOutput<T> factors("qr", qr, shape_of(input));
      const HostOutput<T> scalars("tau", tau, {std::min(input.rows, input.cols), 1, input.batch});
      const auto result = batched_qr(device_of(device), input, batch_options(options, status)).value();
      factors.fill(result.qr.data());
      scalars.fill(result.tau.data());
      write_status(result.status, status);
    });
  });
}

gamhal_status gamhal_least_squares(gamhal_device* device, const gamhal_view* a, const gamhal_view* b,
                                   const gamhal_view* x, const gamhal_view* residual_norm,
                                   const gamhal_batch_options* options, gamhal_member_status* status) {
  return call(__func__, [&] {
    with_type(required("a", a).type, [&]<class T>(T) {
      const System<T> system(a, b, x);
      const auto norms =
          HostOutput<double>::optional("residual_norm", residual_norm, {system.b.cols, 1, system.b.batch});
      const auto result = least_squares(device_of(device), system.a, system.b, batch_options(options, status)).value();
      system.x.fill(result.x.data());
      norms.fill(result.residual_norm.data());
      write_status(result.status, status);
    });
  });
}
