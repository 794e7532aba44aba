// Fits a generalized additive model by REML, with the model matrix resident on the device.
#include <algorithm>
#include <chrono>
#include <cmath>
#include <map>

#include "program.hpp"
#include "simulate.hpp"
#include "summary.hpp"

namespace gam {
namespace {

struct Arguments {
  std::string folder;
  std::string family;
  std::vector<double> sp;
  std::string fitted;
  bool simulate = false;
  std::optional<Index> rows;
};

void check(const Arguments& arguments) {
  const auto require = [](bool holds, const char* rule) {
    if (!holds) throw examples::UsageError(rule);
  };
  require(arguments.simulate == arguments.folder.empty(), "either DIR or --simulate is required");
  require(arguments.simulate || !arguments.family.empty(), "--family is required");
  require(arguments.simulate || !arguments.rows, "--rows needs --simulate");
  require(!arguments.simulate || arguments.family.empty() || arguments.family == "poisson",
          "--simulate makes a poisson model");
  require(std::ranges::all_of(arguments.sp, [](double sp) { return sp > 0 && std::isfinite(sp); }),
          "--sp must be positive and finite");
}

void fit_and_report(gamhal::Device& device, const Model& model, const Arguments& arguments, examples::Report& report) {
  if (!arguments.sp.empty() && arguments.sp.size() != model.penalties.size()) {
    throw std::runtime_error("--sp has " + std::to_string(arguments.sp.size()) + " values, but the model has " +
                             std::to_string(model.penalties.size()) + " penalties");
  }
  check_ranks(model);
  device.synchronize().value();
  const auto start = std::chrono::steady_clock::now();
  const Penalties penalties(model.penalties, model.x.cols());
  Pirls pirls(device, model, penalties);
  Reml reml(model, penalties, pirls);
  Fit fit;
  fit.result = arguments.sp.empty() ? reml.minimize()
                                    : reml.at(Eigen::Map<const Vector>(arguments.sp.data(), penalties.count()));
  fit.terms = model.terms.empty() ? penalties.terms() : model.terms;
  fit.beta = penalties.basis() * fit.result.mode.theta;
  const Dense uncertainty = pirls.uncertainty();
  fit.edf = uncertainty.col(0);
  fit.variances = uncertainty.col(1);
  if (model.family == Family::gaussian) {
    fit.scale = fit.result.mode.deviance / (static_cast<double>(model.observations()) - fit.edf.sum());
  }
  fit.steps = pirls.steps();
  fit.seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();

  if (!arguments.fitted.empty()) {
    const Dense fitted = pirls.fitted();
    if (model.ranks.rank == 0) write_fitted(model, fit, fitted, arguments.fitted);
  }
  report_fit(model, arguments.simulate ? "poisson" : arguments.family, fit, report);
}

void run_simulation(gamhal::Device& device, const Ranks& ranks, const Arguments& arguments, examples::Report& report) {
  const Model model = simulate(device, ranks, arguments.rows.value_or(1'000'000));
  fit_and_report(device, model, arguments, report);
  if (device.info().ordinal < 0) return;
  // The Device keeps what is freed, so its cache now holds all that the fit used.
  const Index x_bytes = model.x.size() * Index{sizeof(double)};
  report.add_count("x_bytes", x_bytes);
  report.add_count("workspace_bytes", static_cast<Index>(device.cached_bytes()));
}

}  // namespace
}  // namespace gam

int main(int argc, char** argv) {
  using gam::Family;
  const std::map<std::string, Family> families{
      {"gaussian", Family::gaussian}, {"binomial", Family::binomial}, {"poisson", Family::poisson}};
  gam::Arguments arguments;
  examples::Program program("gam_reml", "Fits a generalized additive model, choosing its smoothness by REML.");
  program.optional_path("DIR", arguments.folder,
                        "Holds X.mtx, y.mtx and S1.mtx, S2.mtx, ...; perhaps weights.mtx, offset.mtx and terms.txt");
  program.choice("--family", arguments.family, {"gaussian", "binomial", "poisson"},
                 "With the identity, logit or log link");
  program.numbers("--sp", arguments.sp, "Fit at these smoothing parameters, one for each penalty");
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
    if (arguments.simulate) {
      run_simulation(program.device(), ranks, arguments, report);
      return;
    }
    const auto model = gam::read_model(arguments.folder, families.at(arguments.family), ranks,
                                       [&]() -> auto& { return program.device(); });
    fit_and_report(program.device(), model, arguments, report);
  }));
}
