// The groups of kernels that are used, or given up, together.
#pragma once

#include <cstddef>
#include <cstdint>

#include "gamhal/device.hpp"

namespace gamhal::hal {

/// Each may use those before it. The order is that of `DeviceInfo::routes`.
enum class KernelFamily : std::uint8_t { cholesky, qr, pivoting, model_matrix, design, fp4 };
inline constexpr std::size_t kernel_families = 6;

/// Solves a few small problems whose answers are known, on the family's kernels. A wrong answer is a `backend_failure`.
/// Without `tall_fp64` it leaves out fp64 QR of more than 128 rows. FP4 has no check: it needs a tested architecture.
Result<> check_known_answers(Device& device, KernelFamily family, bool tall_fp64);

}  // namespace gamhal::hal
