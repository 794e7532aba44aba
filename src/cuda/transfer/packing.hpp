// The host side of a staged transfer: cutting it into chunks that fit a pinned buffer, and packing them.
#pragma once

#include <array>
#include <cstddef>
#include <vector>

#include "cuda/transfer/block_list.hpp"
#include "hal/backend.hpp"

namespace gamhal::cuda {

/// What one pinned buffer carries: a list of blocks, and where each of them lies in the caller's memory.
struct Chunk {
  BlockList list;
  std::array<HostView<std::byte>, BlockList::capacity> host{};
  Index bytes = 0;
};

/// Appends the chunks of a transfer, none larger than `limit` bytes. Small blocks join the last chunk. Blocks are
/// transposed where needed so that their columns run along the host's shortest stride.
void cut_into_chunks(const hal::Transfer& transfer, Index limit, std::vector<Chunk>& chunks);

/// Copies from the caller's memory into `staging` on the way up, and from `staging` on the way down.
void pack(const Chunk& chunk, std::byte* staging, Direction direction) noexcept;

}  // namespace gamhal::cuda
