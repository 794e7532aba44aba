// The CUDA runtime, for one device on which every call has finished when it returns.
#include <cuda_runtime.h>

#include <algorithm>
#include <chrono>
#include <cstring>
#include <map>
#include <memory>
#include <mutex>
#include <string_view>
#include <utility>

#include "emulator/block.hpp"
#include "memory.hpp"

namespace {

using emulator::GuardedMemory;
using Clock = std::chrono::steady_clock;

constexpr std::size_t device_bytes = std::size_t{4} << 30;
constexpr std::size_t default_shared_bytes = std::size_t{48} << 10;
constexpr int threads_per_multiprocessor = 2048;

struct Allocation {
  std::size_t bytes;
  cudaMemoryType type;
  std::unique_ptr<GuardedMemory> memory;  ///< Null for the caller's own memory, registered.
};

struct State {
  std::mutex mutex;
  std::map<const std::byte*, Allocation> allocations;
  std::size_t used_bytes = 0;
  std::map<const void*, std::size_t> shared_limits;
  std::map<const void*, std::shared_ptr<void>> streams_and_events;
};

/// Never destroyed, since a static Device may free its memory late.
State& state() {
  static auto* const only = new State;
  return *only;
}

cudaError_t& last_error() {
  static thread_local cudaError_t error = cudaSuccess;
  return error;
}
cudaError_t failure(cudaError_t error) { return last_error() = error; }

/// The kind of memory at `address`, and how many bytes of its allocation are left from there.
std::pair<cudaMemoryType, std::size_t> locate(const void* address) {
  const std::lock_guard lock(state().mutex);
  const auto* const byte = static_cast<const std::byte*>(address);
  auto found = state().allocations.upper_bound(byte);
  if (found != state().allocations.begin()) {
    --found;
    const auto offset = static_cast<std::size_t>(byte - found->first);
    if (offset < found->second.bytes) return {found->second.type, found->second.bytes - offset};
  }
  return {cudaMemoryTypeUnregistered, 0};
}

bool accessible(const void* address, std::size_t bytes, bool by_device) {
  const auto [type, left] = locate(address);
  return type == cudaMemoryTypeUnregistered ? !by_device : bytes <= left;
}

cudaError_t allocate(void** out, std::size_t bytes, cudaMemoryType type) {
  const std::lock_guard lock(state().mutex);
  *out = nullptr;
  if (bytes == 0) return cudaSuccess;
  if (bytes > device_bytes - state().used_bytes) return failure(cudaErrorMemoryAllocation);
  auto memory = std::make_unique<GuardedMemory>(bytes, 256);
  std::byte* const data = memory->data();
  state().allocations.emplace(data, Allocation{bytes, type, std::move(memory)});
  if (type == cudaMemoryTypeDevice) state().used_bytes += bytes;
  *out = data;
  return cudaSuccess;
}

cudaError_t release(void* address, cudaMemoryType type) {
  if (address == nullptr) return cudaSuccess;
  const std::lock_guard lock(state().mutex);
  const auto found = state().allocations.find(static_cast<std::byte*>(address));
  if (found == state().allocations.end() || found->second.type != type) return failure(cudaErrorInvalidValue);
  if (found->second.memory && !found->second.memory->red_zones_intact()) emulator::fail("a write beside an allocation");
  if (type == cudaMemoryTypeDevice) state().used_bytes -= found->second.bytes;
  state().allocations.erase(found);
  return cudaSuccess;
}

template <class T>
cudaError_t give(T* out, std::type_identity_t<T> value) {
  *out = value;
  return cudaSuccess;
}

template <class T>
cudaError_t create(T** out) {
  const auto made = std::make_shared<T>();
  const std::lock_guard lock(state().mutex);
  state().streams_and_events.emplace(made.get(), made);
  return give(out, made.get());
}

cudaError_t destroy(const void* handle) {
  const std::lock_guard lock(state().mutex);
  if (state().streams_and_events.erase(handle) == 0) emulator::fail("destroying a stream or an event that has ended");
  return cudaSuccess;
}

cudaDeviceProp properties() {
  cudaDeviceProp device{};
  std::ranges::copy(std::string_view("CPU emulator"), std::begin(device.name));
  device.major = 9;
  device.multiProcessorCount = 132;
  device.totalGlobalMem = device_bytes;
  device.l2CacheSize = 50 << 20;
  device.warpSize = emulator::lanes;
  device.maxThreadsPerBlock = emulator::max_threads;
  device.maxThreadsPerMultiProcessor = threads_per_multiprocessor;
  device.sharedMemPerBlock = default_shared_bytes;
  device.sharedMemPerBlockOptin = emulator::max_shared_bytes;
  device.sharedMemPerMultiprocessor = emulator::max_shared_bytes + 1024;
  device.canMapHostMemory = device.unifiedAddressing = 1;
  return device;
}

}  // namespace

