// Loads from shared memory that are issued in the order in which they are written.
#pragma once

#include "cuda/primitives/pack.cuh"
#include "cuda/primitives/ptx/memory.cuh"

namespace gamhal::cuda::ptx {

__device__ __forceinline__ Pack<double> load_in_order(const Pack<double>* shared) {
  Pack<double> pack;
  asm volatile("ld.volatile.shared.v2.f64 {%0, %1}, [%2];"
               : "=d"(pack.v[0]), "=d"(pack.v[1])
               : "r"(shared_address_of(shared))
               : "memory");
  return pack;
}

__device__ __forceinline__ Pack<float> load_in_order(const Pack<float>* shared) {
  Pack<float> pack;
  asm volatile("ld.volatile.shared.v4.f32 {%0, %1, %2, %3}, [%4];"
               : "=f"(pack.v[0]), "=f"(pack.v[1]), "=f"(pack.v[2]), "=f"(pack.v[3])
               : "r"(shared_address_of(shared))
               : "memory");
  return pack;
}

}  // namespace gamhal::cuda::ptx
