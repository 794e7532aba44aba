// The CUDA engine of PenaltyPlan.
#include <algorithm>
#include <vector>

#include "cuda/penalty/kernels/penalty.hpp"
#include "cuda/runtime/backend.hpp"
#include "cuda/runtime/failure_log.hpp"
#include "hal/penalty.hpp"

namespace gamhal::cuda {
namespace {

using Input = DeviceView<const double>;

/// A copy on the device, with room for `extra` more. Waits.
template <class T>
Result<Buffer<T>> copy_of(Context& context, const std::vector<T>& values, Index extra = 0) {
  GAMHAL_TRY(auto copy, context.allocate<T>(std::max<Index>(1, std::ssize(values) + extra)));
  if (values.empty()) return copy;
  GAMHAL_TRY(checked(
      cudaMemcpyAsync(copy.get(), values.data(), values.size() * sizeof(T), cudaMemcpyHostToDevice, context.stream()),
      "copying the penalties"));
  GAMHAL_TRY(context.synchronize());
  return copy;
}

class Engine final : public LoggingEngine<hal::PenaltyEngine> {
 public:
  using LoggingEngine::LoggingEngine;

  Result<> load(const hal::PackedPenalties& packed) {
    Index columns = 0;
    for (const auto& block : packed.blocks) columns += block.size;
    GAMHAL_TRY(values_, copy_of(context(), packed.values, columns));
    double* column_sums = values_.get() + packed.values.size();
    std::vector<DevicePenalty> blocks;
    Index widest = 0;
    for (const auto& block : packed.blocks) {
      blocks.push_back(
          {block.first, Input::col_major(values_.get() + block.offset, block.size, block.stored_cols()), column_sums});
      column_sums += block.size;
      widest = std::max(widest, block.size);
    }
    GAMHAL_TRY(blocks_, copy_of(context(), blocks));
    penalties_ = {blocks_.get(), std::ssize(blocks), widest};
    return ok();
  }

  Result<> hessian(hal::CallId call, Input xtwx, Input lambda, DeviceView<double> out) override {
    GAMHAL_TRY(const auto scope, context().enter());
    return checked(add_penalties(context().stream(), penalties_, xtwx, lambda, out, log().reporter(call)),
                   "adding the penalties");
  }

  Result<> traces(hal::CallId call, Input inverse, DeviceView<double> out) override {
    GAMHAL_TRY(const auto scope, context().enter());
    return checked(trace_penalties(context().stream(), penalties_, inverse, out, log().reporter(call)), "the traces");
  }

  Result<> edf(hal::CallId call, Input inverse, Input xtwx, DeviceView<double> out) override {
    GAMHAL_TRY(const auto scope, context().enter());
    return checked(product_diagonal(context().stream(), inverse, xtwx, out, log().reporter(call)),
                   "the degrees of freedom");
  }

 private:
  Buffer<double> values_;
  Buffer<DevicePenalty> blocks_;
  DevicePenalties penalties_{};
};

}  // namespace

hal::Made<hal::PenaltyEngine> Backend::make_penalty(hal::PackedPenalties penalties) {
  GAMHAL_TRY(const auto scope, context_->enter());
  GAMHAL_TRY(const auto log, FailureLog::create_single(context_));
  auto engine = std::make_unique<Engine>(context_, log);
  GAMHAL_TRY(engine->load(penalties));
  return std::unique_ptr<hal::PenaltyEngine>(std::move(engine));
}

}  // namespace gamhal::cuda
