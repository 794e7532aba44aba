// What the two kernels of sweeps.hpp share: starting beside the factorization, and the task that reads its pivots.
#pragma once

#include "cuda/cholesky/kernels/logdet.cuh"
#include "cuda/cholesky/kernels/tiles.hpp"
#include "cuda/primitives/launch.cuh"
#include "cuda/primitives/ptx/streaming.cuh"
#include "cuda/primitives/report.cuh"
#include "cuda/primitives/tile/schedule.cuh"

namespace gamhal::cuda {

inline Launch beside_factorization(Launch shape, const int* factor_flags) {
  if (factor_flags != nullptr) {
    shape.attribute.id = cudaLaunchAttributeProgrammaticStreamSerialization;
    shape.attribute.val.programmaticStreamSerializationAllowed = 1;
  }
  return shape;
}

/// Waits until one of the factorization's counters reaches `least`, and gives its value.
__device__ __forceinline__ int wait_for_factor(const int* counter, int least) {
  return tile::wait_for(counter, least, counter, least);
}

/// By a block, once the factorization has ended: a member's status, and its log-determinant if that is wanted.
template <class T>
__device__ __forceinline__ void read_pivots(DeviceView<const T> lower, int member, DeviceView<double> logdet,
                                            const Reporter& reporter) {
  ptx::wait_for_previous_kernel();
  if (thread_id() == 0) report_failed_factor(reporter, member);
  if (!logdet.empty()) write_logdet(lower.member(member), logdet.address(member, 0));
}

}  // namespace gamhal::cuda
