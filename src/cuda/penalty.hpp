// The CUDA backend of PenaltyPlan.
#pragma once

#include <memory>
#include <utility>

#include "cuda/context.hpp"
#include "hal/penalty.hpp"

namespace gamhal::cuda {

class PenaltyBackend final : public hal::PenaltyBackend {
 public:
  explicit PenaltyBackend(std::shared_ptr<Context> context) : context_(std::move(context)) {}
  Result<std::unique_ptr<hal::PenaltyEngine>> make_engine(hal::PackedPenalties penalties) override;

 private:
  std::shared_ptr<Context> context_;
};

}  // namespace gamhal::cuda
