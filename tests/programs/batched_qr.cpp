// The batched_qr example.
#include <cmath>

#include "run.hpp"

namespace gamhal::test {

PROGRAM_TEST("batched_qr recovers the trend, and refuses the one flat series") {
  const Json json = run_json(target, {"batched_qr"});
  CHECK(json.number("fitted") == 9999);
  CHECK(json.number("refused") == 1);
  CHECK(relative_error(json.numbers("mean_coefficients"), {1, 2, -3}) < 1e-3);
  CHECK(std::abs(json.number("noise") - 0.1) < 1e-3);
}

}  // namespace gamhal::test
