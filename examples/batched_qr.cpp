// Thousands of small regressions in one call: a quadratic trend for each of many simulated series.
#include <algorithm>
#include <cmath>
#include <random>

#include "gamhal/qr.hpp"
#include "program.hpp"

int main(int argc, char** argv) {
  using gamhal::Index;
  examples::Program program("batched_qr", "Fits a quadratic trend to each of 10,000 simulated series, in one call.");

  return program.run(argc, argv, [&](examples::Report& report) {
    constexpr Index series = 10'000;
    constexpr Index points = 40;
    constexpr double noise = 0.1;
    auto x = gamhal::Matrix<double>::create(points, 3, series).value();
    auto y = gamhal::Matrix<double>::create(points, 1, series).value();
    std::mt19937_64 random(1);
    std::normal_distribution<double> normal;
    for (Index k = 0; k < series; ++k) {
      for (Index i = 0; i < points; ++i) {
        const double t = k == 7 ? 0.5 : normal(random);  // One series has no spread, and so no trend.
        x(i, 0, k) = 1;
        x(i, 1, k) = t;
        x(i, 2, k) = t * t;
        y(i, 0, k) = 1 + 2 * t - 3 * t * t + noise * normal(random);
      }
    }

    // With `partial`, a series that cannot be fitted gets a status, and the others get their coefficients.
    const auto fit = gamhal::least_squares(program.device(), x.view(), y.view(), {.partial = true}).value();

    const auto fitted = std::ranges::count_if(fit.status, &gamhal::MemberStatus::ok);
    std::vector<double> mean(3);
    double variance = 0;
    for (Index k = 0; k < series; ++k) {
      if (!fit.status[k].ok()) continue;
      for (Index j = 0; j < 3; ++j) mean[j] += fit.x(j, 0, k) / fitted;
      variance += std::pow(fit.residual_norm[k], 2) / (points - 3) / fitted;
    }
    report.add_count("fitted", fitted);
    report.add_count("refused", series - fitted);
    report.add_numbers("mean_coefficients", mean);
    report.add_number("noise", std::sqrt(variance));
  });
}
