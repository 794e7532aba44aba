// Suite `gam`: whole fits, from resident data to the covariance matrix.
//
// A fit is checked against the function from which its response was drawn, and by the slope that is left at its
// coefficients, which is formed here from the caller's own penalties.
#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <random>

#include "../examples/gam_reml/simulate.hpp"
#include "design_models.hpp"
#include "gam_kernels.hpp"
#include "inputs.hpp"

namespace gamhal::bench {
namespace {

using Resident = DeviceMatrix<double>;
using Vector = std::vector<double>;

double dot(Bench& bench, const Resident& a, const Resident& b) {
  auto plan = AlgebraPlan::create(bench.device()).value();
  auto out = bench.matrix<double>(1);
  plan.dots(a, b, out).value();
  return download(bench.device(), out).value()(0);
}

/// gᵀH⁻¹g / φ for the slope g of the penalized deviance: the squared distance from the mode, in standard errors.
double distance_from_mode(Bench& bench, Design& design, const Resident& y, std::span<const Penalty> penalties,
                          const Fit& fit) {
  Device& device = bench.device();
  const Resident beta = upload(device, view(fit.coefficients)).value();
  auto eta = bench.matrix<double>(design.rows());
  auto scores = bench.matrix<double>(design.rows());
  auto slope = bench.matrix<double>(design.cols());
  auto step = bench.matrix<double>(design.cols());
  design.multiply(beta, eta).value();
  FamilyPlan::create(device, fit.family).value().evaluate({y, eta}, {.scores = scores}).value();
  design.multiply_transposed(scores, slope).value();
  Matrix<double> left = download(device, slope).value();
  for (std::size_t k = 0; k < penalties.size(); ++k) {
    const auto& s = penalties[k].matrix;
    const Index first = penalties[k].first;
    for (Index e = 0; e < s.rows * s.cols; ++e) {
      const Index i = e % s.rows;
      left(first + i) -= fit.lambda[k] * s(i, e / s.rows) * fit.coefficients[first + (s.cols > 1 ? e / s.rows : i)];
    }
  }
  upload(device, left, slope).value();
  AlgebraPlan::create(device).value().multiply(fit.covariance, slope, step).value();
  return dot(bench, slope, step) / (fit.scale * fit.scale);
}

/// `design` is called on the clock, and gives a Design that lasts until its next call.
Fit time_fit(Bench& bench, Row& row, const std::function<Design&()>& design, const Resident& y,
             std::span<const Penalty> penalties, const FitOptions& options) {
  Fit found;
  Design* used = nullptr;
  const auto call = [&] { found = fit(bench.device(), *(used = &design()), {y}, penalties, options).value(); };
  row.ms = bench.time([&] { found = {}; }, call, Clock::wall);
  row.note("p", used->cols());
  row.note("iterations", Index{found.iterations});
  row.note("steps", Index{found.steps});
  row.note("edf", std::reduce(found.edf.begin(), found.edf.end()));
  row.check("distance_from_mode", distance_from_mode(bench, *used, y, penalties, found), 1e-4);
  return found;
}

/// Σ w (η − truth)² is about φ times the edf, if the smoothing parameters are right.
void check_against_truth(Bench& bench, Row& row, const Fit& fit, Resident& truth) {
  auto plan = AlgebraPlan::create(bench.device()).value();
  auto weighted = bench.matrix<double>(truth.rows());
  plan.combine({.a = fit.linear_predictor, .c = truth, .beta = -1}, truth).value();
  plan.combine({truth, fit.weights}, weighted).value();
  row.check("error_over_edf", dot(bench, truth, weighted) / (fit.scale * std::reduce(fit.edf.begin(), fit.edf.end())),
            1.5);
}

void time_dense(Bench& bench, Row& row, const gam::Model& model, Distribution distribution) {
  const Resident y = upload(bench.device(), view(model.y)).value();
  std::optional<Design> design;
  const auto create = [&]() -> Design& {
    design.reset();
    return design.emplace(Design::create(bench.device(), y.rows(), std::array{Term{.dense = model.x}}).value());
  };
  time_fit(bench, row, create, y, model.penalties, {.family = {distribution}});
}

/// Squared second differences along each axis of a grid of `count` points, `side` to a line, less the first `skipped`.
Matrix<double> differences(Index count, Index side, Index skipped) {
  auto s = Matrix<double>::create(count - skipped, count - skipped).value();
  constexpr std::array weights{1.0, -2.0, 1.0};
  for (const Index stride : {Index{1}, side}) {
    for (Index first = 0; first + 2 * stride < count; ++first) {
      for (Index e = 0; e < 9 && (stride > 1 || first % side + 2 < side); ++e) {
        const Index i = first + e / 3 * stride - skipped;
        const Index j = first + e % 3 * stride - skipped;
        if (i >= 0 && j >= 0) s(i, j) += weights[e / 3] * weights[e % 3];
      }
    }
  }
  return s;
}

/// The scores of 1721 pupils in 60 schools: a line, a smooth, and two random effects, all as dense columns.
gam::Model pupils(Bench& bench) {
  constexpr Index n = 7230;
  constexpr Index knots = 9;
  constexpr Index schools = 60;
  constexpr Index children = 1721;
  std::mt19937_64 engine(1);
  std::normal_distribution<double> normal;
  Vector effects(schools + children);
  for (double& effect : effects) effect = 0.6 * normal(engine);
  gam::Model model;
  auto x = Matrix<double>::create(n, 2 + knots + schools + children).value();
  for (Index i = 0; i < n; ++i) {
    const Index child = i * children / n;
    const double year = std::uniform_real_distribution<double>(0, knots)(engine);
    x(i, 0) = x(i, 2 + knots + child % schools) = x(i, 2 + knots + schools + child) = 1;
    x(i, 1) = static_cast<double>(child / schools % 2);
    for (Index j = 0; j < knots; ++j) x(i, 2 + j) = std::max(0.0, 1 - std::abs(year - static_cast<double>(j + 1)));
    model.y.push_back(std::sqrt(year) + effects[child % schools] + effects[schools + child] + 0.6 * normal(engine));
  }
  model.x = upload(bench.device(), x).value();
  model.add_penalty("", 2, differences(knots + 1, knots + 1, 1));
  for (const auto& [first, size] : {std::pair{2 + knots, schools}, std::pair{2 + knots + schools, children}}) {
    auto identity = Matrix<double>::create(size, size).value();
    for (Index i = 0; i < size; ++i) identity(i, i) = 1;
    model.add_penalty("", first, std::move(identity));
  }
  return model;
}

/// The penalties of a LargeModel, and smooth coefficients from which to draw a response.
class Smooths {
 public:
  Smooths(const LargeModel& model, const Design& design) {
    for (std::size_t t = 0; t < model.terms().size(); ++t) add(model.terms()[t], design.terms()[t].first, t);
  }

