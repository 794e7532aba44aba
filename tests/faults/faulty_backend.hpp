// A backend that passes every call on to another, except those at which a fuse trips.
#pragma once

#include "faults/fuse.hpp"
#include "gamhal/device.hpp"

namespace gamhal::test {

/// A fault is a `backend_failure`. The calls of the engines count too. `fuse` must outlive the result.
Device with_faults(const Device& sound, Fuse& fuse);

}  // namespace gamhal::test
