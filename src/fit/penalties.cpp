#include "fit/penalties.hpp"

#include <algorithm>

namespace gamhal::fitter {
namespace {

/// The diagonal of a part, times the values at its coordinates.
double weighted_sum(const Part& part, const Vector& values) {
  return std::inner_product(part.diagonal.begin(), part.diagonal.end(), values.begin() + part.first, 0.0);
}

}  // namespace

Penalties::Penalties(Workspace& work, const PenaltyBasis& basis) : work_(work), basis_(basis), parts_(basis.parts()) {
  for (Index k = 0; k < std::ssize(parts_); ++k) (parts_[k].is_dense() ? dense_ : diagonal_).push_back(k);
  for (const Group& group : basis.groups()) {
    if (!parts_[group.members.front()].is_dense()) continue;
    overlaps_.push_back({&group, CholeskyPlan<double>::create(work.device(), group.rank).value()});
  }
}

Vector Penalties::diagonal(const Vector& lambda) const {
  Vector sum = zeros(basis_.size());
  for (const Index k : diagonal_) {
    for (Index i = 0; i < parts_[k].size; ++i) sum[parts_[k].first + i] += lambda[k] * parts_[k].diagonal[i];
  }
  return sum;
}

void Penalties::add_dense(Index k, double lambda, Index origin, Out sum) {
  const Part& part = parts_[k];
  const Out block = sum.block(part.first - origin, part.first - origin, part.size, part.size);
  work_.combine({.a = part.dense, .c = block, .alpha = lambda}, block);
}

void Penalties::add_to(const Vector& lambda, Out hessian) {
  const Resident sum = work_.put(diagonal(lambda));
  work_.combine({.a = sum, .c = diagonal_of(hessian)}, diagonal_of(hessian));
  for (const Index k : dense_) add_dense(k, lambda[k], 0, hessian);
}

void Penalties::multiply(const Vector& lambda, In a, Out out) {
  const Resident sum = work_.put(diagonal(lambda));
  work_.combine({a, sum}, out);
  for (const Index k : dense_) {
    const Part& part = parts_[k];
    work_.multiply(part.dense, rows_of(a, part.first, part.size), rows_of(out, part.first, part.size),
                   {lambda[k], true});
  }
}

Table Penalties::pulls(const Vector& lambda, const Vector& theta) {
  Table result = zeros(basis_.size(), std::ssize(parts_));
  for (const Index k : diagonal_) {
    const Part& part = parts_[k];
    for (Index i = 0; i < part.size; ++i)
      result[k][part.first + i] = lambda[k] * part.diagonal[i] * theta[part.first + i];
  }
  if (dense_.empty()) return result;
  const Resident in = work_.put(theta);
  Resident out = work_.allocate(basis_.size(), std::ssize(dense_));
  work_.fill(out, 0);
  for (Index j = 0; j < out.cols(); ++j) {
    const Part& part = parts_[dense_[j]];
    work_.multiply(part.dense, rows_of(in.view(), part.first, part.size), out.view().block(part.first, j, part.size, 1),
                   {lambda[dense_[j]]});
  }
  Table columns = work_.agreed_columns(out);
  for (Index j = 0; j < out.cols(); ++j) result[dense_[j]] = std::move(columns[j]);
  return result;
}

Vector Penalties::pull(const Vector& lambda, const Vector& theta) {
  Vector sum = zeros(basis_.size());
  for (const Vector& column : pulls(lambda, theta)) sum = plus(std::move(sum), 1, column);
  return sum;
}

std::optional<double> Penalties::log_determinant(const Vector& lambda) {
  double value = 0;
  for (const double sum : diagonal(lambda)) value += sum > 0 ? std::log(sum) : 0;
  if (overlaps_.empty()) return value;
  Resident values = work_.allocate(std::ssize(overlaps_));
  for (Index g = 0; g < values.rows(); ++g) {
    auto& [group, factor] = overlaps_[g];
    Resident sum = work_.allocate(group->rank, group->rank);
    work_.fill(sum, 0);
    for (const Index k : group->members) add_dense(k, lambda[k], group->first + group->size - group->rank, sum);
    factor.factor(sum).value();
    factor.logdet(rows_of(values.view(), g)).value();
  }
  bool singular = false;
  for (Overlap& overlap : overlaps_)
    singular = !passes(overlap.factor.check(), Errc::not_positive_definite) || singular;
  if (work_.anywhere(singular)) return {};
  return value + total(work_.agreed(values));
}

Slopes Penalties::determinant_slopes(const Vector& lambda, In inverse) {
  Slopes slopes(std::ssize(parts_));
  add_diagonal_slopes(lambda, inverse, add_dense_slopes(dense_, lambda, inverse, 0, 1, slopes), slopes);
  subtract_diagonal_groups(lambda, slopes);
  for (auto& [group, factor] : overlaps_) {
    Resident own = work_.allocate(group->rank, group->rank);
    factor.inverse(own).value();
    factor.check().value();
    add_dense_slopes(group->members, lambda, own, group->first + group->size - group->rank, -1, slopes);
  }
  for (Index k = 0; k < std::ssize(parts_); ++k) slopes.hessian[k][k] += slopes.gradient[k];
  return slopes;
}

std::vector<Resident> Penalties::add_dense_slopes(const std::vector<Index>& members, const Vector& lambda, In inverse,
                                                  Index origin, double sign, Slopes& slopes) {
  const Index count = std::ssize(members);
  std::vector<Resident> products;
  if (count == 0) return products;
  const auto under = [&](Index a, Index b) {
    return columns_of(products[a].view(), parts_[members[b]].first - origin, parts_[members[b]].size);
  };
  Resident traces = work_.allocate(count + 1, count);  // Of each pair, and in the last row, of each one.
  Resident terms = work_.allocate(inverse.rows);
  work_.fill(traces, 0);
  for (Index a = 0; a < count; ++a) {
    const Part& part = parts_[members[a]];
    products.push_back(work_.allocate(part.size, inverse.cols));
    work_.multiply(part.dense, rows_of(inverse, part.first - origin, part.size), products[a], {lambda[members[a]]});
    work_.dots(diagonal_of(under(a, a)), {}, traces.view().block(count, a, 1, 1));
    for (Index b = 0; b <= a; ++b) {
      work_.dots(under(b, a), under(a, b).transposed(), rows_of(terms.view(), 0, part.size));
      work_.dots(rows_of(terms.view(), 0, part.size), {}, traces.view().block(b, a, 1, 1));
    }
  }
  const Table found = work_.agreed_columns(traces);
  for (Index a = 0; a < count; ++a) {
    slopes.gradient[members[a]] += sign * found[a][count];
    for (Index b = 0; b < count; ++b) {
      slopes.hessian[members[a]][members[b]] -= sign * found[std::max(a, b)][std::min(a, b)];
    }
  }
  return products;
}

// With column k holding the diagonal of λₖ H⁻¹SₖH⁻¹, each trace against a diagonal part is a short sum.
void Penalties::add_diagonal_slopes(const Vector& lambda, In inverse, const std::vector<Resident>& products,
                                    Slopes& slopes) {
  if (diagonal_.empty()) return;
  const Index p = inverse.rows;
  const Index count = std::ssize(parts_);
  Table weights = zeros(p, count);
  for (const Index k : diagonal_) std::ranges::copy(times(lambda[k], parts_[k].diagonal), &weights[k][parts_[k].first]);
  const Resident diagonals = work_.put(weights, p);
  Resident squares = work_.allocate(p, p);
  Resident columns = work_.allocate(p, count + 1);
  work_.combine({inverse, inverse}, squares);
  work_.multiply(squares, diagonals, columns_of(columns.view(), 0, count));
  for (Index a = 0; a < std::ssize(dense_); ++a) {
    const Part& part = parts_[dense_[a]];
    work_.dots(products[a], rows_of(inverse, part.first, part.size), columns_of(columns.view(), dense_[a]));
  }
  work_.copy(diagonal_of(inverse), columns_of(columns.view(), count));
  const Table found = work_.agreed_columns(columns);
  for (const Index j : diagonal_) {
    slopes.gradient[j] += lambda[j] * weighted_sum(parts_[j], found[count]);
    for (Index k = 0; k < count; ++k) {
      slopes.hessian[j][k] = slopes.hessian[k][j] = -lambda[j] * weighted_sum(parts_[j], found[k]);
    }
  }
}

void Penalties::subtract_diagonal_groups(const Vector& lambda, Slopes& slopes) const {
  const Vector sum = diagonal(lambda);
  const auto share = [&](Index k, Index at) {
    const double own = lambda[k] * parts_[k].diagonal[at - parts_[k].first];
    return own > 0 ? own / sum[at] : 0;
  };
  for (const Index j : diagonal_) {
    const Index end = parts_[j].first + parts_[j].size;
    for (Index at = parts_[j].first; at < end; ++at) slopes.gradient[j] -= share(j, at);
    for (const Index k : diagonal_) {
      const Index last = std::min(end, parts_[k].first + parts_[k].size);
      for (Index at = std::max(parts_[j].first, parts_[k].first); at < last; ++at) {
        slopes.hessian[j][k] += share(j, at) * share(k, at);
      }
    }
  }
}

}  // namespace gamhal::fitter
