// Designs from mgcv's own set-up of real formulas, against its XWXd, XWyd, Xbd and diagXVXd. mgcv.R writes the file.
#include <cmath>
#include <cstdlib>
#include <deque>
#include <fstream>

#include "fit/checks.hpp"

namespace gamhal::test {
namespace {

class Reader {
 public:
  explicit Reader(const char* path) : file_(path, std::ios::binary) {}

  bool has_more() { return file_.peek() != std::ifstream::traits_type::eof(); }

  const Dense& next() {
    std::array<double, 2> sizes{};
    file_.read(reinterpret_cast<char*>(sizes.data()), sizeof sizes);
    Dense& matrix = kept_.emplace_back(Dense::create(std::lround(sizes[0]), std::lround(sizes[1])).value());
    file_.read(reinterpret_cast<char*>(matrix.data()), matrix.size() * Index{sizeof(double)});
    REQUIRE(file_.good());
    return matrix;
  }

  Matrix<std::int32_t> next_integers() {
    const Dense& values = next();
    auto integers = Matrix<std::int32_t>::create(values.rows(), values.cols()).value();
    for (Index e = 0; e < values.size(); ++e) integers.data()[e] = static_cast<std::int32_t>(values.data()[e]);
    return integers;
  }

 private:
  std::ifstream file_;
  std::deque<Dense> kept_;
};

Design read_design(Device& device, Reader& in) {
  const auto kd = upload(device, in.next_integers()).value();
  const auto ks = in.next_integers();
  const auto ts = in.next_integers();
  const auto dt = in.next_integers();
  const auto qc = in.next_integers();
  const auto drop = in.next_integers();
  std::vector<Term> terms(static_cast<std::size_t>(ts.rows()));
  for (Index t = 0; t < ts.rows(); ++t) {
    for (Index j = ts(t) - 1; j < ts(t) - 1 + dt(t); ++j) {
      terms[t].marginals.push_back({kd.view().block(0, ks(j, 0) - 1, kd.rows(), ks(j, 1) - ks(j, 0)), in.next()});
    }
  }
  for (Index t = 0; t < ts.rows(); ++t) {
    const Dense& v = in.next();
    if (qc(t) > 0) terms[t].reflector = v;
    for (Index j = 0; qc(t) < 0 && j < std::lround(v(0)); ++j) terms[t].marginals[j].sum_to_zero = true;
  }
  DesignOptions options{.index_base = 1, .tridiagonal = true};
  for (const Index column : drop.elements()) options.dropped.push_back(column - 1);
  return Design::create(device, kd.rows(), terms, options).value();
}

void expect_close(Array& found, const Dense& expected, const char* what) {
  const auto values = found.fetch().view();
  REQUIRE((values.rows == expected.rows() && values.cols == expected.cols()));
  double largest = 0;
  double errors = 0;
  for (Index e = 0; e < expected.size(); ++e) {
    largest = std::max(largest, std::abs(expected.data()[e]));
    errors = std::hypot(errors, values(e % values.rows, e / values.rows) - expected.data()[e]);
  }
  expect_at_most(errors / largest, 1e-13, what);
}

CONTRACT_TEST("the products are mgcv's, on its own set-up") {
  const char* const elsewhere = std::getenv("GAMHAL_MGCV_DESIGNS");
  Reader in(elsewhere != nullptr ? elsewhere : MGCV_DESIGNS);
  if (!in.has_more()) skip("it needs R with mgcv when the tests are built");
  Device& device = target.device;
  for (int formula = 1; in.has_more(); ++formula) {
    INFO("formula " << formula);
    Design design = read_design(device, in);
    const auto next = [&] { return upload(device, in.next()).value(); };
    const auto w = next();
    const auto y = next();
    const auto beta = next();
    const auto m = next();
    Array xtwx = blank(device, design.cols(), design.cols());
    Array xtwy = blank(device, design.cols(), 1);
    Array rows = blank(device, design.rows(), 1);
    design.gram({w, y, xtwx.view(), xtwy.view()}).value();
    expect_close(xtwx, in.next(), "XWXd");
    expect_close(xtwy, in.next(), "XWyd");
    design.multiply(beta, rows.view()).value();
    expect_close(rows, in.next(), "Xbd");
    design.leverages(m, rows.view()).value();
    expect_close(rows, in.next(), "diagXVXd");

    const auto diagonal = next();
    const auto off_diagonal = next();
    design.gram({diagonal, y, xtwx.view(), xtwy.view()}, off_diagonal).value();
    expect_close(xtwx, in.next(), "XWXd with AR1");
    expect_close(xtwy, in.next(), "XWyd with AR1");
    CHECK(design.check());
  }
}

}  // namespace
}  // namespace gamhal::test
