#include "support/cuda_tools.hpp"

#include <chrono>
#include <stdexcept>
#include <string>
#include <thread>

#include "cuda/primitives/driver.hpp"
#include "support/context_tools.hpp"
#include "support/harness.hpp"

namespace gamhal::test {
namespace {

void must(cudaError_t status, const char* call) {
  if (status != cudaSuccess) throw std::runtime_error(std::string(call) + ": " + cudaGetErrorString(status));
}

/// The driver and the runtime number their errors alike.
template <class... Arguments>
void call_driver(const char* name, Arguments... arguments) {
  must(static_cast<cudaError_t>(cuda::driver_function<CUresult(Arguments...)>(name)(arguments...)), name);
}

}  // namespace

std::shared_ptr<CUstream_st> make_stream() {
  cudaStream_t stream = nullptr;
  must(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "cudaStreamCreateWithFlags");
  return {stream, cudaStreamDestroy};
}

void queue_delay(CUstream_st* stream, int milliseconds) {
  const auto sleep_briefly = [](void*) { std::this_thread::sleep_for(std::chrono::milliseconds(1)); };
  for (int i = 0; i < milliseconds; ++i) must(cudaLaunchHostFunc(stream, sleep_briefly, nullptr), "cudaLaunchHostFunc");
}

void queue_copy(CUstream_st* stream, void* target, const void* source, std::size_t bytes) {
  must(cudaMemcpyAsync(target, source, bytes, cudaMemcpyDeviceToDevice, stream), "cudaMemcpyAsync");
}

void queue_fill(CUstream_st* stream, void* target, unsigned char byte, std::size_t bytes) {
  must(cudaMemsetAsync(target, byte, bytes, stream), "cudaMemsetAsync");
}

std::function<void()> capture(CUstream_st* stream, const std::function<void()>& work) {
  if (on_emulator()) skip("the emulator has no graphs");
  must(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal), "cudaStreamBeginCapture");
  std::exception_ptr failure;
  try {
    work();
  } catch (...) {
    failure = std::current_exception();
  }
  cudaGraph_t graph = nullptr;
  const cudaError_t ended = cudaStreamEndCapture(stream, &graph);
  const std::shared_ptr<CUgraph_st> owned_graph(graph, [](cudaGraph_t made) {
    if (made != nullptr) cudaGraphDestroy(made);
  });
  if (ended != cudaSuccess) cudaGetLastError();
  if (failure) std::rethrow_exception(failure);
  must(ended, "cudaStreamEndCapture");

  cudaGraphExec_t executable = nullptr;
  must(cudaGraphInstantiateWithFlags(&executable, graph, 0), "cudaGraphInstantiateWithFlags");
  return [stream, owned = std::shared_ptr<CUgraphExec_st>(executable, cudaGraphExecDestroy)] {
    must(cudaGraphLaunch(owned.get(), stream), "cudaGraphLaunch");
  };
}

std::shared_ptr<void> allocate_pinned(std::size_t bytes) {
  void* memory = nullptr;
  must(cudaHostAlloc(&memory, bytes, cudaHostAllocDefault), "cudaHostAlloc");
  return {memory, cudaFreeHost};
}

std::size_t free_device_bytes() {
  std::size_t available = 0;
  std::size_t total = 0;
  must(cudaMemGetInfo(&available, &total), "cudaMemGetInfo");
  return available;
}

int current_ordinal() {
  int ordinal = 0;
  must(cudaGetDevice(&ordinal), "cudaGetDevice");
  return ordinal;
}

CUctx_st* current_context() {
  CUcontext context = nullptr;
  call_driver("cuCtxGetCurrent", &context);
  return context;
}

std::shared_ptr<CUctx_st> make_own_context() {
  CUcontext context = nullptr;
  call_driver("cuCtxCreate", &context, static_cast<CUexecAffinityParam*>(nullptr), 0, 0U, CUdevice{0});
  return {context, [](CUcontext ended) { call_driver("cuCtxDestroy", ended); }};
}

void reset_gpu() {
  must(cudaSetDevice(0), "cudaSetDevice");  // A runtime resets only a GPU that it has used.
  must(cudaDeviceReset(), "cudaDeviceReset");
}

std::shared_ptr<CUstream_st> make_blocking_stream() {
  cudaStream_t stream = nullptr;
  must(cudaStreamCreate(&stream), "cudaStreamCreate");
  return {stream, cudaStreamDestroy};
}

CUstream_st* per_thread_stream() { return cudaStreamPerThread; }

}  // namespace gamhal::test