namespace emulator {

bool has_fault(std::string_view name) {
  static const char* const chosen = std::getenv("GAMHAL_EMULATOR_FAULT");
  return chosen != nullptr && chosen == name;
}

void reset_runtime() {
  const std::lock_guard lock(state().mutex);
  state().allocations.clear();
  state().used_bytes = 0;
  state().shared_limits.clear();
  state().streams_and_events.clear();
}

cudaError_t launch_grid(const cudaLaunchConfig_t& config, const void* kernel, const std::function<void()>& body) {
  const auto within = [](std::size_t value, std::size_t most) { return value >= 1 && value <= most; };
  const dim3 block = config.blockDim;
  const dim3 grid = config.gridDim;
  if (!within(std::size_t{block.x} * block.y * block.z, max_threads) || !within(grid.x, INT32_MAX) ||
      !within(grid.y, UINT16_MAX) || !within(grid.z, UINT16_MAX)) {
    return failure(cudaErrorInvalidConfiguration);
  }
  {
    const std::lock_guard lock(state().mutex);
    const std::size_t limit = state().shared_limits.try_emplace(kernel, default_shared_bytes).first->second;
    if (config.dynamicSmemBytes > limit) return failure(cudaErrorInvalidValue);
  }
  const cudaError_t kept = last_error();  // Running a grid poisons this library's thread-local memory.
  run_grid(config, body);
  last_error() = kept;
  return cudaSuccess;
}

}  // namespace emulator

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name, readability-named-parameter)

// Devices and errors.

cudaError_t cudaGetDeviceCount(int* count) { return give(count, 1); }
cudaError_t cudaGetDevice(int* ordinal) { return give(ordinal, 0); }
cudaError_t cudaDriverGetVersion(int* version) { return give(version, CUDART_VERSION); }
cudaError_t cudaDeviceSynchronize() { return cudaSuccess; }
cudaError_t cudaGetLastError() { return std::exchange(last_error(), cudaSuccess); }
cudaError_t cudaPeekAtLastError() { return last_error(); }

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* out, int ordinal) {
  return ordinal == 0 ? give(out, properties()) : failure(cudaErrorInvalidDevice);
}

cudaError_t cudaDeviceGetAttribute(int* out, cudaDeviceAttr attribute, int ordinal) {
  const cudaDeviceProp device = properties();
  const std::map<cudaDeviceAttr, int> known{
      {cudaDevAttrComputeCapabilityMajor, device.major},
      {cudaDevAttrComputeCapabilityMinor, device.minor},
      {cudaDevAttrMultiProcessorCount, device.multiProcessorCount},
      {cudaDevAttrMaxSharedMemoryPerBlockOptin, static_cast<int>(device.sharedMemPerBlockOptin)},
      {cudaDevAttrSingleToDoublePrecisionPerfRatio, 2},
      {cudaDevAttrClockRate, 1'980'000},
      {cudaDevAttrMemoryClockRate, 2'619'000},
      {cudaDevAttrGlobalMemoryBusWidth, 5120},
      {cudaDevAttrMaxPitch, INT32_MAX},
      {cudaDevAttrPageableMemoryAccess, 0}};
  if (ordinal != 0) return failure(cudaErrorInvalidDevice);
  return known.contains(attribute) ? give(out, known.at(attribute)) : failure(cudaErrorNotSupported);
}

