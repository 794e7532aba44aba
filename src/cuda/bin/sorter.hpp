// The room in which rows are sorted by a key, for `bin` and for making a Design.
#pragma once

#include <span>

#include "cuda/bin/kernels/radix_sort.hpp"
#include "cuda/runtime/context.hpp"

namespace gamhal::cuda {

class Sorter {
 public:
  /// For up to `capacity` pairs.
  static Result<Sorter> create(Context& context, Index capacity);

  /// Where the pairs are put before a sort, and found after it. The spares are free to use between sorts.
  [[nodiscard]] const SortArrays& arrays() const { return arrays_; }
  /// Queues a stable sort of the first pairs, whose keys are at most `largest`.
  Result<> sort(Index count, std::uint64_t largest);
  /// Queues `running_sums` of the first spare values.
  Result<> sum_spare_values(Index count);

 private:
  /// Calls a function of radix_sort.hpp for its size, and then for its work.
  template <class Call>
  Result<> with_room(const Call& call, const char* what);

  Context* context_ = nullptr;
  Buffer<std::uint64_t> keys_;
  Buffer<int> values_;
  SortArrays arrays_{};
  Buffer<std::byte> temporary_;
  std::size_t temporary_bytes_ = 0;
};

/// Copies to the host after the queued work, and waits.
template <class T>
Result<> read_back(const Context& context, const T* source, std::span<T> target) {
  GAMHAL_TRY(
      checked(cudaMemcpyAsync(target.data(), source, target.size_bytes(), cudaMemcpyDeviceToHost, context.stream()),
              "reading from the device"));
  return context.synchronize();
}

}  // namespace gamhal::cuda
