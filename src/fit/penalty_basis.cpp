#include "fit/penalty_basis.hpp"

#include <algorithm>

namespace gamhal::fitter {
namespace {

/// Fractions of the largest eigenvalue: rounding explains one below the first, and none beyond the second.
constexpr double zero_eigenvalue = 3e-13;
constexpr double clear_eigenvalue = 1e-7;
/// A direction lies outside a penalty's range if the squared cosine between them is below this.
constexpr double right_angle = 1e-11;
/// By how much a penalty may outgrow one that comes before it. It costs that factor in accuracy.
constexpr double most_disorder = 30;
/// Up to this width, a product takes about as long as its launch.
constexpr Index widest_panel = 256;

bool is_diagonal(const Penalty& penalty) {
  const auto& s = penalty.matrix;
  for (Index j = 0; s.cols > 1 && j < s.cols; ++j) {
    for (Index i = j + 1; i < s.rows; ++i) {
      if (s(i, j) != 0) return false;
    }
  }
  return true;
}

/// The eigenvalues that count, from all of them in rising order.
Vector positive_part(const Penalty& penalty, const Vector& values) {
  const double largest = std::max(values.back(), -values.front());
  require(largest > 0, penalty.name + " is all zeros, so it penalizes nothing");
  require(values.front() >= -clear_eigenvalue * largest,
          penalty.name + " is not positive semidefinite, as a penalty must be");
  const auto count_above = [&](double share) {
    return values.end() - std::ranges::upper_bound(values, share * largest);
  };
  const Index rank = penalty.rank.value_or(count_above(zero_eigenvalue));
  require(rank >= count_above(clear_eigenvalue),
          penalty.name + " has a rank above the " + std::to_string(rank) + " that is given");
  Vector positive(values.end() - rank, values.end());
  // With a given rank, a true eigenvalue may lie below what rounding resolves.
  for (double& value : positive) value = value > 0 ? value : std::numeric_limits<double>::epsilon() * largest;
  return positive;
}

}  // namespace

Vector diagonal_of(const Penalty& penalty) {
  Vector diagonal = zeros(penalty.matrix.rows);
  for (Index i = 0; i < penalty.matrix.rows; ++i) diagonal[i] = penalty.matrix(i, penalty.matrix.cols > 1 ? i : 0);
  return diagonal;
}

PenaltyBasis::PenaltyBasis(Workspace& work, Index p, std::span<const Penalty> penalties)
    : work_(work), p_(p), parts_(penalties.size()), spectra_(penalties.size()) {
  std::vector<Index> order(penalties.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](Index k) { return penalties[k].first; });
  for (const Index k : order) {
    const Penalty& penalty = penalties[k];
    if (groups_.empty() || penalty.first >= groups_.back().first + groups_.back().size)
      groups_.push_back({penalty.first});
    Group& group = groups_.back();
    group.size = std::max(group.size, penalty.first + penalty.matrix.rows - group.first);
    group.members.push_back(k);
    group.rotated = group.rotated || !is_diagonal(penalty);
  }
  make_panels();

  std::vector<bool> reached(static_cast<std::size_t>(p));
  std::vector<bool> rotated(reached);
  for (Group& group : groups_) {
    group.rotated ? set_rotated_group(group, penalties) : set_diagonal_group(group, penalties);
    std::fill_n(rotated.begin() + group.first, group.size, group.rotated);
  }
  for (const Part& part : parts_) {
    for (Index i = 0; i < part.size; ++i) {
      if (part.is_dense() || part.diagonal[i] > 0) reached[part.first + i] = true;
    }
  }
  for (Index i = 0; i < p; ++i) {
    if (!reached[i]) free_.push_back({i, rotated[i]});
  }
}

void PenaltyBasis::make_panels() {
  std::vector<std::pair<Index, Index>> ranges;
  for (const Group& group : groups_) {
    if (!group.rotated) continue;
    const Index end = group.first + group.size;
    if (ranges.empty() || end - ranges.back().first > widest_panel) ranges.emplace_back(group.first, end);
    ranges.back().second = end;
  }
  for (const auto& [first, end] : ranges) {
    panels_.push_back({first, work_.allocate(end - first, end - first)});
    const Out matrix = panels_.back().matrix;
    work_.fill(matrix, 0);
    work_.fill(diagonal_of(matrix), 1);
  }
}

Out PenaltyBasis::block_of(const Group& group) {
  Panel& panel = *std::prev(std::ranges::upper_bound(panels_, group.first, {}, &Panel::first));
  return panel.matrix.view().block(group.first - panel.first, group.first - panel.first, group.size, group.size);
}

void PenaltyBasis::set_diagonal_group(Group& group, std::span<const Penalty> penalties) {
  for (const Index k : group.members) {
    const Penalty& penalty = penalties[k];
    Vector diagonal = diagonal_of(penalty);
    Vector sorted = diagonal;
    std::ranges::sort(sorted);
    const double least = positive_part(penalty, sorted).front();
    for (double& value : diagonal) value = value >= least ? value : 0;
    require(!penalty.rank || *penalty.rank <= std::ranges::count_if(diagonal, [](double d) { return d > 0; }),
            penalty.name + " has a rank below the one that is given");
    parts_[k] = {penalty.first, penalty.matrix.rows, std::move(diagonal)};
  }
}

