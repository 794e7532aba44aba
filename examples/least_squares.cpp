// Fits a linear model by QR, from Matrix Market files.
#include <stdexcept>
#include <string>

#include "gamhal/qr.hpp"
#include "matrix_market.hpp"
#include "program.hpp"

int main(int argc, char** argv) {
  std::string x_path;
  std::string y_path;
  examples::Program program("least_squares", "Finds the coefficients b that minimize the 2-norm of y - X b.");
  program.required_path("X", x_path, "The model matrix, as a Matrix Market file");
  program.required_path("y", y_path, "The response, in one column");

  return program.run(argc, argv, [&](examples::Report& report) {
    const auto x = examples::read_matrix_market(x_path).value();
    const auto y = examples::read_matrix_market(y_path).value();
    if (y.rows() != x.rows() || y.cols() != 1) {
      const auto shape = [](const auto& m) { return std::to_string(m.rows()) + " x " + std::to_string(m.cols()); };
      throw std::runtime_error(y_path + " is " + shape(y) + ", but must be one column with as many rows as " + x_path +
                               ", which is " + shape(x));
    }
    const auto fit = gamhal::least_squares(program.device(), x.view(), y.view()).value();
    report.add_numbers("coefficients", fit.x.elements());
    report.add_number("residual_norm", fit.residual_norm.at(0));
  });
}
