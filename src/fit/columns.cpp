#include "fit/columns.hpp"

#include <algorithm>

#include "gamhal/indefinite.hpp"

namespace gamhal::fitter {
namespace {

/// A free column is centred or dropped if the others explain all but this share of its sum of squares.
constexpr double suspect = 1e-5;
/// The relative error of a column of X, and of a null vector of a penalty. A residual within it is no new direction.
constexpr double column_error = 1e-12;
constexpr double eigenvector_error = 1e-7;
/// Each regression leaves ε / `suspect` of what the last one did.
constexpr int regressions = 3;

/// The free directions, with the sound ones among them factored.
class FreeSpace {
 public:
  FreeSpace(Workspace& work, PenaltyBasis& basis, In gram)
      : work_(work),
        free_(basis.free_coordinates()),
        p_(basis.size()),
        plan_(PivotedCholeskyPlan::create(work.device(), count(), {suspect}).value()) {
    Table units = zeros(p_, count());
    for (Index j = 0; j < count(); ++j) units[j][free_[j].at] = 1;
    Resident half = work.put(units, p_);
    Resident vectors = work.allocate(p_, count());
    Resident own = work.allocate(count(), count());
    Resident sizes = work.allocate(count());
    basis.to_columns(half, vectors);
    work.multiply(gram, vectors, half);
    work.multiply(vectors.view().transposed(), half, own);
    work.combine({vectors, diagonal_of(gram)}, half);
    work.dots(vectors, half, sizes);
    sizes_ = work.agreed(sizes);

    // A sum of columns that nearly cancel has a diagonal element that is all rounding, and is no pivot.
    Vector sound = work.agreed(diagonal_of(own.view()));
    for (Index j = 0; j < count(); ++j) sound[j] = sound[j] > suspect * sizes_[j] ? 1 : 0;
    const Resident mask = work.put(sound);
    work.combine({own, mask}, own);
    work.combine({own, mask.view().transposed()}, own);
    const Pivoting pivoting = plan_.factor(own).value();
    for (Index k = pivoting.rank; k < count(); ++k) sound[pivoting.permutation[k]] = 0;
    sound = work.agreed(sound);
    for (Index j = 0; j < count(); ++j) {
      if (sound[j] == 0) suspects_.push_back(free_[j].at);
    }
  }

  [[nodiscard]] const std::vector<Index>& suspects() const { return suspects_; }

  /// The coefficients of the sound columns in a regression, from the products with all.
  Vector regress(const Vector& products) {
    Vector own = zeros(count());
    for (Index j = 0; j < count(); ++j) own[j] = products[free_[j].at];
    Resident solution = work_.put(own);
    plan_.solve(solution, solution).value();
    own = work_.agreed(solution);
    Vector theta = zeros(p_);
    for (Index j = 0; j < count(); ++j) theta[free_[j].at] = own[j];
    return theta;
  }

  /// The norm that errors in its terms could give to this combination.
  [[nodiscard]] double noise(const Vector& theta) const {
    double sum = 0;
    for (Index j = 0; j < count(); ++j) {
      sum +=
          std::abs(theta[free_[j].at]) * std::sqrt(sizes_[j]) * (free_[j].rotated ? eigenvector_error : column_error);
    }
    return sum;
  }

 private:
  [[nodiscard]] Index count() const { return std::ssize(free_); }

