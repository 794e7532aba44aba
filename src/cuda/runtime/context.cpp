#include "cuda/runtime/context.hpp"

namespace gamhal::cuda {
namespace {

constexpr std::size_t mapped_cache_bytes = std::size_t{64} << 10;

/// One memset clears this many small pieces of memory.
constexpr Index zeroed_pieces = 64;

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
  GAMHAL_TRY(const auto primary, PrimaryContext::open(options.ordinal));
  auto context = std::make_shared<Context>(primary);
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
  context->device_pool_ = std::make_shared<MemoryPool>(MemoryPool::Kind::device, primary,
                                                       options.cache_bytes.value_or(properties.totalGlobalMem / 4));
  context->mapped_pool_ = std::make_shared<MemoryPool>(MemoryPool::Kind::pinned, primary, mapped_cache_bytes);

  if (options.stream) {
    context->stream_ = *options.stream;
  } else {
    GAMHAL_TRY(checked(cudaStreamCreateWithFlags(&context->stream_, cudaStreamNonBlocking), "cudaStreamCreate"));
    context->owns_stream_ = true;
  }
  return context;
}

Context::~Context() {
  if (owns_stream_) release_on(primary_, [&] { cudaStreamDestroy(stream_); });
  // Freeing waits for the queued work, so the libraries' handles are idle by the time they go to another Device.
  blas_workspace_.reset();
  if (device_pool_) device_pool_->close();
}

Result<std::shared_ptr<void>> Context::take_zeroed() {
  if (zeroed_left_ == 0) {
    zeroed_.reset();
    GAMHAL_TRY(zeroed_, allocate<std::byte>(zeroed_pieces * zeroed_bytes));
    GAMHAL_TRY(fill_bytes(zeroed_.get(), zeroed_pieces * zeroed_bytes));
    zeroed_left_ = zeroed_pieces;
  }
  --zeroed_left_;
  return std::shared_ptr<void>(zeroed_, zeroed_.get() + zeroed_left_ * zeroed_bytes);
}

void Context::release_workspace() noexcept {
  zeroed_.reset();
  zeroed_left_ = 0;
  device_pool_->trim(0);
}

Result<const SideStream*> Context::side_stream() {
  if (!side_) {
    GAMHAL_TRY(side_, SideStream::create(primary_));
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
