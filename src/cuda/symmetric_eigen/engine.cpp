// Eigenpairs by cuSOLVER's divide and conquer on every route, on a scaled copy, with the checks that it leaves out.
#include <vector>

#include "cuda/runtime/backend.hpp"
#include "cuda/runtime/failure_log.hpp"
#include "cuda/runtime/vendor.hpp"
#include "cuda/symmetric_eigen/kernels/eigen_scaling.hpp"
#include "hal/symmetric_eigen.hpp"

namespace gamhal::cuda {
namespace {

class Engine final : public hal::SymmetricEigenEngine {
 public:
  Engine(std::shared_ptr<Context> context, Index n, bool values_only)
      : context_(std::move(context)),
        n_(n),
        mode_(values_only ? CUSOLVER_EIG_MODE_NOVECTOR : CUSOLVER_EIG_MODE_VECTOR) {}

  Result<> allocate() {
    GAMHAL_TRY(log_, FailureLog::create(context_, 1, 2));
    GAMHAL_TRY(matrix_, context_->allocate<double>(n_ * n_));
    GAMHAL_TRY(values_, context_->allocate<double>(n_));
    std::size_t host_bytes = 0;
    GAMHAL_TRY(call_vendor<double>(*context_, GAMHAL_VENDOR(cusolverDnXsyevd_bufferSize), nullptr, mode_, fill, n_,
                                   type, matrix_.get(), n_, type, values_.get(), type, &work_bytes_, &host_bytes));
    GAMHAL_TRY(work_, context_->allocate<std::byte>(static_cast<Index>(work_bytes_)));
    host_work_.resize(host_bytes);
    return ok();
  }

  Result<> decompose(DeviceView<const double> a, DeviceView<double> values, DeviceView<double> vectors) override {
    GAMHAL_TRY(const auto scope, context_->enter());
    GAMHAL_TRY(context_->check_not_capturing());
    auto* const stream = context_->stream();
    const EigenJob job{DeviceView<double>::col_major(matrix_.get(), n_, n_), values_.get(), log_.extra(),
                       log_.reporter(1)};
    GAMHAL_TRY(log_.clear_members());
    GAMHAL_TRY(checked(scale_for_eigen(stream, job, a), "scaling the matrix"));
    GAMHAL_TRY(outcome());

    int* const device_info = log_.extra() + 1;
    GAMHAL_TRY(call_vendor<double>(*context_, GAMHAL_VENDOR(cusolverDnXsyevd), nullptr, mode_, fill, n_, type,
                                   matrix_.get(), n_, type, values_.get(), type, work_.get(), work_bytes_,
                                   host_work_.data(), host_work_.size(), device_info));
    int info = 0;
    GAMHAL_TRY(checked(cudaMemcpyAsync(&info, device_info, sizeof info, cudaMemcpyDeviceToHost, stream),
                       "reading the status"));
    GAMHAL_TRY(context_->synchronize());
    if (info != 0) return Error{.code = info > 0 ? Errc::not_converged : Errc::backend_failure, .native = info};
    GAMHAL_TRY(checked(write_eigenpairs(stream, job, values, vectors), "writing the eigenpairs"));
    return outcome();
  }

 private:
  static constexpr auto fill = CUBLAS_FILL_MODE_LOWER;
  static constexpr cudaDataType type = data_type<double>;

  Result<> outcome() {
    GAMHAL_TRY(const auto failure, log_.take_failure());
    return failure ? Error{.code = failure->status.code} : ok();
  }

  std::shared_ptr<Context> context_;
  Index n_;
  cusolverEigMode_t mode_;
  FailureLog log_;
  Buffer<double> matrix_;
  Buffer<double> values_;
  Buffer<std::byte> work_;
  std::size_t work_bytes_ = 0;
  std::vector<std::byte> host_work_;
};

}  // namespace

hal::Made<hal::SymmetricEigenEngine> Backend::make_symmetric_eigen(Index n, bool values_only) {
  GAMHAL_TRY(const auto scope, context_->enter());
  auto engine = std::make_unique<Engine>(context_, n, values_only);
  GAMHAL_TRY(engine->allocate());
  return engine;
}

}  // namespace gamhal::cuda
