#include "reml/models.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace gamhal::test {
namespace {

/// Number j of `count` on [−1, 1].
double hat(double x, Index j, Index count) {
  return std::max(0.0, 1 - std::abs((x + 1) / 2 * static_cast<double>(count - 1) - static_cast<double>(j)));
}

double squared_differences(Index i, Index j, Index count) {
  const auto weight = [](Index at) { return at == 1 ? -2.0 : at == 0 || at == 2 ? 1.0 : 0.0; };
  double sum = 0;
  for (Index first = 0; first + 2 < count; ++first) sum += weight(i - first) * weight(j - first);
  return sum;
}

}  // namespace

Values values_of(Index count, const std::function<double(Index)>& entry) {
  Values values(static_cast<std::size_t>(count));
  for (Index i = 0; i < count; ++i) values[i] = entry(i);
  return values;
}

Values fetch(Device& device, DeviceView<const double> matrix) {
  const Matrix<double> host = download(device, matrix).value();
  return {host.elements().begin(), host.elements().end()};
}

double total(const Values& values) { return std::accumulate(values.begin(), values.end(), 0.0); }

void expect_close(const Values& found, const Values& wanted, double tolerance, const char* what) {
  REQUIRE(found.size() == wanted.size());
  double largest = 0;
  for (const double value : wanted) largest = std::max(largest, std::abs(value));
  for (std::size_t i = 0; i < found.size(); ++i)
    expect_at_most(std::abs(found[i] - wanted[i]), tolerance * largest, what);
}

void SmallModel::add_penalty(Index size, const std::function<double(Index, Index)>& entry) {
  storage.push_back(values_of(size * size, [&](Index e) { return entry(e % size, e / size); }));
  penalties.push_back(
      {"", std::ssize(columns) - size, HostView<const double>::col_major(storage.back().data(), size, size)});
}

void SmallModel::add_smooth(Seed seed, Index size) {
  for (Index j = 1; j <= size; ++j) add_column([&](Index i) { return hat(uniform(seed, i), j, size + 1); });
  add_penalty(size, [&](Index i, Index j) { return squared_differences(i + 1, j + 1, size + 1); });
}

void SmallModel::add_tensor(Seed first, Seed second, Index side) {
  for (Index j = 1; j < side * side; ++j) {
    add_column(
        [&](Index i) { return hat(uniform(first, i), j / side, side) * hat(uniform(second, i), j % side, side); });
  }
  add_penalty(side * side - 1, [&](Index i, Index j) {
    return (i + 1) % side == (j + 1) % side ? squared_differences((i + 1) / side, (j + 1) / side, side) : 0;
  });
  add_penalty(side * side - 1, [&](Index i, Index j) {
    return (i + 1) / side == (j + 1) / side ? squared_differences((i + 1) % side, (j + 1) % side, side) : 0;
  });
}

Design SmallModel::design(Device& device, Index first, std::optional<Index> count) const {
  const Index n = count.value_or(rows());
  const Index p = std::ssize(columns);
  const Values all = values_of(n * p, [&](Index e) { return columns[e / n][first + e % n]; });
  const auto x = upload(device, HostView<const double>::col_major(all.data(), n, p)).value();
  const std::array terms{Term{"first", x.view().block(0, 0, n, 1)}, Term{"rest", x.view().block(0, 1, n, p - 1)}};
  return Design::create(device, n, std::span(terms).first(p > 1 ? 2 : 1), {.tridiagonal = options.rho != 0}).value();
}

Result<Fit> SmallModel::fit(Device& device, Index first, std::optional<Index> count) const {
  Design own = design(device, first, count);
  const auto part = [&](const Values& all) {
    return all.empty() ? DeviceMatrix<double>() : upload(device, view(all).block(first, 0, own.rows(), 1)).value();
  };
  const DeviceMatrix<double> response = part(y);
  const DeviceMatrix<double> prior = part(weights);
  return gamhal::fit(device, own, {response, prior}, penalties, options);
}

SmallModel wavy_model(Index rows, const FamilySpec& family, Method method) {
  SmallModel model{values_of(rows, [&](Index i) {
    const double wave = std::sin(3 * uniform(1, i));
    if (family.distribution == Distribution::binomial) return wave + 1.5 * uniform(9, i) > 0 ? 1.0 : 0.0;
    return std::ceil(std::exp(2 + wave / 2 + uniform(9, i)));
  })};
  model.options = {.family = family, .method = method};
  model.add_column([](Index) { return 1; });
  model.add_smooth(1, 6);
  return model;
}

}  // namespace gamhal::test
