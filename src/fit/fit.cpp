// gamhal::fit: checks the options, puts the parts together, and words the warnings.
#include <algorithm>

#include "fit/posterior.hpp"

namespace gamhal {
namespace fitter {
namespace {

bool is_positive(double value) { return value > 0 && std::isfinite(value); }

void check_options(const FitOptions& options, const Rows& rows, Index p) {
  require(options.method == Method::reml || options.method == Method::fast_reml,
          "method is neither reml nor fast_reml");
  const Distribution distribution = options.family.distribution;
  require(options.method == Method::fast_reml ||
              (distribution != Distribution::inverse_gaussian && distribution <= Distribution::negative_binomial),
          "the inverse Gaussian, quasi and Tweedie families need the method fast_reml");
  require(is_positive(options.gamma), "gamma must be positive and finite");
  require(is_positive(options.scale.value_or(1)), "scale must be positive and finite");
  require(rows.has_scale() || options.scale.value_or(1) == 1,
          "the scale of this distribution is 1; a quasi family may have another");
  require(options.max_iterations > 0, "max_iterations must be positive");
  require(options.start.empty() || std::ssize(options.start) == p, "start has " + std::to_string(options.start.size()) +
                                                                       " values, but the design has " +
                                                                       std::to_string(p) + " columns");
  if (!std::ranges::all_of(options.start, [](double value) { return std::isfinite(value); }))
    fail(Errc::not_finite, "start");
}

/// Sets η, and the expected weights there.
void begin(Workspace& work, Design& design, Rows& rows, const FitOptions& options) {
  if (options.start.empty()) {
    rows.guess();
  } else {
    const Resident beta = work.put(options.start);
    design.multiply(beta, rows.eta()).value();
    design.check().value();
  }
  if (rows.reweight(Information::expected).deviance < infinity) return;
  fail(Errc::not_finite, options.start.empty() ? "the response or its weights are too large"
                                               : "start gives a mean that overflows, or that the family cannot have");
}

/// Such as "column 4 (site), column 9".
std::string name_columns(const Design& design, const std::vector<Index>& columns) {
  constexpr std::size_t most_named = 8;
  std::string text;
  for (const Index column : std::span(columns).first(std::min(most_named, columns.size()))) {
    text += (text.empty() ? "column " : ", column ") + std::to_string(column + 1);
    for (const TermColumns& term : design.terms()) {
      if (column >= term.first && column < term.first + term.count && !term.name.empty())
        text += " (" + term.name + ')';
    }
  }
  return columns.size() > most_named ? text + " and " + std::to_string(columns.size() - most_named) + " more" : text;
}

void warn(const Design& design, const Limits& limits, bool estimates_scale, Fit& fit) {
  using Kind = FitWarning::Kind;
  if (!fit.dropped.empty()) {
    fit.warnings.push_back({Kind::dropped_columns, fit.dropped,
                            "dropped, since the data and the penalties do not tell it from the other columns: " +
                                name_columns(design, fit.dropped)});
  }
  if (!limits.columns().empty()) {
    fit.warnings.push_back({Kind::infinite_coefficients, limits.columns(),
                            "a coefficient runs to infinity, and the rest is the limiting fit: " +
                                name_columns(design, limits.columns())});
  }
  if (estimates_scale && static_cast<double>(fit.observations) - total(fit.edf) < 1) {
    fit.warnings.push_back({Kind::no_residual, {}, "less than one degree of freedom is left to estimate the scale"});
  }
}

Fit run(Device& device, Design& design, const Observations& data, std::span<const Penalty> penalties,
        const FitOptions& options) {
  require(design.cols() > 0, "the design has no columns");
  const Smoothing smoothing(design.cols(), penalties);
  Workspace work(device, options.sum, options.process);
  Rows rows(work, design.rows(), data, options);
  check_options(options, rows, design.cols());
  PenaltyBasis basis(work, design.cols(), smoothing.penalties());
  Limits limits(work, rows);
  for (int iterations = 0;;) {
    begin(work, design, rows, options);
    Columns columns(work, design, rows, basis, limits.dropped());
    limits.note(columns);
    WorkingModel working(work, basis, columns);
    const Model model{work, rows, basis, columns, working};
    try {
      const Index unpenalized = std::ssize(basis.free_coordinates()) - limits.truly_dropped();
      const Optimum optimum = optimize(model, smoothing, options, unpenalized, iterations);
      Fit fit = conclude(model, optimum, limits, options);
      fit.lambda = smoothing.reported(optimum.lambda);
      fit.iterations = iterations;
      warn(design, limits, rows.has_scale() && !options.scale, fit);
      return fit;
    } catch (const Runaway& runaway) {
      limits.remove(runaway);
    }
  }
}

}  // namespace
}  // namespace fitter

Result<Fit> fit(Device& device, Design& design, const Observations& observations, std::span<const Penalty> penalties,
                const FitOptions& options) noexcept {
  return fitter::public_call<Fit>("fit", [&] { return fitter::run(device, design, observations, penalties, options); });
}

}  // namespace gamhal
