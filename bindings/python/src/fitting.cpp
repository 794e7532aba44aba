// Designs, the plans for fitting, and whole fits. Structs that hold views arrive as tuples of their fields.
#include <nanobind/stl/array.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <array>
#include <exception>
#include <string>
#include <tuple>
#include <vector>

#include "calls.hpp"

namespace gamhal::python {
namespace {

using std::int32_t;
using std::int64_t;
using Indices = std::vector<int64_t>;

using MarginalFields = std::tuple<View, View, int64_t, bool>;
using TermFields = std::tuple<std::string, View, std::vector<MarginalFields>, View, View, View>;
using BlockFields = std::tuple<int64_t, View, View>;
using PenaltyFields = std::tuple<std::string, int64_t, View, int64_t, bool, double, double, bool, int64_t>;

nb::tuple bin(const Device& device, const View& columns, int64_t bins) {
  const gamhal_bin_options options{sizeof options, bins};
  gamhal_buffer* indices = nullptr;
  int32_t rounded = 0;
  auto values = make<Buffer>(device, columns.waits, [&](gamhal_buffer** out) {
    return gamhal_bin(device.get(), columns.get(), &options, out, &indices, &rounded);
  });
  return nb::make_tuple(std::move(values), Buffer(device, indices), rounded != 0);
}

Plan create_design(const Device& device, int64_t rows, const std::vector<TermFields>& given, int64_t index_base,
                   const Indices& dropped, bool tridiagonal) {
  std::vector<std::vector<gamhal_marginal>> marginals;
  std::vector<gamhal_term> terms;
  bool waits = false;
  for (const auto& [name, dense, parts, multiplier, reflector, constraint] : given) {
    auto& own = marginals.emplace_back();
    for (const auto& [indices, table, levels, sum_to_zero] : parts) {
      own.push_back({sizeof(gamhal_marginal), indices.get(), table.get(), levels, sum_to_zero});
      waits = waits || indices.waits;
    }
    terms.push_back({sizeof(gamhal_term), name.c_str(), dense.get(), own.data(), std::ssize(own), multiplier.get(),
                     reflector.get(), constraint.get()});
    waits = waits || any_waits(dense, multiplier);
  }
  const gamhal_design_options options{sizeof options, index_base, dropped.data(), std::ssize(dropped), tridiagonal};
  return make<Plan>(device, waits, [&](gamhal_plan** out) {
    return gamhal_design_create(device.get(), rows, terms.data(), std::ssize(terms), &options, out);
  });
}

void bind_design(nb::module_& m) {
  nb::class_<Only>(m, "Only").def("__init__", [](Only* self, int64_t first, int64_t count, bool present) {
    new (self) Only{{first, count}, present};
  });
  m.def("bin", bin);
  m.def("design_create", create_design);
  m.def("design_term", [](const Plan& design, int64_t term) {
    std::tuple<int64_t, int64_t> columns;
    check(gamhal_design_term(design.get(), term, nullptr, &std::get<0>(columns), &std::get<1>(columns)));
    return columns;
  });
  GAMHAL_DEF_CALL(design_gram);
  GAMHAL_DEF_CALL(design_multiply);
  GAMHAL_DEF_CALL(design_multiply_transposed);
  GAMHAL_DEF_CALL(design_leverages);

  def_create<int64_t, int64_t>(m, "model_matrix_plan_create", gamhal_model_matrix_plan_create);
  GAMHAL_DEF_CALL(model_matrix_plan_gram);
  GAMHAL_DEF_CALL(model_matrix_plan_multiply);
  GAMHAL_DEF_CALL(model_matrix_plan_multiply_transposed);
  GAMHAL_DEF_CALL(model_matrix_plan_leverages);
}

/// `v` has the views of gamhal_family_arguments, and then those of gamhal_family_extras.
void evaluate_family(const Plan& plan, const std::array<View, 16>& v, bool observed, double scale) {
  const gamhal_family_arguments arguments{sizeof arguments, v[0].get(), v[1].get(), v[2].get(), v[3].get(),
                                          v[4].get(),       v[5].get(), v[6].get(), v[7].get(), v[8].get()};
  const gamhal_family_extras extras{sizeof extras, observed,    scale,       v[9].get(),  v[10].get(),
                                    v[11].get(),   v[12].get(), v[13].get(), v[14].get(), v[15].get()};
  plan.device().run(std::apply([](const auto&... views) { return any_waits(views...); }, v),
                    [&] { return gamhal_family_plan_evaluate_with(plan.get(), &arguments, &extras); });
}

Plan create_penalty_plan(const Device& device, int64_t p, const std::vector<BlockFields>& given) {
  std::vector<gamhal_penalty> blocks;
  blocks.reserve(given.size());
  for (const auto& [first, matrix, diagonal] : given) {
    blocks.push_back({sizeof(gamhal_penalty), first, matrix.get(), diagonal.get()});
  }
  return make<Plan>(device, false, [&](gamhal_plan** out) {
    return gamhal_penalty_plan_create_with_diagonals(device.get(), p, blocks.data(), std::ssize(blocks), out);
  });
}

void bind_plans(nb::module_& m) {
  def_struct<gamhal_family_spec, int64_t, int64_t, double, double>(m, "FamilySpec");
  def_create<const gamhal_family_spec*>(m, "family_plan_create", gamhal_family_plan_create_from_spec);
  GAMHAL_DEF_CALL(family_plan_link);
  m.def("family_plan_evaluate", evaluate_family);

  m.def("penalty_plan_create", create_penalty_plan);
  GAMHAL_DEF_CALL(penalty_plan_hessian);
  GAMHAL_DEF_CALL(penalty_plan_traces);
  GAMHAL_DEF_CALL(penalty_plan_edf);

  def_create<>(m, "algebra_plan_create", gamhal_algebra_plan_create);
  GAMHAL_DEF_CALL(algebra_plan_multiply);
  GAMHAL_DEF_CALL(algebra_plan_combine);
  GAMHAL_DEF_CALL(algebra_plan_dots);
}

/// Calls Python from inside a fit. An exception, such as Ctrl-C's, ends the fit and is raised after it.
struct Callbacks {
  nb::object progress;
  nb::object sum;
  std::exception_ptr raised;

