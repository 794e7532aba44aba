// upload and download, between any two layouts and at any size.
#include <algorithm>
#include <cmath>

#include "gamhal/cholesky.hpp"
#include "support/accuracy.hpp"
#include "support/arrays.hpp"
#include "support/cuda_tools.hpp"
#include "support/harness.hpp"
#include "support/spd.hpp"

namespace gamhal::test {
namespace {

template <class T>
Matrix<T> noise(Index rows, Index cols, Index batch) {
  return tabulate<T>(rows, cols, batch, [&](Index i, Index j, Index k) { return uniform(1, i, j + k * cols); });
}

/// Each direction is checked against a plain copy of the whole device array, so two faults cannot cancel.
template <class T>
void check_round_trip(Device& device, const Matrix<T>& values, const Layout& host, const Layout& there) {
  INFO(values.rows() << " x " << values.cols() << " x " << values.batch() << " of " << sizeof(T) << " bytes, host "
                     << host.describe() << ", device " << there.describe());
  DeviceArray<T> on_device(device, {values.rows(), values.cols(), values.batch(), there});
  auto on_host = HostArray<T>::copy_of(values, host);
  upload(device, on_host.view(), on_device.view()).value();
  on_host = HostArray<T>(values.rows(), values.cols(), values.batch(), host);
  expect(same_bits(on_device.fetch().view(), values), "upload");
  download(device, on_device.view(), on_host.view()).value();
  expect(same_bits(on_host.view(), values), "download");
  expect(on_host.padding_intact(), "the host's padding is not written");
}

CONTRACT_TEST("transfers between random layouts") {
  Random random(1);
  for (int round = 0; round < 200; ++round) {
    const Index rows = random.pick({0, 1, 1, 2, 7, 32, 33, 150});
    const Index cols = random.pick({0, 1, 1, 3, 8, 31, 65, 140});
    const Index batch = random.pick({0, 1, 1, 1, 2, 9});
    const Layout host = Layout::any(random);
    const Layout there = Layout::any(random);
    if (!fits(std::max(rows, cols))) continue;
    if (round % 2 == 0) {
      check_round_trip(target.device, noise<float>(rows, cols, batch), host, there);
    } else {
      check_round_trip(target.device, noise<double>(rows, cols, batch), host, there);
    }
  }
}

CONTRACT_TEST("transfers with reversed and spread and repeated host elements") {
  for (const Index n : sizes({5, 700})) {
    INFO("n " << n);
    const auto values = noise<double>(2 * n, n, 2);
    const HostView<const double> reversed{&values(2 * n - 1, n - 1, 1), n, n, -2, -2 * n, 2, -2 * n * n};
    const HostView<const double> repeated{values.data(), n, n, 0, 3, 2, 0};
    for (const auto& source : {repeated, reversed}) {
      const auto there = upload(target.device, source).value();
      expect(same_bits(download(target.device, there).value().view(), source), "upload");

      auto out = Matrix<double>::create(2 * n, n, 2).value();
      const HostView<double> backwards{&out(2 * n - 1, n - 1, 1), n, n, -2, -2 * n, 2, -2 * n * n};
      download(target.device, there, backwards).value();
      expect(same_bits(backwards, source), "download");
      expect(std::ranges::count(out.elements(), 0.0) == out.size() / 2, "the elements between are not written");
    }
  }
}

CONTRACT_TEST("transfers of megabytes with one copy thread and with many") {
  need_size(1531);
  Random random(2);
  const auto matrix = noise<double>(1531, 1201, 1);
  const auto batch = noise<float>(5, 3, 100'003);
  for (const int threads : {1, 13}) {
    INFO("copy_threads " << threads);
    Device device = target.open({.copy_threads = threads});
    for (const bool row_major : {false, true}) {
      check_round_trip(device, matrix, {row_major, 3, 0, 1}, {threads == 1, 1, 0, 1});
      check_round_trip(device, batch, {row_major, 1, 2, 1}, Layout::any(random));
    }
  }
}

CUDA_TEST("transfers of several times the staging limit") {
  need_size(5003);
  if (target.route == Route::cuda_tuned) {
    // 200 MB, in many pieces.
    check_round_trip(target.device, noise<double>(5003, 5001, 1), {true, 1, 0, 1}, {false, 3, 0, 0});
    return;
  }
  // Transfers are the same on both routes, so this one takes a single column of 160 MB.
  auto column = noise<float>(4001, 10'001, 1);
  const auto there = upload(target.device, view(column.elements())).value();
  CHECK(same_bits(download(target.device, there).value().view(), view(column.elements())));
}

CUDA_TEST("the caller's pinned memory can be reused as soon as a call returns") {
  for (const Index n : sizes({9, 700, 4203})) {
    for (const bool row_major : {false, true}) {
      INFO("n " << n << ", row-major " << row_major);
      const Index count = (n + 1) * n;
      const auto pinned = allocate_pinned(static_cast<std::size_t>(count) * sizeof(double));
      auto* data = static_cast<double*>(pinned.get());
      const auto columns = HostView<double>::col_major(data, n, n, n + 1);
      const auto host = row_major ? columns.transposed() : columns;
      const auto values = noise<double>(n, n, 1);
      auto there = upload(target.device, values).value();
      std::fill_n(data, count, 7.0);
      download(target.device, there, host).value();
      expect(same_bits(host, values) && std::count(data, data + count, 7.0) == n, "download");

      queue_delay(target.device.stream(), 2);
      upload(target.device, host.transposed(), there).value();
      std::fill_n(data, count, std::nan(""));
      expect(same_bits(download(target.device, there).value().view(), values.view().transposed()), "upload");

      const auto a = make_spd<double>({.n = n});
      const auto b = ones<double>(n);
      for (Index j = 0; j < n; ++j) {
        for (Index i = j; i < n; ++i) host(i, j) = a(i, j);
      }
      const auto x = cholesky_solve_only(target.device, host, b).value();
      expect_at_most(backward_error<double>(a, b, x).value, 30 * epsilon<double>, "a solve from the lower triangle");
    }
  }
}

CUDA_TEST("uploads that queue up behind a delay keep their own data") {
  for (const Index rows : sizes({10, 30'000})) {
    INFO("rows " << rows);
    constexpr Index count = 80;
    const auto values = noise<double>(rows, count, 1);
    auto there = DeviceMatrix<double>::create(target.device, rows, count).value();
    auto column = Matrix<double>::create(rows, 1).value();
    queue_delay(target.device.stream(), 5);
    for (Index j = 0; j < count; ++j) {
      std::copy_n(&values(0, j), rows, column.data());
      upload(target.device, column, there.view().block(0, j, rows, 1)).value();
    }
    CHECK(same_bits(download(target.device, there).value().view(), values));
  }
}

}  // namespace
}  // namespace gamhal::test
