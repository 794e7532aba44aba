// cuSOLVER has no pivoted Cholesky factorization, so both routes use the same plain kernels.
#include <algorithm>
#include <vector>

#include "cuda/indefinite/kernels/indefinite.hpp"
#include "cuda/runtime/backend.hpp"
#include "cuda/runtime/failure_log.hpp"
#include "hal/indefinite.hpp"

namespace gamhal::cuda {
namespace {

class Engine final : public hal::PivotingEngine {
 public:
  Engine(std::shared_ptr<Context> context, FailureLog log, Buffer<double> workspace, Buffer<Index> order)
      : context_(std::move(context)),
        log_(std::move(log)),
        workspace_(std::move(workspace)),
        order_(std::move(order)) {}

  Result<Pivoting> factor(DeviceView<const double> a, double tolerance, DeviceView<double> lower) override {
    GAMHAL_TRY(const auto scope, context_->enter());
    GAMHAL_TRY(context_->check_not_capturing());
    const Index n = a.rows;
    const PivotingJob job{a, DeviceView<double>::col_major(workspace_.get(), n, n), workspace_.get() + n * n,
                          order_.get(), log_.reporter(1)};
    GAMHAL_TRY(checked(choose_pivots(context_->stream(), job, tolerance), "the pivoted factorization"));

    std::vector<Index> pivots(static_cast<std::size_t>(n));
    GAMHAL_TRY(copy(order_.get(), pivots.data(), n, cudaMemcpyDeviceToHost));
    std::erase(pivots, no_index);
    Pivoting pivoting = hal::complete_pivoting(std::move(pivots), n);
    GAMHAL_TRY(copy(pivoting.permutation.data(), order_.get(), n, cudaMemcpyHostToDevice));

    GAMHAL_TRY(
        checked(finish_pivoting(context_->stream(), job, pivoting.rank, hal::largest_remainder(tolerance), lower),
                "checking the pivoted factor"));
    GAMHAL_TRY(const auto failure, log_.take_failure());
    if (failure) return Error{.code = failure->status.code, .pivot = failure->status.pivot};
    return pivoting;
  }

 private:
  Result<> copy(const Index* source, Index* target, Index count, cudaMemcpyKind kind) const {
    const std::size_t bytes = static_cast<std::size_t>(count) * sizeof(Index);
    GAMHAL_TRY(checked(cudaMemcpyAsync(target, source, bytes, kind, context_->stream()), "copying the pivots"));
    return context_->synchronize();
  }

  std::shared_ptr<Context> context_;
  FailureLog log_;
  Buffer<double> workspace_;
  Buffer<Index> order_;
};

}  // namespace

Result<> Backend::damp(DeviceView<const double> a, double damping, DeviceView<double> out) {
  GAMHAL_TRY(const auto scope, context_->enter());
  return checked(add_damping(context_->stream(), a, damping, out), "damping the matrix");
}

hal::Made<hal::PivotingEngine> Backend::make_pivoting(Index n) {
  GAMHAL_TRY(const auto scope, context_->enter());
  GAMHAL_TRY(auto log, FailureLog::create_single(context_));
  GAMHAL_TRY(auto workspace, context_->allocate<double>(n * (n + 2)));
  GAMHAL_TRY(auto order, context_->allocate<Index>(n));
  return std::make_unique<Engine>(context_, std::move(log), std::move(workspace), std::move(order));
}

}  // namespace gamhal::cuda
