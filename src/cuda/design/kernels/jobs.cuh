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

/// `indices[places[k]]` for each k, with the loads in flight together.
template <int Count>
__device__ __forceinline__ void look_up_each(Indices indices, const int (&places)[Count], int (&found)[Count]) {
  if (indices.bytes == 2) {
#pragma unroll
    for (int k = 0; k < Count; ++k) found[k] = __ldg(static_cast<const std::uint16_t*>(indices.data) + places[k]);
  } else if (indices.bytes == 4) {
#pragma unroll
    for (int k = 0; k < Count; ++k) found[k] = __ldg(static_cast<const int*>(indices.data) + places[k]);
  } else {
#pragma unroll
    for (int k = 0; k < Count; ++k) found[k] = places[k];
  }
}

}  // namespace gamhal::cuda::design