  template <class Body>
  static int32_t guarded(void* context, const Body& body) {
    const nb::gil_scoped_acquire held;
    auto& self = *static_cast<Callbacks*>(context);
    try {
      if (PyErr_CheckSignals() != 0) throw nb::python_error();
      return body(self) ? 0 : 1;
    } catch (...) {
      if (!self.raised) self.raised = std::current_exception();
      return 1;
    }
  }

  static int32_t on_progress(void* context, const gamhal_fit_progress* now) {
    return guarded(context, [&](Callbacks& self) {
      return nb::cast<bool>(self.progress(now->iteration, now->score, now->gradient));
    });
  }

  /// Python gets a copy, which it may keep.
  static int32_t on_sum(void* context, double* values, int64_t count) {
    return guarded(context, [&](Callbacks& self) {
      const auto bytes = static_cast<std::size_t>(count) * sizeof(double);
      const auto sums = nb::cast<nb::bytes>(self.sum(nb::bytes(values, bytes)));
      if (sums.size() != bytes) throw nb::value_error("sum must return as many values as it is given");
      std::copy_n(sums.c_str(), bytes, reinterpret_cast<char*>(values));
      return true;
    });
  }
};

Fitted fit(const Plan& design, const View& y, const View& prior_weights, const View& offset,
           const std::vector<PenaltyFields>& given, const gamhal_family_spec& family, int64_t method, double gamma,
           double scale, const std::vector<double>& start, double rho, const Indices& series_starts,
           int64_t max_iterations, nb::object progress, nb::object sum, int64_t process) {
  std::vector<gamhal_fit_penalty> penalties;
  penalties.reserve(given.size());
  for (const auto& [name, first, matrix, rank, has_lambda, lambda, from, has_shares, shares] : given) {
    penalties.push_back({sizeof(gamhal_fit_penalty), name.c_str(), first, matrix.get(), rank, has_lambda, lambda, from,
                         has_shares, shares});
  }
  Callbacks callbacks{std::move(progress), std::move(sum), nullptr};
  const gamhal_fit_options options{.size = sizeof options,
                                   .family = &family,
                                   .method = method,
                                   .gamma = gamma,
                                   .scale = scale,
                                   .start = start.data(),
                                   .start_count = std::ssize(start),
                                   .rho = rho,
                                   .series_starts = series_starts.data(),
                                   .series_count = std::ssize(series_starts),
                                   .max_iterations = max_iterations,
                                   .progress = Callbacks::on_progress,
                                   .sum = callbacks.sum.is_none() ? nullptr : Callbacks::on_sum,
                                   .context = &callbacks,
                                   .process = process};
  try {
    auto fitted = make<Fitted>(design.device(), any_waits(y, prior_weights, offset), [&](gamhal_fitted** out) {
      return gamhal_fit(design.get(), y.get(), prior_weights.get(), offset.get(), penalties.data(),
                        std::ssize(penalties), &options, out);
    });
    if (!callbacks.raised) return fitted;
  } catch (const nb::python_error&) {
    if (!callbacks.raised) throw;
  }
  std::rethrow_exception(callbacks.raised);
}

nb::tuple summary_of(const Fitted& fitted) {
  gamhal_fit_summary s{.size = sizeof s};
  check(gamhal_fitted_summary(fitted.get(), &s));
  nb::list warnings;
  for (int64_t k = 0; k < s.warnings; ++k) {
    gamhal_fit_warning w{.size = sizeof w};
    check(gamhal_fitted_warning(fitted.get(), k, &w));
    warnings.append(nb::make_tuple(w.kind, w.message, Indices(w.columns, w.columns + w.column_count)));
  }
  return nb::make_tuple(s.scale, s.theta, s.score, s.deviance, s.observations, s.iterations, s.steps,
                        Indices(s.dropped, s.dropped + s.dropped_count), warnings,
                        std::vector(s.hessian, s.hessian + s.hessian_count));
}

void predict(const Plan& design, const Fitted& fitted, const View& offset, bool response, bool corrected,
             const Only& only, const View& values, const View& standard_errors) {
  const gamhal_predict_options options{sizeof options, offset.get(), response, corrected, only.get()};
  design.device().run(any_waits(offset, values, standard_errors), [&] {
    return gamhal_predict(design.get(), fitted.get(), &options, values.get(), standard_errors.get());
  });
}

}  // namespace

void bind_fitting(nb::module_& m) {
  bind_design(m);
  bind_plans(m);
  nb::class_<Fitted>(m, "Fitted").def("summary", summary_of);
  using nb::arg;
  m.def("fit", fit, arg("design"), arg("y"), arg("prior_weights"), arg("offset"), arg("penalties"), arg("family"),
        arg("method"), arg("gamma"), arg("scale"), arg("start"), arg("rho"), arg("series_starts"),
        arg("max_iterations"), arg("progress"), arg("sum").none(), arg("process"));
  GAMHAL_DEF_CALL(fitted_get);
  m.def("predict", predict);
}

}  // namespace gamhal::python
