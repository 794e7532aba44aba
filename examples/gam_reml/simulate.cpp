#include "simulate.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <random>

namespace gam {
namespace {

constexpr Index terms = 8;
constexpr Index coefficients = 32;
constexpr Index chunk_rows = 8192;

/// The first term holds the constant. Each other one has one more B-spline, whose coefficient is held at zero.
constexpr Index dropped(Index term) { return term > 0 ? 1 : 0; }

/// From a straight line, whose λ is infinite, to three and a half waves.
double truth(Index term, double t) {
  return term == 0 ? t : 0.3 * std::sin(std::numbers::pi * static_cast<double>(term) * t);
}

/// Sets the four uniform cubic B-splines that are not zero at t, in [0, 1).
void set_basis(Matrix& x, Index row, Index term, double t) {
  const double position = t * static_cast<double>(coefficients + dropped(term) - 3);
  const double u = position - std::floor(position);
  const double v = 1 - u;
  Index j = static_cast<Index>(position) - dropped(term);
  for (const double sixths : {v * v * v, 4 - 3 * u * u * (1 + v), 4 - 3 * v * v * (1 + u), u * u * u}) {
    if (j >= 0) x(row, term * coefficients + j) = sixths / 6;
    ++j;
  }
}

Matrix second_difference_penalty(Index term) {
  constexpr std::array difference{1.0, -2.0, 1.0};
  Matrix s = Matrix::create(coefficients, coefficients).value();
  for (Index first = -dropped(term); first + 2 < coefficients; ++first) {
    for (Index i = std::max<Index>(first, 0); i < first + 3; ++i) {
      for (Index j = std::max<Index>(first, 0); j < first + 3; ++j)
        s(i, j) += difference[i - first] * difference[j - first];
    }
  }
  return s;
}

}  // namespace

Model simulate(gamhal::Device& device, const Ranks& ranks, Index rows) {
  Model model;
  model.ranks = ranks;
  model.x = Resident::create(device, ranks.own_rows(rows), terms * coefficients).value();
  model.y.resize(rows);
  for (Index term = 0; term < terms; ++term) {
    const std::string name = "s(x" + std::to_string(term + 1) + ')';
    model.add_penalty(name, term * coefficients, second_difference_penalty(term));
    model.terms.push_back({name, term * coefficients, coefficients});
  }

  std::mt19937_64 random(1);  // NOLINT(cert-msc32-c, cert-msc51-cpp): the same data on every run.
  const auto uniform = [&] { return static_cast<double>(random() >> 11U) * 0x1p-53; };
  for (Index first = 0; first < rows; first += chunk_rows) {
    Matrix chunk = Matrix::create(std::min(chunk_rows, rows - first), model.x.cols()).value();
    for (Index i = 0; i < chunk.rows(); ++i) {
      double eta = 0;
      for (Index term = 0; term < terms; ++term) {
        const double t = uniform();
        set_basis(chunk, i, term, t);
        eta += truth(term, t);
      }
      model.y[first + i] = std::poisson_distribution<int>(std::exp(eta))(random);
    }
    const Index own = ranks.first_row(rows);
    const Index from = std::max(first, own);
    const Index count = std::min(first + chunk.rows(), own + model.x.rows()) - from;
    if (count <= 0) continue;
    const auto target = model.x.view().block(from - own, 0, count, chunk.cols());
    gamhal::upload(device, chunk.view().block(from - first, 0, count, chunk.cols()), target).value();
  }
  return model;
}

}  // namespace gam
