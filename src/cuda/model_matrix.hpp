// The CUDA backend of ModelMatrixPlan.
#pragma once

#include <memory>
#include <utility>

#include "cuda/context.hpp"
#include "hal/model_matrix.hpp"

namespace gamhal::cuda {

class ModelMatrixBackend final : public hal::ModelMatrixBackend {
 public:
  explicit ModelMatrixBackend(std::shared_ptr<Context> context) : context_(std::move(context)) {}
  Result<std::unique_ptr<hal::ModelMatrixEngine>> make_engine(Index max_rows, Index p) override;

 private:
  std::shared_ptr<Context> context_;
};

}  // namespace gamhal::cuda
