#include "summary.hpp"

#include <algorithm>
#include <cmath>
#include <fstream>
#include <iomanip>
#include <limits>
#include <sstream>

namespace gam {
namespace {

std::span<const double> values_of(const Vector& v) { return {v.data(), static_cast<std::size_t>(v.size())}; }

std::string describe(const Model& model, const std::string& family, const Fit& fit) {
  const std::string rest = "other columns";
  std::size_t longest = rest.size();
  for (const Term& term : fit.terms) longest = std::max(longest, term.name.size());
  const auto width = static_cast<int>(longest);

  std::ostringstream out;
  const auto row = [&](const std::string& name, const auto& columns, const auto& edf) {
    out << std::left << std::setw(width) << name << std::right << std::setw(9) << columns << std::setw(11) << std::fixed
        << std::setprecision(3) << edf << std::defaultfloat << std::setprecision(6);
  };
  out << family << " model: " << model.observations() << " observations, " << model.x.cols() << " coefficients\n\n";
  row("term", "columns", "edf");
  out << "  lambda\n";
  Index other_columns = model.x.cols();
  double other_edf = fit.edf.sum();
  for (const Term& term : fit.terms) {
    const double edf = fit.edf.segment(term.first, term.size).sum();
    row(term.name, term.size, edf);
    for (Index k = 0; k < std::ssize(model.penalties); ++k) {
      const Penalty& penalty = model.penalties[k];
      if (penalty.first < term.first + term.size && term.first < penalty.first + penalty.size()) {
        out << "  " << fit.result.mode.lambda(k);
      }
    }
    out << '\n';
    other_columns -= term.size;
    other_edf -= edf;
  }
  if (other_columns > 0) {
    row(rest, other_columns, other_edf);
    out << '\n';
  }
  row("total", model.x.cols(), fit.edf.sum());
  out << std::setprecision(10) << "\n\nREML score " << fit.result.score << ", deviance " << fit.result.mode.deviance
      << ", scale " << fit.scale << '\n'
      << fit.result.iterations << " iterations and " << fit.steps << " PIRLS steps in " << std::setprecision(3)
      << fit.seconds << " s\n\n";
  return out.str();
}

}  // namespace

void report_fit(const Model& model, const std::string& family, const Fit& fit, examples::Report& report) {
  std::vector<std::string> names;
  std::vector<double> edf;
  for (const Term& term : fit.terms) {
    names.push_back(term.name);
    edf.push_back(fit.edf.segment(term.first, term.size).sum());
  }
  report.add_number("reml_score", fit.result.score);
  report.add_number("edf_total", fit.edf.sum());
  report.add_number("deviance", fit.result.mode.deviance);
  report.add_number("scale", fit.scale);
  report.add_numbers("sp", values_of(fit.result.mode.lambda));
  report.add_texts("terms", names);
  report.add_numbers("term_edf", edf);
  report.add_numbers("coefficients", values_of(fit.beta));
  report.add_numbers("coefficient_se", values_of((fit.scale * fit.variances).cwiseSqrt()));
  report.add_count("iterations", fit.result.iterations);
  report.add_count("pirls_steps", fit.steps);
  report.add_count("ranks", model.ranks.count);
  report.add_number("seconds", fit.seconds);
  report.summarize(describe(model, family, fit));
}

void write_fitted(const Model& model, const Fit& fit, const Dense& fitted, const std::string& path) {
  std::ofstream file(path);
  file << std::setprecision(std::numeric_limits<double>::max_digits10) << "fitted,se,link,link_se\n";
  for (Index i = 0; i < fitted.rows() && file; ++i) {
    const double mean = fitted(i, 1);
    const double link_se = std::sqrt(fit.scale * std::max(fitted(i, 2), 0.0));
    const double slope =
        model.family == Family::gaussian ? 1 : mean * (model.family == Family::binomial ? 1 - mean : 1);
    file << mean << ',' << slope * link_se << ',' << fitted(i, 0) + (model.offset.size() > 0 ? model.offset(i) : 0)
         << ',' << link_se << '\n';
  }
  file.close();
  if (!file) throw std::runtime_error("cannot write " + path);
}

}  // namespace gam
