// The CUDA engine of FamilyPlan.
#include "cuda/family/kernels/family.hpp"
#include "cuda/runtime/backend.hpp"
#include "cuda/runtime/failure_log.hpp"
#include "hal/family.hpp"

namespace gamhal::cuda {
namespace {

class Engine final : public LoggingEngine<hal::FamilyEngine> {
 public:
  Engine(const std::shared_ptr<Context>& context, const FailureLog& log, Buffer<double> parts)
      : LoggingEngine(context, log), parts_(std::move(parts)) {}

  Result<> evaluate(hal::CallId call, const hal::FamilyForm& form, const FamilyInput& in,
                    const FamilyOutput& out) override {
    GAMHAL_TRY(const auto scope, context().enter());
    const FamilyJob job{form,
                        in.y,
                        in.eta,
                        in.prior_weights,
                        in.offset,
                        out.weights,
                        out.response,
                        out.mean,
                        out.weight_slopes,
                        out.scores,
                        out.mean_slopes,
                        out.start,
                        out.deviance,
                        out.pearson,
                        out.skew,
                        out.saturated,
                        out.observations,
                        parts_.get(),
                        log().reporter(call)};
    return checked(evaluate_family(context().stream(), job), "the family kernel");
  }

 private:
  Buffer<double> parts_;
};

}  // namespace

hal::Made<hal::FamilyEngine> Backend::make_family() {
  GAMHAL_TRY(const auto scope, context_->enter());
  GAMHAL_TRY(const auto log, FailureLog::create_single(context_));
  GAMHAL_TRY(auto parts, context_->allocate<double>(family_sums * family_parts));
  return std::make_unique<Engine>(context_, log, std::move(parts));
}

}  // namespace gamhal::cuda
