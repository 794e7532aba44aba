// Stands in for the header of this name in src.
#pragma once

#include "cuda/primitives/pack.cuh"

namespace gamhal::cuda::ptx {

template <class T>
Pack<T> load_in_order(const Pack<T>* shared) {
  return *shared;
}

}  // namespace gamhal::cuda::ptx
