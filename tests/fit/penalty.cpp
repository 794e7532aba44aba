// PenaltyPlan, against the definitions.
#include "fit/checks.hpp"

namespace gamhal::test {
namespace {

CONTRACT_TEST("the Hessian, traces and degrees of freedom, with blocks that overlap") {
  Random random(4);
  Device& device = target.device;
  for (const Index p : sizes({1, 7, 45, 130, 300})) {
    INFO("p " << p);
    const std::vector<std::pair<Index, Index>> ranges{{0, p}, {p / 3, p / 2}, {p / 3, p / 2}, {p - 1, 1}, {p, 0}};
    std::vector<HostArray<double>> matrices;
    std::vector<PenaltyBlock> blocks;
    for (const auto& [first, size] : ranges) {
      matrices.push_back(HostArray<double>::lower_of(symmetric_noise(size, random.seed()), Layout::any(random)));
      blocks.push_back({first, matrices.back().view()});
    }
    const Dense diagonal = noise(p - p / 4, 1, random.seed());
    blocks.insert(blocks.begin() + 1, {.first = p / 4, .diagonal = diagonal});
    const Index m = std::ssize(blocks);
    const auto penalty = [&](Index k, Index i, Index j) -> long double {
      const PenaltyBlock& block = blocks[static_cast<std::size_t>(k)];
      const Index row = std::max(i, j) - block.first;
      const Index col = std::min(i, j) - block.first;
      if (col >= 0 && row < block.diagonal.rows) return i == j ? block.diagonal(row) : 0;
      return col >= 0 && row < block.matrix.rows ? block.matrix(row, col) : 0;
    };
    const Dense gram = symmetric_noise(p, random.seed());
    const Dense inverse = symmetric_noise(p, random.seed());
    const Dense lambda = noise(m, 1, random.seed());
    Array device_gram = place_lower(device, gram, Layout::any(random));
    Array device_inverse = place_lower(device, inverse, Layout::any(random));
    Array device_lambda = place(device, lambda, Layout::any(random));
    Array h = blank(device, p, p, Layout::any(random));
    Array traces = blank(device, m, 1, Layout::any(random));
    Array edf = blank(device, p, 1, Layout::any(random));

    auto plan = PenaltyPlan::create(device, p, blocks).value();
    plan.hessian(device_gram.view(), device_lambda.view(), h.view()).value();
    plan.traces(device_inverse.view(), traces.view()).value();
    plan.edf(device_inverse.view(), device_gram.view(), edf.view()).value();
    plan.hessian(device_gram.view(), device_lambda.view(), device_gram.view()).value();
    plan.check().value();
    expect(same_bits(h.fetch().view(), device_gram.fetch().view().transposed()), "symmetric, and the same in place");
    expect_sums(
        h.fetch().view(), m,
        [&](Index i, Index j) {
          ExactSum sum;
          sum.add(gram(i, j));
          for (Index k = 0; k < m; ++k) sum.add(lambda(k) * penalty(k, i, j));
          return sum;
        },
        "the Hessian");
    expect_sums(
        traces.fetch().view(), p * p,
        [&](Index k, Index) {
          ExactSum sum;
          for (Index e = 0; e < p * p; ++e) sum.add(inverse(e % p, e / p) * penalty(k, e / p, e % p));
          return sum;
        },
        "the traces");
    expect_sums(
        edf.fetch().view(), p,
        [&](Index j, Index) {
          ExactSum sum;
          for (Index i = 0; i < p; ++i) sum.add(static_cast<long double>(inverse(j, i)) * gram(i, j));
          return sum;
        },
        "the degrees of freedom");
  }
}

CONTRACT_TEST("wrong penalties, and none") {
  Device& device = target.device;
  const Dense s = symmetric_noise(2, 1);
  const Dense bad = table(2, 2, [](Index i, Index j) { return i > j ? not_a_number : 1; });
  const auto create = [&](PenaltyBlock block) { return PenaltyPlan::create(device, 3, std::span(&block, 1)); };
  expect_error(create({2, s}), Errc::invalid_argument);
  expect_error(create({-1, s}), Errc::invalid_argument);
  expect_error(create({0, s.view().block(0, 0, 2, 1)}), Errc::invalid_argument);
  expect_error(create({0, bad}), Errc::not_finite);
  const auto first_column = [](const Dense& a) { return a.view().block(0, 0, 2, 1); };
  expect_error(create({0, s, first_column(s)}), Errc::invalid_argument);
  expect_error(create({0, {}, s}), Errc::invalid_argument);
  expect_error(create({2, {}, first_column(s)}), Errc::invalid_argument);
  expect_error(create({0, {}, first_column(bad)}), Errc::not_finite);

  auto plan = create({1, s}).value();
  const Dense gram = symmetric_noise(3, 2);
  Array device_gram = place(device, gram);
  Array not_finite = blank(device, 3, 3);
  Array out = blank(device, 3, 3);
  const auto lambda = not_finite.view().block(0, 0, 1, 1);
  plan.hessian(device_gram.view(), lambda, out.view()).value();
  expect_error(plan.check(), Errc::not_finite);
  plan.traces(not_finite.view(), out.view().block(0, 0, 1, 1)).value();
  expect_error(plan.check(), Errc::not_finite);
  plan.edf(not_finite.view(), device_gram.view(), out.view().block(0, 0, 3, 1)).value();
  expect_error(plan.check(), Errc::not_finite);
  expect_error(plan.hessian(out.view().transposed(), lambda, out.view()), Errc::invalid_argument);

  plan = PenaltyPlan::create(device, 3, {}).value();
  plan.hessian(device_gram.view(), lambda.block(0, 0, 0, 1), out.view()).value();
  plan.check().value();
  expect(same_bits(out.fetch().view(), gram), "without penalties H is the Gram matrix");
}

}  // namespace
}  // namespace gamhal::test
