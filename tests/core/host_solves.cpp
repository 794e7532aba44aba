// A one-call solve may take a shorter way than a plan between two copies, but gives the same bits.
#include <array>
#include <limits>
#include <vector>

#include "gamhal/cholesky.hpp"
#include "support/arrays.hpp"
#include "support/harness.hpp"
#include "support/spd.hpp"

namespace gamhal::test {
namespace {

CholeskySolution solve_by_plan(Device& device, const Matrix<double>& a, const Matrix<double>& b) {
  const auto device_a = upload(device, a).value();
  auto x = upload(device, b).value();
  auto logdet = DeviceMatrix<double>::create(device, 1, 1).value();
  auto plan = CholeskyPlan<double>::create(device, a.rows()).value();
  plan.factor_and_solve(device_a, x, x, logdet).value();
  plan.check().value();
  return {download(device, x).value(), download(device, logdet).value()(0, 0)};
}

/// The wanted elements of a matrix, at these strides among NaN.
struct Spread {
  std::vector<double> memory;
  HostView<double> view;

  Spread(const Matrix<double>& source, Index row_stride, Index col_stride, bool lower_only) {
    const Index reach = source.rows() * std::abs(row_stride) + source.cols() * std::abs(col_stride);
    memory.assign(static_cast<std::size_t>(2 * reach), std::numeric_limits<double>::quiet_NaN());
    view = {memory.data() + reach, source.rows(), source.cols(), row_stride, col_stride};
    for (Index j = 0; j < source.cols(); ++j) {
      for (Index i = lower_only ? j : 0; i < source.rows(); ++i) view(i, j) = source(i, j);
    }
  }
};

CUDA_TEST("a solve from host memory gives a plan's bits in any layout and after any other") {
  Device device = target.open({.copy_threads = 3});
  Index columns = 0;
  for (const Index n : sizes({33, 1, 2049, 190, 17, 2048, 614, 64})) {
    columns = columns % 5 + 1;
    INFO("n " << n << ", " << columns << " right-hand sides");
    const auto a = make_spd<double>({.n = n});
    const auto b = make_right_hand_sides(a, columns);
    const auto expected = solve_by_plan(device, a, b);
    // This leaves NaN in whatever memory is kept.
    expect_error(cholesky_solve(device, identity<double>(n, 1, std::numeric_limits<double>::quiet_NaN()).view(), b),
                 Errc::not_finite);
    const std::array<std::array<Index, 2>, 3> strides{{{1, n + 1}, {n + 5, 1}, {-2, 2 * n}}};
    for (const auto& [row_stride, col_stride] : strides) {
      const Spread spread_a(a, row_stride, col_stride, true);
      // cuBLAS solves a row-major B with other kernels.
      const Spread spread_b =
          target.route == Route::cuda_tuned ? Spread(b, row_stride, col_stride, false) : Spread(b, -2, 2 * n, false);
      const auto found = cholesky_solve(device, spread_a.view, spread_b.view).value();
      expect(same_bits(found.x, expected.x) && found.logdet == expected.logdet, "the same bits");
    }
    if (n == 17) device.release_workspace().value();
  }
}

}  // namespace
}  // namespace gamhal::test
