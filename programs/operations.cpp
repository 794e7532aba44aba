#include "operations.hpp"

#include <cmath>
#include <gamhal/gamhal.hpp>
#include <random>

namespace check {
namespace {

using namespace gamhal;

/// Uniform on (−1, 1). With a `diagonal`, each member is symmetric, and has that added to its diagonal.
template <class T>
Matrix<T> random(Index rows, Index cols, Index batch = 1, double diagonal = 0) {
  std::minstd_rand engine(static_cast<unsigned>(rows + cols));
  auto a = Matrix<T>::create(rows, cols, batch).value();
  for (T& value : a.elements()) value = static_cast<T>(std::ldexp(static_cast<double>(engine()), -30) - 1);
  for (Index line = 0; line < cols * batch && diagonal > 0; ++line) {
    const Index j = line % cols;
    for (Index i = 0; i < j; ++i) a(i, j, line / cols) = a(j, i, line / cols);
    a(j, j, line / cols) += static_cast<T>(diagonal);
  }
  return a;
}

template <class T>
Matrix<T> definite(Index n, Index batch = 1) {
  return random<T>(n, n, batch, 2 * std::sqrt(static_cast<double>(n)) + 2);
}

/// A x, for each member.
template <class T>
Matrix<T> times(HostView<const T> a, const Matrix<T>& x) {
  auto b = Matrix<T>::create(a.rows, 1, a.batch).value();
  for (Index line = 0; line < a.cols * a.batch; ++line) {
    const Index k = line / a.cols;
    for (Index i = 0; i < a.rows; ++i) b(i, 0, k) += a(i, line % a.cols, k) * x(line % a.cols, 0, k);
  }
  return b;
}

/// The limit leaves room for the rounding of the host's own sums.
template <class T>
void expect_close(const Matrix<T>& found, const Matrix<T>& wanted) {
  double largest = 0;
  for (const T value : wanted.elements()) largest = std::max<double>(largest, std::abs(value));
  for (Index e = 0; e < wanted.size(); ++e) {
    if (std::abs(found.data()[e] - wanted.data()[e]) <= 2000 * std::numeric_limits<T>::epsilon() * largest) continue;
    throw std::runtime_error("the result is wrong");
  }
}

/// A x = b for a known x, on both sides of the bus.
template <class T>
struct System {
  System(Device& device, Matrix<T> matrix)
      : host_a(std::move(matrix)),
        answer(random<T>(host_a.cols(), 1, host_a.batch())),
        host_b(times<T>(host_a, answer)),
        a(upload(device, host_a.view()).value()),
        b(upload(device, host_b.view()).value()),
        x(DeviceMatrix<T>::create(device, answer.rows(), 1, answer.batch()).value()) {}

