// The fp16 copy of an fp32 factor's finished panels, from which tensor cores update the later ones.
#pragma once

#include <cstdint>

#include "gamhal/view.hpp"

namespace gamhal::cuda {

/// The bits of an fp16 value.
using HalfBits = std::uint16_t;

/// With a diagonal below 4, no entry of L reaches 2. This factor moves L to the top of fp16's range.
inline constexpr float half_scale = 0x1p14F;

/// The mixed-precision solve reads a factor of one product from its halves, but for the diagonal blocks of this order.
inline constexpr int halves_block = 512;

/// Where a panel leaves the rows below its diagonal block, which are the views' rows. Element (i, j) of the scaled
/// factor, times `half_scale`, is the sum of that element of the two views. Both are row-major, and one without data is
/// not written.
struct PanelHalves {
  DeviceView<HalfBits> high{};
  DeviceView<HalfBits> low{};
  /// If given, the panel's input is D A D, with the powers of two in D a column for each member. The kernel factors A
  /// itself, and the halves are those of D L.
  DeviceView<const float> scales{};
};

}  // namespace gamhal::cuda
