// Singular problems: the calls that use a pivoted Cholesky factor, pivoted QR, and the symmetric eigenproblem.
#include <algorithm>

#include "c_abi/plan_call.hpp"
#include "c_abi/structs.hpp"

using namespace gamhal;
using namespace gamhal::c_abi;

static_assert(GAMHAL_SOLUTION_MINIMUM_NORM == static_cast<int>(SolutionKind::minimum_norm));

namespace {

PivotedQrOptions pivoted_options(const gamhal_pivoted_qr_options* options, Index batch) {
  const auto given = read_struct("options", options);
  if (given.has_tolerance == 0 && given.tolerance != 0) refuse("tolerance is set, but has_tolerance is not");
  PivotedQrOptions chosen{batch, narrowed("solution", given.solution, SolutionKind::minimum_norm)};
  if (given.has_tolerance != 0) chosen.tolerance = given.tolerance;
  return chosen;
}

void write_pivoting(const ColumnPivoting& pivoting, int64_t* rank, int64_t* permutation) {
  if (rank != nullptr) std::ranges::copy(pivoting.rank, rank);
  if (permutation != nullptr) std::ranges::copy(pivoting.permutation, permutation);
}

template <class Body>
gamhal_status pivoted_qr_call(const char* function, gamhal_plan* handle, const Body& body) noexcept {
  return plan_call<PivotedQrPlan<double>, PivotedQrPlan<float>>(function, handle, body);
}

SymmetricEigenOptions eigen_options(const gamhal_symmetric_eigen_options* options) {
  return {.values_only = read_struct("options", options).values_only != 0};
}

}  // namespace

gamhal_status gamhal_pivoted_cholesky_plan_solve(gamhal_plan* plan, const gamhal_view* b, const gamhal_view* x) {
  return plan_call<PivotedCholeskyPlan>(
      __func__, plan, [&](auto& held, Operands& o) { return held.solve(o.in("b", b), o.out("x", x)); });
}

gamhal_status gamhal_pivoted_cholesky_plan_logdet(gamhal_plan* plan, double* logdet) {
  return plan_call<PivotedCholeskyPlan>(__func__, plan, [&](auto& held, Operands&) {
    double& out = required("logdet", logdet);
    out = held.logdet().value();
    return ok();
  });
}

gamhal_status gamhal_pivoted_cholesky_plan_inverse(gamhal_plan* plan, const gamhal_view* inverse) {
  return plan_call<PivotedCholeskyPlan>(
      __func__, plan, [&](auto& held, Operands& o) { return held.inverse(o.out("inverse", inverse)); });
}

gamhal_status gamhal_pivoted_least_squares(gamhal_device* device, const gamhal_view* a, const gamhal_view* b,
                                           const gamhal_view* x, const gamhal_view* residual_norm, int64_t* rank,
                                           int64_t* permutation, const gamhal_pivoted_qr_options* options,
                                           gamhal_member_status* status) {
  return call(__func__, [&] {
    with_type(required("a", a).type, [&]<class T>(T) {
      const auto matrix = on_host<const T>("a", a);
      const auto right = on_host<const T>("b", b);
      const HostOutput<T> solution("x", x, {matrix.cols, right.cols, right.batch});
      const auto norms = HostOutput<double>::optional("residual_norm", residual_norm, {right.cols, 1, right.batch});
      const PivotedQrOptions chosen = pivoted_options(options, matrix.batch);
      const auto result = pivoted_least_squares(device_of(device), matrix, right,
                                                {chosen.solution, chosen.tolerance, status != nullptr})
                              .value();
      solution.fill(result.x.data());
      norms.fill(result.residual_norm.data());
      write_pivoting(result.pivoting, rank, permutation);
      write_status(result.status, status);
    });
  });
}

gamhal_status gamhal_pivoted_qr_plan_create(gamhal_device* device, int32_t type, int64_t m, int64_t n, int64_t batch,
                                            const gamhal_pivoted_qr_options* options, gamhal_plan** out) {
  return create(__func__, out, [&] {
    return with_type(type, [&]<class T>(T) {
      return make_plan(device,
                       [&](Device& on) { return PivotedQrPlan<T>::create(on, m, n, pivoted_options(options, batch)); });
    });
  });
}

gamhal_status gamhal_pivoted_qr_plan_factor(gamhal_plan* plan, const gamhal_view* a, const gamhal_view* upper) {
  return pivoted_qr_call(__func__, plan, [&]<class T>(PivotedQrPlan<T>& held, Operands& o) {
    return held.factor(o.out<T>("a", a, true), upper != nullptr ? o.out<T>("upper", upper) : DeviceView<T>{});
  });
}

gamhal_status gamhal_pivoted_qr_plan_least_squares(gamhal_plan* plan, const gamhal_view* qr, const gamhal_view* b,
                                                   const gamhal_view* x, const gamhal_view* residual_norm) {
  return pivoted_qr_call(__func__, plan, [&]<class T>(PivotedQrPlan<T>& held, Operands& o) {
    return held.least_squares(o.in<T>("qr", qr), o.out<T>("b", b, true), o.out<T>("x", x),
                              o.optional_out("residual_norm", residual_norm));
  });
}

gamhal_status gamhal_pivoted_qr_plan_pivoting(gamhal_plan* plan, int64_t* rank, int64_t* permutation) {
  return pivoted_qr_call(__func__, plan, [&](auto& held, Operands&) {
    write_pivoting(held.pivoting().value(), rank, permutation);
    return ok();
  });
}

gamhal_status gamhal_symmetric_eigen(gamhal_device* device, const gamhal_view* a, const gamhal_view* values,
                                     const gamhal_view* vectors, const gamhal_symmetric_eigen_options* options) {
  return call(__func__, [&] {
    const SymmetricEigenOptions chosen = eigen_options(options);
    if (chosen.values_only != (vectors == nullptr)) refuse("vectors must be NULL with values_only, and only then");
    const auto matrix = on_host<const double>("a", a);
    const HostOutput<double> out_values("values", values, {matrix.rows, 1});
    const auto out_vectors = HostOutput<double>::optional("vectors", vectors, {matrix.rows, matrix.rows});
    const auto result = symmetric_eigen(device_of(device), matrix, chosen).value();
    out_values.fill(result.values.data());
    out_vectors.fill(result.vectors.data());
  });
}

gamhal_status gamhal_symmetric_eigen_plan_create(gamhal_device* device, int64_t n,
                                                 const gamhal_symmetric_eigen_options* options, gamhal_plan** out) {
  return create(__func__, out, [&] {
    return make_plan(device, [&](Device& on) { return SymmetricEigenPlan::create(on, n, eigen_options(options)); });
  });
}

gamhal_status gamhal_symmetric_eigen_plan_decompose(gamhal_plan* plan, const gamhal_view* a, const gamhal_view* values,
                                                    const gamhal_view* vectors) {
  return plan_call<SymmetricEigenPlan>(__func__, plan, [&](auto& held, Operands& o) {
    return held.decompose(o.in("a", a), o.out("values", values), o.optional_out("vectors", vectors));
  });
}
