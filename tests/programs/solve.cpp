// The solve example, and the checks that it makes for itself.
#include <array>
#include <cmath>

#include "run.hpp"
#include "symmetric_system.hpp"

namespace gamhal::test {
namespace {

constexpr double unit_roundoff = 0x1p-53;

HostView<const double> square(const std::array<double, 4>& a) {
  return HostView<const double>::col_major(a.data(), 2, 2);
}

}  // namespace

PROGRAM_TEST("solve gives x column by column, and the logdet in fp64 only") {
  const Scratch scratch;
  const std::string a = scratch.matrix("A.mtx", "array real symmetric", "2 2\n4\n2\n10\n");
  const std::string b = scratch.matrix("B.mtx", "array real general", "2 2\n8\n22\n20\n46\n");
  for (const std::string precision : {"fp64", "mixed"}) {
    const Json json = run_json(target, {"solve", a, b, "--precision", precision});
    CHECK(relative_error(json.numbers("x"), {1, 2, 3, 4}) < 1e-14);
    CHECK(json.number("backward_error") <= 8 * unit_roundoff);
    CHECK(json.has("logdet") == (precision == "fp64"));
  }
  CHECK(relative_error(run_json(target, {"solve", a}).numbers("x"), {2.0 / 9, 1.0 / 18}) < 1e-15);
  CHECK(run(target, {"solve", a}).out.find("3.58351893846") != std::string::npos);  // log 36
}

PROGRAM_TEST("solve takes an empty system, and extreme scales") {
  const Scratch scratch;
  const Json empty = run_json(target, {"solve", scratch.matrix("A.mtx", "array real general", "0 0\n")});
  CHECK(empty.numbers("x").empty());
  CHECK(empty.number("logdet") == 0);
  CHECK(empty.number("backward_error") == 0);
  for (const auto& [body, scale] :
       {std::pair{"2 2\n4e300\n2e300\n10e300\n", 1e-300}, std::pair{"2 2\n4e-300\n2e-300\n10e-300\n", 1e300}}) {
    const Json json = run_json(target, {"solve", scratch.matrix("A.mtx", "array real symmetric", body)});
    CHECK(relative_error(json.numbers("x"), {scale * 2 / 9, scale / 18}) < 1e-14);
    CHECK(json.number("backward_error") <= 8 * unit_roundoff);
  }
}

PROGRAM_TEST("solve spells out why it failed") {
  const Scratch scratch;
  const auto solve = [&](const char* body) {
    return run(target, {"solve", scratch.matrix("A.mtx", "array real general", body)});
  };
  expect_failure(solve("2 2\n1\n0\n0\n-5\n"), 1, {"not positive definite", "pivot 2"});
  expect_failure(solve("2 1\n1\n1\n"), 1, {"A.mtx", "not square", "2 x 1"});
  expect_failure(solve("2 2\n4\n1\n2\n4\n"), 1, {"A.mtx", "not symmetric", "(2, 1) is 1", "(1, 2) is 2"});
  expect_failure(solve("2 2\n4\n1\n0\n4\n"), 1, {"not symmetric", "say \"symmetric\""});
  expect_failure(solve("2 2\n4\n0\n1\n4\n"), 1, {"not symmetric", "say \"symmetric\""});

  const std::string a = scratch.matrix("A.mtx", "array real general", "1 1\n1e-300\n");
  expect_failure(run(target, {"solve", a, scratch.matrix("B.mtx", "array real general", "1 1\n1e300\n")}), 1,
                 {"not finite"});
  expect_failure(run(target, {"solve", a, scratch.matrix("B.mtx", "array real general", "2 1\n1\n1\n")}), 1,
                 {"invalid argument"});
}

PROGRAM_TEST("solve reproduces mgcv's coefficients and logdet") {
  for (const std::string name :
       {"mcycle_gauss_tp", "coal_pois_ps", "pima_binom_add", "airquality_gauss_te", "egsingle_gauss_re"}) {
    CAPTURE(name);
    const auto folder = data_path("gam/" + name);
    const Json expected = Json::read(folder / "expected.json");
    if (!fits(static_cast<Index>(expected.number("p")))) continue;
    for (const std::string precision : {"fp64", "mixed"}) {
      CAPTURE(precision);
      const Json json = run_json(target, {"solve", folder / "H.mtx", folder / "g.mtx", "--precision", precision});
      CHECK(relative_error(json.numbers("x"), expected.numbers("coefficients")) < 1e-10);
      CHECK(json.number("backward_error") < 1e-14);
      if (precision == "fp64") CHECK(relative_error({json.number("logdet")}, {expected.number("logdet_H")}) < 1e-11);
    }
  }
}

PROGRAM_TEST("solve reproduces the Harwell-Boeing logdets") {
  for (const auto& [name, logdet] : {std::pair{"spd/bcsstk02.mtx", 499.468235789246},
                                     {"spd/lund_a.mtx", 2397.2208041285},
                                     {"spd/1138_bus.mtx", 4240.82118450237}}) {
    const Json json = run_json(target, {"solve", data_path(name)});
    CHECK(relative_error({json.number("logdet")}, {logdet}) < 1e-12);
    CHECK(json.number("backward_error") < 1e-14);
  }
}

HOST_TEST("symmetry is judged in each row's own units") {
  for (const double s : {1.0, 1e-140, 1e140}) {
    for (const double t : {1.0, 1e-140, 1e140}) {
      const auto accepted = [&](double lower, double upper) {
        return examples::check_symmetric(square({s * s, lower * s * t, upper * s * t, t * t}), "A").has_value();
      };
      CHECK(accepted(0.5, 0.5 + 1e-15));
      CHECK(accepted(1e-17, -1e-17));  // What cancellation leaves of a zero.
      CHECK_FALSE(accepted(0.5, 0.5 + 1e-9));
      CHECK_FALSE(accepted(1e-9, 0));
    }
  }
  CHECK_FALSE(examples::check_symmetric(square({1.7e308, 1e308, -1e308, 1.7e308}), "A"));
}

HOST_TEST("the backward error is right where its terms leave the range of double") {
  // A = s [2 1; 1 3], whose norm is 4s.
  for (const double s : {1.0, 0x1p1000, 0x1p-1000}) {
    const std::array a{2 * s, s, std::nan(""), 3 * s};
    CHECK(examples::backward_error(square(a), view(std::array{0.0, 0.0}), view(std::array{s, s})) == 1);
    CHECK(examples::backward_error(square(a), view(std::array{3 * s, 4 * s}), view(std::array{1.0, 1.0})) == 0);
    CHECK(examples::backward_error(square(a), view(std::array{2 * s, 4 * s}), view(std::array{1.0, 1.0})) == 0.125);
    CHECK(examples::backward_error(square(a), view(std::array{0.0, 0.0}), view(std::array{0.0, 0.0})) == 0);
  }
}

}  // namespace gamhal::test
