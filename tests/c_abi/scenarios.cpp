#include "c_abi/scenarios.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "c_abi/fp4_scenario.hpp"
#include "support/harness.hpp"

namespace gamhal::test {
namespace {

double real(Index value) { return static_cast<double>(value); }

Entry diagonal(double value) {
  return [value](Index i, Index j) { return i == j ? value : 0; };
}

Placement in_doubles(Placement placement, Index batch) {
  placement.type = GAMHAL_F64;
  placement.batch = batch;
  return placement;
}

/// aᵢⱼ = 4 min(i, j), counting from 1, whose factor is all twos. b is its last column.
struct System {
  Placement at;
  Index n;
  CArray a{at, n, n, [](Index i, Index j) { return 4 * real(std::min(i, j) + 1); }};
  CArray b{at, n, 1, [](Index i, Index) { return 4 * real(i + 1); }};

  [[nodiscard]] double logdet() const { return real(n) * std::log(4.0); }
  static double lower(Index i, Index j) { return i >= j ? 2 : 0; }

  /// Each gives `compute` a fresh output, and checks what it wrote.
  template <class Compute>
  void solution_from(const Compute& compute) const {
    CArray x(at, n, 1);
    compute(x);
    x.expect([&](Index i, Index) { return i == n - 1 ? 1 : 0; });
  }
  template <class Compute>
  void lower_from(const Compute& compute) const {
    CArray l(at, n, n);
    compute(l);
    l.expect(lower);
  }
  template <class Compute>
  void logdets_from(const Compute& compute) const {
    CArray logdets(in_doubles(at, 1), at.batch, 1);
    compute(logdets);
    logdets.expect(constant(logdet()));
  }
};

/// 3 I above 4 I, so R = −5 I. b is A (1, 2, …), plus a residual of length 5.
struct Tall {
  Placement at;
  Index n;
  Entry entry = [n = n](Index i, Index j) { return i == j ? 3 : i == j + n ? 4 : 0; };
  CArray a{at, 2 * n, n, entry};
  CArray b{at, 2 * n, 1, [&](Index i, Index) {
             return entry(i, i % n) * real(i % n + 1) + (i == 0 ? 4 : i == n ? -3 : 0);
           }};
  CArray tau{at, n, 1};
  CArray x{at, n, 1};
  CArray norms{in_doubles(at, at.batch), 1, 1};

