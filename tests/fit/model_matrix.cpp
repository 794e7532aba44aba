// ModelMatrixPlan, against the definitions.
#include "fit/checks.hpp"
#include "support/parallel.hpp"

namespace gamhal::test {
namespace {

/// Each edge of a band, a tile, a pair of tiles and a task, and enough rows to wrap every ring of copies.
std::vector<std::pair<Index, Index>> shapes() {
  std::vector<std::pair<Index, Index>> all{{1, 1},      {1, 9},      {7, 1},      {15, 17},    {64, 64},
                                           {129, 63},   {111, 65},   {130, 128},  {50, 129},   {97, 193},
                                           {200, 256},  {33, 257},   {150, 330},  {90, 530},   {40, 1600},
                                           {70001, 20}, {30000, 70}, {9002, 200}, {33001, 130}};
  std::erase_if(all, [](auto shape) { return !fits(std::max(shape.first, shape.second)); });
  return all;
}

/// Column-major with aligned and unaligned columns, and row-major.
std::vector<Layout> layouts_of(Index n) {
  return {{.padding = 2 + n % 2}, {.padding = 1 + n % 2, .offset = 1}, {.row_major = true, .padding = 1}};
}

void expect_gram(const Dense& x, const Dense& w, HostView<const double> xtwx) {
  expect(same_bits(xtwx, xtwx.transposed()), "the Gram matrix is symmetric");
  expect_sums(
      xtwx, x.rows(),
      [&](Index i, Index j) {
        ExactSum sum;
        if (i < j) sum.add(xtwx(j, i));
        for (Index k = 0; i >= j && k < x.rows(); ++k) sum.add(static_cast<long double>(x(k, i)) * w(k) * x(k, j));
        return sum;
      },
      "the Gram matrix");
}

void expect_transposed_product(const Dense& x, const Dense& w, const Dense& r, HostView<const double> found) {
  expect_sums(
      found, x.rows(),
      [&](Index i, Index j) {
        ExactSum sum;
        for (Index k = 0; k < x.rows(); ++k) sum.add(static_cast<long double>(x(k, i)) * w(k) * r(k, j));
        return sum;
      },
      "the transposed product");
}

Dense unit_weights(Index n) {
  return table(n, 1, [](Index, Index) { return 1; });
}

CONTRACT_TEST("the Gram matrix, with weights of either sign, in any layout, with the same bits each time") {
  Random random(1);
  Device& device = target.device;
  for (const auto& [n, p] : shapes()) {
    const Dense x = noise(n, p, random.seed());
    const Dense z = noise(n, 1, random.seed());
    auto plan = ModelMatrixPlan::create(device, n + random.pick({0, 5}), p).value();
    int variant = static_cast<int>(n + p);
    for (const Layout& layout : layouts_of(n)) {
      const bool weighted = ++variant % 3 != 0;
      const bool with_response = variant % 3 != 1;
      INFO(n << " x " << p << ", " << layout.describe() << ", weights " << weighted << ", z " << with_response);
      const Dense w = weighted ? noise(n, 1, random.seed()) : unit_weights(n);
      Array device_x = place(device, x, layout);
      Array device_w = place(device, w, Layout::any(random));
      Array device_z = place(device, z, Layout::any(random));
      Array xtwx = blank(device, p, p, Layout::any(random));
      Array xtwz = blank(device, p, 1, Layout::any(random));
      GramArguments arguments{.xtwx = xtwx.view()};
      if (weighted) arguments.weights = device_w.view();
      if (with_response) {
        arguments.response = device_z.view();
        arguments.xtwz = xtwz.view();
      }
      plan.gram(device_x.view(), arguments).value();
      plan.check().value();
      expect_gram(x, w, xtwx.fetch().view());
      if (with_response) expect_transposed_product(x, w, z, xtwz.fetch().view());
      plan.gram(device_x.view(), arguments).value();
      expect(xtwx.unchanged() && xtwz.unchanged() && device_x.unchanged(), "the same bits");
    }
  }
}

CONTRACT_TEST("rows arrive in chunks") {
  Device& device = target.device;
  for (const Index p : sizes({5, 70, 140})) {
    const Index n = 100;
    const Dense x = noise(n, p, 1);
    const Dense w = noise(n, 1, 2);
    const Dense z = noise(n, 1, 3);
    Array device_x = place(device, x);
    Array device_w = place(device, w);
    Array device_z = place(device, z);
    Array xtwx = place_lower(device, table(p, p, [](Index, Index) { return 0; }));
    Array xtwz = place(device, table(p, 1, [](Index, Index) { return 0; }));
    auto plan = ModelMatrixPlan::create(device, 60, p).value();
    Index first = 0;
    for (const Index rows : {39, 0, 1, 60}) {
      plan.gram(device_x.view().block(first, 0, rows, p),
                {device_w.view().block(first, 0, rows, 1), device_z.view().block(first, 0, rows, 1), xtwx.view(),
                 xtwz.view(), true})
          .value();
      first += rows;
    }
    plan.check().value();
    expect_gram(x, w, xtwx.fetch().view());
    expect_transposed_product(x, w, z, xtwz.fetch().view());
  }
}

CONTRACT_TEST("products with X and its transpose, for one vector or several") {
  Random random(2);
  Device& device = target.device;
  for (const auto& shape : shapes()) {
    const Index n = shape.first;
    const Index p = shape.second;
    const Dense x = noise(n, p, random.seed());
    auto plan = ModelMatrixPlan::create(device, n, p).value();
    for (const Layout& layout : layouts_of(n)) {
      const Index cols = random.pick({1, 1, 3, 6});
      const bool weighted = random.pick({true, false});
      INFO(n << " x " << p << ", " << layout.describe() << ", " << cols << " columns, weights " << weighted);
      const Dense b = noise(p, cols, random.seed());
      const Dense r = noise(n, cols, random.seed());
      const Dense w = weighted ? noise(n, 1, random.seed()) : unit_weights(n);
      Array device_x = place(device, x, layout);
      Array device_b = place(device, b, Layout::any(random));
      Array device_r = place(device, r, Layout::any(random));
      Array device_w = place(device, w, Layout::any(random));
      Array xb = blank(device, n, cols, Layout::any(random));
      Array xtr = blank(device, p, cols, Layout::any(random));
      plan.multiply(device_x.view(), device_b.view(), xb.view()).value();
      plan.multiply_transposed(device_x.view(), device_r.view(), xtr.view(),
                               weighted ? device_w.view() : DeviceView<double>{})
          .value();
      plan.check().value();
      expect_transposed_product(x, w, r, xtr.fetch().view());
      expect_sums(
          xb.fetch().view(), p,
          [&](Index i, Index j) {
            ExactSum sum;
            for (Index k = 0; k < p; ++k) sum.add(static_cast<long double>(x(i, k)) * b(k, j));
            return sum;
          },
          "X B");
    }
  }
}

CONTRACT_TEST("leverages, from the lower triangle alone") {
  Random random(3);
  Device& device = target.device;
  for (const auto& shape : shapes()) {
    const Index n = shape.first;
    const Index p = shape.second;
    const Dense x = noise(n, p, random.seed());
    const Dense m = symmetric_noise(p, random.seed());
    std::vector<ExactSum> exact(static_cast<std::size_t>(n));
    parallel_for(n, p * p, [&](Index i) {
      ExactSum sum;
      for (Index j = 0; j < p; ++j) {
        for (Index k = j; k < p; ++k) sum.add(static_cast<long double>(x(i, j)) * m(k, j) * x(i, k) * (k == j ? 1 : 2));
      }
      exact[static_cast<std::size_t>(i)] = sum;
    });
    auto plan = ModelMatrixPlan::create(device, n, p).value();
    for (const Layout& layout : layouts_of(n)) {
      INFO(n << " x " << p << ", " << layout.describe());
      Array device_x = place(device, x, layout);
      Array device_m = place_lower(device, m, Layout::any(random));
      Array out = blank(device, n, 1, Layout::any(random));
      plan.leverages(device_x.view(), device_m.view(), out.view()).value();
      plan.check().value();
      expect_sums(
          out.fetch().view(), 1, [&](Index i, Index) { return exact[static_cast<std::size_t>(i)]; }, "the leverages");
      plan.leverages(device_x.view(), device_m.view(), out.view()).value();
      expect(out.unchanged(), "the same bits");
    }
  }
}

CONTRACT_TEST("a value that is not finite is found even where it meets a zero") {
  Device& device = target.device;
  for (const Index p : sizes({3, 130})) {
    const Index n = 37;
    auto plan = ModelMatrixPlan::create(device, n, p).value();
    const auto zeros_but = [&](Index rows, Index cols, double last) {
      return place(device,
                   table(rows, cols, [&](Index i, Index j) { return i == rows - 1 && j == cols - 1 ? last : 0; }));
    };
    Array xtwx = blank(device, p, p);
    Array short_out = blank(device, p, 1);
    Array long_out = blank(device, n, 1);
    const auto expect_outcome = [&](const Result<>& queued, bool fails) {
      queued.value();
      fails ? expect_error(plan.check(), Errc::not_finite) : plan.check().value();
    };
    for (const double bad : {not_a_number, -infinity}) {
      for (const char which : {'x', 'w', 'z', 'b', 'm'}) {
        INFO("p " << p << ", " << bad << " in " << which);
        Array x = zeros_but(n, p, which == 'x' ? bad : 0);
        Array w = zeros_but(n, 1, which == 'w' ? bad : 0);
        Array z = zeros_but(n, 1, which == 'z' ? bad : 0);
        Array b = zeros_but(p, 1, which == 'b' ? bad : 0);
        Array m = zeros_but(p, p, which == 'm' ? bad : 0);
        const bool in_rows = which == 'x' || which == 'w' || which == 'z';
        expect_outcome(plan.gram(x.view(), {w.view(), z.view(), xtwx.view(), short_out.view()}), in_rows);
        expect_outcome(plan.multiply_transposed(x.view(), z.view(), short_out.view(), w.view()), in_rows);
        expect_outcome(plan.multiply_transposed(x.view(), z.view(), short_out.view()), which == 'x' || which == 'z');
        expect_outcome(plan.multiply(x.view(), b.view(), long_out.view()), which == 'x' || which == 'b');
        expect_outcome(plan.leverages(x.view(), m.view(), long_out.view()), which == 'x' || which == 'm');
      }
    }

    // The second call overflows, and is the one that check names.
    Array huge = zeros_but(n, p, 1e200);
    Array fine = zeros_but(n, p, 1);
    for (Array* x : {&fine, &huge, &fine}) plan.gram(x->view(), {.xtwx = xtwx.view()}).value();
    const Result<> result = plan.check();
    expect_error(result, Errc::not_finite);
    CHECK(result.error().call == 1);
    CHECK(std::string(result.error().operation) == "ModelMatrixPlan::gram");
  }
}

CONTRACT_TEST("wrong arguments are refused at once, and empty sums are zero") {
  Device& device = target.device;
  expect_error(ModelMatrixPlan::create(device, -1, 3), Errc::invalid_argument);
  auto plan = ModelMatrixPlan::create(device, 4, 3).value();
  Array x = place(device, noise(5, 3, 1));
  Array square = blank(device, 3, 3);
  const auto rows = x.view().block(0, 0, 4, 3);
  const auto weights = rows.block(0, 0, 4, 1);
  const auto too_tall = plan.gram(x.view(), {.xtwx = square.view()});
  expect_error(too_tall, Errc::invalid_argument);
  CHECK(too_tall.error().detail == "x is 5 x 3, but the plan was made for at most 4 x 3");
  expect_error(plan.gram(rows, {}), Errc::invalid_argument);
  expect_error(plan.gram(rows, {.response = weights, .xtwx = square.view()}), Errc::invalid_argument);
  expect_error(plan.gram(rows, {.weights = weights.block(0, 0, 0, 1), .xtwx = square.view()}), Errc::invalid_argument);
  expect_error(plan.gram(rows, {.xtwx = rows.block(0, 0, 3, 3)}), Errc::invalid_argument);
  expect_error(plan.multiply(rows, square.view(), rows), Errc::invalid_argument);
  expect_error(plan.leverages(rows, rows, weights), Errc::invalid_argument);
  expect(x.unchanged() && square.unchanged(), "nothing was written");

  plan.gram(rows.block(0, 0, 0, 3), {.xtwx = square.view()}).value();
  plan.check().value();
  expect(same_bits(square.fetch().view(), table(3, 3, [](Index, Index) { return 0; })), "no rows give zeros");
}

}  // namespace
}  // namespace gamhal::test
