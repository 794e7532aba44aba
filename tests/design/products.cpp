// The products of a Design, against those of the matrix that it stands for.
#include <cmath>

#include "design/model.hpp"

namespace gamhal::test {
namespace {

/// Even, or with one level that holds nearly all rows, or with empty levels, or a function of earlier indices.
const Levels* random_levels(Model& model, Random& random, const std::vector<const Levels*>& earlier) {
  const auto count = random.pick<Index>({1, 2, 3, 5, 9, 20, 70, 300});
  const Seed seed = random.seed();
  const auto drawn = [&](Index k, Index end) { return static_cast<Index>(derive(seed, k) % static_cast<Seed>(end)); };
  const Index kind = random.between(0, earlier.empty() ? 2 : 4);
  const Levels* parent = kind > 2 ? earlier[random.between(0, std::ssize(earlier) - 1)] : nullptr;
  return model.levels(count, 1, [&](Index i, Index) {
    if (parent != nullptr) return drawn(parent->host(i), count);
    if (kind == 1 && uniform(seed, i) < 0.9) return count / 2;
    return kind == 2 ? drawn(i, (count + 1) / 2) * 2 : drawn(i, count);
  });
}

Recipe random_term(Model& model, Random& random, Index n, const std::vector<const Levels*>& pool, Index most_cols) {
  Recipe term;
  const auto sets = random.pick<Index>({1, 1, 1, 1, 1, 3});
  if (random.between(0, 5) == 0) term.dense = noise(n, random.between(1, 4), random.seed());
  if (random.between(0, 4) == 0) term.multiplier = noise(n, random.pick<Index>({1, sets}), random.seed());
  for (auto left = random.pick<Index>({0, 1, 1, 1, 2, 2, 3, 4}); left > 0; --left) {
    const Levels* levels = pool[random.between(0, std::ssize(pool) - 1)];
    if (sets > 1 && random.between(0, 2) > 0) levels = model.uniform_levels(levels->count, sets);
    const Index room = most_cols / term.raw_cols();
    const bool factor = levels->count <= room && random.between(0, 2) == 0;
    term.margins.push_back(factor ? Margin{levels}
                                  : model.smooth(levels, std::min(room, random.pick<Index>({1, 2, 3, 7, 18, 35}))));
  }
  const Index constraint = random.between(0, 7);
  if (constraint == 0) term.reflector = noise(term.raw_cols(), 1, random.seed());
  if (constraint == 1) term.constraint = noise(term.raw_cols(), random.between(1, 5), random.seed());
  for (Margin& margin : term.margins) margin.sum_to_zero = constraint == 2 && random.pick({false, true});
  return term;
}

void check_random_design(Device& device, Seed seed, Index n, Index most_cols) {
  INFO("seed " << seed << ", " << n << " rows");
  Random random(seed);
  Model model(device, n, random.seed(), random.pick({0, 1}));
  std::vector<const Levels*> pool;
  for (Index left = random.between(1, 4); left > 0; --left) pool.push_back(random_levels(model, random, pool));
  for (Index left = random.between(1, 5); left > 0; --left) model.add(random_term(model, random, n, pool, most_cols));
  for (Index j = model.cols() - 1; j >= 0 && seed % 3 == 0; j -= random.between(1, 20))
    model.options.dropped.push_back(j);
  model.options.tridiagonal = random.between(0, 3) == 0;
  model.check();
}

CONTRACT_TEST("random designs have the products of their dense matrices") {
  const Seed count = !fits(1000) ? 24 : 100;
  for (Seed seed = 0; seed < count; ++seed) {
    check_random_design(target.device, seed, Random(seed).pick<Index>({0, 1, 2, 33, 150, 150, 600, 600}), 72);
  }
}

CUDA_TEST("random designs of many rows have the products of their dense matrices") {
  need_size(30000);
  for (Seed seed = 1000; seed < 1040; ++seed) check_random_design(target.device, seed, 30000, 24);
}

CONTRACT_TEST("each kind of term meets each other") {
  const Index n = fits(1000) ? 3000 : 200;
  Model model(target.device, n, 1);
  const Levels* site = model.uniform_levels(70);
  const Levels* year = model.uniform_levels(6);
  const Levels* east = model.levels(23, 1, [&](Index i, Index) { return site->host(i) % 23; });
  model.add({});
  model.add({.dense = noise(n, 2, 2)});
  model.add({.dense = noise(n, 1, 3)});
  model.add_tensor(Margin{site});
  model.add_tensor(Margin{year}, model.smooth(east, 3));
  model.add_tensor(model.smooth(east, 3), model.smooth(site, 4), model.smooth(year, 3));
  model.add_tensor(model.smooth(model.uniform_levels(9, 2), 2), model.smooth(model.uniform_levels(5, 2), 3));
  model.add_tensor(Margin{model.uniform_levels(66, 2)});
  model.add_tensor(Margin{year, table(6, 6, [](Index i, Index j) { return j == (i + 2) % 6 ? 1 : 0; })});
  model.options.tridiagonal = fits(1000);
  model.check();
}

CONTRACT_TEST("dense columns alone have the products of their matrix") {
  for (const Index n : sizes({1, 77, 5000})) {
    Model model(target.device, n, n);
    model.add({.dense = noise(n, 9, 1), .reflector = noise(9, 1, 2)});
    model.add({.dense = noise(n, 1, 3)});
    model.check();
  }
}

CONTRACT_TEST("levels and cells of many thousand rows are summed in pieces") {
  const Index n = fits(1000) ? 500000 : 26000;
  Model model(target.device, n, 5);
  const auto lumped = [&](Index count, Seed seed) {
    return model.levels(count, 1, [&](Index i, Index) { return uniform(seed, i) < 0.95 ? 1 : i % count; });
  };
  model.add_tensor(model.smooth(lumped(7, 1), 2));
  model.add_tensor(model.smooth(lumped(11, 2), 1));
  model.add_tensor(model.smooth(model.uniform_levels(fits(1000) ? 4096 : 300), 1));
  model.add({.dense = noise(n, 1, 3)});
  model.check();
}

CONTRACT_TEST("levels of many smooths have tables that outgrow the cache") {
  const bool large = fits(1000) && target.is_cuda();
  const Index bins = large ? 1000 : 20;
  Model model(target.device, large ? 400000 : 15000, 8);
  // Its first level has several pieces, and its last is empty.
  const auto lumped = [&](Index i, Index) { return uniform(1, i) < 0.9 ? 0 : i % (bins - 1); };
  model.add_tensor(model.smooth(model.levels(bins, 1, lumped), 10));
  for (Index k = 0; k < 4; ++k) model.add_tensor(model.smooth(model.uniform_levels(bins + 7 * (k - 2)), 9 + k));
  model.check();
}

CONTRACT_TEST("indices may have more than 16 bits") {
  const Index n = fits(1000) ? 300000 : 100;
  Model model(target.device, n, 6);
  for (const Index count : {65536, 65537}) {
    model.add_tensor(
        model.smooth(model.levels(count, 1, [&](Index i, Index) { return count - 1 - i * i % count; }), 2));
  }
  model.check();
}

CONTRACT_TEST("a term may have many marginals") {
  Model model(target.device, 40, 7);
  Recipe term;
  for (Index k = 0; k < 12; ++k) term.margins.push_back(model.smooth(model.uniform_levels(3), k % 4 == 0 ? 2 : 1));
  model.add(std::move(term));
  model.check();
}

CONTRACT_TEST("no terms, and terms without columns, give empty or zero results") {
  Model model(target.device, 5, 8);
  model.check();
  model.add_tensor(Margin{model.uniform_levels(1), {}, true});
  model.check();
  model.add({});
  model.check();
}

CUDA_TEST("long sums of like terms stay accurate") {
  need_size(2000000);
  for (const Index n : {2000000, 30000000}) {
    const auto zeros = upload(target.device, Matrix<std::int32_t>::create(n, 1).value()).value();
    const auto tenths = upload(target.device, table(n, 1, [](Index, Index) { return 0.1; })).value();
    const Dense ones = table(2, 3, [](Index, Index) { return 1; });
    const std::array terms{Term{}, Term{.marginals = {{zeros, ones}}},
                           Term{.marginals = {{zeros, ones}}, .multiplier = tenths}};
    Design design = Design::create(target.device, n, terms).value();
    Array gram = blank(target.device, 7, 7);
    design.gram({.weights = tenths, .xtwx = gram.view()}).value();
    const auto found = gram.fetch().view();
    for (Index e = 0; e < 49; ++e) {
      const long double exact = n * std::pow(static_cast<long double>(0.1), 1 + e % 7 / 4 + e / 7 / 4);
      expect_at_most(static_cast<double>(std::abs(found(e % 7, e / 7) / exact - 1)) / epsilon, 300, "error in epsilon");
    }
  }
}

}  // namespace
}  // namespace gamhal::test
