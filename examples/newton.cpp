// Penalized Poisson regression by Newton's method: maximizes Σ (y η − exp η) − ½ λ βᵀ S β, where η = X β.
#include <cmath>
#include <stdexcept>
#include <vector>

#include "gamhal/cholesky.hpp"
#include "matrix_market.hpp"
#include "program.hpp"

using gamhal::Index;
using Matrix = gamhal::Matrix<double>;

constexpr double lambda = 1059.9143198676397;  // The smoothing parameter that mgcv's REML picks for the coal data.

// `device` comes from gamhal::open_cuda(). Each gamhal call returns a Result, whose value() throws on a failure.
static void fit(gamhal::Device& device, const Matrix& x, const Matrix& y, const Matrix& s, examples::Report& report) {
  const Index p = x.cols();
  std::vector<double> beta(p);
  for (int steps = 1; steps <= 100; ++steps) {
    // The gradient g = Xᵀ(y − μ) − λ S β, and the lower triangle of H = Xᵀ diag(μ) X + λ S, where μ = exp η.
    std::vector<double> g(p);
    Matrix h = Matrix::create(p, p).value();
    for (Index j = 0; j < p; ++j) {
      for (Index k = 0; k < p; ++k) g[j] -= lambda * s(j, k) * beta[k];
      for (Index k = j; k < p; ++k) h(k, j) = lambda * s(k, j);
    }
    for (Index i = 0; i < x.rows(); ++i) {
      double eta = 0;
      for (Index j = 0; j < p; ++j) eta += x(i, j) * beta[j];
      const double mu = std::exp(eta);
      for (Index j = 0; j < p; ++j) {
        g[j] += x(i, j) * (y(i) - mu);
        for (Index k = j; k < p; ++k) h(k, j) += x(i, k) * mu * x(i, j);
      }
    }

    const Matrix step = gamhal::cholesky_solve_only(device, h, gamhal::view(g)).value();

    double decrement = 0;  // gᵀ H⁻¹ g: twice the gain that was still to be had.
    for (Index j = 0; j < p; ++j) {
      beta[j] += step(j);
      decrement += g[j] * step(j);
    }
    if (decrement < 1e-18) {
      report.add_count("steps", steps);
      report.add_number("logdet", gamhal::cholesky_logdet(device, h).value());
      report.add_numbers("coefficients", beta);
      return;
    }
  }
  throw std::runtime_error("not converged after 100 Newton steps");
}

int main(int argc, char** argv) {
  std::string folder = EXAMPLE_DATA "/coal";
  examples::Program program("newton", "Fits a smooth trend to the yearly counts of British coal-mining disasters.");
  program.optional_path("DIR", folder, "Where X.mtx, y.mtx and S1.mtx are; by default examples/data/coal");
  return program.run(argc, argv, [&](examples::Report& report) {
    const Matrix x = examples::read_matrix_market(folder + "/X.mtx").value();
    const Matrix y = examples::read_matrix_market(folder + "/y.mtx").value();
    const Matrix s = examples::read_matrix_market(folder + "/S1.mtx").value();
    if (y.rows() != x.rows() || y.cols() != 1 || s.rows() != x.cols() || s.cols() != x.cols()) {
      throw std::runtime_error(folder + ": for an n x p X.mtx, y.mtx must be n x 1 and S1.mtx p x p");
    }
    fit(program.device(), x, y, s, report);
  });
}