  void expect_factors(CArray& qr) {
    qr.expect([&](Index i, Index j) { return i == j ? -5 : entry(i, j) / 8; });
    tau.expect(constant(1.6));
  }
  void expect_solution() {
    x.expect([](Index i, Index) { return real(i + 1); });
    norms.expect(constant(5));
  }
};

void solves(const Placement& at, Index n) {
  const System s{at, n};
  double logdet = 0;
  s.solution_from([&](CArray& x) { call(gamhal_cholesky_solve, at.device, s.a, s.b, x, &logdet); });
  CHECK(std::exchange(logdet, 0) == doctest::Approx(s.logdet()).epsilon(1e-13));
  s.solution_from([&](CArray& x) { call(gamhal_cholesky_solve_only, at.device, s.a, s.b, x); });
  call(gamhal_cholesky_logdet, at.device, s.a, &logdet);
  CHECK(logdet == doctest::Approx(s.logdet()).epsilon(1e-13));
  s.lower_from([&](CArray& l) { call(gamhal_cholesky_lower, at.device, s.a, l); });

  gamhal_refinement_report report{};
  report.size = sizeof report;
  s.solution_from(
      [&](CArray& x) { call(gamhal_iterative_refinement_cholesky_solve, at.device, s.a, s.b, x, nullptr, &report); });
  CHECK((report.route < GAMHAL_ROUTE_FP64 && report.steps > 0 && report.has_logdet == 0));
}

void batched_solves(const Placement& at, Index n) {
  const System s{at, n};
  s.logdets_from([&](CArray& logdets) {
    s.lower_from([&](CArray& l) { call(gamhal_batched_cholesky, at.device, s.a, l, logdets, nullptr, nullptr); });
  });
  s.logdets_from([&](CArray& logdets) {
    s.solution_from(
        [&](CArray& x) { call(gamhal_batched_cholesky_solve, at.device, s.a, s.b, x, logdets, nullptr, nullptr); });
  });

  Tall t{at, n};
  CArray qr(at, 2 * n, n);
  call(gamhal_batched_qr, at.device, t.a, qr, t.tau, nullptr, nullptr);
  t.expect_factors(qr);
  call(gamhal_least_squares, at.device, t.a, t.b, t.x, t.norms, nullptr, nullptr);
  t.expect_solution();
}

void cholesky_plan(const Placement& at, Index n) {
  System s{at, n};
  const auto owner = make_plan(gamhal_cholesky_plan_create, at.device, at.type, n, at.batch, nullptr);
  gamhal_plan* plan = owner.get();
  call(gamhal_cholesky_plan_factor, plan, s.a);
  s.solution_from([&](CArray& x) { call(gamhal_cholesky_plan_solve, plan, s.b, x); });
  s.logdets_from([&](CArray& logdets) { call(gamhal_cholesky_plan_logdet, plan, logdets); });
  s.lower_from([&](CArray& l) { call(gamhal_cholesky_plan_lower, plan, l); });
  CArray inverse(at, n, n);
  call(gamhal_cholesky_plan_inverse, plan, inverse);
  inverse.expect([&](Index i, Index j) {
    return i == j ? (i < n - 1 ? 0.5 : 0.25) : std::abs(i - j) == 1 ? -0.25 : 0;
  });
  s.solution_from([&](CArray& x) {
    call(gamhal_cholesky_plan_solve_lower, plan, s.b, x, 0);
    call(gamhal_cholesky_plan_solve_lower, plan, x, x, 1);
  });
  call(gamhal_cholesky_plan_factor, plan, CArray(at, n, n, diagonal(4)));
  CArray conditions(in_doubles(at, 1), at.batch, 1);
  call(gamhal_cholesky_plan_reciprocal_condition, plan, conditions);
  if (at.type == GAMHAL_F64) conditions.expect(constant(1));
  s.solution_from([&](CArray& x) { call(gamhal_cholesky_plan_factor_and_solve, plan, s.a, s.b, x, nullptr); });
  call(gamhal_cholesky_plan_factor_in_place, plan, s.a);
  s.a.expect([](Index i, Index j) { return i >= j ? 2 : 4 * real(i + 1); });
  call(gamhal_plan_check, plan);
  std::vector<gamhal_member_status> status(static_cast<std::size_t>(at.batch), {-1, 0});
  call(gamhal_plan_member_status, plan, status.data(), at.batch);
  CHECK((status.back().code == GAMHAL_OK && status.back().pivot == -1));
}

void refinement_plan(const Placement& at, Index n) {
  const System s{at, n};
  const auto plan = make_plan(gamhal_refinement_plan_create, at.device, n);
  s.solution_from([&](CArray& x) { call(gamhal_refinement_plan_solve, plan.get(), s.a, s.b, x, nullptr, nullptr); });
  gamhal_refinement_options options{};
  options.size = sizeof options;
  options.logdet = 1;
  gamhal_refinement_report report{};
  report.size = sizeof report;
  s.solution_from([&](CArray& x) { call(gamhal_refinement_plan_solve, plan.get(), s.a, s.b, x, &options, &report); });
  CHECK((report.route == GAMHAL_ROUTE_FP64 && report.fallback == GAMHAL_FALLBACK_LOGDET_WANTED && report.has_logdet));
  CHECK(report.logdet == doctest::Approx(s.logdet()).epsilon(1e-13));
}

void qr_plan(const Placement& at, Index n) {
  Tall t{at, n};
  const auto plan = make_plan(gamhal_qr_plan_create, at.device, at.type, 2 * n, n, at.batch, nullptr);
  CArray qr(at, 2 * n, n, t.entry);
  call(gamhal_qr_plan_factor, plan.get(), qr, t.tau);
  t.expect_factors(qr);
  call(gamhal_qr_plan_apply_q, plan.get(), qr, t.tau, t.a, 1);
  t.a.expect(diagonal(-5));
  call(gamhal_qr_plan_form_q, plan.get(), qr, t.tau, t.a);
  t.a.expect([&](Index i, Index j) { return t.entry(i, j) / -5; });
  call(gamhal_qr_plan_least_squares, plan.get(), qr, t.tau, t.b, t.x, t.norms);
  t.expect_solution();
  call(gamhal_plan_check, plan.get());
}

void model_matrix_plan(const Placement& at, Index p) {
  const Tall t{at, p};
  const auto plan = make_plan(gamhal_model_matrix_plan_create, at.device, 2 * p, p);
  const CArray weights(at, 2 * p, 1, constant(2));
  const CArray response(at, 2 * p, 1, constant(1));
  CArray xtwx(at, p, p);
  CArray xtwz(at, p, 1);
  for (const int accumulate : {0, 1}) {
    call(gamhal_model_matrix_plan_gram, plan.get(), t.a, weights, response, xtwx, xtwz, accumulate);
  }
  xtwx.expect(diagonal(100));
  xtwz.expect(constant(28));
  CArray rows(at, 2 * p, 1);
  call(gamhal_model_matrix_plan_multiply, plan.get(), t.a, xtwz, rows);
  rows.expect([&](Index i, Index) { return i < p ? 84 : 112; });
  call(gamhal_model_matrix_plan_multiply_transposed, plan.get(), t.a, response, xtwz, weights);
  xtwz.expect(constant(14));
  call(gamhal_model_matrix_plan_leverages, plan.get(), t.a, xtwx, rows);
  rows.expect([&](Index i, Index) { return i < p ? 900 : 1600; });
  call(gamhal_plan_check, plan.get());
}

/// An intercept, and a factor from binning, each of whose levels but the first has two rows and a column.
void design(const Placement& at, Index p) {
  gamhal_buffer* values = nullptr;
  gamhal_buffer* indices = nullptr;
  std::int32_t rounded = 1;
  const CArray covariate(at, 2 * p, 1, [&](Index i, Index) { return real(i % p) / 8; });
  call(gamhal_bin, at.device, covariate, nullptr, &values, &indices, &rounded);
  const Owned<gamhal_buffer> owned_values(values, gamhal_buffer_destroy);
  const Owned<gamhal_buffer> owned_indices(indices, gamhal_buffer_destroy);
  std::vector<std::int32_t> levels(static_cast<std::size_t>(2 * p));
  const gamhal_view host_levels{levels.data(), GAMHAL_I32, GAMHAL_HOST, 2 * p, 1, 1, 1, 2 * p, 0};
  call(gamhal_download, at.device, gamhal_buffer_view(indices), &host_levels);
  CHECK((rounded == 0 && gamhal_buffer_view(values)->rows == p && levels.back() == p - 1));

  const gamhal_marginal factor{sizeof factor, at.space == GAMHAL_HOST ? &host_levels : gamhal_buffer_view(indices),
                               nullptr, p, 0};
  std::array<gamhal_term, 2> terms{};
  terms[0].size = sizeof(gamhal_term);
  terms[1] = {sizeof(gamhal_term), "site", nullptr, &factor, 1, nullptr, nullptr, nullptr};
  const Index dropped = 1;
  const gamhal_design_options options{sizeof options, 0, &dropped, 1, 1};
  const auto plan = make_plan(gamhal_design_create, at.device, 2 * p, terms.data(), 2, &options);
  std::array<Index, 5> sizes{};
  const char* name = nullptr;
  call(gamhal_design_shape, plan.get(), sizes.data(), &sizes[1], &sizes[2]);
  call(gamhal_design_term, plan.get(), 1, &name, &sizes[3], &sizes[4]);
  CHECK((sizes == std::array<Index, 5>{2 * p, p, 2, 1, p - 1} && name == std::string_view("site")));

  const CArray weights(at, 2 * p, 1, constant(2));
  const CArray ones(at, 2 * p, 1, constant(1));
  CArray xtwx(at, p, p), xtwz(at, p, 1), rows(at, 2 * p, 1);
  call(gamhal_design_gram, plan.get(), weights, ones, xtwx, xtwz, 0, nullptr);
  xtwx.expect([&](Index i, Index j) { return i + j == 0 ? 4 * real(p) : i == j || i * j == 0 ? 4 : 0; });
  const gamhal_term_range second{1, 1};
  call(gamhal_design_multiply, plan.get(), xtwz, rows, &second);
  rows.expect([&](Index i, Index) { return i % p == 0 ? 0 : 4; });
  call(gamhal_design_leverages, plan.get(), xtwx, rows, nullptr);
  rows.expect([&](Index i, Index) { return 4 * real(p) + (i % p == 0 ? 0 : 12); });
  call(gamhal_design_multiply_transposed, plan.get(), ones, xtwz, weights, CArray(at, 2 * p - 1, 1, constant(-1)));
  xtwz.expect([&](Index i, Index) { return i == 0 ? 2 : i == p - 1 ? 1 : 0; });
  call(gamhal_plan_check, plan.get());
}

void family_plan(const Placement& at, Index n) {
  const auto plan = make_plan(gamhal_family_plan_create, at.device, GAMHAL_POISSON);
  const CArray y(at, n, 1, constant(4));
  const CArray eta(at, n, 1, constant(1));
  const CArray prior(at, n, 1, constant(3));
  const CArray offset(at, n, 1, constant(std::numbers::ln2 - 1));
  CArray weights(at, n, 1), response(at, n, 1), deviance(at, 1, 1), mean(at, n, 1), slopes(at, n, 1);
  const gamhal_family_arguments arguments{sizeof arguments, y,        eta,      prior, offset,
                                          weights,          response, deviance, mean,  slopes};
  call(gamhal_family_plan_evaluate, plan.get(), &arguments);
  weights.expect(constant(6));
  response.expect(constant(2));
  deviance.expect(constant(real(n) * 6 * (4 * std::numbers::ln2 - 2)));
  mean.expect(constant(2));
  slopes.expect(constant(6));
  call(gamhal_plan_check, plan.get());
}

void family_spec(const Placement& at, Index n) {
  const gamhal_family_spec spec{sizeof spec, GAMHAL_GAMMA, GAMHAL_LINK_LOG, 0, 0};
  const auto plan = make_plan(gamhal_family_plan_create_from_spec, at.device, &spec);
  std::int64_t link = 0;
  call(gamhal_family_plan_link, plan.get(), &link);
  CHECK(link == GAMHAL_LINK_LOG);
  const CArray y(at, n, 1, constant(6));
  const CArray eta(at, n, 1, constant(std::numbers::ln2));
  CArray weights(at, n, 1), scores(at, n, 1), slopes(at, n, 1), start(at, n, 1);
  CArray pearson(at, 1, 1), skew(at, 1, 1), saturated(at, 1, 1), count(at, 1, 1);
  const gamhal_family_arguments arguments{sizeof arguments, y, eta, {}, {}, weights, {}, {}, {}, {}};
  const gamhal_family_extras extras{sizeof extras, 1, 0.5, scores, slopes, start, pearson, skew, saturated, count};
  call(gamhal_family_plan_evaluate_with, plan.get(), &arguments, &extras);
  weights.expect(constant(3));
  scores.expect(constant(2));
  slopes.expect(constant(2));
  start.expect(constant(std::log(6)));
  pearson.expect(constant(4 * real(n)));
  skew.expect(constant(4 * real(n)));
  saturated.expect(constant(real(n) * (std::log(4.0 / 6) - 2)));
  count.expect(constant(real(n)));
  call(gamhal_plan_check, plan.get());
}

void algebra_plan(const Placement& at, Index n) {
  const auto plan = make_plan(gamhal_algebra_plan_create, at.device);
  const CArray a(at, n, n, diagonal(2));
  const CArray b(at, n, n, constant(3));
  CArray out(at, n, n, constant(1)), sums(at, n, 1);
  call(gamhal_algebra_plan_multiply, plan.get(), 2.0, a, b, out, 1);
  out.expect(constant(13));
  call(gamhal_algebra_plan_combine, plan.get(), 2.0, b, b, -1.0, CArray(at, 1, n, constant(2)), out, 1);
  out.expect(constant(4));
  call(gamhal_algebra_plan_dots, plan.get(), a, b, sums);
  sums.expect(constant(6));
  call(gamhal_plan_check, plan.get());
}

void penalty_plan(const Placement& at, Index p) {
  const std::array<double, 4> identity{1, 0, 0, 1};
  const gamhal_penalty_block block{1, gamhal_host_matrix(identity.data(), 2, 2)};
  const auto plan = make_plan(gamhal_penalty_plan_create, at.device, p, &block, 1);
  const CArray xtwx(at, p, p, diagonal(8));
  const CArray inverse(at, p, p, diagonal(0.25));
  CArray h(at, p, p), trace(at, 1, 1), edf(at, p, 1);
  call(gamhal_penalty_plan_hessian, plan.get(), xtwx, CArray(at, 1, 1, constant(3)), h);
  h.expect([](Index i, Index j) { return i != j ? 0 : i == 1 || i == 2 ? 11 : 8; });
  call(gamhal_penalty_plan_traces, plan.get(), inverse, trace);
  trace.expect(constant(0.5));
  call(gamhal_penalty_plan_edf, plan.get(), inverse, xtwx, edf);
  edf.expect(constant(2));

  const gamhal_view first_only = gamhal_host_matrix(identity.data(), 3, 1);
  const gamhal_penalty ridge{sizeof ridge, 0, nullptr, &first_only};
  const auto ridge_plan = make_plan(gamhal_penalty_plan_create_with_diagonals, at.device, p, &ridge, 1);
  call(gamhal_penalty_plan_traces, ridge_plan.get(), inverse, trace);
  trace.expect(constant(0.25));
  call(gamhal_plan_check, ridge_plan.get());
  call(gamhal_plan_check, plan.get());
}

void indefinite_plans(const Placement& at, Index n) {
  const gamhal_damping_options options{sizeof options, 3, 0, 0};
  const auto damped = make_plan(gamhal_damped_cholesky_plan_create, at.device, n, &options);
  double damping = 0;
  double logdet = 0;
  call(gamhal_damped_cholesky_plan_factor, damped.get(), CArray(at, n, n, diagonal(-1)), &damping, &logdet);
  CHECK((damping == 3 && logdet == doctest::Approx(real(n) * std::numbers::ln2).epsilon(1e-13)));
  CArray x(at, n, 1, constant(6));
  call(gamhal_damped_cholesky_plan_solve, damped.get(), x, x);
  x.expect(constant(3));

  const auto pivoted = make_plan(gamhal_pivoted_cholesky_plan_create, at.device, n, nullptr);
  CArray lower(at, n, n);
  Index rank = 0;
  std::vector<Index> permutation(static_cast<std::size_t>(n));
  call(gamhal_pivoted_cholesky_plan_factor, pivoted.get(), CArray(at, n, n, constant(4)), lower, &rank,
       permutation.data());
  CHECK((rank == 1 && permutation.back() == n - 1));
  lower.expect([](Index, Index j) { return j == 0 ? 2 : 0; });
  call(gamhal_pivoted_cholesky_plan_solve, pivoted.get(), x, x);
  x.expect([](Index i, Index) { return i == 0 ? 0.75 : 0; });
  call(gamhal_pivoted_cholesky_plan_logdet, pivoted.get(), &logdet);
  CHECK(logdet == doctest::Approx(2 * std::numbers::ln2).epsilon(1e-13));
  call(gamhal_pivoted_cholesky_plan_inverse, pivoted.get(), lower);
  lower.expect([](Index i, Index j) { return i + j == 0 ? 0.25 : 0; });
}

/// Every column is (3, 4, 0, …), and b is twice that plus a residual of length 5.
struct Repeated {
  Placement at;
  Index n;
  CArray a{at, 2 * n, n, [](Index i, Index) { return i < 2 ? real(i + 3) : 0; }};
  CArray b{at, 2 * n, 1, [](Index i, Index) { return i < 2 ? real(2 * i + 6) : i == 2 ? 5 : 0; }};
  CArray x{at, n, 1};
  CArray norms{in_doubles(at, at.batch), 1, 1};
  std::vector<Index> rank = std::vector<Index>(static_cast<std::size_t>(at.batch));
  std::vector<Index> permutation = std::vector<Index>(static_cast<std::size_t>(at.batch * n));

