// The Cholesky, refinement and QR plans.
#include "c_abi/plan_call.hpp"
#include "c_abi/structs.hpp"

using namespace gamhal;
using namespace gamhal::c_abi;

namespace {

/// Runs `body(plan, operands)` on a `Plan` of either precision.
template <template <class> class Plan, class Body>
gamhal_status either_precision(const char* function, gamhal_plan* handle, const Body& body) noexcept {
  return plan_call<Plan<double>, Plan<float>>(function, handle, body);
}

}  // namespace

gamhal_status gamhal_cholesky_plan_create(gamhal_device* device, int32_t type, int64_t n, int64_t batch,
                                          const gamhal_batch_options* options, gamhal_plan** out) {
  return create(__func__, out, [&] {
    return with_type(type, [&]<class T>(T) {
      return make_plan(device,
                       [&](Device& on) { return CholeskyPlan<T>::create(on, n, {batch, accuracy_of(options)}); });
    });
  });
}

gamhal_status gamhal_cholesky_plan_factor(gamhal_plan* plan, const gamhal_view* a) {
  return either_precision<CholeskyPlan>(
      __func__, plan, [&]<class T>(CholeskyPlan<T>& held, Operands& o) { return held.factor(o.in<T>("a", a)); });
}

gamhal_status gamhal_cholesky_plan_factor_in_place(gamhal_plan* plan, const gamhal_view* a) {
  return either_precision<CholeskyPlan>(__func__, plan, [&]<class T>(CholeskyPlan<T>& held, Operands& o) {
    return held.factor_in_place(o.out<T>("a", a, true));
  });
}

gamhal_status gamhal_cholesky_plan_solve(gamhal_plan* plan, const gamhal_view* b, const gamhal_view* x) {
  return either_precision<CholeskyPlan>(__func__, plan, [&]<class T>(CholeskyPlan<T>& held, Operands& o) {
    return held.solve(o.in<T>("b", b), o.out<T>("x", x));
  });
}

gamhal_status gamhal_cholesky_plan_solve_lower(gamhal_plan* plan, const gamhal_view* b, const gamhal_view* x,
                                               int32_t transpose) {
  return either_precision<CholeskyPlan>(__func__, plan, [&]<class T>(CholeskyPlan<T>& held, Operands& o) {
    return held.solve_lower(o.in<T>("b", b), o.out<T>("x", x), transpose != 0 ? Transpose::yes : Transpose::no);
  });
}

gamhal_status gamhal_cholesky_plan_logdet(gamhal_plan* plan, const gamhal_view* logdet) {
  return either_precision<CholeskyPlan>(__func__, plan,
                                        [&](auto& held, Operands& o) { return held.logdet(o.out("logdet", logdet)); });
}

gamhal_status gamhal_cholesky_plan_factor_and_solve(gamhal_plan* plan, const gamhal_view* a, const gamhal_view* b,
                                                    const gamhal_view* x, const gamhal_view* logdet) {
  return either_precision<CholeskyPlan>(__func__, plan, [&]<class T>(CholeskyPlan<T>& held, Operands& o) {
    return held.factor_and_solve(o.in<T>("a", a), o.in<T>("b", b), o.out<T>("x", x), o.optional_out("logdet", logdet));
  });
}

gamhal_status gamhal_cholesky_plan_lower(gamhal_plan* plan, const gamhal_view* lower) {
  return either_precision<CholeskyPlan>(__func__, plan, [&]<class T>(CholeskyPlan<T>& held, Operands& o) {
    return held.lower(o.out<T>("lower", lower));
  });
}

gamhal_status gamhal_cholesky_plan_inverse(gamhal_plan* plan, const gamhal_view* inverse) {
  return either_precision<CholeskyPlan>(__func__, plan, [&]<class T>(CholeskyPlan<T>& held, Operands& o) {
    return held.inverse(o.out<T>("inverse", inverse));
  });
}

gamhal_status gamhal_cholesky_plan_reciprocal_condition(gamhal_plan* plan, const gamhal_view* out) {
  return either_precision<CholeskyPlan>(
      __func__, plan, [&](auto& held, Operands& o) { return held.reciprocal_condition(o.out("out", out)); });
}

gamhal_status gamhal_refinement_plan_create(gamhal_device* device, int64_t n, gamhal_plan** out) {
  return create(__func__, out,
                [&] { return make_plan(device, [&](Device& on) { return RefinementPlan::create(on, n); }); });
}

gamhal_status gamhal_refinement_plan_solve(gamhal_plan* plan, const gamhal_view* a, const gamhal_view* b,
                                           const gamhal_view* x, const gamhal_refinement_options* options,
                                           gamhal_refinement_report* report) {
  return plan_call<RefinementPlan>(__func__, plan, [&](RefinementPlan& held, Operands& o) {
    const RefinementOptions chosen = refinement_options(options, report);
    write_report(held.solve(o.in("a", a), o.in("b", b), o.out("x", x), chosen).value(), report);
    return ok();
  });
}

gamhal_status gamhal_qr_plan_create(gamhal_device* device, int32_t type, int64_t m, int64_t n, int64_t batch,
                                    const gamhal_batch_options* options, gamhal_plan** out) {
  return create(__func__, out, [&] {
    return with_type(type, [&]<class T>(T) {
      return make_plan(device, [&](Device& on) { return QrPlan<T>::create(on, m, n, {batch, accuracy_of(options)}); });
    });
  });
}

gamhal_status gamhal_qr_plan_factor(gamhal_plan* plan, const gamhal_view* a, const gamhal_view* tau) {
  return either_precision<QrPlan>(__func__, plan, [&]<class T>(QrPlan<T>& held, Operands& o) {
    return held.factor(o.out<T>("a", a, true), o.out<T>("tau", tau));
  });
}

gamhal_status gamhal_qr_plan_apply_q(gamhal_plan* plan, const gamhal_view* qr, const gamhal_view* tau,
                                     const gamhal_view* c, int32_t transpose) {
  return either_precision<QrPlan>(__func__, plan, [&]<class T>(QrPlan<T>& held, Operands& o) {
    return held.apply_q(o.in<T>("qr", qr), o.in<T>("tau", tau), o.out<T>("c", c, true),
                        transpose != 0 ? Transpose::yes : Transpose::no);
  });
}

gamhal_status gamhal_qr_plan_form_q(gamhal_plan* plan, const gamhal_view* qr, const gamhal_view* tau,
                                    const gamhal_view* q) {
  return either_precision<QrPlan>(__func__, plan, [&]<class T>(QrPlan<T>& held, Operands& o) {
    return held.form_q(o.in<T>("qr", qr), o.in<T>("tau", tau), o.out<T>("q", q));
  });
}

gamhal_status gamhal_qr_plan_least_squares(gamhal_plan* plan, const gamhal_view* qr, const gamhal_view* tau,
                                           const gamhal_view* b, const gamhal_view* x,
                                           const gamhal_view* residual_norm) {
  return either_precision<QrPlan>(__func__, plan, [&]<class T>(QrPlan<T>& held, Operands& o) {
    return held.least_squares(o.in<T>("qr", qr), o.in<T>("tau", tau), o.out<T>("b", b, true), o.out<T>("x", x),
                              o.optional_out("residual_norm", residual_norm));
  });
}
