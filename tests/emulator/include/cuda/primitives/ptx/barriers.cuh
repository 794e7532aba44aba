// Stands in for the header of this name in src.
#pragma once

#include "emulator/block.hpp"

namespace gamhal::cuda::ptx {

template <int Barrier>
void arrive_at(int threads) {
  emulator::barrier_arrive(Barrier, threads);
}

template <int Barrier>
void wait_at(int threads) {
  emulator::barrier_wait(Barrier, threads);
}

inline void arrive_at(int barrier, int threads) { emulator::barrier_arrive(barrier, threads); }
inline void wait_at(int barrier, int threads) { emulator::barrier_wait(barrier, threads); }

}  // namespace gamhal::cuda::ptx
