#include "design_models.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

#include "design_kernels.hpp"
#include "inputs.hpp"

namespace gamhal::bench {
namespace {

using Vector = std::vector<double>;

Vector uniform_values(Index count, std::uint64_t seed) {
  std::mt19937_64 engine(seed);
  Vector values(static_cast<std::size_t>(count));
  for (double& value : values) value = static_cast<double>(engine() >> 11U) * 0x1p-53;
  return values;
}

/// Number j of k cubic B-splines on [0, 1].
double b_spline(double x, Index j, Index k) {
  const double d = std::abs(x * static_cast<double>(k - 3) + 1 - static_cast<double>(j));
  return (std::pow(std::max(2 - d, 0.0), 3) - 4 * std::pow(std::max(1 - d, 0.0), 3)) / 6;
}

Vector kronecker(const Vector& a, const Vector& b) {
  Vector product;
  for (const double x : a) {
    for (const double y : b) product.push_back(x * y);
  }
  return product;
}

double dot(const Vector& a, const Vector& b) { return std::inner_product(a.begin(), a.end(), b.begin(), 0.0); }

}  // namespace

LargeModel::LargeModel(Bench& bench, const std::string& name, Index rows) : bench_(bench), rows_(rows) {
  add({});
  if (name == "sites" || name == "network") {
    add_site_terms(name == "network");
    return;
  }
  for (int k = 0; k < 8; ++k) add({spline(drawn(1, name == "uneven" ? 8 : 1), 32)});
}

void LargeModel::add_site_terms(bool network) {
  constexpr Index sites = 2000;
  const Covariate& site = drawn(sites, 1, true);
  const Covariate& year = drawn(40, 1, true);
  const Covariate& day = drawn(365, 1, true);
  const Covariate& heat = binned(standard_normal(bench_, rows_, 1, 1, seed_++));
  const Covariate& rain = drawn(1, 0);
  Vector traits = uniform_values(3 * sites, seed_++);
  const auto of_sites = HostView<double>::col_major(traits.data(), sites, 3);  // East, north and kind.
  for (Index s = 0; s < sites; ++s) of_sites(s, 2) = std::floor(5 * of_sites(s, 2));
  const Covariate& kind = of_site(site, of_sites.block(0, 2, sites, 1));

  add({tabled(kind, 4, [](Index i, Index j) { return i == j + 1 ? 1 : 0; })});
  for (Index level = 0; level < 5; ++level) {
    add({tabled(kind, 1, [&](Index i, Index) { return i == level ? 1 : 0; }), spline(year, 10)});
  }
  add({spline(day, 29)});
  add({spline(heat, 10, false), spline(rain, 10, false)}, true);
  add({{site.indices, {}, site.values.rows()}});
  if (network) {
    const Covariate& place = of_site(site, of_sites.block(0, 0, sites, 2));
    add({spline(place, 250)});
    add({spline(year, 20), spline(day, 20)});
    add({spline(year, 20), spline(place, 150)});
    add({spline(day, 18), spline(place, 150)});
  } else {
    const Covariate& east = of_site(site, of_sites.block(0, 0, sites, 1));
    const Covariate& north = of_site(site, of_sites.block(0, 1, sites, 1));
    add({spline(east, 15, false), spline(north, 15, false)}, true);
    add({spline(east, 8), spline(north, 8), spline(year, 8)});
  }
}

const LargeModel::Covariate& LargeModel::binned(const DeviceMatrix<double>& columns) {
  Binned bins = bin(bench_.device(), columns).value();
  return covariates_.emplace_back(Covariate{std::move(bins.indices), download(bench_.device(), bins.values).value()});
}

const LargeModel::Covariate& LargeModel::drawn(double scale, double power, bool whole) {
  auto values = standard_normal(bench_, rows_, 1, 1, seed_++);
  require(reshape_normal(bench_.stream(), values, scale, power, whole));
  if (!whole) return binned(values);
  Binned bins = bin(bench_.device(), values, {std::lround(scale) + 1}).value();
  return covariates_.emplace_back(Covariate{std::move(bins.indices), download(bench_.device(), bins.values).value()});
}

const LargeModel::Covariate& LargeModel::of_site(const Covariate& site, HostView<const double> values) {
  const auto table = upload(bench_.device(), values).value();
  auto columns = bench_.matrix<double>(rows_, values.cols);
  for (Index j = 0; j < values.cols; ++j) {
    require(look_up_column(bench_.stream(), site.indices, table.view().address(0, j),
                           columns.view().block(0, j, rows_, 1), false));
  }
  return binned(columns);
}

Marginal LargeModel::tabled(const Covariate& x, Index cols, const std::function<double(Index, Index)>& entry) {
  Matrix<double>& table = tables_.emplace_back(Matrix<double>::create(x.values.rows(), cols).value());
  for (Index e = 0; e < table.size(); ++e) table.data()[e] = entry(e % table.rows(), e / table.rows());
  return {x.indices, table};
}

Marginal LargeModel::spline(const Covariate& x, Index k, bool without_first) {
  const Matrix<double>& at = x.values;
  const Index side = std::lround(std::ceil(std::sqrt(k)));
  const Index skipped = without_first ? 1 : 0;
  return tabled(x, k - skipped, [&](Index i, Index column) {
    const Index j = column + skipped;
    if (at.cols() == 2) return b_spline(at(i, 0), j / side, side) * b_spline(at(i, 1), j % side, side);
    return b_spline((at(i) - at(0)) / (at(at.rows() - 1) - at(0)), j, k);
  });
}

void LargeModel::add(std::vector<Marginal> marginals, bool centred) {
  Vector probe{1};
  auto& levels = probed_levels_.emplace_back();
  for (const Marginal& marginal : marginals) {
    const HostView<const double> table = marginal.table;
    Vector u = uniform_values(table.empty() ? marginal.levels : table.cols, seed_++);
    const double mean = centred ? std::reduce(u.begin(), u.end()) / static_cast<double>(u.size()) : -0.5;
    for (double& value : u) value -= mean;
    probe = kronecker(probe, u);
    Vector& product = levels.emplace_back(table.empty() ? u : Vector(static_cast<std::size_t>(table.rows)));
    for (Index e = 0; e < table.rows * table.cols; ++e) product[e % table.rows] += table.data[e] * u[e / table.rows];
  }
  Term& term = terms_.emplace_back(Term{.marginals = std::move(marginals)});
  if (centred) {
    // This reflector takes a constant vector to the first axis, so the coefficients sum to zero, as the probe does.
    const double root = std::sqrt(probe.size());
    Vector v(probe.size(), 1 / std::sqrt(root * (root + 1)));
    v[0] *= 1 + root;
    term.reflector = tables_.emplace_back(Matrix<double>::copy_of(view(v)).value());
    const double along = dot(v, probe);
    for (std::size_t j = 0; j < probe.size(); ++j) probe[j] -= along * v[j];
  }
  probe_.insert(probe_.end(), probe.begin() + (centred ? 1 : 0), probe.end());
}

DeviceMatrix<double> LargeModel::probed_columns() const {
  constexpr double one = 1;
  auto columns = bench_.matrix<double>(rows_, std::ssize(terms_));
  upload(bench_.device(), HostView<const double>{&one, rows_, 1, 0, 0}, columns.view().block(0, 0, rows_, 1)).value();
  for (std::size_t t = 0; t < terms_.size(); ++t) {
    for (std::size_t k = 0; k < terms_[t].marginals.size(); ++k) {
      const auto table = upload(bench_.device(), view(probed_levels_[t][k])).value();
      require(look_up_column(bench_.stream(), terms_[t].marginals[k].indices, table.data(),
                             columns.view().block(0, static_cast<Index>(t), rows_, 1), k > 0));
    }
  }
  return columns;
}

}  // namespace gamhal::bench
