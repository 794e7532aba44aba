// Solves A X = B for a symmetric positive definite A, read from a Matrix Market file.
#include <algorithm>
#include <string>

#include "gamhal/cholesky.hpp"
#include "gamhal/refinement.hpp"
#include "matrix_market.hpp"
#include "program.hpp"
#include "symmetric_system.hpp"

namespace {

using Matrix = gamhal::Matrix<double>;

Matrix ones(gamhal::Index rows) {
  Matrix b = Matrix::create(rows, 1).value();
  std::ranges::fill(b.elements(), 1.0);
  return b;
}

Matrix solve_fp64(gamhal::Device& device, const Matrix& a, const Matrix& b, examples::Report& report) {
  auto solution = gamhal::cholesky_solve(device, a, b).value();
  report.add_number("logdet", solution.logdet);
  return std::move(solution.x);
}

Matrix solve_mixed(gamhal::Device& device, const Matrix& a, const Matrix& b, examples::Report& report) {
  auto solution = gamhal::iterative_refinement_cholesky_solve(device, a, b).value();
  report.add_text("route", gamhal::describe(solution.report.route));
  report.add_count("steps", solution.report.steps);
  if (solution.report.fallback != gamhal::FallbackReason::none) {
    report.add_text("fallback", gamhal::describe(solution.report.fallback));
  }
  return std::move(solution.x);
}

}  // namespace

int main(int argc, char** argv) {
  std::string a_path;
  std::string b_path;
  std::string precision = "fp64";
  examples::Program program("solve", "Solves A X = B for a symmetric positive definite A.");
  program.required_path("A", a_path, "The matrix, as a Matrix Market file");
  program.optional_path("B", b_path, "The right-hand sides; by default one column of ones");
  program.choice("--precision", precision, {"fp64", "mixed"}, "mixed refines an fp32 factor, and gives no logdet");

  return program.run(argc, argv, [&](examples::Report& report) {
    const Matrix a = examples::read_matrix_market(a_path).value();
    examples::check_symmetric(a, a_path).value();
    const Matrix b = b_path.empty() ? ones(a.rows()) : examples::read_matrix_market(b_path).value();

    report.add_count("rows", b.rows());
    report.add_count("columns", b.cols());
    const Matrix x = (precision == "fp64" ? solve_fp64 : solve_mixed)(program.device(), a, b, report);
    report.add_number("backward_error", examples::backward_error(a, b, x));
    report.add_numbers("x", x.elements());
  });
}
