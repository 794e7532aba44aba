// bin: distinct rows, and rounded ones.
#include <algorithm>
#include <cmath>
#include <set>

#include "fit/checks.hpp"

namespace gamhal::test {
namespace {

std::vector<double> row_of(const Dense& a, Index i) {
  std::vector<double> row(static_cast<std::size_t>(a.cols()));
  for (Index j = 0; j < a.cols(); ++j) row[j] = a(i, j);
  return row;
}

/// The values are distinct, rising and all in use. Each is its row's own, or the point of the grid that is nearest.
void check_bins(Device& device, const Dense& x, Index bins, const Layout& layout) {
  const Binned binned = bin(device, place(device, x, layout).view(), {bins}).value();
  const Dense values = download(device, binned.values).value();
  const auto indices = download(device, binned.indices).value();
  std::set<std::vector<double>> distinct;
  for (Index i = 0; i < x.rows(); ++i) distinct.insert(row_of(x, i));
  REQUIRE(binned.rounded == (static_cast<double>(distinct.size()) > std::pow(bins, x.cols())));
  REQUIRE((values.cols() == x.cols() && indices.rows() == x.rows()));
  const std::set<Index> used(indices.elements().begin(), indices.elements().end());
  REQUIRE((std::ssize(used) == values.rows() && (used.empty() || *used.rbegin() == values.rows() - 1)));
  bool sound = true;
  for (Index k = 1; k < values.rows(); ++k) sound &= row_of(values, k - 1) < row_of(values, k);
  for (Index j = 0; j < x.cols() && x.rows() > 0; ++j) {
    const auto [least, greatest] = std::ranges::minmax(x.elements().subspan(j * x.rows(), x.rows()));
    const long double step = (static_cast<long double>(greatest) - least) / (bins - 1);
    for (Index i = 0; i < x.rows(); ++i) {
      const long double value = values(indices(i), j);
      if (!binned.rounded || x(i, j) == least || x(i, j) == greatest) {
        sound &= value == x(i, j);
      } else {
        sound &=
            std::abs(value - x(i, j)) <= 0.500001 * step && std::abs(std::remainder(value - least, step)) < 1e-6 * step;
      }
    }
  }
  expect(sound, "the values");
}

CONTRACT_TEST("bin keeps few distinct rows, and rounds many") {
  Random random(1);
  for (int trial = 0; trial < 60; ++trial) {
    const auto n = random.pick<Index>({0, 1, 2, 50, 700, fits(20000) ? 20000 : 300});
    const auto steps = random.pick<double>({0, 1, 4, 1e9});
    const auto scale = random.pick<double>({1, -1e-200, 1.7e308});
    const Seed seed = random.seed();
    INFO("trial " << trial);
    const Dense x = table(n, random.between(1, 3), [&](Index i, Index j) {
      return scale * (std::round(uniform(seed, i, j) * steps) / std::max(steps, 1.0));
    });
    check_bins(target.device, x, random.pick<Index>({2, 3, 9, 100}), Layout::any(random));
  }
}

CONTRACT_TEST("bin counts the distinct values of all the rows, not of the first") {
  for (const Index distinct : {5, 6}) {
    const Dense x = table(200, 1, [&](Index i, Index) { return std::pow(std::max<Index>(0, i - 200 + distinct), 2); });
    check_bins(target.device, x, 5, {});
  }
}

CONTRACT_TEST("bin has mgcv's default sizes, and refuses bad input") {
  Device& device = target.device;
  const auto diagonal = [](Index i, Index) { return static_cast<double>(i); };
  for (const auto& [cols, bins] : {std::pair<Index, Index>{1, 1000}, {2, 100}, {3, 25}}) {
    CHECK(bin(device, place(device, table(16000, cols, diagonal)).view()).value().values.rows() == bins);
  }
  Array x = place(device, table(5, 2, [](Index i, Index j) { return i >= 3 && j == 1 ? not_a_number : 0; }));
  const auto outcome = bin(device, x.view());
  expect_error(outcome, Errc::not_finite);
  if (!outcome) CHECK(outcome.error().detail.starts_with("row 4 "));
  expect_error(bin(device, x.view().block(0, 0, 5, 0)), Errc::invalid_argument);
  for (const Index bins : {-1, 1}) expect_error(bin(device, x.view(), {bins}), Errc::invalid_argument);
}

}  // namespace
}  // namespace gamhal::test
