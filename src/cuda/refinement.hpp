#pragma once

#include <memory>
#include <utility>

#include "cuda/context.hpp"
#include "hal/refinement.hpp"

namespace gamhal::cuda {

class RefinementBackend final : public hal::RefinementBackend {
 public:
  explicit RefinementBackend(std::shared_ptr<Context> context) : context_(std::move(context)) {}
  Result<std::unique_ptr<hal::RefinementEngine>> make_engine(Index n) override;
  [[nodiscard]] bool pays(Index n, Index right_hand_sides) const noexcept override;

 private:
  std::shared_ptr<Context> context_;
};

}  // namespace gamhal::cuda
