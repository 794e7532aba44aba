// A whole PIRLS step, queued at once or replayed from a graph.
#include <array>
#include <cmath>
#include <future>

#include "fit/checks.hpp"
#include "support/cuda_tools.hpp"

namespace gamhal::test {
namespace {

/// Poisson regression with a ridge penalty. The columns of the two arrays are its vectors.
class Step {
 public:
  enum Long : std::uint8_t { y, eta, weights, response, leverages, long_columns };
  enum Short : std::uint8_t { beta, xtwz, edf, scalars, short_columns };

  Step(Device& device, Index n, Index p)
      : x_(place(device, table(n, p, [&](Index i, Index j) { return uniform(1, i, j) / std::sqrt(p); }))),
        long_(place(device, table(n, long_columns, [](Index i, Index) { return static_cast<double>(i % 4); }))),
        short_(place(device, table(p, short_columns, [](Index, Index j) { return j == scalars ? 2 : 0; }))),
        xtwx_(blank(device, p, p)),
        square_(blank(device, p, p)),
        model_(ModelMatrixPlan::create(device, n, p).value()),
        family_(FamilyPlan::create(device, Family::poisson).value()),
        penalty_(
            PenaltyPlan::create(device, p, std::array{PenaltyBlock{0, table(p, p, std::equal_to{}).view()}}).value()),
        cholesky_(CholeskyPlan<double>::create(device, p).value()) {}

  void queue() {
    const auto scalar = [&](Index i) { return of(scalars).block(i, 0, 1, 1); };  // λ, the deviance, the trace.
    model_.multiply(x_.view(), of(beta), of(eta)).value();
    family_.evaluate({of(y), of(eta)}, {of(weights), of(response), scalar(1)}).value();
    model_.gram(x_.view(), {of(weights), of(response), xtwx_.view(), of(xtwz)}).value();
    penalty_.hessian(xtwx_.view(), scalar(0), square_.view()).value();
    cholesky_.factor_and_solve(square_.view(), of(xtwz), of(beta)).value();
    cholesky_.inverse(square_.view()).value();
    penalty_.traces(square_.view(), scalar(2)).value();
    penalty_.edf(square_.view(), xtwx_.view(), of(edf)).value();
    model_.leverages(x_.view(), square_.view(), of(leverages)).value();
  }

  /// The long and the short vectors.
  std::pair<HostView<const double>, HostView<const double>> results() {
    for (const Result<>& status : {model_.check(), family_.check(), penalty_.check(), cholesky_.check()})
      status.value();
    return {long_.fetch().view(), short_.fetch().view()};
  }

 private:
  DeviceView<double> of(Long j) { return long_.view().block(0, j, long_.view().rows, 1); }
  DeviceView<double> of(Short j) { return short_.view().block(0, j, short_.view().rows, 1); }

  Array x_, long_, short_, xtwx_, square_;
  ModelMatrixPlan model_;
  FamilyPlan family_;
  PenaltyPlan penalty_;
  CholeskyPlan<double> cholesky_;
};

CONTRACT_TEST("leverages, traces and the diagonal give the same degrees of freedom") {
  for (const Index p : sizes({3, 70, 130, 200, 321, 1100})) {
    INFO("p " << p);
    const Index n = 2 * p;
    Step step(target.device, n, p);
    step.queue();
    const auto [by_row, by_coefficient] = step.results();
    double from_leverages = 0;
    double from_diagonal = 0;
    for (Index i = 0; i < n; ++i) from_leverages += by_row(i, Step::weights) * by_row(i, Step::leverages);
    for (Index j = 0; j < p; ++j) from_diagonal += by_coefficient(j, Step::edf);
    const double from_trace = static_cast<double>(p) - 2 * by_coefficient(2, Step::scalars);
    expect_at_most(std::abs(from_leverages / from_trace - 1), 1e-13, "the weighted sum of the leverages");
    expect_at_most(std::abs(from_diagonal / from_trace - 1), 1e-13, "the sum over the coefficients");
  }
}

CUDA_TEST("a step is captured in a graph, allocates nothing, and gives the same bits") {
  Device device = target.open();
  for (const Index p : sizes({20, 200, 530})) {
    Step captured(device, 20 * p, p);
    const std::size_t cached = device.cached_bytes();
    const auto replay = capture(device.stream(), [&] { captured.queue(); });
    expect(device.cached_bytes() == cached, "no call takes memory from the cache");
    Step direct(device, 20 * p, p);
    for (int round = 0; round < 3; ++round) {
      replay();
      direct.queue();
    }
    const auto found = captured.results();
    const auto expected = direct.results();
    expect(same_bits(found.first, expected.first) && same_bits(found.second, expected.second), "the same bits");
  }
}

// The blocks of a large Gram matrix wait for each other, which they must give up when the GPU is shared.
CUDA_TEST("large steps on four threads at once give the same bits") {
  constexpr Index p = 530;
  need_size(20 * p);
  const auto three_rounds = [](Step& step) {
    for (int round = 0; round < 3; ++round) step.queue();
    return step.results();
  };
  Step alone(target.device, 20 * p, p);
  const auto expected = three_rounds(alone);
  std::array<std::future<bool>, 4> threads;
  for (auto& thread : threads) {
    thread = std::async(std::launch::async, [&] {
      Device device = target.open();
      Step step(device, 20 * p, p);
      const auto found = three_rounds(step);
      return same_bits(found.first, expected.first) && same_bits(found.second, expected.second);
    });
  }
  for (auto& thread : threads) CHECK(thread.get());
}

/// Row i of X is 1 in column i mod p and zero elsewhere, so every sum is exact.
CUDA_TEST("more rows than the vendor route holds at a time") {
  constexpr Index p = 256;
  constexpr Index repeats = 600;
  need_size(p * repeats);
  Device& device = target.device;
  const Dense identity = table(p, p, std::equal_to{});
  const Dense ramp = table(p * repeats, 1, [](Index i, Index) { return static_cast<double>(i); });
  auto x = DeviceMatrix<double>::create(device, p * repeats, p).value();
  const auto one_repeat = upload(device, identity).value();
  for (Index k = 0; k < repeats; ++k) {
    queue_copy(device.stream(), x.data() + k * p * p, one_repeat.data(), sizeof(double) * p * p);
  }
  const auto rows = DeviceView<double>::row_major(x.data(), p * repeats, p);
  Array weights = place(device, ramp);
  Array xtwx = blank(device, p, p);
  auto plan = ModelMatrixPlan::create(device, p * repeats, p).value();
  plan.gram(rows, {.weights = weights.view(), .xtwx = xtwx.view()}).value();
  plan.leverages(rows, xtwx.view(), weights.view()).value();
  plan.check().value();
  constexpr Index sum_of_repeats = repeats * (repeats - 1) / 2;
  const auto total = [](Index j) { return static_cast<double>(repeats * j + p * sum_of_repeats); };
  expect(same_bits(xtwx.fetch().view(), table(p, p, [&](Index i, Index j) { return i == j ? total(j) : 0; })),
         "the Gram matrix");
  expect(same_bits(weights.fetch().view(), table(p * repeats, 1, [&](Index i, Index) { return total(i % p); })),
         "the leverages");
}

}  // namespace
}  // namespace gamhal::test
