#include "hal/kernel_family.hpp"

#include <array>
#include <cmath>
#include <random>
#include <string>

#include "gamhal/bin.hpp"
#include "gamhal/cholesky.hpp"
#include "gamhal/design.hpp"
#include "gamhal/indefinite.hpp"
#include "gamhal/model_matrix.hpp"
#include "gamhal/qr.hpp"
#include "gamhal/refinement.hpp"

namespace gamhal::hal {
namespace {

template <class T, class Entry>
Matrix<T> tabulate(Index rows, Index cols, const Entry& entry) {
  auto a = Matrix<T>::create(rows, cols).value();
  for (Index e = 0; e < rows * cols; ++e) a(e % rows, e / rows) = static_cast<T>(entry(e % rows, e / rows));
  return a;
}

/// Small integers, so that the products below are exact. Its top square is symmetric, with `shift` on the diagonal.
template <class T>
Matrix<T> integers(Index rows, Index cols, Index shift = 0) {
  std::minstd_rand engine(static_cast<unsigned>(rows + cols));
  auto a = tabulate<T>(rows, cols,
                       [&](Index i, Index j) { return static_cast<Index>(engine() % 7) - 3 + (i == j ? shift : 0); });
  for (Index j = 0; j < std::min(rows, cols); ++j) {
    for (Index i = 0; i < j; ++i) a(i, j) = a(j, i);
  }
  return a;
}

template <class T>
Matrix<T> product(HostView<const T> a, HostView<const T> b) {
  return tabulate<T>(a.rows, b.cols, [&](Index i, Index j) {
    T sum = 0;
    for (Index k = 0; k < a.cols; ++k) sum += a(i, k) * b(k, j);
    return sum;
  });
}

/// The problems are well conditioned, and their answers are integers.
template <class T>
void expect(const char* what, const Matrix<T>& found, const Matrix<T>& wanted) {
  const double tolerance = 1024 * std::numeric_limits<T>::epsilon();
  for (Index e = 0; e < wanted.size(); ++e) {
    if (std::abs(found.data()[e] - wanted.data()[e]) <= tolerance) continue;
    throw BadResultAccess({.code = Errc::backend_failure, .detail = std::string(what) + " gave a wrong answer"});
  }
}

/// A X = B.
template <class T>
struct System {
  System(Index m, Index n, Index sides)
      : a(integers<T>(m, n, 3 * n + 4)), x(integers<T>(n, sides)), b(product<T>(a, x)) {}

  Matrix<T> a, x, b;
};

template <class T>
void check_solves(Device& device) {
  for (const auto& [n, sides] : {std::pair{9, 1}, {40, 1}, {100, 1}, {100, 2}, {140, 1}, {130, 129}}) {
    const System<T> s(n, n, sides);
    expect("a Cholesky solve", batched_cholesky_solve(device, s.a.view(), s.b.view()).value().x, s.x);
  }
  constexpr Index members = 32;
  const System<T> s(129, 129, 1);
  expect("a batch of Cholesky solves",
         batched_cholesky_solve(device, s.a.view().batched(members, 0), s.b.view().batched(members, 0)).value().x, s.x);
}

void check_cholesky(Device& device) {
  check_solves<float>(device);
  check_solves<double>(device);
  constexpr Index n = 140;
  const System<double> s(n, n, 1);
  expect("the mixed solve", iterative_refinement_cholesky_solve(device, s.a, s.b, {.fallback = false}).value().x, s.x);
  auto square = upload(device, s.a.view()).value();
  auto plan = CholeskyPlan<double>::create(device, n).value();
  plan.factor(square).value();
  plan.inverse(square).value();
  const auto inverse = download(device, square).value();
  expect("the inverse", product<double>(inverse, s.b), s.x);
}

template <class T>
void check_qr(Device& device, Index most_rows) {
  for (const auto& [m, n] : {std::pair{24, 12}, {100, 20}, {100, 40}, {600, 40}}) {
    if (m > most_rows) continue;
    const System<T> s(m, n, 4);
    expect("least squares", least_squares(device, s.a.view(), s.b.view()).value().x, s.x);
  }
}

void check_pivoting(Device& device) {
  constexpr Index n = 270;
  const System<double> s(n, n, 1);
  const auto a = upload(device, s.a.view()).value();
  auto x = upload(device, s.b.view()).value();
  auto plan = PivotedCholeskyPlan::create(device, n).value();
  plan.factor(a).value();
  plan.solve(x, x).value();
  expect("a pivoted solve", download(device, x).value(), s.x);
}

/// `form(xtx, m, leverages)` queues XᵀX and diag(X M Xᵀ).
template <class Form>
void check_products(Device& device, const Matrix<double>& x, const Form& form) {
  const auto m = integers<double>(x.cols(), x.cols());
  const auto resident = upload(device, m.view()).value();
  auto gram = DeviceMatrix<double>::create(device, x.cols(), x.cols()).value();
  auto leverages = DeviceMatrix<double>::create(device, x.rows(), 1).value();
  form(gram.view(), resident.view(), leverages.view());
  expect("X'X", download(device, gram).value(), product(x.view().transposed(), x.view()));
  const auto xm = product<double>(x, m);
  const auto row = [&](Index i, Index /*j*/) {
    return product(xm.view().block(i, 0, 1, x.cols()), x.view().block(i, 0, 1, x.cols()).transposed())(0);
  };
  expect("the leverages", download(device, leverages).value(), tabulate<double>(x.rows(), 1, row));
}

void check_model_matrix(Device& device) {
  const auto x = integers<double>(150, 140);
  const auto resident = upload(device, x.view()).value();
  auto plan = ModelMatrixPlan::create(device, x.rows(), x.cols()).value();
  check_products(device, x, [&](auto gram, auto m, auto leverages) {
    plan.gram(resident, {.xtwx = gram}).value();
    plan.leverages(resident, m, leverages).value();
    plan.check().value();
  });
}

void check_design(Device& device) {
  constexpr Index n = 300;
  constexpr Index width = 10;
  constexpr std::array<Index, 2> levels{13, 17};
  const auto table = integers<double>(levels[1], width);
  std::vector<Binned> bins;
  std::vector<Term> terms;
  for (const Index count : levels) {
    const auto column = tabulate<double>(n, 1, [&](Index i, Index /*j*/) { return i % count; });
    const auto resident = upload(device, column.view()).value();
    bins.push_back(bin(device, resident).value());
    terms.push_back({.marginals = {{.indices = bins.back().indices, .table = table}}});
  }
  auto design = Design::create(device, n, terms).value();
  const auto entry = [&](Index i, Index j) { return table(i % (j < width ? levels[0] : levels[1]), j % width); };
  check_products(device, tabulate<double>(n, 2 * width, entry), [&](auto gram, auto m, auto leverages) {
    design.gram({.xtwx = gram}).value();
    design.leverages(m, leverages).value();
    design.check().value();
  });
}

}  // namespace

Result<> check_known_answers(Device& device, KernelFamily family, bool tall_fp64) {
  constexpr Index any_rows = std::numeric_limits<Index>::max();
  try {
    if (family == KernelFamily::cholesky) check_cholesky(device);
    if (family == KernelFamily::qr) check_qr<float>(device, any_rows);
    if (family == KernelFamily::qr) check_qr<double>(device, tall_fp64 ? any_rows : 128);
    if (family == KernelFamily::pivoting) check_pivoting(device);
    if (family == KernelFamily::model_matrix) check_model_matrix(device);
    if (family == KernelFamily::design) check_design(device);
    return ok();
  } catch (const BadResultAccess& failure) {
    return failure.error();
  }
}

}  // namespace gamhal::hal
