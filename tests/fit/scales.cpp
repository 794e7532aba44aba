// Scaling rows and columns by powers of two, up to the limits of the type, changes only the results' exponents.
#include <algorithm>
#include <cmath>

#include "fit/checks.hpp"

namespace gamhal::test {
namespace {

/// Exponents that often lie at either end of their range.
struct Powers {
  Seed seed;
  double reach;

  int operator()(Index i) const { return static_cast<int>(std::clamp(1.3 * reach * uniform(seed, i), -reach, reach)); }
};

/// Between 1 and 2.
double entry(Seed seed, Index i, Index j) { return 1.5 + uniform(seed, i, j) / 2; }

/// Every result of the two plans, with the scales taken out again. Row i of X is scaled by 2^row(i), and its weight so
/// as to cancel that.
std::vector<Dense> results(Device& device, Index n, Index p, const Layout& layout, Powers row, Powers col) {
  using Exponent = std::function<int(Index, Index)>;
  const auto input = [&](Index rows, Index cols, const Exponent& exponent, const Layout& where = {}) {
    return place(device,
                 table(rows, cols, [&](Index i, Index j) { return std::ldexp(entry(cols, i, j), exponent(i, j)); }),
                 where);
  };
  std::vector<Dense> all;
  const auto keep = [&](Index rows, Index cols, const Exponent& exponent, const auto& call) {
    Array out = blank(device, rows, cols);
    call(out.view()).value();
    const auto found = out.fetch().view();
    all.push_back(table(rows, cols, [&](Index i, Index j) { return std::ldexp(found(i, j), -exponent(i, j)); }));
  };
  using Out = DeviceView<double>;
  const Exponent by_row = [&](Index i, Index) { return row(i); };
  const Exponent by_col = [&](Index i, Index) { return col(i); };
  const Exponent by_both = [&](Index i, Index j) { return col(i) + col(j); };
  const Exponent none = [](Index, Index) { return 0; };
  Array x = input(n, p, [&](Index i, Index j) { return row(i) + col(j); }, layout);
  Array w = input(n, 1, [&](Index i, Index) { return -2 * row(i); });
  Array z = input(n, 1, by_row);
  Array b = input(p, 6, [&](Index i, Index) { return -col(i); });
  Array gram = input(p, p, by_both);
  Array inverse = input(p, p, [&](Index i, Index j) { return -by_both(i, j); });
  Array lambda = input(1, 1, none);
  Array scratch = blank(device, p, p);

  auto model = ModelMatrixPlan::create(device, n, p).value();
  keep(p, p, by_both, [&](Out out) { return model.gram(x.view(), {.weights = w.view(), .xtwx = out}); });
  keep(p, 1, by_col, [&](Out out) { return model.gram(x.view(), {w.view(), z.view(), scratch.view(), out}); });
  keep(p, 1, by_col, [&](Out out) { return model.multiply_transposed(x.view(), z.view(), out, w.view()); });
  for (const Index cols : {1, 6}) {
    keep(n, cols, by_row, [&](Out out) { return model.multiply(x.view(), b.view().block(0, 0, p, cols), out); });
  }
  keep(
      n, 1, [&](Index i, Index) { return 2 * row(i); },
      [&](Out out) { return model.leverages(x.view(), inverse.view(), out); });
  model.check().value();

  const PenaltyBlock block{0, gram.fetch().view()};
  auto penalty = PenaltyPlan::create(device, p, std::span(&block, 1)).value();
  keep(p, p, by_both, [&](Out out) { return penalty.hessian(gram.view(), lambda.view(), out); });
  keep(1, 1, none, [&](Out out) { return penalty.traces(inverse.view(), out); });
  keep(p, 1, none, [&](Out out) { return penalty.edf(inverse.view(), gram.view(), out); });
  penalty.check().value();
  return all;
}

CONTRACT_TEST("rows and columns scaled by powers of two") {
  Random random(5);
  for (const auto& [n, p] : {std::pair<Index, Index>{40, 7}, {50, 140}, {4000, 300}}) {
    if (!fits(std::max(n, p))) continue;
    for (const bool row_major : {false, true}) {
      INFO(n << " x " << p << ", row-major " << row_major);
      const auto plain = results(target.device, n, p, {row_major}, {0, 0}, {0, 0});
      const auto scaled = results(target.device, n, p, {row_major}, {random.seed(), 500}, {random.seed(), 500});
      for (std::size_t k = 0; k < plain.size(); ++k) {
        INFO("result " << k);
        expect(same_bits(scaled[k], plain[k]), "the same digits");
      }
    }
  }
}

}  // namespace
}  // namespace gamhal::test
