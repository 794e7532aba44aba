// The largest of a warp's values, in one instruction.
#pragma once

namespace gamhal::cuda::ptx {

__device__ __forceinline__ unsigned warp_max(unsigned value) { return __reduce_max_sync(0xffffffffU, value); }

}  // namespace gamhal::cuda::ptx
