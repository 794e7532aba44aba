// Turning a route into the launches that carry it out, forwards or backwards.
#pragma once

#include <functional>
#include <vector>

#include "cuda/design/row_orders.hpp"

namespace gamhal::cuda::design {

/// Launches, with their jobs in a Storage.
struct Program {
  std::vector<std::function<cudaError_t(const Call&)>> steps;
  Index workspace_elements = 0;

  Result<> run(const Call& call) const;
};

/// From the rows' weights, adds the blocks to `Call::raw`.
Result<Program> compile_forward(RowOrders& orders, const Route& route);
/// From the blocks of `Call::raw`, writes `Call::rows`.
Result<Program> compile_backward(RowOrders& orders, const Route& route);

}  // namespace gamhal::cuda::design
