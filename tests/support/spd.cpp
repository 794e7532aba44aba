#include "support/spd.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <sstream>
#include <utility>
#include <vector>

namespace gamhal::test {
namespace {

/// Sets both triangles from `entry(i, j)`, which is only asked for i >= j.
template <class T, class Entry>
void fill(HostView<T> a, double scale, Index entry_cost, const Entry& entry) {
  parallel_for(a.cols, a.rows * entry_cost, [&](Index j) {
    for (Index i = 0; i < a.rows; ++i) a(i, j) = static_cast<T>(scale * entry(std::max(i, j), std::min(i, j)));
  });
}

double dense_entry(Index n, Seed seed, Index i, Index j) {
  // The eigenvalues of the off-diagonal part reach about 1.15 √n.
  return i == j ? 1.5 * std::sqrt(static_cast<double>(n)) + 2.5 + uniform(seed, i, i) / 2 : uniform(seed, i, j);
}

/// G Gᵀ / rank + damping · I, for a uniform n × rank matrix G.
template <class T>
void fill_gram(HostView<T> a, double scale, Index rank, double damping, Seed seed) {
  const auto g = tabulate<double>(rank, a.rows, 1, [&](Index r, Index i, Index) { return uniform(seed, r, i); });
  const auto samples = g.view();
  fill(a, scale, rank, [&](Index i, Index j) {
    double sum = 0;
    for (Index r = 0; r < rank; ++r) sum += samples(r, i) * samples(r, j);
    return sum / static_cast<double>(rank) + (i == j ? damping : 0);
  });
}

/// Q Λ Qᵀ, where Q is the cosine transform with random row signs. That is Toeplitz plus Hankel, so it takes n² work.
template <class T>
void fill_planted(HostView<T> a, double scale, double condition, Seed seed) {
  const auto n = static_cast<std::size_t>(a.rows);
  const auto size = static_cast<long double>(n);
  std::vector<long double> eigenvalues(n);
  Random random(seed);
  for (std::size_t k = 0; k < n; ++k) {
    eigenvalues[k] = std::pow(condition, -static_cast<double>(k) / std::max(1.0, static_cast<double>(n) - 1));
    std::swap(eigenvalues[k], eigenvalues[random.seed() % (k + 1)]);
  }
  std::vector<long double> cosines(2 * n);
  for (std::size_t t = 0; t < 2 * n; ++t) {
    cosines[t] = std::cos(std::numbers::pi_v<long double> * static_cast<long double>(t) / size);
  }
  std::vector<long double> series(2 * n);
  parallel_for(2 * a.rows, 10 * a.rows, [&](Index index) {
    const auto t = static_cast<std::size_t>(index);
    long double sum = eigenvalues[0] / 2;
    for (std::size_t k = 1; k < n; ++k) sum += eigenvalues[k] * cosines[k * t % (2 * n)];
    series[t] = sum / size;
  });
  fill(a, scale, 20, [&](Index i, Index j) {
    const long double value = series[static_cast<std::size_t>(i - j)] + series[static_cast<std::size_t>(i + j + 1)];
    return static_cast<double>((uniform(seed, i) < 0) == (uniform(seed, j) < 0) ? value : -value);
  });
}

template <class T>
void fill_member(HostView<T> a, const Problem& p, Seed seed) {
  const auto n = static_cast<double>(p.n);
  const auto row_scale = [&](Index i) { return std::pow(p.condition, uniform(seed, i, -1) / 4); };
  switch (p.family) {
    case Family::dense:
      return fill(a, p.scale, 10, [&](Index i, Index j) { return dense_entry(p.n, seed, i, j); });
    case Family::covariance:
      return fill_gram(a, p.scale, 2 * p.n + 8, 0, seed);
    case Family::planted:
      return fill_planted(a, p.scale, p.condition, seed);
    case Family::diagonal:
      return fill(a, p.scale, 2, [&](Index i, Index j) { return i == j ? row_scale(i) * row_scale(i) : 0; });
    case Family::tridiagonal:
      return fill(a, p.scale, 2, [&](Index i, Index j) {
        if (i == j) return 2 + 4 / p.condition;
        return i == j + 1 ? std::copysign(1.0, uniform(seed, i)) : 0;
      });
    case Family::low_rank:
      return fill_gram(a, p.scale, 4, n / p.condition, seed);
    case Family::row_scaled: {
      const auto rows = tabulate<double>(p.n, 1, 1, [&](Index i, Index, Index) { return row_scale(i); });
      return fill(a, p.scale, 10, [&](Index i, Index j) { return rows(i) * rows(j) * dense_entry(p.n, seed, i, j); });
    }
    case Family::kernel: {
      const auto by_distance = tabulate<double>(p.n, 1, 1, [&](Index i, Index, Index) {
        const double distance = static_cast<double>(i) / std::max(1.0, n - 1);
        return std::exp(-distance * distance / 0.02) + (i == 0 ? 1 / p.condition : 0);
      });
      return fill(a, p.scale, 4, [&](Index i, Index j) { return by_distance(i - j); });
    }
  }
}

}  // namespace

std::string Problem::describe() const {
  constexpr std::array names{"dense",       "covariance", "planted",    "diagonal",
                             "tridiagonal", "low rank",   "row-scaled", "kernel"};
  std::ostringstream text;
  text << names.at(static_cast<std::size_t>(family)) << ", n " << n << ", batch " << batch << ", condition "
       << condition << ", scale " << scale << ", seed " << seed;
  return text.str();
}

template <class T>
Matrix<T> make_spd(const Problem& problem) {
  auto a = Matrix<T>::create(problem.n, problem.n, problem.batch).value();
  if (a.size() == 0) return a;
  parallel_for(problem.batch, 20 * problem.n * problem.n,
               [&](Index k) { fill_member(a.view().member(k), problem, derive(problem.seed, k)); });
  return a;
}

template <class T>
Matrix<T> make_right_hand_sides(const Matrix<T>& a, Index cols, Seed seed) {
  return tabulate<T>(a.rows(), cols, a.batch(), [&](Index i, Index j, Index k) {
    return std::sqrt(static_cast<double>(a(i, i, k))) * uniform(derive(~seed, k), i, j);
  });
}

template Matrix<float> make_spd(const Problem&);
template Matrix<double> make_spd(const Problem&);
template Matrix<float> make_right_hand_sides(const Matrix<float>&, Index, Seed);
template Matrix<double> make_right_hand_sides(const Matrix<double>&, Index, Seed);

}  // namespace gamhal::test
