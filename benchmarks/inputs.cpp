#include "inputs.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

#include "input_kernels.hpp"
#include "product.hpp"

namespace gamhal::bench {
namespace {

/// One row of B or of the difference matrix, along one axis: its nonzero values, from basis function `first` on.
struct Factor {
  Index first;
  std::vector<double> values;
};

/// The cubic B-splines at `x` in [0, 1), for `k` of them on even knots.
Factor cubic_basis(double x, Index k) {
  const double position = x * static_cast<double>(k - spline_reach);
  const Index first = std::min(static_cast<Index>(position), k - spline_reach - 1);
  const double t = position - static_cast<double>(first);
  const double s = 1 - t;
  return {first, {s * s * s / 6, (4 + t * t * (3 * t - 6)) / 6, (4 + s * s * (3 * s - 6)) / 6, t * t * t / 6}};
}

/// Adds rrᵀ, for the row r = y ⊗ x.
void add_outer_product(const Factor& x, const Factor& y, Index k, Matrix<double>& stencils) {
  const Index width = std::ssize(x.values);
  const Index height = std::ssize(y.values);
  const auto value = [&](Index i, Index j) { return x.values.begin()[i] * y.values.begin()[j]; };
  for (Index j = 0; j < height; ++j) {
    for (Index i = 0; i < width; ++i) {
      double* const stencil = &stencils(0, x.first + i + (y.first + j) * k);
      for (Index l = 0; l < height; ++l) {
        for (Index m = 0; m < width; ++m) stencil[stencil_slot(m - i, l - j)] += value(i, j) * value(m, l);
      }
    }
  }
}

}  // namespace

DeviceMatrix<double> standard_normal(Bench& bench, Index rows, Index cols, Index batch, std::uint64_t seed) {
  auto out = bench.matrix<double>(rows, cols, batch);
  require(fill_normal(bench.stream(), out.data(), out.size(), seed));
  return out;
}

DeviceMatrix<float> rounded_to_float(Bench& bench, const DeviceMatrix<double>& source) {
  auto out = bench.matrix<float>(source.rows(), source.cols(), source.batch());
  require(round_to_float(bench.stream(), source.data(), out.data(), out.size()));
  return out;
}

DeviceMatrix<double> wishart(Bench& bench, Index n, Index batch) {
  const auto g = standard_normal(bench, n, n, batch, 2);
  auto a = bench.matrix<double>(n, n, batch);
  for (Index j = 0; j < n; j += panel_width) {
    const Index width = std::min(panel_width, n - j);
    multiply_transposed(bench, 1 / static_cast<double>(n), g.view().block(j, 0, n - j, n),
                        g.view().block(j, 0, width, n), 0, a.view().block(j, j, n - j, width));
  }
  require(mirror_and_shift(bench.stream(), a, 0.01));
  return a;
}

DeviceMatrix<double> planted_spectrum(Bench& bench, Index n, double condition) {
  std::mt19937_64 random(3);
  std::vector<double> order(static_cast<std::size_t>(n));
  std::iota(order.begin(), order.end(), 0);
  std::vector<double> eigenvalues = order;
  for (double& value : eigenvalues)
    value = std::pow(condition, -value / static_cast<double>(std::max<Index>(n - 1, 1)));
  std::ranges::shuffle(eigenvalues, random);
  std::ranges::shuffle(order, random);

  const auto spectrum = upload(bench.device(), view(eigenvalues)).value();
  const auto permutation = upload(bench.device(), view(order)).value();
  auto work = bench.matrix<double>(2 * n);
  auto a = bench.matrix<double>(n, n);
  require(fill_from_spectrum(bench.stream(), spectrum.data(), permutation.data(), work.data(), a));
  return a;
}

DeviceMatrix<double> pspline_hessian(Bench& bench, Index k) {
  const Index n = k * k;
  auto stencils = Matrix<double>::create(stencil_width * stencil_width, n).value();
  std::mt19937_64 random(4);
  std::uniform_real_distribution<double> uniform;
  for (Index point = 0; point < 10 * n; ++point) {
    const Factor x = cubic_basis(uniform(random), k);
    add_outer_product(x, cubic_basis(uniform(random), k), k, stencils);
  }
  for (Index first = 0; first + 2 < k; ++first) {
    const Factor difference{first, {1, -2, 1}};
    for (Index across = 0; across < k; ++across) {
      add_outer_product(difference, {across, {1}}, k, stencils);
      add_outer_product({across, {1}}, difference, k, stencils);
    }
  }

  const auto on_device = upload(bench.device(), std::as_const(stencils).view()).value();
  auto a = bench.matrix<double>(n, n);
  require(fill_from_stencils(bench.stream(), on_device, k, a));
  return a;
}

}  // namespace gamhal::bench
