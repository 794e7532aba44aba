// The CUDA backend of a Device, and the search for GPUs.
#include <memory>
#include <string>
#include <utility>

#include "cuda/cholesky.hpp"
#include "cuda/context.hpp"
#include "cuda/family.hpp"
#include "cuda/fp4.hpp"
#include "cuda/indefinite.hpp"
#include "cuda/model_matrix.hpp"
#include "cuda/penalty.hpp"
#include "cuda/qr.hpp"
#include "cuda/refinement.hpp"
#include "cuda/transfer.hpp"
#include "hal/backend.hpp"

namespace gamhal {
namespace cuda {
namespace {

class Backend final : public hal::Backend {
 public:
  Backend(const std::shared_ptr<Context>& context, int copy_threads)
      : context_(context),
        transfers_(context, copy_threads),
        cholesky_(context),
        family_(context),
        indefinite_(context),
        model_matrix_(context),
        penalty_(context),
        qr_(context),
        refinement_(context) {}

  [[nodiscard]] const DeviceInfo& info() const noexcept override { return context_->info(); }
  [[nodiscard]] CUstream_st* stream() const noexcept override { return context_->stream(); }

  Result<> synchronize() override {
    GAMHAL_TRY(const auto scope, context_->enter());
    return context_->synchronize();
  }

  Result<std::shared_ptr<void>> allocate(std::size_t bytes) override {
    GAMHAL_TRY(const auto scope, context_->enter());
    GAMHAL_TRY(context_->check_not_capturing());
    return context_->device_pool().allocate(bytes);
  }

  Result<bool> can_address(const void* pointer) override {
    GAMHAL_TRY(const auto scope, context_->enter());
    cudaPointerAttributes attributes{};
    GAMHAL_TRY(checked(cudaPointerGetAttributes(&attributes, pointer), "cudaPointerGetAttributes"));
    if (attributes.type == cudaMemoryTypeDevice) return attributes.device == context_->ordinal();
    return attributes.type != cudaMemoryTypeUnregistered && attributes.devicePointer == pointer;
  }

  [[nodiscard]] std::size_t cached_bytes() const noexcept override { return context_->device_pool().cached_bytes(); }

  Result<> release_workspace() override {
    GAMHAL_TRY(synchronize());
    transfers_.release();
    context_->device_pool().trim(0);
    return ok();
  }

  Result<> upload(std::span<const hal::Transfer> transfers) override {
    return transfers_.run(transfers, Direction::up);
  }
  Result<> upload_beside(const hal::Transfer& transfer) override { return transfers_.upload_beside(transfer); }
  Result<> download(std::span<const hal::Transfer> transfers) override {
    return transfers_.run(transfers, Direction::down);
  }

  hal::CholeskyBackend& cholesky() noexcept override { return cholesky_; }
  hal::FamilyBackend& family() noexcept override { return family_; }
  hal::Fp4Backend& fp4() noexcept override { return fp4_; }
  hal::IndefiniteBackend& indefinite() noexcept override { return indefinite_; }
  hal::ModelMatrixBackend& model_matrix() noexcept override { return model_matrix_; }
  hal::PenaltyBackend& penalty() noexcept override { return penalty_; }
  hal::QrBackend& qr() noexcept override { return qr_; }
  hal::RefinementBackend& refinement() noexcept override { return refinement_; }

 private:
  std::shared_ptr<Context> context_;
  Transfers transfers_;
  CholeskyBackend cholesky_;
  FamilyBackend family_;
  Fp4Backend fp4_{context_};
  IndefiniteBackend indefinite_;
  ModelMatrixBackend model_matrix_;
  PenaltyBackend penalty_;
  QrBackend qr_;
  RefinementBackend refinement_;
};

/// A failure is `device_unavailable`, with the reason.
Result<int> count_devices() {
  if (in_forked_child()) return forked_child_error();
  watch_for_forks();
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  if (status == cudaSuccess && count > 0) return count;
  cudaGetLastError();
  Error error{.code = Errc::device_unavailable, .detail = "no CUDA device", .native = static_cast<int>(status)};
  if (status == cudaErrorInsufficientDriver || status == cudaErrorStubLibrary) {
    error.detail =
        "no driver: the NVIDIA driver is missing, or too old for CUDA " + std::to_string(CUDART_VERSION / 1000);
  } else if (status != cudaSuccess && status != cudaErrorNoDevice) {
    error.detail = std::string("CUDA did not start: ") + cudaGetErrorString(status);
  }
  return error;
}

}  // namespace
}  // namespace cuda

BackendStatus hal::cuda_status() {
  const auto count = cuda::count_devices();
  if (!count) {
    const int native = count.error().native;
    const bool no_driver = native == cudaErrorInsufficientDriver || native == cudaErrorStubLibrary ||
                           native == cudaErrorSystemDriverMismatch;
    return {no_driver ? BackendState::no_driver : BackendState::no_device, count.error().detail, {}};
  }
  BackendStatus status{BackendState::ready, {}, {}};
  for (int ordinal = 0; ordinal < count.value(); ++ordinal) {
    auto info = cuda::describe_gpu(ordinal);
    if (!info) return {BackendState::no_device, info.error().detail, {}};
    status.devices.push_back(std::move(info).value());
  }
  return status;
}

Result<std::shared_ptr<hal::Backend>> hal::make_cuda_backend(const CudaOptions& options) {
  GAMHAL_TRY(const int count, cuda::count_devices());
  if (options.ordinal >= count) {
    return Error{.code = Errc::device_unavailable,
                 .detail = "no CUDA device " + std::to_string(options.ordinal) + "; found " + std::to_string(count)};
  }
  GAMHAL_TRY(const auto context, cuda::Context::create(options));
  return std::make_shared<cuda::Backend>(context, options.copy_threads);
}

}  // namespace gamhal
