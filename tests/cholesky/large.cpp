// Sizes that reach the wide panels, the limits of a launch grid, and the end of 32-bit indices.
#include <algorithm>
#include <cmath>
#include <limits>

#include "cholesky/checks.hpp"
#include "support/arrays.hpp"
#include "support/cuda_tools.hpp"

namespace gamhal::test {
namespace {

/// Like a Trial, with as few passes over the matrix as can be.
template <class T>
void check_large(const Target& target, const Problem& problem, Accuracy accuracy, bool row_major) {
  INFO(problem.describe() << std::string(row_major ? ", row-major" : ", column-major"));
  Device& device = target.device;
  const auto a = make_spd<T>(problem);
  const auto b = make_right_hand_sides(a, 2);
  auto plan = CholeskyPlan<T>::create(device, problem.n, {.batch = problem.batch, .accuracy = accuracy}).value();
  auto square = upload(device, a).value();
  auto x = upload(device, b).value();
  auto logdet = DeviceMatrix<double>::create(device, problem.batch, 1).value();
  plan.factor_and_solve(row_major ? square.view().transposed() : square.view(), x, x, logdet).value();
  plan.lower(square.view().transposed()).value();
  plan.check().value();

  const auto transposed = download(device, square).value();
  const auto l = transposed.view().transposed();
  const Judge<T> judge{target, a, accuracy};
  judge.factor(l);
  judge.solution(b, download(device, x).value().view());
  judge.logdet(l, download(device, logdet).value().view());
}

CUDA_TEST("wide panels") {
  const bool tuned = target.route == Route::cuda_tuned;
  for (const Index n : sizes(tuned ? std::vector<Index>{4203, 6500, 10301} : std::vector<Index>{4203})) {
    in_each_precision([&]<class T>(T, Accuracy accuracy) {
      // Where fp16 products may be used, the diagonal spreads far beyond their range.
      check_large<T>(target, {.family = Family::row_scaled, .n = n, .condition = n == 6500 ? 1e40 : 10}, accuracy,
                     n == 6500);
    });
  }
}

GAMHAL_TEST_BODY(check_wide_tiles) {
  for (const Index n : sizes({385, 448, 449, 4161})) {
    in_each_precision([&]<class T>(T, Accuracy accuracy) {
      const auto a = make_spd<T>({.n = n});
      const auto b = make_right_hand_sides(a, 1);
      auto batch = upload(target.device, a.view().batched(5, 0)).value();
      const auto set = [&](Index k, Index i, Index j, T value) {
        upload(target.device, view(std::array{value}), batch.view().member(k).block(i, j, 1, 1)).value();
      };
      set(0, 130, 130, -1);
      set(1, 200, 130, std::numeric_limits<T>::max());
      set(2, n - 1, 200, std::numeric_limits<T>::max());
      set(3, 300, 5, std::numeric_limits<T>::quiet_NaN());
      auto x = upload(target.device, b.view().batched(5, 0)).value();
      auto plan = CholeskyPlan<T>::create(target.device, n, {.batch = 5, .accuracy = accuracy}).value();
      plan.factor_and_solve(batch, x, x).value();
      expect_error(plan.check(), Errc::not_positive_definite, 130, 0);
      const auto status = plan.member_status().value();
      expect(status.at(1).pivot == 200 && status.at(2).pivot == n - 1, "the pivots of rows that overflow");
      expect(status.at(3).code == Errc::not_finite && status.at(4).ok(), "the other members' statuses");
      Judge<T>{target, a, accuracy}.solution(b, download(target.device, x).value().view().member(4));
    });
  }
}
GAMHAL_TEST_ON("cuda-tuned: wide tiles: each kind of last tile, and a bad member in each part of one", cuda_tuned,
               check_wide_tiles)

CUDA_TEST("a matrix that is factored while it arrives") {
  const bool tuned = target.route == Route::cuda_tuned;
  for (const Index n : sizes(tuned ? std::vector<Index>{4096, 4203, 10301} : std::vector<Index>{4203})) {
    INFO("n " << n);
    auto a = make_spd<double>({.family = Family::row_scaled, .n = n, .condition = 10});
    const auto b = make_right_hand_sides(a, 1);
    const auto solved = cholesky_solve(target.device, HostArray<double>::lower_of(a, {}).view(), b).value();
    Judge<double>{target, a}.solution(b, solved.x);
    const auto by_rows = cholesky_solve(target.device, HostArray<double>::lower_of(a, {true, 3}).view(), b).value();
    CHECK(std::ranges::equal(by_rows.x.elements(), solved.x.elements()));
    CHECK(by_rows.logdet == solved.logdet);
    Judge<double>{target, a}.solution(b, by_rows.x);

    a(n / 2, n / 2) = -1;
    for (const auto view : {a.view(), a.view().transposed()}) {
      expect_error(cholesky_logdet(target.device, view), Errc::not_positive_definite, n / 2);
    }
    for (const Index j : {Index{70}, n - 2}) {
      a(n - 1, j) = a(j, n - 1) = std::numeric_limits<double>::quiet_NaN();
      for (const auto view : {a.view(), a.view().transposed()}) {
        expect_error(cholesky_logdet(target.device, view), Errc::not_finite);
      }
      a(n - 1, j) = a(j, n - 1) = 0;
    }
  }
}

CUDA_TEST("fast never refuses a large matrix that full factors") {
  need_size(4203);
  for (const Accuracy accuracy : {Accuracy::full, Accuracy::fast}) {
    INFO(std::string(accuracy == Accuracy::full ? "full" : "fast"));
    check_large<float>(target, {.family = Family::kernel, .n = 4203, .condition = 3e2}, accuracy, false);
  }
}

CUDA_TEST("bad members among large matrices") {
  constexpr Index n = 4203;
  need_size(n);
  in_each_precision([&]<class T>(T, Accuracy accuracy) {
    const auto a = make_spd<T>({.n = n});
    const auto b = make_right_hand_sides(a, 1);
    auto batch = upload(target.device, a.view().batched(3, 0)).value();
    const auto set = [&](Index k, Index i, Index j, T value) {
      upload(target.device, view(std::array{value}), batch.view().member(k).block(i, j, 1, 1)).value();
    };
    set(0, 2500, 2500, -1);
    set(2, n - 1, 1100, std::numeric_limits<T>::infinity());
    auto x = upload(target.device, b.view().batched(3, 0)).value();
    auto plan = CholeskyPlan<T>::create(target.device, n, {.batch = 3, .accuracy = accuracy}).value();
    plan.factor_and_solve(batch, x, x).value();
    expect_error(plan.check(), Errc::not_positive_definite, 2500, 0);
    const auto status = plan.member_status().value();
    expect(status.at(1).ok() && status.at(2).code == Errc::not_finite, "the other members' statuses");
    Judge<T>{target, a, accuracy}.solution(b, download(target.device, x).value().view().member(1));
  });
}

CONTRACT_TEST("batches of 65536 and 524281") {
  for (const Index batch : sizes({65'536, 524'281})) {
    const Problem problem{.n = batch == 65'536 ? 6 : 2, .batch = batch};
    Trial{problem, Precision::fp64, 1, Calls::fused}.run(target);
    Trial{problem, Precision::fp32, 1, Calls::in_place}.run(target);
  }
}

CONTRACT_TEST("524281 right-hand sides") {
  need_size(524'281);
  Trial{{.n = 3}, Precision::fp64, 524'281, Calls::separate}.run(target);
  Trial{.problem = {.n = 2}, .precision = Precision::fp32, .right_hand_sides = 524'281, .b = {.row_major = true}}.run(
      target);
}

/// Checks that a batch repeats its first `period` members bit for bit.
template <class T>
void expect_periodic(HostView<const T> all, Index period) {
  expect(same_bits(all.members(period, all.batch - period), all.members(0, all.batch - period)),
         "copies give identical bits");
}

HostView<const double> as_members(const Matrix<double>& column) {
  return column.view().block(0, 0, 1, 1).batched(column.rows(), 1);
}

template <class T>
void check_copies(const Target& target, Index n, Index batch, Accuracy accuracy, int rounds) {
  INFO("n " << n << ", batch " << batch);
  Device& device = target.device;
  const auto a = make_spd<T>({.n = n});
  const auto b = make_right_hand_sides(a, 1);
  const auto device_a = upload(device, a).value();
  const auto device_b = upload(device, b).value();
  auto x = DeviceMatrix<T>::create(device, n, 1, batch).value();
  auto logdet = DeviceMatrix<double>::create(device, batch, 1).value();
  auto plan = CholeskyPlan<T>::create(device, n, {.batch = batch, .accuracy = accuracy}).value();
  Matrix<T> previous;
  for (int round = 0; round < rounds; ++round) {
    plan.factor_and_solve(device_a.view().batched(batch, 0), device_b.view().batched(batch, 0), x, logdet).value();
    plan.check().value();
    auto solutions = download(device, x).value();
    expect_periodic<T>(solutions, 1);
    expect_periodic(as_members(download(device, logdet).value()), 1);
    expect(round == 0 || same_bits(solutions, previous), "a repeat gives identical bits");
    previous = std::move(solutions);
  }
  Judge<T>{target, a, accuracy}.solution(b, previous.view().member(batch - 1));
}

CONTRACT_TEST("10240 copies give identical bits") {
  need_size(10'240);
  for (const Index n : {4, 13, 32, 50, 130}) {
    if (n > 13 && !target.is_cuda()) continue;
    in_each_precision([&]<class T>(T, Accuracy accuracy) { check_copies<T>(target, n, 10'240, accuracy, 3); });
  }
}

CUDA_TEST("more blocks than a grid's second axis holds") {
  need_size(65'537);
  for (const Index n : {33, 65}) check_copies<float>(target, n, 65'537, Accuracy::full, 1);
}

template <class T>
void check_huge_matrix(Device& device, Accuracy accuracy) {
  constexpr Index n = 46'341;
  auto a = DeviceMatrix<T>::create(device, n, n).value();
  queue_fill(device.stream(), a.data(), 0, static_cast<std::size_t>(a.size()) * sizeof(T));
  const auto diagonal = DeviceView<T>::col_major(a.data(), 1, n, n + 1);
  const auto row_of = [&](Index length, T value) {
    return tabulate<T>(1, length, 1, [&](Index, Index, Index) { return value; });
  };
  upload(device, row_of(n, 4).view(), diagonal).value();
  const auto counting = [&](T step) {
    return tabulate<T>(n, 1, 1, [&](Index i, Index, Index) { return step * static_cast<T>(i + 1); });
  };
  auto x = upload(device, counting(4).view()).value();
  auto logdet = DeviceMatrix<double>::create(device, 1, 1).value();
  auto plan = CholeskyPlan<T>::create(device, n, {.accuracy = accuracy}).value();
  plan.factor_in_place(a).value();
  plan.solve(x, x).value();
  plan.logdet(logdet).value();
  plan.check().value();

  expect(same_bits(download(device, diagonal).value().view(), row_of(n, 2).view()), "the diagonal of L is 2");
  const auto last_row = download(device, a.view().block(n - 1, 0, 1, n - 1)).value();
  expect(std::ranges::count(last_row.elements(), T{0}) == n - 1, "the rest of its last row is 0");
  expect(same_bits(download(device, x).value().view(), counting(1).view()), "x is b / 4");
  expect_at_most(std::abs(download(device, logdet).value()(0) / (n * std::log(4.0)) - 1), 1e-12 + epsilon<T>,
                 "relative error of logdet");
}

CUDA_TEST("huge: 4I at n = 46341") {
  need_huge();
  for (const Precision precision : {Precision::fp64, Precision::fp32}) {
    with_precision(precision, [&]<class T>(T, Accuracy accuracy) { check_huge_matrix<T>(target.device, accuracy); });
    target.device.release_workspace().value();
  }
}

void check_huge_batch(const Target& target, Index n) {
  // The period divides no power of two, so an index that wraps around lands on a different matrix.
  constexpr Index period = 7;
  const Index batch = ((Index{1} << 31) / (n * n * period) + 3) * period;
  INFO("n " << n << ", batch " << batch);
  Device& device = target.device;
  const auto pattern = make_spd<float>({.n = n, .batch = period});
  auto a = DeviceMatrix<float>::create(device, n, n, batch).value();
  upload(device, pattern, a.view().members(0, period)).value();
  for (Index done = period; done < batch; done *= 2) {
    const auto elements = static_cast<std::size_t>(std::min(done, batch - done) * n * n);
    queue_copy(device.stream(), a.view().member(done).data, a.data(), elements * sizeof(float));
  }
  const auto b = upload(device, ones<float>(n).view()).value();
  auto x = DeviceMatrix<float>::create(device, n, 1, batch).value();
  auto logdet = DeviceMatrix<double>::create(device, batch, 1).value();
  auto plan = CholeskyPlan<float>::create(device, n, {.batch = batch}).value();
  plan.factor_in_place(a).value();
  plan.solve(b.view().batched(batch, 0), x).value();
  plan.logdet(logdet).value();
  plan.check().value();

  const auto solutions = download(device, x).value();
  const auto logdets = download(device, logdet).value();
  const auto last_factors = download(device, a.view().members(batch - period, period)).value();
  expect_periodic<float>(solutions, period);
  expect_periodic(as_members(logdets), period);
  const Judge<float> judge{target, pattern};
  judge.factor(last_factors);
  judge.solution(ones<float>(n, 1, period).view(), solutions.view().members(batch - period, period));
  judge.logdet(last_factors, logdets.view().block(batch - period, 0, period, 1));
}

CUDA_TEST("huge: batches of over 2^31 elements") {
  need_huge();
  for (const Index n : {32, 64, 128}) check_huge_batch(target, n);
  target.device.release_workspace().value();
}

}  // namespace
}  // namespace gamhal::test
