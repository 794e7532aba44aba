// Replaces operator new in this program, to count allocations and to fail them.
#pragma once

#include "faults/fuse.hpp"

namespace gamhal::test {

struct HeapFaults {
  Fuse fuse;
  /// Fails only what libgamhal allocates itself, and so spares CUDA's libraries.
  bool gamhal_only = false;
};

/// Applies to what this thread allocates while `inside_library()`.
HeapFaults& heap_faults();

/// Of all threads.
Index live_allocations();

}  // namespace gamhal::test