  void expect_solution(const Entry& entry) {
    x.expect(entry);
    norms.expect(constant(5));
    CHECK((rank.back() == 1 && permutation.back() == n - 1));
  }
};

void pivoted_solves(const Placement& at, Index n) {
  Repeated r{at, n};
  call(gamhal_pivoted_least_squares, at.device, r.a, r.b, r.x, r.norms, r.rank.data(), r.permutation.data(), nullptr,
       nullptr);
  r.expect_solution([](Index i, Index) { return i == 0 ? 2 : 0; });
}

void pivoted_qr_plan(const Placement& at, Index n) {
  Repeated r{at, n};
  const gamhal_pivoted_qr_options options{sizeof options, GAMHAL_SOLUTION_MINIMUM_NORM, 1, 1e-4};
  const auto plan = make_plan(gamhal_pivoted_qr_plan_create, at.device, at.type, 2 * n, n, at.batch, &options);
  CArray upper(at, n, n);
  call(gamhal_pivoted_qr_plan_factor, plan.get(), r.a, upper);
  upper.expect([](Index i, Index) { return i == 0 ? 5 : 0; });
  call(gamhal_pivoted_qr_plan_least_squares, plan.get(), r.a, r.b, r.x, r.norms);
  call(gamhal_pivoted_qr_plan_pivoting, plan.get(), r.rank.data(), r.permutation.data());
  r.expect_solution(constant(2 / real(n)));
  call(gamhal_plan_check, plan.get());
  std::vector<gamhal_member_status> status(static_cast<std::size_t>(at.batch), {-1, 0});
  call(gamhal_plan_member_status, plan.get(), status.data(), at.batch);
  CHECK(status.back().code == GAMHAL_OK);
}

/// `decompose(a, values, vectors)` gets diag(n, …, 1).
template <class Decompose>
void eigenpairs_from(const Placement& at, Index n, const Decompose& decompose) {
  CArray values(at, n, 1), vectors(at, n, n);
  decompose(CArray(at, n, n, [n](Index i, Index j) { return i == j ? real(n - i) : 0; }), values, vectors);
  values.expect([](Index i, Index) { return real(i + 1); });
  vectors.expect([n](Index i, Index j) { return i + j == n - 1 ? 1 : 0; });
}

void eigenpairs(const Placement& at, Index n) {
  eigenpairs_from(at, n, [&](auto&&... views) { call(gamhal_symmetric_eigen, at.device, views..., nullptr); });
  const gamhal_symmetric_eigen_options options{sizeof options, 1};
  CArray values(at, n, 1);
  call(gamhal_symmetric_eigen, at.device, CArray(at, n, n, diagonal(-2)), values, nullptr, &options);
  values.expect(constant(-2));
}

void eigen_plan(const Placement& at, Index n) {
  const auto plan = make_plan(gamhal_symmetric_eigen_plan_create, at.device, n, nullptr);
  eigenpairs_from(at, n, [&](auto&&... views) { call(gamhal_symmetric_eigen_plan_decompose, plan.get(), views...); });
}

void workspace(const Placement& at, Index n) {
  call(gamhal_device_synchronize, at.device);
  CArray({at.device, GAMHAL_DEVICE}, n, n, diagonal(1)).expect(diagonal(1));
  call(gamhal_device_release_workspace, at.device);
  CHECK(gamhal_device_cached_bytes(at.device) == 0);
}

}  // namespace

std::vector<Placement> Scenario::placements(gamhal_device* device) const {
  std::vector<Placement> all{{device}};
  if (batched) all.push_back({device, GAMHAL_HOST, GAMHAL_F32, 2});
  if (uses_plans) all.push_back({device, GAMHAL_DEVICE});
  if (uses_plans && batched) all.push_back({device, GAMHAL_DEVICE, GAMHAL_F32, 2});
  return all;
}

std::span<const Scenario> scenarios() {
  static constexpr std::array all{
      Scenario{"solves", solves, false, false},
      Scenario{"batched solves", batched_solves, false, true},
      Scenario{"FP4", fp4_functions, false, false},
      Scenario{"Cholesky plan", cholesky_plan, true, true},
      Scenario{"refinement plan", refinement_plan, true, false},
      Scenario{"QR plan", qr_plan, true, true},
      Scenario{"model matrix plan", model_matrix_plan, true, false},
      Scenario{"design", design, true, false},
      Scenario{"family plan", family_plan, true, false},
      Scenario{"family spec", family_spec, true, false},
      Scenario{"algebra plan", algebra_plan, true, false},
      Scenario{"penalty plan", penalty_plan, true, false},
      Scenario{"indefinite plans", indefinite_plans, true, false},
      Scenario{"pivoted solves", pivoted_solves, false, true},
      Scenario{"pivoted QR plan", pivoted_qr_plan, true, true},
      Scenario{"eigenpairs", eigenpairs, false, false},
      Scenario{"eigen plan", eigen_plan, true, false},
      Scenario{"workspace", workspace, false, false},
  };
  return all;
}

}  // namespace gamhal::test
