// A second stream, for work that runs beside the Device's own.
#pragma once

#include <memory>

#include "cuda/runtime/device_scope.hpp"

namespace gamhal::cuda {

/// An event without timing. The GPU must be current.
Result<std::shared_ptr<CUevent_st>> make_event(const PrimaryContext& context);

/// It has the highest priority, so its blocks take the room that others leave. The GPU must be current in every call.
class SideStream {
 public:
  static Result<SideStream> create(const PrimaryContext& context);

  [[nodiscard]] cudaStream_t get() const noexcept { return stream_.get(); }
  /// Later work here waits for what is queued on `main` now.
  [[nodiscard]] Result<> fork_from(cudaStream_t main) const { return order(main, get()); }
  /// Later work on `main` waits for what is queued here now.
  [[nodiscard]] Result<> join(cudaStream_t main) const { return order(get(), main); }

 private:
  [[nodiscard]] Result<> order(cudaStream_t first, cudaStream_t second) const;

  std::shared_ptr<CUstream_st> stream_;
  std::shared_ptr<CUevent_st> event_;
};

}  // namespace gamhal::cuda