  Matrix<T> host_a, answer, host_b;
  DeviceMatrix<T> a, b, x;
};

template <class T>
auto shared(T value) {
  return std::make_shared<T>(std::move(value));
}

/// `solve(plan, system)` writes x, and waits.
template <class T, class Plan, class Solve>
Trial solving(Device& device, const std::shared_ptr<System<T>>& system, Result<Plan> plan, Solve solve) {
  return {[=, own = shared(std::move(plan).value())] { solve(*own, *system); },
          [=, &device] { expect_close(download(device, system->x).value(), system->answer); }};
}

template <class T>
Trial cholesky(Device& device, Index n, Index batch) {
  return solving(device, shared(System(device, definite<T>(n, batch))), CholeskyPlan<T>::create(device, n, {batch}),
                 [](auto& plan, auto& s) {
                   plan.factor_and_solve(s.a, s.b, s.x).value();
                   plan.check().value();
                 });
}

Trial mixed(Device& device, Index n) {
  return solving(device, shared(System(device, definite<double>(n))), RefinementPlan::create(device, n),
                 [](auto& plan, auto& s) { plan.solve(s.a, s.b, s.x).value(); });
}

Trial pivoted(Device& device, Index n) {
  return solving(device, shared(System(device, definite<double>(n))), PivotedCholeskyPlan::create(device, n),
                 [](auto& plan, auto& s) {
                   plan.factor(s.a).value();
                   plan.solve(s.b, s.x).value();
                 });
}

Trial from_host(Device& device, Index n) {
  const auto s = shared(System(device, definite<double>(n)));
  const auto x = shared(Matrix<double>());
  return {[=, &device] { *x = cholesky_solve_only(device, s->host_a, s->host_b).value(); },
          [=] { expect_close(*x, s->answer); }};
}

Trial inverse(Device& device, Index n) {
  const auto s = shared(System(device, definite<double>(n)));
  const auto plan = shared(CholeskyPlan<double>::create(device, n).value());
  plan->factor(s->a).value();
  return {[=] {
            plan->inverse(s->a).value();
            plan->check().value();
          },
          [=, &device] {
            const auto found = download(device, s->a).value();
            expect_close(times<double>(found, s->host_b), s->answer);
          }};
}

template <class T>
Trial qr(Device& device, Index m, Index n, Index batch) {
  const auto s = shared(System(device, random<T>(m, n, batch)));
  const auto tau = shared(DeviceMatrix<T>::create(device, n, 1, batch).value());
  const auto plan = shared(QrPlan<T>::create(device, m, n, {batch}).value());
  return {[=] {
            plan->factor(s->a, *tau).value();
            plan->check().value();
          },
          [=, &device] {
            plan->least_squares(s->a, *tau, s->b, s->x).value();
            plan->check().value();
            expect_close(download(device, s->x).value(), s->answer);
          },
          [=, &device] {
            upload(device, s->host_a, s->a).value();
            device.synchronize().value();
          }};
}

/// XᵀX, which is verified along one direction; or the leverages for M = v vᵀ.
Trial products(Device& device, Index n, Index p, bool gram) {
  const auto s = shared(System(device, random<double>(n, p)));
  auto m = Matrix<double>::create(p, p).value();
  for (Index e = 0; e < p * p; ++e) m(e % p, e / p) = s->answer(e % p) * s->answer(e / p);
  const auto square = shared(upload(device, m.view()).value());
  const auto plan = shared(ModelMatrixPlan::create(device, n, p).value());
  return {[=] {
            (gram ? plan->gram(s->a, {.xtwx = *square}) : plan->leverages(s->a, *square, s->b)).value();
            plan->check().value();
          },
          [=, &device] {
            const auto found = download(device, gram ? *square : s->b).value();
            const HostView<const double> x = s->host_a;
            if (gram) {
              expect_close(times<double>(found, s->answer), times(x.transposed(), s->host_b));
            } else {
              for (double& value : s->host_b.elements()) value *= value;
              expect_close(found, s->host_b);
            }
          }};
}

/// A noisy sine of each of two covariates, on a basis of steps.
Trial whole_fit(Device& device, Index n) {
  constexpr Index steps = 40;
  const auto covariates = random<double>(n, 3);
  const auto columns = upload(device, covariates.view()).value();
  const auto truth = [](double x, double z) { return std::sin(3 * x) + std::cos(2 * z); };
  auto response = Matrix<double>::create(n, 1).value();
  for (Index i = 0; i < n; ++i) response(i) = truth(covariates(i, 0), covariates(i, 1)) + covariates(i, 2) / 4;
  std::vector<Binned> bins;
  std::vector<Term> terms(1);
  for (const Index j : {0, 1}) {
    bins.push_back(bin(device, columns.view().block(0, j, n, 1), {.bins = steps}).value());
    terms.push_back({.marginals = {{.indices = bins.back().indices, .levels = steps}}});
  }
  const auto design = shared(Design::create(device, n, terms).value());
  const auto y = shared(upload(device, response.view()).value());
  const auto found = shared(Fit());
  return {[=, &device] {
            const std::vector<double> ones(steps, 1);
            const std::array penalties{Penalty{"x", 1, view(ones)}, Penalty{"z", 1 + steps, view(ones)}};
            *found = fit(device, *design, {*y}, penalties).value();
          },
          [=] {
            // The noise has a variance of 1/48, and the steps add about a fifteenth.
            if (std::abs(48 * found->scale - 1.07) > 0.3) throw std::runtime_error("the scale is wrong");
          }};
}

}  // namespace

std::vector<Operation> operations(bool small) {
  std::vector<Operation> all;
  const auto add = [&](const std::string& name, auto make, auto... sizes) {
    std::string shape;
    ((shape += (shape.empty() ? "" : " x ") + std::to_string(sizes)), ...);
    all.push_back({name + ", " + shape, [=](Device& device) { return make(device, sizes...); }});
  };
  const auto size = [&](Index full, Index tiny) { return small ? tiny : full; };
  const auto solve = [](Device& device, Index n) { return cholesky<double>(device, n, 1); };
  for (const Index n : {size(64, 8), size(512, 40), size(2048, 100), size(6144, 130)}) add("fp64 solve", solve, n);
  add("mixed-precision solve", mixed, size(6144, 130));
  for (const Index n : {size(512, 40), size(2048, 130)}) add("solve from host memory", from_host, n);
  add("inverse", inverse, size(2048, 130));
  add("pivoted solve", pivoted, size(1024, 70));
  const auto batched = [](auto make) {
    return [=](Device& device, Index batch, auto... shape) { return make(device, shape..., batch); };
  };
  add("fp64 batched solve", batched(cholesky<double>), size(1024, 3), size(64, 20));
  add("fp32 batched solve", batched(cholesky<float>), size(64, 2), size(512, 130));
  add("fp64 QR", batched(qr<double>), size(40, 2), size(256, 80), size(128, 40));
  add("fp32 QR", batched(qr<float>), size(40, 2), size(512, 80), size(256, 40));
  add("fp64 QR", batched(qr<double>), 1, size(100'000, 600), size(64, 10));
  for (const bool gram : {true, false}) {
    const auto make = [=](Device& device, Index n, Index p) { return products(device, n, p, gram); };
    add(gram ? "X'X" : "leverages", make, size(100'000, 200), size(256, 40));
  }
  add("REML fit on a Design", whole_fit, size(1'000'000, 1000));
  all.back().has_vendor_route = false;
  return all;
}

}  // namespace check
