// A whole fit, and its result.
#include "bridge.hpp"

#include <exception>
#include <string>

namespace gamhal_r {
namespace {

/// R leaves a function by longjmp, on an error or Ctrl-C. cpp11 turns that into an exception, which waits here while
/// the library ends the fit, and then goes on.
struct Progress {
  cpp11::function report;
  std::exception_ptr exit{};

  static std::int32_t call(void* context, const gamhal_fit_progress* now) noexcept {
    auto& self = *static_cast<Progress*>(context);
    try {
      self.report(now->iteration, now->score, now->gradient);
      cpp11::check_user_interrupt();
      return 0;
    } catch (...) {
      self.exit = std::current_exception();
      return 1;
    }
  }
};

gamhal_fit_penalty penalty_of(const cpp11::list& given, Views& views, std::deque<std::string>& names) {
  auto penalty = sized<gamhal_fit_penalty>();
  penalty.name = names.emplace_back(field<std::string>(given, "name")).c_str();
  penalty.first = field<int>(given, "first");
  penalty.matrix = views.optional(given["matrix"]);
  if (given["rank"] != R_NilValue) penalty.rank = field<int>(given, "rank");
  penalty.has_lambda = given["lambda"] != R_NilValue;
  if (penalty.has_lambda) penalty.lambda = field<double>(given, "lambda");
  penalty.has_shares = given["shares"] != R_NilValue;
  if (penalty.has_shares) penalty.shares = field<int>(given, "shares");
  return penalty;
}

gamhal_family_spec family_of(const cpp11::list& given) {
  return {sizeof(gamhal_family_spec), field<int>(given, "distribution"), field<int>(given, "link"),
          field<double>(given, "theta"), field<double>(given, "power")};
}

Owned<gamhal_fitted> run(gamhal_plan* design, const cpp11::list& observations, const cpp11::list& given_penalties,
                         const cpp11::list& given, Progress& progress) {
  Views views;
  std::deque<std::string> names;
  std::vector<gamhal_fit_penalty> penalties;
  for (const cpp11::list penalty : given_penalties) penalties.push_back(penalty_of(penalty, views, names));

  const gamhal_family_spec family = family_of(given["family"]);
  const auto start = field<std::vector<double>>(given, "start");
  const auto series_starts = indices_of(given["series_starts"]);
  auto options = sized<gamhal_fit_options>();
  options.family = &family;
  options.method = GAMHAL_FAST_REML;
  options.gamma = field<double>(given, "gamma");
  options.scale = field<double>(given, "scale");
  options.start = start.data();
  options.start_count = static_cast<std::int64_t>(start.size());
  options.rho = field<double>(given, "rho");
  options.series_starts = series_starts.data();
  options.series_count = static_cast<std::int64_t>(series_starts.size());
  options.max_iterations = field<int>(given, "max_iterations");
  options.progress = Progress::call;
  options.context = &progress;

  gamhal_fitted* fitted = nullptr;
  const gamhal_status status =
      gamhal_fit(design, views.optional(observations["y"]), views.optional(observations["prior_weights"]),
                 views.optional(observations["offset"]), penalties.data(), static_cast<std::int64_t>(penalties.size()),
                 &options, &fitted);
  Owned<gamhal_fitted> owned(fitted, gamhal_fitted_destroy);
  if (progress.exit) std::rethrow_exception(progress.exit);
  check(status);
  return owned;
}

std::vector<std::string> warnings_of(gamhal_fitted* fitted, std::int64_t count) {
  std::vector<std::string> messages;
  for (std::int64_t index = 0; index < count; ++index) {
    auto warning = sized<gamhal_fit_warning>();
    check(gamhal_fitted_warning(fitted, index, &warning));
    messages.emplace_back(warning.message);
  }
  return messages;
}

}  // namespace

SEXP fit(SEXP device, SEXP design, SEXP observations, SEXP penalties, SEXP options, SEXP progress) {
  using namespace cpp11::literals;
  const auto plan = make_design(device_of(device), design);
  std::int64_t n = 0, p = 0;
  check(gamhal_design_shape(plan.get(), &n, &p, nullptr));
  Progress reporter{progress};
  const auto fitted = run(plan.get(), observations, penalties, options, reporter);

  auto summary = sized<gamhal_fit_summary>();
  check(gamhal_fitted_summary(fitted.get(), &summary));
  const auto part = [&](std::int32_t which, const std::vector<std::int64_t>& extents) {
    const Output out(extents);
    check(gamhal_fitted_get(fitted.get(), which, &out.view));
    return out.array;
  };
  return cpp11::writable::list{"coefficients"_nm = part(GAMHAL_FIT_COEFFICIENTS, {p}),
                               "lambda"_nm = part(GAMHAL_FIT_LAMBDA, {Rf_xlength(penalties)}),
                               "edf"_nm = part(GAMHAL_FIT_EDF, {p}),
                               "test_edf"_nm = part(GAMHAL_FIT_TEST_EDF, {p}),
                               "covariance"_nm = part(GAMHAL_FIT_COVARIANCE, {p, p}),
                               "corrected_covariance"_nm = part(GAMHAL_FIT_CORRECTED_COVARIANCE, {p, p}),
                               "frequentist_covariance"_nm = part(GAMHAL_FIT_FREQUENTIST_COVARIANCE, {p, p}),
                               "gram"_nm = part(GAMHAL_FIT_GRAM, {p, p}),
                               "linear_predictor"_nm = part(GAMHAL_FIT_LINEAR_PREDICTOR, {n}),
                               "weights"_nm = part(GAMHAL_FIT_WEIGHTS, {n}),
                               "hessian"_nm = std::vector(summary.hessian, summary.hessian + summary.hessian_count),
                               "scale"_nm = summary.scale,
                               "theta"_nm = summary.theta,
                               "score"_nm = summary.score,
                               "iterations"_nm = static_cast<int>(summary.iterations),
                               "rank"_nm = static_cast<int>(p - summary.dropped_count),
                               "warnings"_nm = warnings_of(fitted.get(), summary.warnings)};
}

}  // namespace gamhal_r
