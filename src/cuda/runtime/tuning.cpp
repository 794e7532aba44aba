// A file of its own, so that the emulator can link another table in its place.
#include "cuda/runtime/tuning.hpp"

namespace gamhal::cuda {

const Tuning& tuning_table() {
  static constexpr Tuning h100;
  return h100;
}

}  // namespace gamhal::cuda
