// The dense solvers. The batched ones take arrays of three dimensions.
#include "bridge.hpp"

namespace gamhal_r {
namespace {

using namespace cpp11::literals;

/// Where a batched call reports each member, if bad members are not to fail it.
class Statuses {
 public:
  Statuses(SEXP partial, std::int64_t batch) : partial_(cpp11::as_cpp<bool>(partial)), members_(batch, {0, -1}) {}

  gamhal_member_status* room() { return partial_ ? members_.data() : nullptr; }

  cpp11::sexp found() const {
    std::vector<int> codes, pivots;
    for (const auto& [code, pivot] : members_) {
      codes.push_back(static_cast<int>(code));
      pivots.push_back(static_cast<int>(pivot));
    }
    return cpp11::package("gamhal")["member_status"](codes, pivots);
  }

 private:
  bool partial_;
  std::vector<gamhal_member_status> members_;
};

}  // namespace

SEXP pivoted_cholesky(SEXP device, SEXP a) {
  const gamhal_view matrix = view_of(a);
  gamhal_plan* plan = nullptr;
  check(gamhal_pivoted_cholesky_plan_create(device_of(device), matrix.rows, nullptr, &plan));
  const Owned<gamhal_plan> owned(plan, gamhal_plan_destroy);
  const Output upper = Output::like(a);
  gamhal_view lower = upper.view;
  std::swap(lower.row_stride, lower.col_stride);
  std::int64_t rank = 0;
  std::vector<std::int64_t> permutation(matrix.rows);
  check(gamhal_pivoted_cholesky_plan_factor(plan, &matrix, &lower, &rank, permutation.data()));
  return cpp11::writable::list{"upper"_nm = upper.array,
                               "permutation"_nm = std::vector<int>(permutation.begin(), permutation.end())};
}

SEXP cholesky_solve(SEXP device, SEXP a, SEXP b) {
  const gamhal_view matrix = view_of(a), sides = view_of(b);
  const Output x = Output::like(b);
  double logdet = 0;
  check(gamhal_cholesky_solve(device_of(device), &matrix, &sides, &x.view, &logdet));
  return cpp11::writable::list{"x"_nm = x.array, "logdet"_nm = logdet};
}

SEXP refinement_solve(SEXP device, SEXP a, SEXP b, SEXP options) {
  auto chosen = sized<gamhal_refinement_options>();
  chosen.tolerance = field<double>(options, "tolerance");
  chosen.max_steps = field<int>(options, "max_steps");
  chosen.no_fallback = !field<bool>(options, "fallback");
  chosen.logdet = field<bool>(options, "logdet");
  chosen.start = field<int>(options, "start");
  const gamhal_view matrix = view_of(a), sides = view_of(b);
  const Output x = Output::like(b);
  auto report = sized<gamhal_refinement_report>();
  check(gamhal_iterative_refinement_cholesky_solve(device_of(device), &matrix, &sides, &x.view, &chosen, &report));
  return cpp11::writable::list{"x"_nm = x.array,
                               "route"_nm = static_cast<int>(report.route),
                               "fallback"_nm = static_cast<int>(report.fallback),
                               "steps"_nm = static_cast<int>(report.steps),
                               "backward_error"_nm = report.backward_error,
                               "relative_residual"_nm = report.relative_residual,
                               "logdet"_nm = report.has_logdet ? report.logdet : NA_REAL};
}

SEXP batched_cholesky(SEXP device, SEXP a, SEXP partial) {
  const gamhal_view matrices = view_of(a);
  const Output lower = Output::like(a), logdet({matrices.batch});
  Statuses statuses(partial, matrices.batch);
  check(gamhal_batched_cholesky(device_of(device), &matrices, &lower.view, &logdet.view, nullptr, statuses.room()));
  return cpp11::writable::list{"lower"_nm = lower.array, "logdet"_nm = logdet.array, "status"_nm = statuses.found()};
}

SEXP batched_cholesky_solve(SEXP device, SEXP a, SEXP b, SEXP partial) {
  const gamhal_view matrices = view_of(a), sides = view_of(b);
  const Output x = Output::like(b), logdet({matrices.batch});
  Statuses statuses(partial, matrices.batch);
  check(gamhal_batched_cholesky_solve(device_of(device), &matrices, &sides, &x.view, &logdet.view, nullptr,
                                      statuses.room()));
  return cpp11::writable::list{"x"_nm = x.array, "logdet"_nm = logdet.array, "status"_nm = statuses.found()};
}

SEXP batched_qr(SEXP device, SEXP a, SEXP partial) {
  const gamhal_view matrices = view_of(a);
  const Output qr = Output::like(a), tau({std::min(matrices.rows, matrices.cols), 1, matrices.batch});
  Statuses statuses(partial, matrices.batch);
  check(gamhal_batched_qr(device_of(device), &matrices, &qr.view, &tau.view, nullptr, statuses.room()));
  return cpp11::writable::list{"qr"_nm = qr.array, "tau"_nm = tau.array, "status"_nm = statuses.found()};
}

SEXP least_squares(SEXP device, SEXP a, SEXP b, SEXP partial) {
  const gamhal_view matrices = view_of(a), sides = view_of(b);
  const Output x({matrices.cols, sides.cols, matrices.batch}), norms({sides.cols, 1, matrices.batch});
  Statuses statuses(partial, matrices.batch);
  check(gamhal_least_squares(device_of(device), &matrices, &sides, &x.view, &norms.view, nullptr, statuses.room()));
  return cpp11::writable::list{"x"_nm = x.array, "residual_norm"_nm = norms.array, "status"_nm = statuses.found()};
}

}  // namespace gamhal_r
