// The Eigen backend, in libgamhal_reference. It exists to verify the CUDA backend, and is not tuned.
#pragma once

#include "gamhal/device.hpp"

namespace gamhal {

/// A Device that computes on the CPU, at once, with the same errors and promises as a GPU.
GAMHAL_API Result<Device> open_reference() noexcept;

}  // namespace gamhal