void PenaltyBasis::set_rotated_group(Group& group, std::span<const Penalty> penalties) {
  for (const Index k : group.members) {
    const Penalty& penalty = penalties[k];
    Resident matrix = work_.allocate(group.size, group.size);
    work_.fill(matrix, 0);
    const Index corner = penalty.first - group.first;
    const Out block = matrix.view().block(corner, corner, penalty.matrix.rows, penalty.matrix.rows);
    upload(work_.device(), penalty.matrix, penalty.matrix.cols > 1 ? block : diagonal_of(block)).value();
    const Vector values = work_.decompose(matrix);
    spectra_[k] = {positive_part(penalty, values), std::move(matrix)};
  }
  const std::vector<Index> ranks = nest(group.members, block_of(group));
  group.rank = ranks.back();
  if (group.members.size() > 1) {
    set_dense_parts(group, ranks);
    return;
  }
  Spectrum& only = spectra_[group.members.front()];
  parts_[group.members.front()] = {group.first + group.size - group.rank, group.rank, only.positive};
  only.vectors = {};
}

std::vector<Index> PenaltyBasis::nest(const std::vector<Index>& order, Out basis) {
  work_.copy(spectra_[order.front()].vectors, basis);
  std::vector<Index> ranks{std::ssize(spectra_[order.front()].positive)};
  for (const Index k : std::span(order).subspan(1)) {
    const Index left = basis.cols - ranks.back();
    ranks.push_back(ranks.back());
    if (left == 0) continue;
    const Index rank = std::ssize(spectra_[k].positive);
    const Out rest = columns_of(basis, 0, left);
    Resident cosines = work_.allocate(rank, left);
    Resident turn = work_.allocate(left, left);
    Resident turned = work_.allocate(basis.rows, left);
    work_.multiply(columns_of(spectra_[k].vectors.view(), basis.cols - rank, rank).transposed(), rest, cosines);
    work_.multiply(cosines.view().transposed(), cosines, turn);
    ranks.back() += std::ranges::count_if(work_.decompose(turn), [](double value) { return value > right_angle; });
    work_.multiply(rest, turn, turned);
    work_.copy(turned, rest);
  }
  return ranks;
}

void PenaltyBasis::set_dense_parts(const Group& group, const std::vector<Index>& ranks) {
  for (Index place = 0; place < std::ssize(ranks); ++place) {
    const Index k = group.members[place];
    const Index size = ranks[place];
    const Index rank = std::ssize(spectra_[k].positive);
    Vector roots = spectra_[k].positive;
    for (double& value : roots) value = std::sqrt(value);
    const Resident scales = work_.put(roots);
    Resident root = work_.allocate(rank, size);
    work_.multiply(columns_of(spectra_[k].vectors.view(), group.size - rank, rank).transposed(),
                   columns_of(block_of(group), group.size - size, size), root);
    work_.combine({root, scales}, root);
    parts_[k] = {group.first + group.size - size, size, {}, work_.allocate(size, size)};
    work_.multiply(root.view().transposed(), root, parts_[k].dense);
  }
}

double PenaltyBasis::magnitude(Index k, const Vector& lambda) const { return lambda[k] * spectra_[k].positive.back(); }

bool PenaltyBasis::suits(const Group& group, const Vector& lambda) const {
  if (!group.rotated) return true;
  double least = infinity;
  for (const Index k : group.members) {
    if (magnitude(k, lambda) > most_disorder * least) return false;
    least = std::min(least, magnitude(k, lambda));
  }
  return true;
}

bool PenaltyBasis::suits(const Vector& lambda) const {
  return std::ranges::all_of(groups_, [&](const Group& group) { return suits(group, lambda); });
}

void PenaltyBasis::adapt(const Vector& lambda) {
  for (Group& group : groups_) {
    if (suits(group, lambda)) continue;
    std::vector<Index> order = group.members;
    std::ranges::stable_sort(order, std::greater{}, [&](Index k) { return magnitude(k, lambda); });
    Resident basis = work_.allocate(group.size, group.size);
    const std::vector<Index> ranks = nest(order, basis);
    // Ranges that meet at an angle on the threshold could change the rank, and with it the meaning of the score.
    if (ranks.back() != group.rank) continue;
    group.members = std::move(order);
    const Index nullity = group.size - group.rank;
    const Out null_space = columns_of(block_of(group), 0, nullity);
    const Out range = columns_of(basis.view(), nullity, group.rank);
    Resident overlap = work_.allocate(nullity, group.rank);
    work_.multiply(null_space.transposed(), range, overlap);
    work_.multiply(null_space, overlap, range, {-1, true});
    work_.copy(range, columns_of(block_of(group), nullity, group.rank));
    set_dense_parts(group, ranks);
  }
}

void PenaltyBasis::apply(In a, Out out, bool transposed) {
  Index done = 0;
  for (const Panel& panel : panels_) {
    const In t = panel.matrix;
    if (panel.first > done) work_.copy(rows_of(a, done, panel.first - done), rows_of(out, done, panel.first - done));
    work_.multiply(transposed ? t.transposed() : t, rows_of(a, panel.first, t.rows), rows_of(out, panel.first, t.rows));
    done = panel.first + t.rows;
  }
  if (p_ > done) work_.copy(rows_of(a, done, p_ - done), rows_of(out, done, p_ - done));
}

Vector PenaltyBasis::apply(const Vector& v, bool transposed) {
  if (panels_.empty()) return v;
  const Resident in = work_.put(v);
  Resident out = work_.allocate(p_);
  apply(in, out, transposed);
  return work_.agreed(out);
}

}  // namespace gamhal::fitter