// Kernels.

// Static shared memory is thread-local here, and is not counted.
cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* out, const void*) {
  if (emulator::has_fault("code")) return failure(cudaErrorNoKernelImageForDevice);
  cudaFuncAttributes attributes{};
  attributes.ptxVersion = attributes.binaryVersion = 90;
  return give(out, attributes);
}

cudaError_t cudaFuncSetAttribute(const void* kernel, cudaFuncAttribute attribute, int value) {
  if (attribute != cudaFuncAttributeMaxDynamicSharedMemorySize) return cudaSuccess;
  if (std::cmp_greater(value, emulator::max_shared_bytes) || emulator::has_fault("shared"))
    return failure(cudaErrorInvalidValue);
  const std::lock_guard lock(state().mutex);
  return give(&state().shared_limits[kernel], static_cast<std::size_t>(value));
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int* blocks, const void*, int threads,
                                                                   std::size_t shared_bytes, unsigned) {
  const auto by_memory = static_cast<int>(properties().sharedMemPerMultiprocessor / (shared_bytes + 1024));
  return give(blocks, std::min({32, threads_per_multiprocessor / threads, by_memory}));
}

// Memory.

cudaError_t cudaMalloc(void** out, std::size_t bytes) { return allocate(out, bytes, cudaMemoryTypeDevice); }
cudaError_t cudaMallocHost(void** out, std::size_t bytes) { return allocate(out, bytes, cudaMemoryTypeHost); }
cudaError_t cudaHostAlloc(void** out, std::size_t bytes, unsigned) { return cudaMallocHost(out, bytes); }
cudaError_t cudaFree(void* address) { return release(address, cudaMemoryTypeDevice); }
cudaError_t cudaFreeHost(void* address) { return release(address, cudaMemoryTypeHost); }
cudaError_t cudaHostUnregister(void* address) { return release(address, cudaMemoryTypeHost); }
cudaError_t cudaHostGetDevicePointer(void** out, void* address, unsigned) { return give(out, address); }

cudaError_t cudaHostRegister(void* address, std::size_t bytes, unsigned) {
  const std::lock_guard lock(state().mutex);
  state().allocations.emplace(static_cast<std::byte*>(address), Allocation{bytes, cudaMemoryTypeHost, nullptr});
  return cudaSuccess;
}

cudaError_t cudaMemGetInfo(std::size_t* free, std::size_t* total) {
  const std::lock_guard lock(state().mutex);
  *free = device_bytes - state().used_bytes;
  return give(total, device_bytes);
}

cudaError_t cudaPointerGetAttributes(cudaPointerAttributes* out, const void* address) {
  void* const same = const_cast<void*>(address);  // NOLINT(cppcoreguidelines-pro-type-const-cast): as CUDA does.
  *out = {};
  out->type = locate(address).first;
  out->device = out->type == cudaMemoryTypeUnregistered ? cudaInvalidDeviceId : 0;
  out->devicePointer = out->type == cudaMemoryTypeUnregistered ? nullptr : same;
  out->hostPointer = out->type == cudaMemoryTypeDevice ? nullptr : same;
  return cudaSuccess;
}

cudaError_t cudaMemcpy2DAsync(void* target, std::size_t target_pitch, const void* source, std::size_t source_pitch,
                              std::size_t width, std::size_t height, cudaMemcpyKind kind, cudaStream_t) {
  if (width == 0 || height == 0) return cudaSuccess;
  if (width > std::min(target_pitch, source_pitch)) return failure(cudaErrorInvalidPitchValue);
  const bool within_device = kind == cudaMemcpyDeviceToDevice;
  if (!accessible(target, (height - 1) * target_pitch + width, within_device || kind == cudaMemcpyHostToDevice) ||
      !accessible(source, (height - 1) * source_pitch + width, within_device || kind == cudaMemcpyDeviceToHost)) {
    return failure(cudaErrorInvalidValue);
  }
  for (std::size_t row = 0; row < height; ++row) {
    std::memmove(static_cast<char*>(target) + row * target_pitch, static_cast<const char*>(source) + row * source_pitch,
                 width);
  }
  return cudaSuccess;
}

