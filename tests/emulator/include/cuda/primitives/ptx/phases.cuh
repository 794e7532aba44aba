// Stands in for the header of this name in src.
#pragma once

#include <cstdint>
#include <cstring>

#include "emulator/block.hpp"

namespace gamhal::cuda::ptx {

class PhaseBarrier {
 public:
  void start(int arrivals) {
    missing_ = expected_ = static_cast<std::int16_t>(arrivals);
    missing_bytes_ = 0;
    parity_ = 0;
  }

  void arrive() {
    if (--missing_ < 0) emulator::fail("more arrivals than a phase expects");
    count_bytes(0);
  }

  void arrive_expecting(int bytes) {
    missing_bytes_ += bytes;
    arrive();
  }

  /// For the other stand-ins: bytes have landed.
  void count_bytes(int bytes) {
    missing_bytes_ -= bytes;
    if (missing_ == 0 && missing_bytes_ < 0) emulator::fail("more bytes arrive than a phase expects");
    if (missing_ == 0 && missing_bytes_ == 0) {
      missing_ = expected_;
      parity_ ^= 1U;
    }
    emulator::note_progress();
  }

  /// The copies land at once, which shows a slot that is overwritten too early.
  void arrive_after_copies() {
    emulator::commit_copies();
    emulator::wait_copies(0);
    arrive();
  }

  static void show_to_bulk_copies() {}
  static void show_global_to_bulk_copies() {}

  void arrive_with_bulk_copy(void* shared, const void* global, int bytes) {
    if ((reinterpret_cast<std::uintptr_t>(shared) | reinterpret_cast<std::uintptr_t>(global) | bytes) % 16 != 0) {
      emulator::fail("a misaligned bulk copy");
    }
    std::memcpy(shared, global, bytes);
    arrive();
  }

  void wait(int parity) const {
    while (static_cast<int>(parity_) == parity) emulator::poll();
  }
  void wait_for_cluster(int parity) const { wait(parity); }

 private:
  std::int16_t missing_;
  std::int16_t expected_;
  std::int32_t missing_bytes_ : 31;
  std::uint32_t parity_ : 1;
};

}  // namespace gamhal::cuda::ptx
