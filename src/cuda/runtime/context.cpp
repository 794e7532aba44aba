#include "cuda/runtime/context.hpp"

namespace gamhal::cuda {
namespace {

/// What cuBLAS asks for on Hopper. With a workspace of its own, a handle allocates nothing and repeats its bits.
constexpr Index blas_workspace_bytes = Index{32} << 20;

constexpr std::size_t mapped_cache_bytes = std::size_t{64} << 10;

constexpr int lowest_compute_capability = 80;

Result<cudaDeviceProp> properties_of(int ordinal) {
  cudaDeviceProp properties{};
  GAMHAL_TRY(checked(cudaGetDeviceProperties(&properties, ordinal), "cudaGetDeviceProperties"));
  return properties;
}

DeviceInfo summarize(int ordinal, const cudaDeviceProp& properties) {
  return {properties.name, ordinal, properties.major * 10 + properties.minor, properties.totalGlobalMem};
}

}  // namespace

Result<DeviceInfo> describe_gpu(int ordinal) {
  GAMHAL_TRY(const auto properties, properties_of(ordinal));
  return summarize(ordinal, properties);
}

Result<std::shared_ptr<Context>> Context::create(const CudaOptions& options) {
  auto context = std::make_shared<Context>(options.ordinal);
  GAMHAL_TRY(const auto scope, context->enter());

  GAMHAL_TRY(const auto properties, properties_of(options.ordinal));
  context->info_ = summarize(options.ordinal, properties);
  if (context->info_.compute_capability < lowest_compute_capability) {
    return Error{.code = Errc::device_unavailable,
                 .detail = context->info_.name + " has a compute capability below 8.0"};
  }
  GpuProperties gpu{context->info_.compute_capability, properties.multiProcessorCount,
                    properties.sharedMemPerBlockOptin};
  GAMHAL_TRY(checked(
      cudaDeviceGetAttribute(&gpu.fp32_to_fp64_rate, cudaDevAttrSingleToDoublePrecisionPerfRatio, options.ordinal),
      "cudaDeviceGetAttribute"));
  context->gpu_ = traits_of(gpu, options.kernels);
  context->device_pool_ = std::make_shared<MemoryPool>(MemoryPool::Kind::device, options.ordinal,
                                                       options.cache_bytes.value_or(properties.totalGlobalMem / 4));
  context->mapped_pool_ = std::make_shared<MemoryPool>(MemoryPool::Kind::pinned, options.ordinal, mapped_cache_bytes);

  if (options.stream) {
    context->stream_ = *options.stream;
  } else {
    GAMHAL_TRY(checked(cudaStreamCreateWithFlags(&context->stream_, cudaStreamNonBlocking), "cudaStreamCreate"));
    context->owns_stream_ = true;
  }
  return context;
}

Context::~Context() {
  release_on(ordinal_, [&] {
    if (solver_ != nullptr) cusolverDnDestroy(solver_);
    if (blas_ != nullptr) cublasDestroy(blas_);
    if (owns_stream_) cudaStreamDestroy(stream_);
  });
  if (device_pool_) device_pool_->close();
}

Result<cublasHandle_t> Context::blas() {
  if (blas_ != nullptr) return blas_;
  GAMHAL_TRY(blas_workspace_, allocate<std::byte>(blas_workspace_bytes));
  cublasHandle_t handle = nullptr;
  GAMHAL_TRY(checked(cublasCreate(&handle), "cublasCreate"));
  std::unique_ptr<cublasContext, decltype(&cublasDestroy)> owner(handle, cublasDestroy);
  // In this order, since setting the stream discards the workspace.
  GAMHAL_TRY(checked(cublasSetStream(handle, stream_), "cublasSetStream"));
  GAMHAL_TRY(checked(cublasSetWorkspace(handle, blas_workspace_.get(), blas_workspace_bytes), "cublasSetWorkspace"));
  GAMHAL_TRY(checked(cublasSetMathMode(handle, CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION), "cublasSetMathMode"));
  return blas_ = owner.release();
}

Result<cusolverDnHandle_t> Context::solver() {
  if (solver_ != nullptr) return solver_;
  cusolverDnHandle_t handle = nullptr;
  GAMHAL_TRY(checked(cusolverDnCreate(&handle), "cusolverDnCreate"));
  std::unique_ptr<cusolverDnContext, decltype(&cusolverDnDestroy)> owner(handle, cusolverDnDestroy);
  GAMHAL_TRY(checked(cusolverDnSetStream(handle, stream_), "cusolverDnSetStream"));
  return solver_ = owner.release();
}

Result<const SideStream*> Context::side_stream() {
  if (!side_) {
    GAMHAL_TRY(side_, SideStream::create(ordinal_));
  }
  return &*side_;
}

Result<> Context::check_not_capturing() const {
  cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
  GAMHAL_TRY(checked(cudaStreamIsCapturing(stream_, &status), "cudaStreamIsCapturing"));
  if (status != cudaStreamCaptureStatusNone) return hal::invalid("this call cannot be captured in a CUDA graph");
  return ok();
}

Result<> Context::synchronize() const {
  GAMHAL_TRY(check_not_capturing());
  return checked(cudaStreamSynchronize(stream_), "cudaStreamSynchronize");
}

}  // namespace gamhal::cuda
