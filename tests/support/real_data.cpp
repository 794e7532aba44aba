#include "support/real_data.hpp"

#include <cmath>
#include <fstream>
#include <map>
#include <nlohmann/json.hpp>

#include "matrix_market.hpp"
#include "support/harness.hpp"
#include "support/spd.hpp"

namespace gamhal::test {
namespace {

Matrix<double> read(const std::string& relative) {
  return examples::read_matrix_market(data_path(relative).string()).value();
}

nlohmann::json expected_of(const std::string& name) {
  return nlohmann::json::parse(std::ifstream(data_path("gam/" + name + "/expected.json")));
}

FittedGam read_gam(const std::string& name) {
  const nlohmann::json expected = expected_of(name);
  const auto coefficients = expected.at("coefficients").get<std::vector<double>>();
  return {.name = name,
          .hessian = read("gam/" + name + "/H.mtx"),
          .gradient = read("gam/" + name + "/g.mtx"),
          .coefficients = Matrix<double>::copy_of(view(coefficients)).value(),
          .logdet = expected.at("logdet_H").get<double>(),
          .scaled_condition = expected.at("cond2_H_unit_diagonal").get<double>()};
}

double weight(const std::string& family, double linear_predictor) {
  const double odds = std::exp(linear_predictor);
  if (family == "poisson") return odds;
  return family == "binomial" ? odds / ((1 + odds) * (1 + odds)) : 1;
}

/// The lower triangle of XᵀWX.
Matrix<double> information(const FittedGam& gam, const std::string& family) {
  const Matrix<double> x = read("gam/" + gam.name + "/X.mtx");
  std::vector<std::vector<Index>> nonzeros(static_cast<std::size_t>(x.rows()));
  for (Index j = 0; j < x.cols(); ++j) {
    for (Index r = 0; r < x.rows(); ++r) {
      if (x(r, j) != 0) nonzeros[static_cast<std::size_t>(r)].push_back(j);
    }
  }
  auto sum = Matrix<double>::create(x.cols(), x.cols()).value();
  for (Index r = 0; r < x.rows(); ++r) {
    const std::vector<Index>& columns = nonzeros[static_cast<std::size_t>(r)];
    double linear_predictor = 0;
    for (const Index j : columns) linear_predictor += x(r, j) * gam.coefficients(j);
    const double w = weight(family, linear_predictor);
    for (const Index j : columns) {
      for (const Index i : columns) sum(i, j) += i >= j ? w * x(r, i) * x(r, j) : 0;
    }
  }
  return sum;
}

struct HessianParts {
  Matrix<double> information;
  std::vector<double> smoothing;
  std::vector<Matrix<double>> penalties;
};

HessianParts read_parts(const FittedGam& gam) {
  const nlohmann::json expected = expected_of(gam.name);
  HessianParts parts{information(gam, expected.at("family").get<std::string>()), {}, {}};
  for (const nlohmann::json& lambda : expected.at("sp")) {
    parts.smoothing.push_back(lambda.get<double>());
    parts.penalties.push_back(read("gam/" + gam.name + "/S" + std::to_string(parts.smoothing.size()) + ".mtx"));
  }
  return parts;
}

}  // namespace

const std::vector<FittedGam>& fitted_gams() {
  static const auto gams = [] {
    std::vector<FittedGam> all;
    for (const char* name :
         {"mcycle_gauss_tp", "coal_pois_ps", "pima_binom_add", "airquality_gauss_te", "egsingle_gauss_re"}) {
      all.push_back(read_gam(name));
    }
    return all;
  }();
  return gams;
}

Matrix<double> rebuilt_hessian(const FittedGam& gam, double factor) {
  static std::map<std::string, HessianParts> cache;
  if (!cache.contains(gam.name)) cache.emplace(gam.name, read_parts(gam));
  const HessianParts& parts = cache.at(gam.name);
  return tabulate<double>(gam.hessian.rows(), gam.hessian.cols(), 1, [&](Index row, Index col, Index) {
    const auto [j, i] = std::minmax(row, col);
    double penalty = 0;
    for (std::size_t k = 0; k < parts.penalties.size(); ++k) penalty += parts.smoothing[k] * parts.penalties[k](i, j);
    return parts.information(i, j) + factor * penalty;
  });
}

const std::vector<CollectedMatrix>& collected_matrices() {
  static const auto matrices = [] {
    std::vector<CollectedMatrix> all;
    all.push_back({"bcsstk02", read("spd/bcsstk02.mtx"), 499.468235789246});
    all.push_back({"lund_a", read("spd/lund_a.mtx"), 2397.2208041285});
    all.push_back({"1138_bus", read("spd/1138_bus.mtx"), 4240.82118450237});
    return all;
  }();
  return matrices;
}

}  // namespace gamhal::test