  gam::Model store;
  Vector truth;

 private:
  void add(const Term& term, Index first, std::size_t place) {
    constexpr Index least_spline = 5;
    constexpr Index least_surface = 100;
    const Index skipped = term.reflector.empty() ? 1 : 0;
    Index size = 1;
    for (const Marginal& marginal : term.marginals)
      size *= marginal.table.empty() ? marginal.levels : marginal.table.cols;
    Vector values(size, 0.3);
    Index inner = size;
    for (const Marginal& marginal : term.marginals) {
      if (marginal.table.empty()) {
        add_random_effect(first, values);
        continue;
      }
      const Index cols = marginal.table.cols;
      inner /= cols;
      if (cols < least_spline) continue;
      const Index count = cols + skipped;
      const Index side = cols < least_surface ? count : std::lround(std::ceil(std::sqrt(count)));
      const double turn = std::numbers::pi *
                          static_cast<double>(1 + (place - 1) % (term.marginals.size() > 1 ? 2 : 8)) /
                          static_cast<double>(side);
      for (Index e = 0; e < size; ++e) {
        const Index at = e / inner % cols + skipped;
        const Index diagonal = at % side + at / side;
        values[e] *= std::sin(turn * static_cast<double>(diagonal));
      }
      add_penalty(term, first, differences(count, side, skipped), size, inner);
    }
    reflect(term, view(values));
    truth.insert(truth.end(), values.begin() + 1 - skipped, values.end());
  }

  void add_random_effect(Index first, Vector& values) {
    std::mt19937_64 engine(1);
    for (double& value : values) value = std::normal_distribution<double>(0, 0.2)(engine);
    store.add_penalty("", first, Matrix<double>::copy_of(view(Vector(values.size(), 1))).value());
  }

  /// I ⊗ S ⊗ I, where the last factor has `inner` rows.
  void add_penalty(const Term& term, Index first, const Matrix<double>& s, Index size, Index inner) {
    auto whole = Matrix<double>::create(size, size).value();
    for (Index j = 0; j < size; ++j) {
      const Index at = j / inner % s.rows();
      for (Index i = 0; i < s.rows(); ++i) whole(j + (i - at) * inner, j) = s(i, at);
    }
    reflect(term, whole);
    reflect(term, whole.view().transposed());
    const Index cut = term.reflector.empty() ? 0 : 1;
    store.add_penalty("", first, Matrix<double>::copy_of(whole.view().block(cut, cut, size - cut, size - cut)).value());
  }

  static void reflect(const Term& term, HostView<double> a) {
    for (Index j = 0; j < a.cols && !term.reflector.empty(); ++j) {
      double along = 0;
      for (Index i = 0; i < a.rows; ++i) along += term.reflector(i) * a(i, j);
      for (Index i = 0; i < a.rows; ++i) a(i, j) -= along * term.reflector(i);
    }
  }
};

void time_large(Bench& bench, Row& row, const std::string& name, Index n, Distribution distribution) {
  const LargeModel model(bench, name, n);
  Design design = Design::create(bench.device(), n, model.terms()).value();
  const Smooths smooths(model, design);
  const Resident beta = upload(bench.device(), view(smooths.truth)).value();
  auto truth = bench.matrix<double>(n);
  design.multiply(beta, truth).value();
  Resident y = standard_normal(bench, n, 1, 1, 7);
  require(draw_response(bench.stream(), distribution, truth, y));
  const Fit found = time_fit(bench, row, [&]() -> Design& { return design; }, y, smooths.store.penalties,
                             {.family = {distribution}, .method = Method::fast_reml});
  check_against_truth(bench, row, found, truth);
}

void run(Bench& bench) {
  using enum Distribution;
  bench.row("reml", "dense-1000000x256",
            [&](Row& row) { time_dense(bench, row, gam::simulate(bench.device(), {}, 1'000'000), poisson); });
  bench.row("reml", "random-7230x1792", [&](Row& row) { time_dense(bench, row, pupils(bench), gaussian); });
  const auto large = [&](const std::string& name, int power, Distribution distribution) {
    bench.row("fast-reml", name + "-1e" + std::to_string(power),
              [&](Row& row) { time_large(bench, row, name, std::lround(std::pow(10, power)), distribution); });
  };
  for (const int power : {6, 7, 8}) large("additive", power, poisson);
  large("uneven", 7, poisson);
  large("sites", 7, binomial);
  large("network", 7, gaussian);
}

const Registration registration("gam", run);

}  // namespace
}  // namespace gamhal::bench
