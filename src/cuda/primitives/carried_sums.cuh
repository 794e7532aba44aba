// Long sums on fp64 tensor cores, for kernels that have no registers left for a LongSum.
//
// Now and then the leading 32 bits of each total move to shared memory. That is exact, and the register goes on with
// what is left, so it rounds later terms as finely as the first.
#pragma once

#include "cuda/primitives/pack.cuh"
#include "cuda/primitives/warp.cuh"

namespace gamhal::cuda {

/// In shared memory, for the block's first `Threads` threads. Each uses only its own part: `Fragments` of four sums.
/// With one thread, it is a local variable instead.
template <int Fragments, int Threads>
class CarriedSums {
 public:
  __device__ __forceinline__ void clear() {
#pragma unroll
    for (auto& fragment : tops_) fragment[place()] = {};
  }

  __device__ __forceinline__ void carry(int fragment, double (&sums)[4]) {
    Pack<int> tops = tops_[fragment][place()];
#pragma unroll
    for (int e = 0; e < 4; ++e) {
      const double before = __hiloint2double(tops.v[e], 0);
      tops.v[e] = __double2hiint(before + sums[e]);
      sums[e] += before - __hiloint2double(tops.v[e], 0);
    }
    tops_[fragment][place()] = tops;
  }

  /// Makes the sums whole again.
  __device__ __forceinline__ void finish(int fragment, double (&sums)[4]) const {
    const Pack<int> tops = tops_[fragment][place()];
#pragma unroll
    for (int e = 0; e < 4; ++e) sums[e] += __hiloint2double(tops.v[e], 0);
  }

 private:
  static __device__ int place() { return Threads == 1 ? 0 : thread_id(); }

  Pack<int> tops_[Fragments][Threads];
};

}  // namespace gamhal::cuda