  Workspace& work_;
  const std::vector<FreeCoordinate>& free_;
  Index p_;
  PivotedCholeskyPlan plan_;
  Vector sizes_;  ///< The sum of squares that each would have if its terms did not cancel.
  std::vector<Index> suspects_;
};

}  // namespace

void leverages(Workspace& work, Design& design, In rest, const Table& spread, Out out, std::optional<TermRange> only) {
  design.leverages(rest, out, only).value();
  for (const Vector& column : spread) {
    const Resident direction = work.put(column);
    Resident image = work.allocate(design.rows());
    design.multiply(direction, image, only).value();
    work.combine({image, image, out}, out);
  }
  design.check().value();
}

Columns::Columns(Workspace& work, Design& design, Rows& rows, PenaltyBasis& basis,
                 const std::vector<Index>& known_dropped)
    : work_(work), design_(design), rows_(rows), basis_(basis), gram_(work.allocate(design.cols(), design.cols())) {
  form_gram();
  information_ = work.agreed(diagonal_of(gram_.view()));
  if (!basis.free_coordinates().empty()) identify();
  choose_dropped(known_dropped);
  weigh_centred();
}

// Gram-Schmidt on the rows themselves, since XᵀWX has lost the digits that tell a timestamp from a constant.
void Columns::identify() {
  FreeSpace space(work_, basis_, gram_);
  std::vector<Centred> found;
  std::vector<Index> held;
  Vector squares;
  for (const Index at : space.suspects()) {
    Vector theta = zeros(design_.cols());
    theta[at] = 1;
    Resident column = work_.allocate(design_.rows());
    Resident weighted = work_.allocate(design_.rows());
    double square = 0;
    for (int pass = 0; space.noise(theta) > 0; ++pass) {
      if (!predictor(theta, column)) fail(Errc::not_finite, "a column overflows", at);
      rows_.weigh(column, weighted);
      square = work_.dot_rows(column, weighted);
      if (pass == regressions) break;
      theta = plus(std::move(theta), -1, space.regress(in_basis(products(weighted))));
      for (Index k = 0; k < std::ssize(found); ++k) {
        const double share = work_.dot_rows(found[k].column, weighted) / squares[k];
        theta = plus(std::move(theta), -share, found[k].shift);
        theta[found[k].at] -= share;
      }
    }
    if (std::sqrt(std::max(square, 0.0)) <= space.noise(theta)) {
      null_vectors_.push_back(basis_.to_columns(theta));
      held.push_back(at);
      continue;
    }
    theta[at] -= 1;
    found.push_back({at, std::move(theta), std::move(column)});
    squares.push_back(square);
  }
  centred_ = std::move(found);
  held_ = std::move(held);
}

// Gauss-Jordan elimination. As in R, a later column gives way to an earlier one.
void Columns::choose_dropped(const std::vector<Index>& known) {
  Table& vectors = null_vectors_;
  const auto size = [&](const Vector& v, Index i) {
    return std::abs(v[i]) * (information_[i] > 0 ? std::sqrt(information_[i]) : 1);
  };
  for (Index k = 0; k < std::ssize(vectors); ++k) {
    Index pivot = design_.cols() - 1;
    if (k < std::ssize(known)) {
      pivot = known[k];
      const auto best = std::max_element(vectors.begin() + k, vectors.end(), [&](const Vector& a, const Vector& b) {
        return std::abs(a[pivot]) < std::abs(b[pivot]);
      });
      std::swap(vectors[k], *best);
    } else {
      double largest = 0;
      for (Index i = 0; i < design_.cols(); ++i) largest = std::max(largest, size(vectors[k], i));
      while (size(vectors[k], pivot) < largest / 10) --pivot;
    }
    vectors[k] = times(1 / vectors[k][pivot], vectors[k]);
    vectors[k][pivot] = 1;
    for (Index other = 0; other < std::ssize(vectors); ++other) {
      const double factor = vectors[other][pivot];
      if (other != k && factor != 0) vectors[other] = plus(std::move(vectors[other]), -factor, vectors[k]);
    }
    dropped_.push_back(pivot);
  }
}

void Columns::form_gram() {
  design_.gram({.weights = rows_.weights(), .xtwx = gram_}, rows_.off_diagonal()).value();
  if (work_.anywhere(!passes(design_.check(), Errc::not_finite))) fail(Errc::not_finite, "X'WX overflows");
  work_.sum_in_place(gram_);
}

void Columns::weigh_centred() {
  for (Centred& centred : centred_) {
    Resident weighted = work_.allocate(design_.rows());
    rows_.weigh(centred.column, weighted);
    centred.weighted = products(weighted);
  }
}

void Columns::weigh() {
  form_gram();
  weigh_centred();
}

void Columns::mask(Out square) {
  if (held_.empty() && centred_.empty()) return;
  Vector kept(square.rows, 1);
  for (const Index at : held_) kept[at] = 0;
  for (const Centred& centred : centred_) kept[centred.at] = 0;
  const Resident factors = work_.put(kept);
  work_.combine({square, factors}, square);
  work_.combine({square, factors.view().transposed()}, square);
}

void Columns::gram(Out out, Out scratch) {
  basis_.to_basis(gram_, scratch);
  basis_.to_basis(scratch.transposed(), out.transposed());
  mask(out);
  for (const Centred& centred : centred_) {
    const Vector column = in_basis(centred.weighted);
    work_.put(column, columns_of(out, centred.at));
    work_.put(column, rows_of(out, centred.at));
  }
  if (held_.empty()) return;
  Vector ones = zeros(out.rows);
  for (const Index at : held_) ones[at] = 1;
  const Resident diagonal = work_.put(ones);
  work_.combine({.a = diagonal, .c = diagonal_of(out)}, diagonal_of(out));
}

bool Columns::predictor(Vector theta, Out out) {
  Vector own;
  for (const Centred& centred : centred_) own.push_back(std::exchange(theta[centred.at], 0));
  const Resident in = work_.put(theta);
  Resident beta = work_.allocate(in.rows());
  basis_.to_columns(in, beta);
  design_.multiply(beta, out).value();
  if (work_.anywhere(!passes(design_.check(), Errc::not_finite))) return false;
  for (Index k = 0; k < std::ssize(own); ++k) work_.combine({.a = centred_[k].column, .c = out, .alpha = own[k]}, out);
  return true;
}

Products Columns::products(In v, In weights) {
  Resident sums = work_.allocate(design_.cols());
  design_.multiply_transposed(v, sums, weights).value();
  if (work_.anywhere(!passes(design_.check(), Errc::not_finite))) fail(Errc::not_finite, "a product with X overflows");
  Products result{work_.summed(sums), {}};
  for (const Centred& centred : centred_) {
    Resident weighted = work_.allocate(design_.rows());
    work_.combine({v, weights}, weighted);
    result.centred.push_back(work_.dot_rows(centred.column, weighted));
  }
  return result;
}

Vector Columns::in_basis(const Products& products) {
  Vector result = basis_.to_basis(products.columns);
  for (Index k = 0; k < std::ssize(centred_); ++k) result[centred_[k].at] = products.centred[k];
  for (const Index at : held_) result[at] = 0;
  return result;
}

// A shift has nothing in the coordinates that were centred later, so each is still as given when its turn comes.
Vector Columns::coefficients(Vector theta) {
  for (const Centred& centred : centred_) theta = plus(theta, theta[centred.at], centred.shift);
  Vector beta = basis_.to_columns(theta);
  for (Index k = 0; k < std::ssize(dropped_); ++k) beta = plus(beta, -beta[dropped_[k]], null_vectors_[k]);
  return beta;
}

void Columns::coefficients(Out theta, Out beta, bool uncentre) {
  for (Index k = 0; uncentre && k < std::ssize(centred_); ++k) {
    const Resident shift = work_.put(centred_[k].shift);
    Resident row = work_.allocate(1, theta.cols);
    work_.copy(rows_of(theta, centred_[k].at), row);
    work_.combine({shift, row, theta}, theta);
  }
  basis_.to_columns(theta, beta);
  if (dropped_.empty()) return;
  const Resident vectors = work_.put(null_vectors_, beta.rows);
  Resident rows = work_.allocate(vectors.cols(), beta.cols);
  for (Index k = 0; k < rows.rows(); ++k) work_.copy(rows_of(beta, dropped_[k]), rows_of(rows.view(), k));
  work_.multiply(vectors, rows, beta, {-1, true});
}

// Each centred coordinate is eliminated as in a Cholesky factorization, and its column of the factor is kept apart.
SplitCovariance Columns::split(Out covariance, Out scratch) {
  SplitCovariance result{work_.allocate(covariance.rows, covariance.cols), {}};
  for (const Centred& centred : centred_) {
    Vector column = work_.agreed(columns_of(covariance, centred.at));
    column = times(1 / std::sqrt(column[centred.at]), column);
    const Resident factor = work_.put(column);
    work_.combine({factor, factor.view().transposed(), covariance, -1}, covariance);
    result.spread.push_back(coefficients(column));
  }
  mask(covariance);
  coefficients(covariance, scratch, false);
  coefficients(scratch.transposed(), result.rest.view().transposed(), false);
  return result;
}

}  // namespace gamhal::fitter
