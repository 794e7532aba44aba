// Suite `cholesky`: batches, from a million tiny matrices to one huge one.
#include <array>

#include "cholesky_peer.hpp"
#include "direct_solve.hpp"
#include "inputs.hpp"
#include "verify.hpp"

namespace gamhal::bench {
namespace {

struct Shape {
  Index batch;
  Index n;
};

constexpr auto factor_shapes = std::to_array<Shape>({{4096, 32},
                                                     {1024, 64},
                                                     {256, 128},
                                                     {64, 256},
                                                     {16, 512},
                                                     {640, 512},
                                                     {4, 1024},
                                                     {60, 1024},
                                                     {2, 2048},
                                                     {8, 2048},
                                                     {1, 4096},
                                                     {2, 4096},
                                                     {1, 8192},
                                                     {1, 16384},
                                                     {1, 32768},
                                                     {500, 37},
                                                     {3, 614}});
constexpr auto solve_shapes = std::to_array<Shape>({{1'000'000, 4}, {100'000, 12}, {10'000, 50}});

template <class T>
void measure_factor(Bench& bench, Row& row, const DeviceMatrix<T>& a, Accuracy accuracy) {
  auto plan = CholeskyPlan<T>::create(bench.device(), a.rows(), {.batch = a.batch(), .accuracy = accuracy}).value();
  row.ms = bench.time([] {},
                      [&] {
                        plan.factor(a).value();
                        plan.check().value();
                      });
  verify_factor(bench, row, a, plan, accuracy);
}

void factor_rows(Bench& bench, const Shape& shape) {
  const std::string name = shape_name({shape.batch, shape.n});
  Lazy fp64([&] { return wishart(bench, shape.n, shape.batch); });
  bench.row("fp64", name, [&](Row& row) {
    bench.peer(row, [&] { return time_peer_factor(bench, fp64()); });
    measure_factor(bench, row, fp64(), Accuracy::full);
  });

  Lazy fp32([&] { return rounded_to_float(bench, fp64()); });
  Lazy fp32_peer([&] { return time_peer_factor(bench, fp32()); });
  for (const Accuracy accuracy : {Accuracy::full, Accuracy::fast}) {
    bench.row(accuracy == Accuracy::full ? "fp32" : "fp32-fast", name, [&](Row& row) {
      bench.peer(row, [&] { return fp32_peer(); });
      measure_factor(bench, row, fp32(), accuracy);
    });
  }
}

void run(Bench& bench) {
  for (const Shape& shape : solve_shapes) {
    bench.row("fp64-solve", shape_name({shape.batch, shape.n}),
              [&](Row& row) { measure_direct_solve(bench, row, shape.n, 1, shape.batch); });
  }
  for (const Shape& shape : factor_shapes) factor_rows(bench, shape);
}

const Registration registration("cholesky", run);

}  // namespace
}  // namespace gamhal::bench
