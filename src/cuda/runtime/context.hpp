// The CUDA resources of one Device, shared by its engines: the stream, the library handles and the memory pools.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>

#include "cuda/runtime/device_scope.hpp"
#include "cuda/runtime/errors.hpp"
#include "cuda/runtime/gpu_traits.hpp"
#include "cuda/runtime/memory_pool.hpp"
#include "cuda/runtime/side_stream.hpp"

struct cublasContext;
struct cusolverDnContext;

namespace gamhal::cuda {

/// An array in pooled memory.
template <class T>
using Buffer = std::shared_ptr<T>;

Result<DeviceInfo> describe_gpu(int ordinal);

/// Except for `enter` and the accessors, every call needs the scope that `enter` gives.
class Context {
 public:
  static Result<std::shared_ptr<Context>> create(const CudaOptions& options);
  explicit Context(const PrimaryContext& primary) : primary_(primary) {}
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;
  Context(Context&&) = delete;
  Context& operator=(Context&&) = delete;
  ~Context();

  [[nodiscard]] Result<DeviceScope> enter() const { return DeviceScope::enter(primary_); }

  [[nodiscard]] const PrimaryContext& primary() const noexcept { return primary_; }
  [[nodiscard]] const DeviceInfo& info() const noexcept { return info_; }
  [[nodiscard]] cudaStream_t stream() const noexcept { return stream_; }
  [[nodiscard]] const GpuTraits& gpu() const noexcept { return gpu_; }
  [[nodiscard]] MemoryPool& device_pool() const noexcept { return *device_pool_; }

  /// Before any engine is made. Families come in order.
  void add_route(KernelFamily family, KernelRoute route);

  /// Each opens its library and makes its handle on first use, which is slow and allocates, but may be done during a
  /// capture. An engine that is sure to need one asks for it when it is made. vendor.hpp makes the calls.
  Result<cublasContext*> blas();
  Result<cusolverDnContext*> solver();
  Result<const SideStream*> side_stream();

  /// Uninitialized device memory.
  template <class T>
  Result<Buffer<T>> allocate(Index count) {
    return typed<T>(*device_pool_, count);
  }
  /// A little uninitialized host memory that kernels can use at the same address.
  template <class T>
  Result<Buffer<T>> allocate_mapped(Index count) {
    return typed<T>(*mapped_pool_, count);
  }

  /// A few bytes of device memory that are zero for all work queued from now on, without the cost of a memset.
  template <class T>
  Result<Buffer<T>> allocate_zeroed() {
    static_assert(sizeof(T) <= zeroed_bytes);
    GAMHAL_TRY(auto memory, take_zeroed());
    return std::static_pointer_cast<T>(std::move(memory));
  }
  /// Frees the device memory that is not in use.
  void release_workspace() noexcept;

  /// Queues a memset.
  template <class T>
  Result<> fill_bytes(T* data, Index count, int byte = 0) const {
    return checked(cudaMemsetAsync(data, byte, static_cast<std::size_t>(count) * sizeof(T), stream_),
                   "cudaMemsetAsync");
  }

  /// Fails, and leaves the capture alone, if the stream is being captured into a graph.
  [[nodiscard]] Result<> check_not_capturing() const;
  [[nodiscard]] Result<> synchronize() const;

 private:
  static constexpr Index zeroed_bytes = 16;

  Result<std::shared_ptr<void>> take_zeroed();
  template <class T>
  static Result<Buffer<T>> typed(MemoryPool& pool, Index count) {
    GAMHAL_TRY(auto memory, pool.allocate(static_cast<std::size_t>(count) * sizeof(T)));
    return std::static_pointer_cast<T>(std::move(memory));
  }

  PrimaryContext primary_;
  DeviceInfo info_;
  GpuTraits gpu_;
  cudaStream_t stream_ = nullptr;
  bool owns_stream_ = false;
  std::shared_ptr<MemoryPool> device_pool_;
  std::shared_ptr<MemoryPool> mapped_pool_;
  Buffer<std::byte> zeroed_;
  Index zeroed_left_ = 0;
  Buffer<std::byte> blas_workspace_;
  std::shared_ptr<cublasContext> blas_;
  std::shared_ptr<cusolverDnContext> solver_;
  std::optional<SideStream> side_;
};

}  // namespace gamhal::cuda
