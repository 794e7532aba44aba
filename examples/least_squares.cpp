// Fits a linear model by QR, from Matrix Market files.
#include <stdexcept>
#include <string>

#include "gamhal/pivoted_qr.hpp"
#include "gamhal/qr.hpp"
#include "matrix_market.hpp"
#include "program.hpp"

int main(int argc, char** argv) {
  std::string x_path;
  std::string y_path;
  bool minimum_norm = false;
  examples::Program program("least_squares", "Finds the coefficients b that minimize the 2-norm of y - X b.");
  program.required_path("X", x_path, "The model matrix, as a Matrix Market file");
  program.required_path("y", y_path, "The response, in one column");
  program.flag("--minimum-norm", minimum_norm, "Accept dependent columns, and give the shortest of the solutions");

  return program.run(argc, argv, [&](examples::Report& report) {
    const auto x = examples::read_matrix_market(x_path).value();
    const auto y = examples::read_matrix_market(y_path).value();
    if (y.rows() != x.rows() || y.cols() != 1) {
      const auto shape = [](const auto& m) { return std::to_string(m.rows()) + " x " + std::to_string(m.cols()); };
      throw std::runtime_error(y_path + " is " + shape(y) + ", but must be one column with as many rows as " + x_path +
                               ", which is " + shape(x));
    }
    const auto add = [&](const auto& fit) {
      report.add_numbers("coefficients", fit.x.elements());
      report.add_number("residual_norm", fit.residual_norm.at(0));
    };
    if (minimum_norm) {
      const gamhal::PivotedLeastSquaresOptions options{.solution = gamhal::SolutionKind::minimum_norm};
      const auto fit = gamhal::pivoted_least_squares(program.device(), x.view(), y.view(), options).value();
      add(fit);
      report.add_count("rank", fit.pivoting.rank.at(0));
      return;
    }
    const auto fit = gamhal::least_squares(program.device(), x.view(), y.view());
    if (!fit && fit.error().code == gamhal::Errc::rank_deficient) {
      throw std::runtime_error(fit.error().message() + "; --minimum-norm gives the shortest of the many solutions");
    }
    add(fit.value());
  });
}
