// Fits a generalized additive model by REML, from a folder of files: a command line for gamhal::fit.
#include <algorithm>
#include <chrono>
#include <cmath>
#include <iomanip>
#include <iostream>
#include <sstream>

#include "program.hpp"
#include "simulate.hpp"
#include "summary.hpp"

namespace gam {
namespace {

using Names = std::vector<std::string>;

// In the order of their enumerations.
const Names families{"gaussian",          "binomial",       "poisson",       "gamma",  "inverse-gaussian",
                     "negative-binomial", "quasi-binomial", "quasi-poisson", "tweedie"};
const Names links{"identity", "log", "logit", "probit", "cloglog", "inverse", "sqrt", "inverse-square"};
const Names methods{"reml", "fast-reml"};

template <class Enumeration>
Enumeration named(const Names& names, const std::string& name) {
  return static_cast<Enumeration>(std::ranges::find(names, name) - names.begin());
}

struct Arguments {
  std::string folder, family, link, fitted;
  std::string method = "reml";
  Vector sp, theta, power, gamma, scale, rho;
  bool simulate = false;
  std::optional<Index> rows;
};

void require(bool holds, const std::string& rule) {
  if (!holds) throw examples::UsageError(rule);
}

std::optional<double> single(const Vector& values, const std::string& flag) {
  require(values.size() <= 1, flag + " takes one number");
  return values.empty() ? std::nullopt : std::optional(values[0]);
}

void check(Arguments& arguments) {
  require(arguments.simulate == arguments.folder.empty(), "either DIR or --simulate is required");
  require(arguments.simulate || !arguments.family.empty(), "--family is required");
  require(arguments.simulate || !arguments.rows, "--rows needs --simulate");
  if (arguments.family.empty()) arguments.family = "poisson";
  require(!arguments.simulate || arguments.family == "poisson", "--simulate makes a poisson model");
  require(std::ranges::all_of(arguments.sp, [](double sp) { return sp > 0 && std::isfinite(sp); }),
          "--sp must be positive and finite");
}

bool show_progress(const gamhal::FitProgress& now) {
  std::ostringstream line;
  line << "iteration " << std::setw(2) << now.iteration << "  score " << std::fixed << now.score << "  gradient "
       << std::scientific << std::setprecision(1) << now.gradient << '\n';
  std::cerr << line.str();
  return true;
}

gamhal::FitOptions options_of(const Arguments& arguments, const Ranks& ranks) {
  gamhal::FitOptions options{.family = {named<gamhal::Distribution>(families, arguments.family),
                                        {},
                                        single(arguments.theta, "--theta"),
                                        single(arguments.power, "--power")},
                             .method = named<gamhal::Method>(methods, arguments.method),
                             .gamma = single(arguments.gamma, "--gamma").value_or(1),
                             .scale = single(arguments.scale, "--scale"),
                             .rho = single(arguments.rho, "--rho").value_or(0),
                             .process = ranks.rank};
  require(options.rho == 0 || ranks.count == 1, "--rho needs a single rank");
  if (!arguments.link.empty()) options.family.link = named<gamhal::Link>(links, arguments.link);
  options.sum = [ranks](std::span<double> values) {
    ranks.sum(values);
    return true;
  };
  return options;
}

/// With the free smoothing parameters fixed at `sp`, if it has any values.
std::vector<gamhal::Penalty> with_smoothness(std::vector<gamhal::Penalty> penalties, const Vector& sp) {
  if (sp.empty()) return penalties;
  const auto count = std::ranges::count_if(penalties, is_free);
  if (std::ssize(sp) != count) {
    throw std::runtime_error("--sp has " + std::to_string(sp.size()) + " values, but the model has " +
                             std::to_string(count) + " penalties with a free smoothing parameter");
  }
  auto next = sp.begin();
  for (gamhal::Penalty& penalty : penalties) {
    if (is_free(penalty)) penalty.lambda = *next++;
  }
  return penalties;
}

/// This rank's part of a vector that has a value for each row, or is empty.
Resident upload_own(gamhal::Device& device, const Ranks& ranks, const Vector& all) {
  if (all.empty()) return {};
  const Index n = std::ssize(all);
  return gamhal::upload(device, gamhal::view(all).block(ranks.first_row(n), 0, ranks.own_rows(n), 1)).value();
}

void run(examples::Program& program, const Ranks& ranks, const Arguments& arguments, examples::Report& report) {
  gamhal::FitOptions options = options_of(arguments, ranks);
  Model model = arguments.simulate ? simulate(program.device(), ranks, arguments.rows.value_or(1'000'000))
                                   : read_model(arguments.folder, options.family.distribution, ranks,
                                                [&]() -> auto& { return program.device(); });
  const std::vector<gamhal::Penalty> penalties = with_smoothness(model.penalties, arguments.sp);
  const bool searches = std::ranges::any_of(penalties, is_free);
  if (searches && ranks.rank == 0) options.progress = show_progress;
  options.series_starts = model.series_starts;
  check_ranks(model, options);

  gamhal::Device& device = program.device();
  const Index x_bytes = model.x.size() * Index{sizeof(double)};
  gamhal::Design design = take_design(device, model, options.rho != 0);
  const Resident y = upload_own(device, ranks, model.y);
  const Resident weights = upload_own(device, ranks, model.weights);
  const Resident offset = upload_own(device, ranks, model.offset);
  device.release_workspace().value();

  const auto start = std::chrono::steady_clock::now();
  const gamhal::Fit fit = gamhal::fit(device, design, {y, weights, offset}, penalties, options).value();
  const std::chrono::duration<double> seconds = std::chrono::steady_clock::now() - start;

  if (!arguments.fitted.empty()) write_fitted(device, model, design, fit, offset, arguments.fitted);
  for (const gamhal::FitWarning& warning : fit.warnings) {
    if (ranks.rank == 0) program.complain("warning: " + warning.message);
  }
  report_fit(device, model, arguments.family, fit, seconds.count(), report);
  if (!arguments.simulate || device.info().ordinal < 0) return;
  // The Device keeps what is freed, so its cache now holds what the fit used.
  report.add_count("x_bytes", x_bytes);
  report.add_count("workspace_bytes", static_cast<Index>(device.cached_bytes()));
}

}  // namespace
}  // namespace gam

