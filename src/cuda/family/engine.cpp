// The CUDA engine of FamilyPlan.
#include "cuda/family/kernels/family.hpp"
#include "cuda/runtime/backend.hpp"
#include "cuda/runtime/failure_log.hpp"
#include "hal/family.hpp"

namespace gamhal::cuda {
namespace {

FamilyJob::Link link_of(Family family) {
  if (family == Family::gaussian) return FamilyJob::Link::identity;
  return family == Family::binomial ? FamilyJob::Link::logit : FamilyJob::Link::log;
}

class Engine final : public LoggingEngine<hal::FamilyEngine> {
 public:
  Engine(const std::shared_ptr<Context>& context, const FailureLog& log, Family family, Buffer<double> parts)
      : LoggingEngine(context, log), family_(family), parts_(std::move(parts)) {}

  Result<> evaluate(hal::CallId call, const FamilyInput& in, const FamilyOutput& out) override {
    GAMHAL_TRY(const auto scope, context().enter());
    const FamilyJob job{link_of(family_),    in.y,         in.eta,   in.prior_weights,  in.offset,      out.weights,
                        out.response,        out.deviance, out.mean, out.weight_slopes, least_variance, parts_.get(),
                        log().reporter(call)};
    return checked(evaluate_family(context().stream(), job), "the family kernel");
  }

 private:
  Family family_;
  Buffer<double> parts_;
};

}  // namespace

hal::Made<hal::FamilyEngine> Backend::make_family(Family family) {
  GAMHAL_TRY(const auto scope, context_->enter());
  GAMHAL_TRY(const auto log, FailureLog::create_single(context_));
  GAMHAL_TRY(auto parts, context_->allocate<double>(deviance_parts));
  return std::make_unique<Engine>(context_, log, family, std::move(parts));
}

}  // namespace gamhal::cuda
