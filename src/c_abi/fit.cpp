// fit and predict.
#include <climits>
#include <vector>

#include "c_abi/plan_call.hpp"
#include "c_abi/structs.hpp"
#include "gamhal/fit.hpp"

using namespace gamhal;
using namespace gamhal::c_abi;

static_assert(GAMHAL_FAST_REML == static_cast<int>(Method::fast_reml));
static_assert(GAMHAL_WARNING_NO_RESIDUAL == static_cast<int>(FitWarning::Kind::no_residual));

struct gamhal_fitted {
  Device device;
  Fit fit;
};

namespace {

Design& design_of(gamhal_plan* handle) {
  auto* design = std::get_if<Design>(&required("design", handle).plan);
  if (design == nullptr) refuse("the plan is no design");
  return *design;
}

Penalty penalty_of(const gamhal_fit_penalty& given) {
  if (given.has_lambda == 0 && given.lambda != 0) refuse("lambda is set, but has_lambda is not");
  if (given.has_shares == 0 && given.shares != 0) refuse("shares is set, but has_shares is not");
  Penalty penalty{given.name != nullptr ? given.name : "", given.first, on_host<const double>("matrix", given.matrix)};
  if (given.rank != 0) penalty.rank = given.rank;
  if (given.has_lambda != 0) penalty.lambda = given.lambda;
  if (given.start != 0) penalty.start = given.start;
  if (given.has_shares != 0) penalty.shares = given.shares;
  return penalty;
}

template <class T>
std::vector<T> list_of(const char* name, const T* first, std::int64_t count) {
  if (narrowed(name, count, INT32_MAX) == 0) return {};
  return {&required(name, first), first + count};
}

FitOptions options_of(const gamhal_fit_options& given) {
  FitOptions options{.family = family_of(given.family),
                     .method = narrowed("method", given.method, Method::fast_reml),
                     .start = list_of("start", given.start, given.start_count),
                     .rho = given.rho,
                     .series_starts = list_of("series_starts", given.series_starts, given.series_count),
                     .process = narrowed("process", given.process, INT_MAX)};
  if (given.gamma != 0) options.gamma = given.gamma;
  if (given.scale != 0) options.scale = given.scale;
  if (given.max_iterations != 0) options.max_iterations = narrowed("max_iterations", given.max_iterations, INT_MAX);
  if (given.progress != nullptr) {
    options.progress = [given](const FitProgress& now) {
      const gamhal_fit_progress progress{sizeof progress, now.iteration, now.score, now.gradient};
      return given.progress(given.context, &progress) == 0;
    };
  }
  if (given.sum != nullptr) {
    options.sum = [given](std::span<double> values) {
      return given.sum(given.context, values.data(), std::ssize(values)) == 0;
    };
  }
  return options;
}

void deliver(Device& device, HostView<const double> source, const char* name, const gamhal_view* out) {
  if (required(name, out).space == GAMHAL_HOST) {
    HostOutput<double>(name, out, hal::shape_of(source)).fill(source.data);
  } else {
    upload(device, source, typed<double, Space::device>(name, out)).value();
  }
}

void deliver(Device& device, DeviceView<const double> source, const char* name, const gamhal_view* out) {
  if (required(name, out).space == GAMHAL_HOST) {
    download(device, source, on_host<double>(name, out)).value();
    return;
  }
  const auto target = typed<double, Space::device>(name, out);
  hal::check_shape(name, hal::shape_of(target), hal::shape_of(source)).value();
  auto plan = AlgebraPlan::create(device).value();
  plan.combine({source}, target).value();
  plan.check().value();
}

}  // namespace

gamhal_status gamhal_fit(gamhal_plan* design, const gamhal_view* y, const gamhal_view* prior_weights,
                         const gamhal_view* offset, const gamhal_fit_penalty* penalties, int64_t count,
                         const gamhal_fit_options* options, gamhal_fitted** out) {
  return create(__func__, out, [&] {
    Design& held = design_of(design);
    const FitOptions chosen = options_of(read_struct("options", options));
    std::vector<Penalty> typed_penalties;
    for (const auto& penalty : read_structs("penalties", penalties, count))
      typed_penalties.push_back(penalty_of(penalty));
    Operands o(*design);
    const Observations data{o.in("y", y), o.optional_in("prior_weights", prior_weights),
                            o.optional_in("offset", offset)};
    return gamhal_fitted{Device(design->device.backend()),
                         fit(design->device, held, data, typed_penalties, chosen).value()};
  });
}

void gamhal_fitted_destroy(gamhal_fitted* fitted) { delete fitted; }

gamhal_status gamhal_fitted_summary(gamhal_fitted* fitted, gamhal_fit_summary* out) {
  return call(__func__, [&] {
    const Fit& fit = required("fitted", fitted).fit;
    const gamhal_fit_summary summary{0,
                                     fit.scale,
                                     fit.family.theta.value_or(0),
                                     fit.score,
                                     fit.deviance,
                                     fit.observations,
                                     fit.iterations,
                                     fit.steps,
                                     std::ssize(fit.warnings),
                                     fit.dropped.data(),
                                     std::ssize(fit.dropped),
                                     fit.hessian.data(),
                                     std::ssize(fit.hessian)};
    write_struct("out", summary, required("out", out));
  });
}

gamhal_status gamhal_fitted_warning(gamhal_fitted* fitted, int64_t index, gamhal_fit_warning* out) {
  return call(__func__, [&] {
    const auto& all = required("fitted", fitted).fit.warnings;
    const auto& [kind, columns, message] = all[narrowed("index", index, std::ssize(all) - 1)];
    const gamhal_fit_warning warning{0, static_cast<std::int64_t>(kind), message.c_str(), columns.data(),
                                     std::ssize(columns)};
    write_struct("out", warning, required("out", out));
  });
}

gamhal_status gamhal_fitted_get(gamhal_fitted* fitted, int32_t part, const gamhal_view* out) {
  return call(__func__, [&] {
    const Fit& fit = required("fitted", fitted).fit;
    const std::array vectors{&fit.coefficients, &fit.lambda, &fit.edf, &fit.test_edf};
    const std::array matrices{&fit.covariance, &fit.corrected_covariance, &fit.frequentist_covariance,
                              &fit.gram,       &fit.linear_predictor,     &fit.weights};
    if (narrowed("part", part, int{GAMHAL_FIT_WEIGHTS}) < GAMHAL_FIT_COVARIANCE) {
      deliver(fitted->device, view(*vectors[part]), "out", out);
    } else {
      deliver(fitted->device, matrices[part - GAMHAL_FIT_COVARIANCE]->view(), "out", out);
    }
  });
}

gamhal_status gamhal_predict(gamhal_plan* design, gamhal_fitted* fitted, const gamhal_predict_options* options,
                             const gamhal_view* values, const gamhal_view* standard_errors) {
  return call(__func__, [&] {
    Design& held = design_of(design);
    const auto given = read_struct("options", options);
    Operands o(*design);
    PredictOptions chosen{o.optional_in("offset", given.offset), given.response != 0, standard_errors != nullptr,
                          given.corrected != 0};
    if (given.only != nullptr) chosen.only = TermRange{given.only->first, given.only->count};
    const Prediction found = predict(design->device, held, required("fitted", fitted).fit, chosen).value();
    deliver(design->device, found.values.view(), "values", values);
    if (standard_errors != nullptr)
      deliver(design->device, found.standard_errors.view(), "standard_errors", standard_errors);
  });
}
