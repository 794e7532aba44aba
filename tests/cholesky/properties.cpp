// Seeded sweeps of the plans over sizes, layouts, right-hand sides, batches, families and scales.
#include <cmath>

#include "cholesky/checks.hpp"

namespace gamhal::test {
namespace {

Calls any_calls(Random& random) { return random.pick({Calls::separate, Calls::fused, Calls::in_place}); }

/// Runs the problem in every precision, each with its own layouts and calls.
void run_scattered(const Target& target, Random& random, Problem problem, Index right_hand_sides) {
  for (const Precision precision : all_precisions) {
    problem.seed = random.seed();
    Trial{problem, precision, right_hand_sides, any_calls(random)}.scattered(random).run(target);
  }
}

CONTRACT_TEST("every size up to 70") {
  Random random(1);
  for (Index n = 1; n <= 70 && fits(n); ++n) {
    for (const Precision precision : {Precision::fp64, Precision::fp32}) {
      Trial{{.n = n, .seed = random.seed()}, precision}.run(target);
    }
    run_scattered(target, random, {.n = n, .batch = random.pick({1, 2, 3, 9})}, random.pick({1, 2, 3, 4, 5, 9}));
  }
}

CONTRACT_TEST("awkward sizes") {
  Random random(2);
  for (const Index n : sizes({95, 127, 128, 129, 191, 192, 193, 256, 257, 320, 511, 614, 1025})) {
    Trial{{.n = n}}.run(target);
    run_scattered(target, random, {.n = n}, random.pick({1, 3, 5}));
  }
  for (const Index n : sizes({1792, 2049})) {
    for (const Precision precision : {Precision::fp64, Precision::fp32}) {
      Trial{{.n = n}, precision, 2, any_calls(random)}.scattered(random).run(target);
    }
  }
}

CONTRACT_TEST("any number of right-hand sides") {
  Random random(3);
  for (const Index n : sizes({3, 13, 32, 50, 65, 200})) {
    for (const Index columns : sizes({0, 1, 3, 4, 5, 9, 17, 70, 301})) {
      run_scattered(target, random, {.n = n, .batch = random.pick({1, 1, 3})}, columns);
    }
  }
  if (!fits(614)) return;
  for (const Index columns : {9, 70}) run_scattered(target, random, {.n = 614}, columns);
}

CONTRACT_TEST("every order of every operand in every sequence of calls") {
  for (const Index n : sizes({7, 40, 131})) {
    for (const Calls calls : all_calls) {
      for (unsigned orders = 0; orders < (calls == Calls::in_place ? 4 : 8); ++orders) {
        const auto layout = [&](unsigned bit) { return Layout{(orders & bit) != 0, 1, 1, 1}; };
        for (const Index columns : {2, 40}) {
          const Precision precision = n == 40 ? Precision::fp32 : Precision::fp64;
          Trial{{.n = n, .batch = 2}, precision, columns, calls, layout(1), layout(2), layout(4), layout(4)}.run(
              target);
        }
      }
    }
  }
}

CONTRACT_TEST("batches of awkward sizes") {
  Random random(4);
  constexpr std::array<std::array<Index, 2>, 17> shapes{{{1, 1000},
                                                         {2, 33},
                                                         {4, 1031},
                                                         {5, 257},
                                                         {8, 64},
                                                         {12, 1001},
                                                         {16, 129},
                                                         {17, 31},
                                                         {32, 300},
                                                         {50, 300},
                                                         {64, 133},
                                                         {49, 540},
                                                         {64, 531},
                                                         {65, 290},
                                                         {130, 67},
                                                         {300, 17},
                                                         {614, 3}}};
  for (const auto& [n, batch] : shapes) {
    if (fits(n) && fits(batch)) run_scattered(target, random, {.n = n, .batch = batch}, random.pick({1, 2, 6}));
  }
}

CUDA_TEST("fp64 batches on either side of the short chain's limit") {
  Random random(9);
  for (const Index n : sizes({129, 321})) {
    for (const Index batch : {7, 25}) {
      const Problem problem{.family = Family::row_scaled, .n = n, .batch = batch, .condition = 1e8};
      Trial{problem, Precision::fp64, 2, any_calls(random)}.scattered(random).run(target);
    }
  }
}

CONTRACT_TEST("every family of matrices") {
  Random random(5);
  for (const Family family : all_families) {
    for (const Index n : sizes({4, 15, 31, 60, 140, 333})) {
      run_scattered(target, random, {.family = family, .n = n, .batch = n < 100 ? 7 : 2}, 2);
    }
  }
}

CONTRACT_TEST("random shapes and conditioning") {
  Random random(6);
  for (int round = 0; round < 150; ++round) {
    const Precision precision = random.pick({Precision::fp64, Precision::fp64, Precision::fp32, Precision::fp32_fast});
    const Problem problem{
        .family = random.pick({Family::planted, Family::planted, Family::low_rank, Family::tridiagonal}),
        .n = random.between(1, random.pick({8, 40, 100, 230})),
        .batch = random.pick({1, 1, 2, 5}),
        .condition = std::pow(10.0, static_cast<double>(random.between(0, precision == Precision::fp64 ? 13 : 5))),
        .seed = random.seed()};
    const Trial trial = Trial{problem, precision, random.between(0, 11), any_calls(random)}.scattered(random);
    if (fits(problem.n)) trial.run(target);
  }
}

CONTRACT_TEST("scale is irrelevant across the normal range") {
  Random random(7);
  for (const Precision precision : all_precisions) {
    const bool fp64 = precision == Precision::fp64;
    for (const Index n : sizes({3, 24, 50, 270})) {
      for (const double power : {-1.0, -0.55, 0.55, 1.0}) {
        const double scale = std::pow(fp64 ? 1e305 : 1e36, power);
        Trial{{.n = n, .scale = scale}, precision, 2, any_calls(random)}.run(target);
      }
      Trial{{.family = Family::row_scaled, .n = n, .condition = fp64 ? 1e300 : 1e60}, precision, 2}.run(target);
    }
  }
}

// Multiplying by the inverse of such a block, in place of substitution, loses the backward error.
CONTRACT_TEST("ill-conditioned diagonal blocks") {
  for (const Index n : sizes({16, 32, 64, 100, 200, 614})) {
    for (const Index columns : {1, 70}) {
      const Calls calls = columns == 1 ? Calls::fused : Calls::separate;
      for (const double condition : {1e6, 1e11}) {
        Trial{{.family = Family::kernel, .n = n, .condition = condition}, Precision::fp64, columns, calls}.run(target);
      }
      for (const Precision precision : {Precision::fp32, Precision::fp32_fast}) {
        Trial{{.family = Family::kernel, .n = n, .condition = 1e4}, precision, columns, calls}.run(target);
      }
    }
  }
}

// A random b gives a huge x, which hides an unstable solve in the normwise backward error. This b does not.
CONTRACT_TEST("ill-conditioned systems with a modest solution") {
  for (const Index n : sizes({16, 32, 64, 200, 614})) {
    for (const Index columns : {1, 70}) {
      in_each_precision([&]<class T>(T, Accuracy accuracy) {
        const Problem problem{.family = Family::kernel, .n = n, .condition = sizeof(T) == 8 ? 1e11 : 1e4};
        INFO(problem.describe() << ", " << columns << " right-hand sides");
        const auto a = make_spd<T>(problem);
        const auto b = tabulate<T>(n, columns, 1, [&](Index i, Index j, Index) { return a(i, (n / 2 + 7 * j) % n); });
        const auto solved = batched_cholesky_solve(target.device, a, b, {.accuracy = accuracy}).value();
        Judge<T>{target, a, accuracy}.solution(b, solved.x);
      });
    }
  }
}

CONTRACT_TEST("the inverse") {
  Random random(8);
  for (const Index n : sizes({1, 2, 5, 16, 31, 33, 64, 65, 130, 321})) {
    in_each_precision([&]<class T>(T, Accuracy accuracy) {
      const Problem problem{.n = n, .batch = random.pick({1, 3}), .seed = random.seed()};
      const Layout layout = Layout::any(random);
      INFO(problem.describe() << ", into " << layout.describe());
      const auto a = make_spd<T>(problem);
      auto plan = CholeskyPlan<T>::create(target.device, n, {.batch = problem.batch, .accuracy = accuracy}).value();
      const auto device_a = upload(target.device, a).value();
      DeviceArray<T> out(target.device, {n, n, problem.batch, layout});
      plan.factor(device_a).value();
      plan.inverse(out.view()).value();
      plan.check().value();
      const auto inverse = out.fetch().view();
      Judge<T>{target, a, accuracy}.solution(identity<T>(n, problem.batch).view(), inverse);
      expect(same_bits(inverse, inverse.transposed()), "the inverse is symmetric");
    });
  }
}

}  // namespace
}  // namespace gamhal::test