int main(int argc, char** argv) {
  gam::Arguments arguments;
  examples::Program program("gam_reml", "Fits a generalized additive model, choosing its smoothness by REML.");
  program.optional_path("DIR", arguments.folder,
                        "Holds X.mtx, y.mtx and S1.mtx, S2.mtx, ...; perhaps weights.mtx, offset.mtx and terms.txt");
  program.choice("--family", arguments.family, gam::families, "The distribution of the response");
  program.choice("--link", arguments.link, gam::links, "By default, the family's usual one");
  program.choice("--method", arguments.method, gam::methods, "As in mgcv's gam, or as in its bam");
  program.numbers("--theta", arguments.theta, "Of the negative binomial; estimated by default");
  program.numbers("--power", arguments.power, "Of the Tweedie variance, between 1 and 2");
  program.numbers("--gamma", arguments.gamma, "Above 1, the fit is smoother");
  program.numbers("--scale", arguments.scale, "The scale, if it is known");
  program.numbers("--rho", arguments.rho, "The correlation of adjacent gaussian residuals");
  program.numbers("--sp", arguments.sp, "Fit at these smoothing parameters, one for each that would be estimated");
  program.optional_path("--fitted", arguments.fitted, "Write the fitted values and their standard errors here, as CSV");
  program.flag("--simulate", arguments.simulate, "In place of DIR, time a made-up poisson model of eight P-splines");
  program.count("--rows", arguments.rows, "The rows of the made-up model; 1000000 by default");

  gam::Ranks ranks;
  try {
    ranks = gam::Ranks::start();
  } catch (const std::runtime_error& error) {
    program.complain(error.what());
    return 1;
  }
  if (ranks.count > 1) program.set_rank(ranks.rank, ranks.rank_on_host);

  return ranks.finish(program.run(argc, argv, [&](examples::Report& report) {
    check(arguments);
    run(program, ranks, arguments, report);
  }));
}
