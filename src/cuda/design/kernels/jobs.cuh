// Reading jobs on the device.
#pragma once

#include "cuda/design/kernels/jobs.hpp"

namespace gamhal::cuda::design {

/// The job that an item belongs to.
template <class Job>
__device__ const Job& find_job(const Jobs<Job>& jobs, Index item) {
  int low = 0;
  for (int high = jobs.count; high - low > 1;) {
    const int middle = (low + high) / 2;
    (jobs.data[middle].first_item <= item ? low : high) = middle;
  }
  return jobs.data[low];
}

/// What is read only `Once` is the first to leave the caches.
template <bool Once, class T>
__device__ __forceinline__ T read(const T* source) {
  return Once ? __ldcs(source) : __ldg(source);
}

/// `indices[places[k]]` for each k, with the loads in flight together.
template <bool Once = false, int Count>
__device__ __forceinline__ void look_up_each(Indices indices, const int (&places)[Count], int (&found)[Count]) {
  if (indices.bytes == 2) {
#pragma unroll
    for (int k = 0; k < Count; ++k) found[k] = read<Once>(static_cast<const std::uint16_t*>(indices.data) + places[k]);
  } else if (indices.bytes == 4) {
#pragma unroll
    for (int k = 0; k < Count; ++k) found[k] = read<Once>(static_cast<const int*>(indices.data) + places[k]);
  } else {
#pragma unroll
    for (int k = 0; k < Count; ++k) found[k] = places[k];
  }
}

}  // namespace gamhal::cuda::design
