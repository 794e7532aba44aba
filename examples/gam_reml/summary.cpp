#include "summary.hpp"

#include <algorithm>
#include <cmath>
#include <fstream>
#include <iomanip>
#include <limits>
#include <numeric>
#include <sstream>

namespace gam {
namespace {

using gamhal::Fit;

double edf_of(const Fit& fit, const Term& term) {
  return std::accumulate(fit.edf.begin() + term.first, fit.edf.begin() + term.first + term.count, 0.0);
}

Term whole_model(const Fit& fit) { return {"total", 0, std::ssize(fit.edf)}; }

std::string describe(const Model& model, const std::string& family, const Fit& fit, double seconds) {
  const std::string rest = "other columns";
  std::size_t longest = rest.size();
  for (const Term& term : model.terms) longest = std::max(longest, term.name.size());
  const auto width = static_cast<int>(longest);

  std::ostringstream out;
  const auto row = [&](const std::string& name, const auto& columns, const auto& edf) {
    out << std::left << std::setw(width) << name << std::right << std::setw(9) << columns << std::setw(11) << std::fixed
        << std::setprecision(3) << edf << std::defaultfloat << std::setprecision(6);
  };
  const Term total = whole_model(fit);
  out << family << " model: " << fit.observations << " observations, " << total.count << " coefficients\n\n";
  row("term", "columns", "edf");
  out << "  lambda\n";
  Index other_columns = total.count;
  double other_edf = edf_of(fit, total);
  for (const Term& term : model.terms) {
    row(term.name, term.count, edf_of(fit, term));
    for (Index k = 0; k < std::ssize(model.penalties); ++k) {
      if (overlaps(model.penalties[k], term)) out << "  " << fit.lambda[k];
    }
    out << '\n';
    other_columns -= term.count;
    other_edf -= edf_of(fit, term);
  }
  if (other_columns > 0) {
    row(rest, other_columns, other_edf);
    out << '\n';
  }
  row(total.name, total.count, edf_of(fit, total));
  out << std::setprecision(10) << "\n\nREML score " << fit.score << ", deviance " << fit.deviance << ", scale "
      << fit.scale;
  if (fit.family.theta) out << ", theta " << *fit.family.theta;
  out << '\n'
      << fit.iterations << " iterations and " << fit.steps << " PIRLS steps in " << std::setprecision(3) << seconds
      << " s\n\n";
  return out.str();
}

/// The coefficients and their standard errors, in the basis of the report. They are predictions at its rows.
void report_coefficients(gamhal::Device& device, const Model& model, const Fit& fit, examples::Report& report) {
  const Index p = fit.covariance.rows();
  const auto add = [&](const char* key, const Resident& values) {
    const Matrix host = gamhal::download(device, values).value();
    report.add_numbers(key, host.elements());
  };
  Resident errors = Resident::create(device, p, 1).value();
  const auto roots_of = [&](const Resident& covariance) -> const Resident& {
    auto algebra = gamhal::AlgebraPlan::create(device).value();
    algebra
        .combine({.a = gamhal::DeviceView<const double>::row_major(covariance.data(), p, 1, p + 1), .root = true},
                 errors)
        .value();
    algebra.check().value();
    return errors;
  };
  if (model.basis.size() == 0) {
    report.add_numbers("coefficients", fit.coefficients);
    add("coefficient_se", roots_of(fit.covariance));
    add("corrected_se", roots_of(fit.corrected_covariance));
    return;
  }
  const Resident basis = gamhal::upload(device, model.basis).value();
  auto design = gamhal::Design::create(device, p, std::array{gamhal::Term{.dense = basis}}).value();
  const gamhal::Prediction plain = gamhal::predict(device, design, fit).value();
  add("coefficients", plain.values);
  add("coefficient_se", plain.standard_errors);
  add("corrected_se", gamhal::predict(device, design, fit, {.corrected = true}).value().standard_errors);
}

}  // namespace

void report_fit(gamhal::Device& device, const Model& model, const std::string& family, const Fit& fit, double seconds,
                examples::Report& report) {
  std::vector<std::string> names;
  Vector edf;
  for (const Term& term : model.terms) {
    names.push_back(term.name);
    edf.push_back(edf_of(fit, term));
  }
  Vector sp;
  for (Index k = 0; k < std::ssize(model.penalties); ++k) {
    if (is_free(model.penalties[k])) sp.push_back(fit.lambda[k]);
  }
  Vector dropped;
  for (const Index column : fit.dropped) dropped.push_back(static_cast<double>(column + 1));
  std::vector<std::string> warnings;
  warnings.reserve(fit.warnings.size());
  for (const gamhal::FitWarning& warning : fit.warnings) warnings.push_back(warning.message);

  report.add_number("reml_score", fit.score);
  report.add_number("edf_total", edf_of(fit, whole_model(fit)));
  report.add_number("test_edf", std::accumulate(fit.test_edf.begin(), fit.test_edf.end(), 0.0));
  report.add_number("deviance", fit.deviance);
  report.add_number("scale", fit.scale);
  if (fit.family.theta) report.add_number("theta", *fit.family.theta);
  report.add_numbers("sp", sp);
  report.add_texts("terms", names);
  report.add_numbers("term_edf", edf);
  report_coefficients(device, model, fit, report);
  report.add_numbers("dropped", dropped);
  report.add_texts("warnings", warnings);
  report.add_count("iterations", fit.iterations);
  report.add_count("pirls_steps", fit.steps);
  report.add_count("ranks", model.ranks.count);
  report.add_number("seconds", seconds);
  report.summarize(describe(model, family, fit, seconds));
}

void write_fitted(gamhal::Device& device, const Model& model, gamhal::Design& design, const Fit& fit,
                  gamhal::DeviceView<const double> offset, const std::string& path) {
  const gamhal::Prediction link = gamhal::predict(device, design, fit, {offset}).value();
  // A row of weight zero may have a mean that overflows, which `predict` would refuse. So all pass as such rows here.
  const auto constant = [&](double value) {
    return gamhal::upload(device, gamhal::view(Vector(design.rows(), value))).value();
  };
  const Resident ones = constant(1);
  const Resident zeros = constant(0);
  Resident means = constant(0);
  Resident slopes = constant(0);
  auto family = gamhal::FamilyPlan::create(device, fit.family).value();
  family.evaluate({ones, link.values, zeros}, {.mean = means, .mean_slopes = slopes}).value();
  family.check().value();
  const std::array<const Resident*, 4> columns{&means, &slopes, &link.values, &link.standard_errors};
  Matrix all = Matrix::create(std::ssize(model.y), std::ssize(columns)).value();
  for (Index j = 0; j < all.cols(); ++j) {
    gamhal::download(device, *columns[j], all.view().block(model.ranks.first_row(all.rows()), j, design.rows(), 1))
        .value();
  }
  model.ranks.sum(all.elements());
  if (model.ranks.rank > 0) return;

  std::ofstream file(path);
  file << std::setprecision(std::numeric_limits<double>::max_digits10) << "fitted,se,link,link_se\n";
  for (Index i = 0; i < all.rows() && file; ++i) {
    file << all(i, 0) << ',' << std::abs(all(i, 1)) * all(i, 3) << ',' << all(i, 2) << ',' << all(i, 3) << '\n';
  }
  file.close();
  if (!file) throw std::runtime_error("cannot write " + path);
}

}  // namespace gam
