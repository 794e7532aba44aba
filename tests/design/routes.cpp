// The routes that large designs take.
#include <doctest/doctest.h>

#include <algorithm>
#include <set>

#include "cuda/design/route.hpp"

namespace gamhal::cuda::design {
namespace {

constexpr Index rows = 10000000;

/// Each determines only itself.
std::vector<IndexShape> unrelated(const std::vector<Index>& levels) {
  std::vector<IndexShape> indices;
  for (const Index count : levels) {
    indices.push_back({count, std::vector<bool>(levels.size())});
    indices.back().determines[indices.size() - 1] = true;
  }
  return indices;
}

Route route_of(const std::vector<IndexShape>& indices, const std::vector<Factors>& terms) {
  std::vector<Pair> pairs;
  for (std::size_t j = 0; j < terms.size(); ++j) {
    for (std::size_t i = j; i < terms.size(); ++i) pairs.push_back({{terms[i]}, {terms[j]}});
  }
  return choose_route(rows, indices, pairs);
}

TEST_CASE("host: smooths of one covariate are summed by cells, in as few orders as there can be") {
  std::vector<Factors> terms{{}};
  for (int k = 0; k < 8; ++k) terms.push_back({{k, k, 31}});
  std::set<Key> orders;
  std::set<std::pair<Key, int>> tables;
  for (const LevelSum& sum : route_of(unrelated(std::vector<Index>(8, 1000)), terms).sums) {
    REQUIRE(sum.method != Method::rows);
    tables.emplace(sum.order(), sum.listed_index());
    orders.insert(sum.order());
  }
  CHECK(tables.size() == 28);
  CHECK(orders.size() == 7);
}

TEST_CASE("host: what the site determines stays out of the sums over rows") {
  auto indices = unrelated({2000, 1800, 40});  // Site, place and year.
  indices[0].determines[1] = true;
  const Route route = route_of(indices, {{{FactorShape::identity, 0, 2000}}, {{0, 2, 19}, {1, 1, 149}}});
  for (const LevelSum& sum : route.sums) CHECK((sum.method != Method::rows || sum.width() <= 19 * 19));
}

TEST_CASE("host: crossed random effects never have their identities written out over the rows") {
  const Route route =
      route_of(unrelated({5000, 6000}), {{{FactorShape::identity, 0, 5000}}, {{FactorShape::identity, 1, 6000}}});
  CHECK(std::ranges::all_of(route.blocks, &Block::direct));
  for (const LevelSum& sum : route.sums) CHECK(sum.width() == 1);
}

TEST_CASE("host: the smooths of a factor's levels share one pass") {
  std::vector<Factors> terms(30);
  for (int level = 0; level < 30; ++level) terms[level] = {{level + 1, 0, 1}, {0, 1, 9}};
  const Route route = route_of(unrelated({30, 1000}), terms);
  for (const LevelSum& sum : route.sums) CHECK((sum.method != Method::rows && sum.order() == route.sums[0].order()));
}

}  // namespace
}  // namespace gamhal::cuda::design
