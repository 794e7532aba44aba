#include "fit/checks.hpp"

#include <algorithm>
#include <cmath>

#include "support/spd.hpp"

namespace gamhal::test {

Dense table(Index rows, Index cols, const std::function<double(Index, Index)>& entry) {
  return tabulate<double>(rows, cols, 1, [&](Index i, Index j, Index) { return entry(i, j); });
}

Dense noise(Index rows, Index cols, Seed seed) {
  return table(rows, cols, [&](Index i, Index j) { return uniform(seed, i, j); });
}

Dense symmetric_noise(Index n, Seed seed) {
  return table(n, n, [&](Index i, Index j) { return uniform(seed, std::max(i, j), std::min(i, j)); });
}

Dense column(std::initializer_list<double> values) {
  return table(std::ssize(values), 1, [&](Index i, Index) { return values.begin()[i]; });
}

Array place(Device& device, const Dense& values, const Layout& layout) {
  return {device, HostArray<double>::copy_of(values, layout)};
}

Array place_lower(Device& device, const Dense& values, const Layout& layout) {
  return {device, HostArray<double>::lower_of(values, layout)};
}

Array blank(Device& device, Index rows, Index cols, const Layout& layout) { return {device, {rows, cols, 1, layout}}; }

void expect_sums(HostView<const double> found, Index terms, const std::function<ExactSum(Index, Index)>& exact,
                 const char* what) {
  const Largest worst = parallel_max(found.rows * found.cols, 4 * terms, [&](Index e) {
    const ExactSum sum = exact(e % found.rows, e / found.rows);
    const long double error = std::abs(found(e % found.rows, e / found.rows) - sum.value);
    return static_cast<double>(error == 0 ? 0 : error / (sum.magnitude * epsilon));
  });
  INFO("element " << worst.at << ", counting column by column");
  expect_at_most(worst.value, 30, what);
}

}  // namespace gamhal::test
