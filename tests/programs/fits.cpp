// The least_squares and newton examples.
#include <cmath>

#include "matrix_market.hpp"
#include "run.hpp"

namespace gamhal::test {

PROGRAM_TEST("least_squares fits a line, and spells out why it failed") {
  const Scratch scratch;
  const std::string y = scratch.matrix("y.mtx", "array real general", "3 1\n2\n1\n6\n");
  const auto x = [&](const char* body) { return scratch.matrix("X.mtx", "array real general", body); };

  const Json json = run_json(target, {"least_squares", x("3 2\n1\n1\n1\n0\n1\n2\n"), y});
  CHECK(relative_error(json.numbers("coefficients"), {1, 2}) < 1e-14);
  CHECK(relative_error({json.number("residual_norm")}, {std::sqrt(6.0)}) < 1e-14);

  const std::string doubled = x("3 2\n1\n2\n3\n2\n4\n6\n");
  expect_failure(run(target, {"least_squares", doubled, y}), 1, {"rank deficient", "column 2", "--minimum-norm"});
  const Json shortest = run_json(target, {"least_squares", doubled, y, "--minimum-norm"});
  CHECK(relative_error(shortest.numbers("coefficients"), {11.0 / 35, 22.0 / 35}) < 1e-14);
  CHECK(relative_error({shortest.number("residual_norm")}, {std::sqrt(45.0 / 7)}) < 1e-14);
  CHECK(shortest.number("rank") == 1);
  expect_failure(run(target, {"least_squares", x("2 1\n1\n2\n"), y}), 1, {"y.mtx is 3 x 1", "2 x 1"});
}

PROGRAM_TEST("least_squares reproduces NIST's certified values") {
  // LAPACK's QR gets about 12, 10 and 7 digits.
  for (const auto& [name, tolerance] : {std::pair{"norris", 1e-11}, {"longley", 1e-9}, {"filip", 1e-6}}) {
    const auto folder = data_path(std::string("lstsq/") + name);
    CAPTURE(folder);
    const auto certified = examples::read_matrix_market(folder / "certified.mtx").value();
    const auto found = run_json(target, {"least_squares", folder / "X.mtx", folder / "y.mtx"}).numbers("coefficients");
    REQUIRE(std::ssize(found) == certified.rows());
    for (Index j = 0; j < certified.rows(); ++j) CHECK(relative_error({found[j]}, {certified(j)}) < tolerance);
  }
}

PROGRAM_TEST("newton reproduces mgcv's fit") {
  const auto folder = data_path("gam/coal_pois_ps");
  const Json expected = Json::read(folder / "expected.json");
  const Json json = run_json(target, {"newton", folder});
  CHECK(relative_error(json.numbers("coefficients"), expected.numbers("coefficients")) < 1e-10);
  CHECK(relative_error({json.number("logdet")}, {expected.number("logdet_H")}) < 1e-10);
  CHECK(json.number("steps") <= 10);
}

PROGRAM_TEST("newton finds the data that ships with it") {
  if (!std::filesystem::exists(EXAMPLE_DATA)) skip("the source tree has moved");
  const Outcome outcome = run(target, {"newton"});
  CHECK(outcome.status == 0);
  for (const std::string& phrase : {target.device.info().name, std::string("steps"), std::string("145.428392")}) {
    CHECK(outcome.out.find(phrase) != std::string::npos);
  }
}

}  // namespace gamhal::test
