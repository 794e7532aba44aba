// view() on Eigen's types.
#include <Eigen/Core>
#include <type_traits>

#include "gamhal/cholesky.hpp"
#include "support/harness.hpp"

namespace gamhal::test {
namespace {

template <class M>
bool views_the_same_elements(M&& m) {  // NOLINT(cppcoreguidelines-missing-std-forward)
  const auto v = view(m);
  bool same = v.rows == m.rows() && v.cols == m.cols() && v.batch == 1;
  for (Index j = 0; j < m.cols(); ++j) {
    for (Index i = 0; i < m.rows(); ++i) same = same && v.address(i, j) == &m.coeffRef(i, j);
  }
  return same;
}

HOST_TEST("Eigen matrices and maps and blocks are viewed in place") {
  Eigen::MatrixXd columns(6, 5);
  Eigen::Matrix<float, 6, 5, Eigen::RowMajor> rows;
  CHECK(views_the_same_elements(columns));
  CHECK(views_the_same_elements(rows));
  CHECK(views_the_same_elements(columns.block(1, 2, 3, 2)));
  CHECK(views_the_same_elements(rows.block(1, 2, 3, 2)));
  CHECK(views_the_same_elements(columns.row(2)));
  CHECK(views_the_same_elements(rows.col(2)));
  CHECK(views_the_same_elements(columns.transpose()));
  CHECK(views_the_same_elements(columns.diagonal()));
  CHECK(views_the_same_elements(Eigen::Map<Eigen::MatrixXd, 0, Eigen::Stride<10, 2>>(columns.data(), 4, 3)));
  static_assert(std::is_same_v<decltype(view(std::as_const(columns))), HostView<const double>>);
}

CONTRACT_TEST("a solve takes Eigen views") {
  Eigen::Matrix3d storage;
  storage << -1, -1, -1, -1, 4, 2, -1, 2, 10;
  const Eigen::Vector2d b(8, 22);
  const auto x = cholesky_solve_only(target.device, view(storage.bottomRightCorner(2, 2)), view(b)).value();
  expect_at_most(std::abs(x(0) - 1) + std::abs(x(1) - 2), 2e-15, "distance from (1, 2)");
}

}  // namespace
}  // namespace gamhal::test
