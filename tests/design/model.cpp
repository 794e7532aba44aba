#include "design/model.hpp"

#include <algorithm>
#include <cmath>

namespace gamhal::test {
namespace {

ExactSum exactly(long double x) { return {x, std::abs(x)}; }
ExactSum operator*(ExactSum a, ExactSum b) { return {a.value * b.value, a.magnitude * b.magnitude}; }
void operator+=(ExactSum& a, ExactSum b) { a = {a.value + b.value, a.magnitude + b.magnitude}; }

Index cols_of(const Margin& margin) { return margin.table.size() > 0 ? margin.table.cols() : margin.levels->count; }

/// From the definition: takes the column's number apart into one for each marginal.
ExactSum raw_element(const Recipe& term, Index i, Index col) {
  Index sets = std::max<Index>(1, term.multiplier.cols());
  for (const Margin& margin : term.margins) sets = std::max(sets, margin.levels->host.cols());
  ExactSum sum;
  for (Index set = 0; set < sets; ++set) {
    long double product = term.multiplier.cols() > 0 ? term.multiplier(i, set % term.multiplier.cols()) : 1;
    Index rest = col;
    for (auto margin = term.margins.rbegin(); margin != term.margins.rend(); ++margin) {
      const Index level = margin->levels->host(i, set % margin->levels->host.cols());
      const Index j = rest % cols_of(*margin);
      product *= margin->table.size() > 0 ? margin->table(level, j) : level == j ? 1 : 0;
      rest /= cols_of(*margin);
    }
    sum.add(term.dense.cols() > 0 ? product * term.dense(i, rest) : product);
  }
  return sum;
}

Index constrained_cols(const Recipe& term) {
  if (term.constraint.rows() > 0) return term.constraint.cols();
  if (term.reflector.rows() > 0) return term.raw_cols() - 1;
  Index cols = std::max<Index>(1, term.dense.cols());
  for (const Margin& margin : term.margins) cols *= cols_of(margin) - (margin.sum_to_zero ? 1 : 0);
  return cols;
}

/// Z(i, j).
ExactSum constraint_element(const Recipe& term, Index i, Index j) {
  if (term.constraint.rows() > 0) return exactly(term.constraint(i, j));
  if (term.reflector.rows() > 0) {
    ExactSum element = exactly(-term.reflector(i)) * exactly(term.reflector(j + 1));
    element.add(i == j + 1 ? 1 : 0);
    return element;
  }
  double product = 1;
  for (auto margin = term.margins.rbegin(); margin != term.margins.rend(); ++margin) {
    const Index rows = cols_of(*margin);
    const Index cols = rows - (margin->sum_to_zero ? 1 : 0);
    product *= i % rows == cols ? -1 : i % rows == j % cols ? 1 : 0;
    i /= rows;
    j /= cols;
  }
  return exactly(i == j ? product : 0);
}

}  // namespace

Index Recipe::raw_cols() const {
  Index cols = std::max<Index>(1, dense.cols());
  for (const Margin& margin : margins) cols *= cols_of(margin);
  return cols;
}

const Levels* Model::levels(Index count, Index sets, const std::function<Index(Index, Index)>& level) {
  auto host = Matrix<std::int32_t>::create(rows_, sets).value();
  auto based = Matrix<std::int32_t>::create(rows_, sets).value();
  for (Index e = 0; e < rows_ * sets; ++e) {
    host.data()[e] = static_cast<std::int32_t>(level(e % rows_, e / rows_));
    based.data()[e] = host.data()[e] + options.index_base;
  }
  auto storage = DeviceMatrix<std::int32_t>::create(device_, rows_ + 1, sets + 1).value();
  const auto view = random_.pick({false, true})
                        ? DeviceView<std::int32_t>::row_major(storage.data(), rows_, sets, sets + 1)
                        : storage.view().block(0, 0, rows_, sets);
  upload(device_, based.view(), view).value();
  return &levels_.emplace_back(Levels{count, std::move(host), std::move(storage), view});
}

const Levels* Model::uniform_levels(Index count, Index sets) {
  return levels(count, sets, [&](Index, Index) { return random_.between(0, count - 1); });
}

DeviceView<const double> Model::resident(const Dense& values) {
  if (values.cols() == 0) return {};
  return arrays_.emplace_back(place(device_, values, Layout::any(random_))).view();
}

void Model::add(Recipe recipe) {
  const Recipe& kept = recipes_.emplace_back(std::move(recipe));
  Term term{.dense = resident(kept.dense),
            .multiplier = resident(kept.multiplier),
            .reflector = kept.reflector,
            .constraint = kept.constraint};
  for (const auto& [levels, table, sum_to_zero] : kept.margins) {
    term.marginals.push_back({levels->view, table, table.size() > 0 ? 0 : levels->count, sum_to_zero});
  }
  for (Index j = 0; j < constrained_cols(kept); ++j) {
    Column column{std::vector<ExactSum>(static_cast<std::size_t>(rows_)), std::ssize(terms)};
    for (Index k = 0; k < kept.raw_cols(); ++k) {
      const ExactSum z = constraint_element(kept, k, j);
      for (Index i = 0; i < rows_ && z.magnitude > 0; ++i) column.elements[i] += raw_element(kept, i, k) * z;
    }
    columns_.push_back(std::move(column));
  }
  terms.push_back(std::move(term));
}

void Model::check() {
  std::vector<const Column*> x;
  for (Index j = 0; j < cols(); ++j) {
    if (std::ranges::count(options.dropped, j) == 0) x.push_back(&columns_[j]);
  }
  Design design = create().value();
  REQUIRE((design.rows() == rows_ && design.cols() == std::ssize(x) && design.terms().size() == terms.size()));
  for (Index t = 0; t < std::ssize(terms); ++t) {
    const TermColumns& term = design.terms()[t];
    expect(term.first == std::ranges::count_if(x, [&](const Column* c) { return c->term < t; }) &&
               term.count == std::ranges::count(x, t, &Column::term),
           "a term's columns");
  }
  check_sums_over_rows(design, x, options.tridiagonal);
  std::optional<TermRange> only;
  if (random_.between(0, 2) == 0) {
    const Index first = random_.between(0, std::ssize(terms));
    only = {first, random_.between(0, std::ssize(terms) - first)};
  }
  check_row_results(design, x, only);
  CHECK(design.check());
}

void Model::check_sums_over_rows(Design& design, const std::vector<const Column*>& x, bool tridiagonal) {
  const Index n = rows_;
  const Index p = design.cols();
  const bool weighted = random_.between(0, 3) > 0;
  const Dense w = weighted ? noise(n, 1, random_.seed()) : Dense();
  const Dense off = tridiagonal ? noise(std::max<Index>(n - 1, 0), 1, random_.seed()) : Dense();
  const Dense r = noise(n, 2, random_.seed());
  const auto form = [&](Index a, const auto& right) {
    ExactSum sum;
    const std::vector<ExactSum>& left = x[a]->elements;
    for (Index i = 0; i < n; ++i) sum += left[i] * exactly(weighted ? w(i) : 1) * right(i);
    for (Index i = 0; i < off.rows(); ++i) {
      sum += left[i] * exactly(off(i)) * right(i + 1);
      sum += left[i + 1] * exactly(off(i)) * right(i);
    }
    return sum;
  };
  const auto with_r = [&](Index a, Index j) { return form(a, [&](Index i) { return exactly(r(i, j)); }); };

  const bool accumulate = random_.between(0, 3) == 0;
  const Dense before = symmetric_noise(p, random_.seed());
  const Dense before_z = noise(p, 1, random_.seed());
  Array xtwx = place_lower(device_, before, Layout::any(random_));
  Array xtwz = place(device_, before_z, Layout::any(random_));
  Array xtwr = blank(device_, p, 2, Layout::any(random_));
  const auto weights = resident(w);
  const auto off_diagonal = resident(off);
  const auto right = resident(r);
  design.gram({weights, right.block(0, 1, n, 1), xtwx.view(), xtwz.view(), accumulate}, off_diagonal).value();
  design.multiply_transposed(right, xtwr.view(), weights, off_diagonal).value();

  const HostView<const double> gram = xtwx.fetch().view();
  if (accumulate && n == 0) {
    expect(xtwx.fetch().upper_intact(), "no rows add nothing");
  } else {
    expect(same_bits(gram, gram.transposed()), "both triangles have the same bits");
    const auto element = [&](Index a, Index b) {
      ExactSum sum = form(a, [&](Index i) { return x[b]->elements[i]; });
      sum.add(accumulate ? before(a, b) : 0);
      return sum;
    };
    expect_sums(gram, n, element, "XᵀWX");
  }
  const auto with_z = [&](Index a, Index) {
    ExactSum sum = with_r(a, 1);
    sum.add(accumulate ? before_z(a) : 0);
    return sum;
  };
  expect_sums(xtwz.fetch().view(), n, with_z, "XᵀWz");
  expect_sums(xtwr.fetch().view(), n, with_r, "XᵀWR");
}

void Model::check_row_results(Design& design, const std::vector<const Column*>& x, std::optional<TermRange> only) {
  const Index p = design.cols();
  std::vector<Index> used;
  for (Index j = 0; j < p; ++j) {
    if (!only || (x[j]->term >= only->first && x[j]->term < only->first + only->count)) used.push_back(j);
  }
  const auto is_used = [&](Index j) { return std::ranges::binary_search(used, j); };
  const Seed seed = random_.seed();
  const Dense b = table(p, 2, [&](Index i, Index j) { return is_used(i) ? uniform(seed, i, j) : not_a_number; });
  const Dense m = table(p, p, [&](Index i, Index j) {
    return is_used(i) && is_used(j) && i >= j ? uniform(seed, i, j + 2) : not_a_number;
  });
  Array product = blank(device_, rows_, 2, Layout::any(random_));
  Array leverages = blank(device_, rows_, 1, Layout::any(random_));
  design.multiply(place(device_, b, Layout::any(random_)).view(), product.view(), only).value();
  design.leverages(place(device_, m, Layout::any(random_)).view(), leverages.view(), only).value();

  const auto row_times = [&](Index i, const auto& right) {
    ExactSum sum;
    for (const Index j : used) {
      if (x[j]->elements[i].magnitude > 0) sum += x[j]->elements[i] * right(j);
    }
    return sum;
  };
  const auto with_b = [&](Index i, Index k) { return row_times(i, [&](Index j) { return exactly(b(j, k)); }); };
  const auto with_m = [&](Index i, Index) {
    return row_times(
        i, [&](Index k) { return row_times(i, [&](Index j) { return exactly(m(std::max(j, k), std::min(j, k))); }); });
  };
  expect_sums(product.fetch().view(), p, with_b, "X B");
  expect_sums(leverages.fetch().view(), p * p, with_m, "diag(X M Xᵀ)");
}

}  // namespace gamhal::test
