// The sizes that the wide tile kernels and the choice of a route share.
#pragma once

#include <cstddef>

namespace gamhal::cuda {

inline constexpr int wide_side = 128;
inline constexpr std::size_t wide_shared_kib = 202;

}  // namespace gamhal::cuda
