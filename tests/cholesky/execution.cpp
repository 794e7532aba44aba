// Streams, graphs and threads change no result.
#include <future>

#include "cholesky/checks.hpp"
#include "support/cuda_tools.hpp"

namespace gamhal::test {
namespace {

CUDA_TEST("work queued behind a delay on the caller's stream") {
  const auto stream = make_stream();
  Device device = target.open({.stream = stream.get()});
  CHECK(device.stream() == stream.get());
  for (const Index n : sizes({8, 50, 614, 4203})) {
    INFO("n " << n);
    const auto source = upload(device, make_spd<double>({.n = n}).view()).value();
    const auto bytes = static_cast<std::size_t>(source.size()) * sizeof(double);
    const auto b = upload(device, ones<double>(n, 2).view()).value();
    auto a = DeviceMatrix<double>::create(device, n, n).value();
    auto x = DeviceMatrix<double>::create(device, n, 2).value();
    auto plan = CholeskyPlan<double>::create(device, n).value();
    plan.factor_and_solve(source, b, x).value();
    const auto expected = download(device, x).value();

    // A is NaN until the delay is over, and again as soon as the call's place in the stream has passed.
    queue_fill(stream.get(), a.data(), 0xff, bytes);
    upload(device, ones<double>(n, 2).view(), x).value();
    queue_delay(stream.get(), 5);
    queue_copy(stream.get(), a.data(), source.data(), bytes);
    plan.factor_and_solve(a, b, x).value();
    queue_fill(stream.get(), a.data(), 0xff, bytes);
    expect(same_bits(download(device, x).value().view(), expected), "the same bits");
    plan.check().value();
  }
}

template <class T>
void check_graph(const Target& target, Device& device, const Problem& problem, Index columns, Accuracy accuracy) {
  INFO(problem.describe() << ", " << columns << " right-hand sides");
  const auto a = make_spd<T>(problem);
  const auto b = make_right_hand_sides(a, columns);
  const auto device_b = upload(device, b).value();
  auto device_a = upload(device, a).value();
  auto x = DeviceMatrix<T>::create(device, problem.n, columns, problem.batch).value();
  auto square = DeviceMatrix<T>::create(device, problem.n, problem.n, problem.batch).value();
  auto logdet = DeviceMatrix<double>::create(device, problem.batch, 1).value();
  auto plan = CholeskyPlan<T>::create(device, problem.n, {.batch = problem.batch, .accuracy = accuracy}).value();

  // These are the plan's first calls, and a capture fails if one of them allocates or waits.
  const std::size_t cached = device.cached_bytes();
  const auto replay = capture(device.stream(), [&] {
    plan.factor(device_a).value();
    plan.inverse(square).value();
    plan.lower(square).value();
    plan.logdet(logdet).value();
    plan.factor_and_solve(device_a, device_b, x, logdet).value();
    plan.solve(device_b, x).value();
  });
  expect(device.cached_bytes() == cached, "no call takes memory from the cache");

  for (const double scale : {1, 2, -1, 1}) {
    INFO("replayed with A times " << scale);
    const auto scaled =
        tabulate<T>(a.rows(), a.cols(), a.batch(), [&](Index i, Index j, Index k) { return scale * a(i, j, k); });
    upload(device, scaled, device_a).value();
    replay();
    if (scale < 0) {
      expect_error(plan.check(), Errc::not_positive_definite, 0);
      continue;
    }
    plan.check().value();
    Judge<T>{target, scaled, accuracy}.solution(b, download(device, x).value().view());
  }
}

CUDA_TEST("a plan is captured in a graph and allocates nothing") {
  Device device = target.open();
  for (const Index n : sizes({8, 50, 200})) {
    in_each_precision([&]<class T>(T, Accuracy accuracy) {
      check_graph<T>(target, device, {.n = n}, 1, accuracy);
      check_graph<T>(target, device, {.n = n, .batch = 5}, 70, accuracy);
    });
  }
  if (fits(4203)) check_graph<float>(target, device, {.n = 4203}, 1, Accuracy::fast);
  // These fork a second stream.
  if (fits(4203)) check_graph<float>(target, device, {.n = 4203}, 1, Accuracy::full);
  if (fits(10301) && target.route == Route::cuda_tuned) {
    check_graph<double>(target, device, {.n = 10301}, 1, Accuracy::full);
  }
}

CUDA_TEST("a call that waits refuses to be captured") {
  Device device = target.open();
  auto plan = CholeskyPlan<double>::create(device, 3).value();
  const auto a = upload(device, identity<double>(3).view()).value();
  const auto replay = capture(device.stream(), [&] {
    plan.factor(a).value();
    expect_error(plan.check(), Errc::invalid_argument);
    expect_error(device.synchronize(), Errc::invalid_argument);
  });
  replay();
  plan.check().value();
}

CONTRACT_TEST("eight threads with a Device each give the same bits") {
  std::vector<Matrix<double>> matrices;
  std::vector<CholeskySolution> expected;
  for (const Index n : sizes({9, 50, 200, target.is_cuda() ? 1025 : 257})) {
    const auto& a = matrices.emplace_back(make_spd<double>({.n = n}));
    expected.push_back(cholesky_solve(target.device, a, ones<double>(n).view()).value());
  }
  const auto count_differences = [&] {
    Device device = target.open();
    int differences = 0;
    for (std::size_t round = 0; round < 4 * matrices.size(); ++round) {
      const std::size_t k = round % matrices.size();
      const auto solved = cholesky_solve(device, matrices[k], ones<double>(matrices[k].rows()).view()).value();
      if (!same_bits(solved.x, expected[k].x) || solved.logdet != expected[k].logdet) ++differences;
    }
    return differences;
  };
  std::array<std::future<int>, 8> threads;
  for (auto& thread : threads) thread = std::async(std::launch::async, count_differences);
  for (auto& thread : threads) CHECK(thread.get() == 0);
}

}  // namespace
}  // namespace gamhal::test
