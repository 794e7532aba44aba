#include "cuda/transfer/packing.hpp"

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "cuda/primitives/sizes.hpp"

namespace gamhal::cuda {
namespace {

/// Blocks start on a cache line of the GPU.
constexpr Index block_alignment = 128;

void append(StagedBlock block, HostView<std::byte> host, Index limit, std::vector<Chunk>& chunks) {
  const Index bytes = round_up(block.elements() * block.element_bytes, block_alignment);
  if (chunks.empty() || chunks.back().list.count == BlockList::capacity || chunks.back().bytes + bytes > limit) {
    chunks.emplace_back();
  }
  Chunk& chunk = chunks.back();
  block.offset = chunk.bytes;
  chunk.bytes += bytes;
  chunk.host[chunk.list.count] = host;
  chunk.list.blocks[chunk.list.count++] = block;
}

template <std::size_t Bytes>
void copy_run(std::byte* target, Index target_stride, const std::byte* source, Index source_stride, Index count) {
  if (target_stride == source_stride) {
    std::memcpy(target, source, static_cast<std::size_t>(count) * Bytes);
    return;
  }
  for (Index i = 0; i < count; ++i) std::memcpy(target + i * target_stride, source + i * source_stride, Bytes);
}

template <std::size_t Bytes>
void pack_block(const StagedBlock& block, HostView<std::byte> host, std::byte* staging, Direction direction) {
  constexpr Index element = Bytes;
  for (Index k = 0; k < host.batch; ++k) {
    for (Index j = 0; j < host.cols; ++j) {
      const Index first = block.first_row(j);
      const Index count = block.end_row(j) - first;
      if (count <= 0) continue;
      std::byte* staged = staging + block.offset + ((k * host.cols + j) * host.rows + first) * element;
      if (direction == Direction::up) {
        copy_run<Bytes>(staged, element, host.address(first, j, k), host.row_stride, count);
      } else {
        copy_run<Bytes>(host.address(first, j, k), host.row_stride, staged, element, count);
      }
    }
  }
}

}  // namespace

void cut_into_chunks(const hal::Transfer& transfer, Index limit, std::vector<Chunk>& chunks) {
  const HostView<std::byte>& given = transfer.host;
  const bool by_rows = given.rows == 1 || (given.cols > 1 && std::abs(given.col_stride) < std::abs(given.row_stride));
  const auto host = by_rows ? given.transposed() : given;
  StagedBlock whole{.device = by_rows ? transfer.device.transposed() : transfer.device,
                    .element_bytes = static_cast<Index>(transfer.element_bytes),
                    .lowest_diagonal = by_rows ? -host.cols : -transfer.reach(),
                    .highest_diagonal = by_rows ? transfer.reach() : host.rows};

  const Index room = limit / whole.element_bytes;
  const Index rows = std::min(host.rows, room);
  const Index cols = std::min(host.cols, room / rows);
  const Index members = std::min(host.batch, room / (rows * cols));
  for (Index k = 0; k < host.batch; k += members) {
    for (Index j = 0; j < host.cols; j += cols) {
      const Index count = std::min(members, host.batch - k);
      const Index width = std::min(cols, host.cols - j);
      const Index end = whole.end_row(j + width - 1);
      for (Index i = whole.first_row(j); i < end; i += rows) {
        const Index height = std::min(rows, end - i);
        StagedBlock block = whole;
        block.device = whole.device.members(k, count).block(i, j, height, width);
        block.lowest_diagonal -= i - j;
        block.highest_diagonal -= i - j;
        append(block, host.members(k, count).block(i, j, height, width), limit, chunks);
      }
    }
  }
}

void pack(const Chunk& chunk, std::byte* staging, Direction direction) noexcept {
  for (std::size_t p = 0; p < chunk.list.count; ++p) {
    const StagedBlock& block = chunk.list.blocks[p];
    if (block.element_bytes == 1) {
      pack_block<1>(block, chunk.host[p], staging, direction);
    } else if (block.element_bytes == 2) {
      pack_block<2>(block, chunk.host[p], staging, direction);
    } else if (block.element_bytes == sizeof(float)) {
      pack_block<sizeof(float)>(block, chunk.host[p], staging, direction);
    } else {
      pack_block<sizeof(double)>(block, chunk.host[p], staging, direction);
    }
  }
}

}  // namespace gamhal::cuda
