// The device memory that a Design keeps. Its many small arrays from the host travel together.
#pragma once

#include <algorithm>
#include <cstddef>
#include <span>
#include <vector>

#include "cuda/design/kernels/setup.hpp"
#include "cuda/runtime/context.hpp"

namespace gamhal::cuda::design {

class Storage {
 public:
  explicit Storage(Context& context) : context_(&context) {}

  [[nodiscard]] Context& context() const { return *context_; }

  /// Uninitialized.
  template <class T>
  Result<T*> allocate(Index count) {
    GAMHAL_TRY(const auto buffer, context_->allocate<T>(count));
    buffers_.push_back(buffer);
    return buffer.get();
  }

  /// In as few bytes as the levels allow.
  Result<IndexTarget> allocate_indices(Index count, Index levels);

  /// Where the values will be after the next `flush`.
  template <class T>
  Result<const T*> put(const std::vector<T>& values) {
    GAMHAL_TRY(const std::byte* place, put_bytes(std::as_bytes(std::span(values))));
    return reinterpret_cast<const T*>(place);
  }

  /// Copies what has been put, and waits.
  Result<> flush();

 private:
  Result<const std::byte*> put_bytes(std::span<const std::byte> bytes);

  Context* context_;
  std::vector<std::shared_ptr<void>> buffers_;
  std::vector<std::byte> waiting_;
  std::byte* next_ = nullptr;  ///< Where `waiting_` goes.
  std::size_t room_ = 0;       ///< From there on.
};

}  // namespace gamhal::cuda::design
