#include "reader_fault.hpp"

#include <algorithm>
#include <cmath>
#include <sstream>

#include "matrix_market.hpp"

namespace gamhal::test {
namespace {

constexpr std::size_t most_bytes = std::size_t{1} << 14;

Result<Matrix<double>> parse(const std::string& text) {
  std::istringstream stream(text);
  return examples::parse_matrix_market(stream, "a.mtx", {.max_bytes = most_bytes});
}

std::string written(const Matrix<double>& matrix) {
  std::ostringstream text;
  text.precision(17);
  text << "%%MatrixMarket matrix array real general\n" << matrix.rows() << ' ' << matrix.cols() << '\n';
  for (const double value : matrix.elements()) text << value << '\n';
  return text.str();
}

}  // namespace

std::string reader_fault(const std::string& input) {
  const auto read = parse(input);
  if (!read) {
    const std::string& detail = read.error().detail;
    if (!detail.starts_with("a.mtx: line ")) return "an error without its line: " + detail;
    const bool printable = std::ranges::all_of(detail, [](char c) { return c >= ' ' && c <= '~'; });
    return printable && detail.size() <= 250 ? "" : "an error that is not one short line: " + detail;
  }
  const auto values = read.value().elements();
  if (values.size_bytes() > most_bytes) return "a matrix above the limit";
  if (!std::ranges::all_of(values, [](double value) { return std::isfinite(value); })) return "a value is not finite";
  const std::string text = written(read.value());
  const auto again = parse(text);
  return again && written(again.value()) == text ? "" : "the matrix changes when it is written and read";
}

}  // namespace gamhal::test
