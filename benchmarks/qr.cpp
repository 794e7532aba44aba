// Suite `qr`: batched QR and least squares, on standard normal input.
#include "gamhal/qr.hpp"

#include <algorithm>
#include <limits>
#include <type_traits>

#include "inputs.hpp"
#include "qr_kernels.hpp"
#include "qr_peer.hpp"

namespace gamhal::bench {
namespace {

struct Shape {
  Index batch, m, n;

  [[nodiscard]] std::string name() const { return shape_name({batch, m, n}); }
  [[nodiscard]] Index reflectors() const { return std::min(m, n); }
};

template <class T>
std::string precision_name() {
  return std::is_same_v<T, float> ? "fp32" : "fp64";
}

template <class T>
DeviceMatrix<T> in_precision(Bench& bench, DeviceMatrix<double> source) {
  if constexpr (std::is_same_v<T, float>) {
    return rounded_to_float(bench, source);
  } else {
    return source;
  }
}

/// Runs `measure(scratch, largest)` over at most `items` columns, and gives the result in units of epsilon.
template <class T, class Measure>
double largest_error(Bench& bench, Index rows, Index items, const Measure& measure) {
  constexpr Index most_elements = Index{1} << 26;
  const Index blocks = std::clamp<Index>(most_elements / rows, 1, std::min<Index>(items, 8192));
  auto scratch = bench.matrix<double>(2 * rows, blocks);
  auto largest = bench.matrix<double>(1);
  bench.fill_bytes(largest, 0);
  require(measure(ColumnScratch{scratch.data(), blocks}, largest.data()));
  return download(bench.device(), largest).value()(0) / std::numeric_limits<T>::epsilon();
}

/// A plan and the memory that it factors in.
template <class T>
struct Work {
  Work(Bench& bench, const Shape& s)
      : plan(QrPlan<T>::create(bench.device(), s.m, s.n, {.batch = s.batch}).value()),
        qr(bench.matrix<T>(s.m, s.n, s.batch)),
        tau(bench.matrix<T>(s.reflectors(), 1, s.batch)) {}

  void restore(Bench& bench, const DeviceMatrix<T>& a) {
    bench.copy(a.data(), qr.data(), a.size());
    bench.fill_bytes(tau);
  }

  QrPlan<T> plan;
  DeviceMatrix<T> qr, tau;
};

template <class T>
void measure_factor(Bench& bench, Row& row, const Shape& shape, const DeviceMatrix<T>& a) {
  Work<T> work(bench, shape);
  row.ms = bench.time([&] { work.restore(bench, a); },
                      [&] {
                        work.plan.factor(work.qr, work.tau).value();
                        work.plan.check().value();
                      });

  constexpr Index samples = 8;
  const double limit = shape.reflectors() <= 512 ? 30 : 60;
  const QrOutput<T> factors{work.qr, work.tau};
  row.check("column_error_eps",
            largest_error<T>(bench, shape.m, shape.n * shape.batch,
                             [&](auto scratch, double* out) {
                               return measure_columns<T>(bench.stream(), a, factors, scratch, out);
                             }),
            limit);
  row.check("orthogonality_eps",
            largest_error<T>(bench, shape.m, samples * shape.batch,
                             [&](auto scratch, double* out) {
                               return measure_orthogonality<T>(bench.stream(), factors, samples, scratch, out);
                             }),
            limit);
}

/// The rows of one shape and precision, which share their input and their peer.
template <class T>
void factor_rows(Bench& bench, const Shape& shape, const std::string& suffix, bool mixed_too = false) {
  Lazy input([&] { return in_precision<T>(bench, standard_normal(bench, shape.m, shape.n, shape.batch)); });
  Lazy peer_ms([&] { return time_peer_qr(bench, input()); });
  const auto add = [&](const std::string& variant, auto& source) {
    bench.row(precision_name<T>() + variant, shape.name(), [&](Row& row) {
      measure_factor(bench, row, shape, source());
      bench.peer(row, [&] { return peer_ms(); });
    });
  };
  add(suffix, input);
  Lazy mixed([&] {
    auto spoilt = bench.matrix<double>(shape.m, shape.n, shape.batch);
    require(spoil_conditioning(bench.stream(), standard_normal(bench, shape.m, shape.n, shape.batch), spoilt));
    return in_precision<T>(bench, std::move(spoilt));
  });
  if (mixed_too) add("-mixed", mixed);
}

template <class T>
void least_squares_row(Bench& bench, const Shape& shape) {
  bench.row(precision_name<T>() + "-lstsq", shape.name(), [&](Row& row) {
    const auto a = in_precision<T>(bench, standard_normal(bench, shape.m, shape.n, shape.batch));
    const auto b = in_precision<T>(bench, standard_normal(bench, shape.m, 1, shape.batch, 2));
    Work<T> work(bench, shape);
    auto c = bench.matrix<T>(shape.m, 1, shape.batch);
    auto x = bench.matrix<T>(shape.n, 1, shape.batch);
    row.ms = bench.time(
        [&] {
          work.restore(bench, a);
          bench.copy(b.data(), c.data(), b.size());
          bench.fill_bytes(x);
        },
        [&] {
          work.plan.factor(work.qr, work.tau).value();
          work.plan.least_squares(work.qr, work.tau, c, x).value();
          work.plan.check().value();
        });
    row.check("normal_equations_eps",
              largest_error<T>(
                  bench, shape.m, shape.batch,
                  [&](auto scratch, double* out) { return measure_fit<T>(bench.stream(), a, b, x, scratch, out); }),
              30);
    bench.peer(row, [&] { return time_peer_least_squares(bench, a, b); });
  });
}

template <class T>
void run_in(Bench& bench) {
  for (const Shape& shape : {Shape{20, 32, 32},
                             {40, 176, 176},
                             {40, 352, 352},
                             {640, 512, 512},
                             {60, 1024, 1024},
                             {8, 2048, 2048},
                             {2, 4096, 4096}}) {
    factor_rows<T>(bench, shape, "", shape.batch == 640);
  }
  for (const Shape& shape :
       {Shape{10'000, 64, 16}, {1000, 1024, 32}, {1, 1'000'000, 64}, {4, 250'000, 64}, {1, 100'000, 512}}) {
    factor_rows<T>(bench, shape, "-tall", shape.batch == 4);
  }
  for (const Shape& shape : {Shape{1'000'000, 4, 4},
                             {1'000'000, 12, 7},
                             {100'000, 32, 32},
                             {1000, 100, 37},
                             {1, 614, 614},
                             {1, 7230, 1792}}) {
    factor_rows<T>(bench, shape, "-other");
  }
  for (const Shape& shape : {Shape{1'000'000, 12, 7},
                             {10'000, 64, 16},
                             {1000, 1024, 32},
                             {200, 300, 200},
                             {1, 7230, 1792},
                             {1, 1'000'000, 64}}) {
    least_squares_row<T>(bench, shape);
  }
}

void run(Bench& bench) {
  run_in<float>(bench);
  run_in<double>(bench);
}

const Registration registration("qr", run);

}  // namespace
}  // namespace gamhal::bench