cudaError_t cudaMemcpyAsync(void* target, const void* source, std::size_t bytes, cudaMemcpyKind kind, cudaStream_t) {
  return cudaMemcpy2DAsync(target, bytes, source, bytes, bytes, 1, kind, nullptr);
}

cudaError_t cudaMemcpy(void* target, const void* source, std::size_t bytes, cudaMemcpyKind kind) {
  return cudaMemcpyAsync(target, source, bytes, kind, nullptr);
}

cudaError_t cudaMemset2DAsync(void* target, std::size_t pitch, int byte, std::size_t width, std::size_t height,
                              cudaStream_t) {
  if (width == 0 || height == 0) return cudaSuccess;
  if (width > pitch || !accessible(target, (height - 1) * pitch + width, true)) return failure(cudaErrorInvalidValue);
  for (std::size_t row = 0; row < height; ++row) std::memset(static_cast<char*>(target) + row * pitch, byte, width);
  return cudaSuccess;
}

cudaError_t cudaMemsetAsync(void* target, int byte, std::size_t bytes, cudaStream_t) {
  return cudaMemset2DAsync(target, bytes, byte, bytes, 1, nullptr);
}

cudaError_t cudaMemset(void* target, int byte, std::size_t bytes) { return cudaMemsetAsync(target, byte, bytes); }

// Streams and events.

struct CUstream_st {};
struct CUevent_st {
  Clock::time_point time;
};

cudaError_t cudaStreamCreate(cudaStream_t* stream) { return create(stream); }
cudaError_t cudaEventCreate(cudaEvent_t* event) { return create(event); }
cudaError_t cudaStreamDestroy(cudaStream_t stream) { return destroy(stream); }
cudaError_t cudaEventDestroy(cudaEvent_t event) { return destroy(event); }

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned) { return cudaStreamCreate(stream); }
cudaError_t cudaStreamCreateWithPriority(cudaStream_t* stream, unsigned, int) { return cudaStreamCreate(stream); }
cudaError_t cudaStreamGetDevice(cudaStream_t, int* ordinal) { return give(ordinal, 0); }
cudaError_t cudaStreamSynchronize(cudaStream_t) { return cudaSuccess; }
cudaError_t cudaStreamQuery(cudaStream_t) { return cudaSuccess; }
cudaError_t cudaStreamWaitEvent(cudaStream_t, cudaEvent_t, unsigned) { return cudaSuccess; }
cudaError_t cudaStreamBeginCapture(cudaStream_t, cudaStreamCaptureMode) { return failure(cudaErrorNotSupported); }

cudaError_t cudaDeviceGetStreamPriorityRange(int* least, int* greatest) {
  if (least != nullptr) *least = 0;
  if (greatest != nullptr) *greatest = -1;
  return cudaSuccess;
}

cudaError_t cudaStreamIsCapturing(cudaStream_t, cudaStreamCaptureStatus* status) {
  return give(status, cudaStreamCaptureStatusNone);
}

cudaError_t cudaThreadExchangeStreamCaptureMode(cudaStreamCaptureMode*) { return cudaSuccess; }

cudaError_t cudaLaunchHostFunc(cudaStream_t, cudaHostFn_t function, void* data) {
  function(data);
  return cudaSuccess;
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned) { return cudaEventCreate(event); }
cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t) { return give(&event->time, Clock::now()); }
cudaError_t cudaEventSynchronize(cudaEvent_t) { return cudaSuccess; }
cudaError_t cudaEventQuery(cudaEvent_t) { return cudaSuccess; }

cudaError_t cudaEventElapsedTime(float* ms, cudaEvent_t start, cudaEvent_t stop) {
  return give(ms, std::chrono::duration<float, std::milli>(stop->time - start->time).count());
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name, readability-named-parameter)
