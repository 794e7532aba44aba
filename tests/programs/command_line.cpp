// What all the examples share: help, exit statuses and the choice of device.
#include "run.hpp"

namespace gamhal::test {

HOST_TEST("each example has --help, and a wrong command line gives status 2") {
  for (const char* name : {"solve", "least_squares", "newton"}) {
    const Outcome help = run({name, "--help"});
    CHECK(help.status == 0);
    CHECK(help.out.find("--device") != std::string::npos);
    expect_failure(run({name, "a", "b", "c"}), 2, {name, "--help"});
  }
  expect_failure(run({"solve"}), 2, {"required"});
  expect_failure(run({"least_squares", "X.mtx"}), 2, {"required"});
  expect_failure(run({"solve", "A.mtx", ""}), 2, {"empty"});
  expect_failure(run({"solve", "A.mtx", "--fast"}), 2, {"--fast"});
  expect_failure(run({"solve", "A.mtx", "--device", "gpu"}), 2, {"cuda", "reference"});
  expect_failure(run({"solve", "A.mtx", "--precision", "fp32"}), 2, {"fp64", "mixed"});
}

HOST_TEST("without a GPU an example says why, and uses the reference unless CUDA was demanded") {
  const Scratch scratch;
  const std::string a = scratch.matrix("A.mtx", "array real general", "1 1\n4\n");
  expect_failure(run({"solve", a, "--device", "cuda"}, true), 1, {"device unavailable"});

  const Outcome outcome = run({"solve", a, "--json"}, true);
  CHECK(outcome.status == 0);
  CHECK(outcome.err.find("since CUDA is unavailable: ") != std::string::npos);
  CHECK(Json(outcome.out).text("device").starts_with("reference"));
  CHECK(Json(outcome.out).numbers("x") == std::vector{0.25});
}

HOST_TEST("with a GPU an example uses it unasked") {
  need_gpu();
  const Scratch scratch;
  const Outcome outcome = run({"solve", scratch.matrix("A.mtx", "array real general", "1 1\n4\n"), "--json"});
  CHECK(outcome.err.empty());
  CHECK(Json(outcome.out).text("device") == backend_status().devices.at(0).name);
}

HOST_TEST("a bad file is one line that names it") {
  const Scratch scratch;
  expect_failure(run({"solve", scratch.path("no\nsuch.mtx")}), 1, {"such.mtx", "No such file"});
  expect_failure(run({"solve", scratch.path()}), 1, {"Is a directory"});
  expect_failure(run({"solve", scratch.matrix("A.mtx", "array real general", "1 1\nNaN\n")}), 1,
                 {"not finite", "A.mtx: line 3"});
  expect_failure(run({"solve", scratch.matrix("A.mtx", "coordinate real general", "9000000 9000000 1\n1 1 1\n")}), 1,
                 {"too large", "A.mtx: line 2"});
}

}  // namespace gamhal::test
