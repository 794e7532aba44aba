// The CUDA engine of AlgebraPlan.
#include "cuda/algebra/kernels/algebra.hpp"
#include "cuda/primitives/copy.hpp"
#include "cuda/runtime/backend.hpp"
#include "cuda/runtime/blas.hpp"
#include "cuda/runtime/failure_log.hpp"
#include "hal/algebra.hpp"

namespace gamhal::cuda {
namespace {

using Input = DeviceView<const double>;
using Output = DeviceView<double>;

class Engine final : public LoggingEngine<hal::AlgebraEngine> {
 public:
  Engine(const std::shared_ptr<Context>& context, const FailureLog& log, Buffer<double> parts)
      : LoggingEngine(context, log), parts_(std::move(parts)) {}

  Result<> multiply(hal::CallId call, Input a, Input b, Output out, const ProductOptions& options) override {
    GAMHAL_TRY(const auto scope, context().enter());
    const BlasProduct<double, double> product{a, b, out, options.alpha, options.accumulate ? 1.0 : 0.0};
    GAMHAL_TRY(multiply_with_blas(context(), product));
    const CopyJob<double> scan{.source = out,
                               .if_not_finite = status_word::result_failure(Errc::not_finite),
                               .reporter = log().reporter(call)};
    return checked(copy_matrix(context().stream(), scan), "scanning a product");
  }

  Result<> combine(hal::CallId call, const Combination& terms, Output out) override {
    GAMHAL_TRY(const auto scope, context().enter());
    const CombineJob job{terms.a, terms.b, terms.c, terms.alpha, terms.beta, terms.root, out, log().reporter(call)};
    return checked(combine_elements(context().stream(), job), "the elementwise kernel");
  }

  Result<> dots(hal::CallId call, Input a, Input b, Output out) override {
    GAMHAL_TRY(const auto scope, context().enter());
    return checked(dot_each_column(context().stream(), a, b, out, parts_.get(), log().reporter(call)), "the sums");
  }

 private:
  Buffer<double> parts_;
};

}  // namespace

hal::Made<hal::AlgebraEngine> Backend::make_algebra() {
  GAMHAL_TRY(const auto scope, context_->enter());
  GAMHAL_TRY(const auto log, FailureLog::create_single(context_));
  GAMHAL_TRY(auto parts, context_->allocate<double>(most_dot_parts));
  return std::make_unique<Engine>(context_, log, std::move(parts));
}

}  // namespace gamhal::cuda
