// Dynamic shared memory for a type that needs more alignment than `ptx::dynamic_shared` promises.
#pragma once

#include <cstddef>

#include "cuda/primitives/ptx/memory.cuh"

namespace gamhal::cuda {

/// What a launch must add to the size of its type.
constexpr std::size_t alignment_slack(unsigned alignment) { return alignment > 128 ? alignment : 0; }

template <class T, unsigned Alignment>
__device__ __forceinline__ T* aligned_shared() {
  auto* bytes = ptx::dynamic_shared<std::byte>();
  if constexpr (alignment_slack(Alignment) > 0) bytes += (0U - ptx::shared_address_of(bytes)) % Alignment;
  return reinterpret_cast<T*>(bytes);
}

}  // namespace gamhal::cuda
