// The CUDA backend of FamilyPlan.
#pragma once

#include <memory>
#include <utility>

#include "cuda/context.hpp"
#include "hal/family.hpp"

namespace gamhal::cuda {

class FamilyBackend final : public hal::FamilyBackend {
 public:
  explicit FamilyBackend(std::shared_ptr<Context> context) : context_(std::move(context)) {}
  Result<std::unique_ptr<hal::FamilyEngine>> make_engine(Family family) override;

 private:
  std::shared_ptr<Context> context_;
};

}  // namespace gamhal::cuda
