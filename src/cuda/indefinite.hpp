// The CUDA backend of the damped and pivoted factors.
#pragma once

#include <memory>
#include <utility>

#include "cuda/context.hpp"
#include "hal/indefinite.hpp"

namespace gamhal::cuda {

class IndefiniteBackend final : public hal::IndefiniteBackend {
 public:
  explicit IndefiniteBackend(std::shared_ptr<Context> context) : context_(std::move(context)) {}
  Result<> damp(DeviceView<const double> a, double damping, DeviceView<double> out) override;
  Result<std::unique_ptr<hal::PivotingEngine>> make_engine(Index n) override;

 private:
  std::shared_ptr<Context> context_;
};

}  // namespace gamhal::cuda
