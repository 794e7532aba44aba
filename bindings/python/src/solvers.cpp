// The one-call solvers and their plans.
#include "calls.hpp"

namespace gamhal::python {
namespace {

using std::int32_t;
using std::int64_t;

void bind_cholesky(nb::module_& m) {
  GAMHAL_DEF_CALL(cholesky_solve);
  GAMHAL_DEF_CALL(cholesky_solve_only);
  GAMHAL_DEF_CALL(batched_cholesky);
  GAMHAL_DEF_CALL(batched_cholesky_solve);

  def_create<int32_t, int64_t, int64_t, const gamhal_batch_options*>(m, "cholesky_plan_create",
                                                                     gamhal_cholesky_plan_create);
  GAMHAL_DEF_CALL(cholesky_plan_factor);
  GAMHAL_DEF_CALL(cholesky_plan_factor_in_place);
  GAMHAL_DEF_CALL(cholesky_plan_solve);
  GAMHAL_DEF_CALL(cholesky_plan_solve_lower);
  GAMHAL_DEF_CALL(cholesky_plan_logdet);
  GAMHAL_DEF_CALL(cholesky_plan_factor_and_solve);
  GAMHAL_DEF_CALL(cholesky_plan_lower);
  GAMHAL_DEF_CALL(cholesky_plan_inverse);
  GAMHAL_DEF_CALL(cholesky_plan_reciprocal_condition);
}

void bind_refinement(nb::module_& m) {
  using Report = gamhal_refinement_report;
  def_struct<gamhal_refinement_options, double, int64_t, int64_t, int64_t, int64_t>(m, "RefinementOptions");
  def_struct<Report>(m, "RefinementReport")
      .def_ro("route", &Report::route)
      .def_ro("fallback", &Report::fallback)
      .def_ro("steps", &Report::steps)
      .def_ro("backward_error", &Report::backward_error)
      .def_ro("relative_residual", &Report::relative_residual)
      .def_ro("has_logdet", &Report::has_logdet)
      .def_ro("logdet", &Report::logdet);
  GAMHAL_DEF_CALL(iterative_refinement_cholesky_solve);
  def_create<int64_t>(m, "refinement_plan_create", gamhal_refinement_plan_create);
  GAMHAL_DEF_CALL(refinement_plan_solve);
}

void bind_qr(nb::module_& m) {
  GAMHAL_DEF_CALL(batched_qr);
  GAMHAL_DEF_CALL(least_squares);
  def_create<int32_t, int64_t, int64_t, int64_t, const gamhal_batch_options*>(m, "qr_plan_create",
                                                                              gamhal_qr_plan_create);
  GAMHAL_DEF_CALL(qr_plan_factor);
  GAMHAL_DEF_CALL(qr_plan_apply_q);
  GAMHAL_DEF_CALL(qr_plan_form_q);
  GAMHAL_DEF_CALL(qr_plan_least_squares);

  def_struct<gamhal_pivoted_qr_options, int64_t, int64_t, double>(m, "PivotedQrOptions");
  GAMHAL_DEF_CALL(pivoted_least_squares);
  def_create<int32_t, int64_t, int64_t, int64_t, const gamhal_pivoted_qr_options*>(m, "pivoted_qr_plan_create",
                                                                                   gamhal_pivoted_qr_plan_create);
  GAMHAL_DEF_CALL(pivoted_qr_plan_factor);
  GAMHAL_DEF_CALL(pivoted_qr_plan_least_squares);
  GAMHAL_DEF_CALL(pivoted_qr_plan_pivoting);
}

void bind_symmetric(nb::module_& m) {
  def_struct<gamhal_damping_options, double, double, double>(m, "DampingOptions");
  def_create<int64_t, const gamhal_damping_options*>(m, "damped_cholesky_plan_create",
                                                     gamhal_damped_cholesky_plan_create);
  GAMHAL_DEF_CALL(damped_cholesky_plan_factor);
  GAMHAL_DEF_CALL(damped_cholesky_plan_solve);

  def_struct<gamhal_pivoting_options, int64_t, double>(m, "PivotingOptions");
  def_create<int64_t, const gamhal_pivoting_options*>(m, "pivoted_cholesky_plan_create",
                                                      gamhal_pivoted_cholesky_plan_create);
  GAMHAL_DEF_CALL(pivoted_cholesky_plan_factor);
  GAMHAL_DEF_CALL(pivoted_cholesky_plan_solve);
  GAMHAL_DEF_CALL(pivoted_cholesky_plan_logdet);
  GAMHAL_DEF_CALL(pivoted_cholesky_plan_inverse);

  def_struct<gamhal_symmetric_eigen_options, int64_t>(m, "SymmetricEigenOptions");
  def_create<int64_t, const gamhal_symmetric_eigen_options*>(m, "symmetric_eigen_plan_create",
                                                             gamhal_symmetric_eigen_plan_create);
  GAMHAL_DEF_CALL(symmetric_eigen_plan_decompose);
}

}  // namespace

void bind_solvers(nb::module_& m) {
  nb::class_<Plan>(m, "Plan").def(
      "check", [](const Plan& plan) { plan.device().run(false, [&] { return gamhal_plan_check(plan.get()); }); });
  GAMHAL_DEF_CALL(plan_member_status);
  def_struct<gamhal_batch_options, int64_t>(m, "BatchOptions");
  bind_cholesky(m);
  bind_refinement(m);
  bind_qr(m);
  bind_symmetric(m);
}

}  // namespace gamhal::python
