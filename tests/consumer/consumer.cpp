// A program outside the checkout, for scripts/check-install. It is also compiled as a .cu file.
#include <array>
#include <cmath>
#include <gamhal/gamhal.hpp>
#include <gamhal/handle.hpp>
#include <gamhal/reference.hpp>
#include <iostream>

int main() {
  std::array<double, 4> h{4, 2, 2, 10};
  const std::array<double, 2> g{6, 12};
  const auto hessian = gamhal::HostView<const double>::col_major(h.data(), 2, 2);
  gamhal::Device device = gamhal::open_reference().value();
  const auto solution = gamhal::cholesky_solve(device, hessian, gamhal::view(g)).value();
  if (std::abs(solution.x(1) - 1) > 1e-14 || std::abs(solution.logdet - std::log(36.0)) > 1e-14) return 1;

  // A template that the library instantiates, and an exception whose type it exports.
  h[3] = 0;
  auto plan = gamhal::CholeskyPlan<double>::create(device, 2).value();
  const auto resident = gamhal::upload(device, hessian).value();
  plan.factor(resident).value();
  try {
    plan.check().value();
  } catch (const gamhal::BadResultAccess& failure) {
    std::cout << "gamhal " << gamhal_version() << " works\n";
    return failure.error().pivot == 1 ? 0 : 1;
  }
  return 1;
}
