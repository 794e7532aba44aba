#include "cuda/runtime/context.hpp"

#include "cuda/primitives/copy.hpp"
#include "cuda/primitives/profile.hpp"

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

/// For the current GPU.
Result<GpuProperties> measure(const DeviceInfo& info, const cudaDeviceProp& properties) {
  const auto attribute = [&](cudaDeviceAttr which) -> Result<int> {
    int value = 0;
    GAMHAL_TRY(checked(cudaDeviceGetAttribute(&value, which, info.ordinal), "cudaDeviceGetAttribute"));
    return value;
  };
  GpuProperties gpu{info.compute_capability, properties.multiProcessorCount, properties.sharedMemPerBlockOptin};
  GAMHAL_TRY(gpu.fp32_to_fp64_rate, attribute(cudaDevAttrSingleToDoublePrecisionPerfRatio));
  const cudaError_t status = find_code_capability(gpu.code_capability);
  if (status == cudaErrorNoKernelImageForDevice || status == cudaErrorInvalidDeviceFunction) {
    cudaGetLastError();
    return Error{.code = Errc::device_unavailable,
                 .detail = "this build has no code for " + info.name + "; add " +
                           std::to_string(info.compute_capability) + " to the option gpu_archs"};
  }
  GAMHAL_TRY(checked(status, "loading the kernels"));
  if (chosen_profile() != nullptr) {
    gpu = limited_to(*chosen_profile(), gpu);
  } else if (!profile_variable().empty()) {
    std::string known;
    for (const Profile& profile : profiles) (known += known.empty() ? "" : ", ") += profile.name;
    return hal::invalid("GAMHAL_PROFILE is none of " + known);
  }
  if (traits_of(gpu).fast_fp64) return gpu;
  GAMHAL_TRY(const int kilohertz, attribute(cudaDevAttrClockRate));
  GAMHAL_TRY(const int memory_kilohertz, attribute(cudaDevAttrMemoryClockRate));
  GAMHAL_TRY(const int bus_bits, attribute(cudaDevAttrGlobalMemoryBusWidth));
  gpu.cycles_per_second = 1e3 * kilohertz;
  gpu.bytes_per_second = 2e3 * memory_kilohertz * bus_bits / 8;
  return gpu;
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
  GAMHAL_TRY(const GpuProperties gpu, measure(context->info_, properties));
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

void Context::add_route(KernelFamily family, KernelRoute route) {
  const auto k = static_cast<std::size_t>(family);
  gpu_.own_kernels.at(k) = route.kernels == Kernels::tuned;
  info_.routes.resize(k);
  info_.routes.push_back(std::move(route));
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
