#include "cuda/packing.hpp"

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "cuda/kernels/common/sizes.hpp"

namespace gamhal::cuda {
namespace {

/// Pieces start on a cache line of the GPU.
constexpr Index piece_alignment = 128;

void append(Piece piece, HostView<std::byte> host, Index limit, std::vector<Shipment>& shipments) {
  const Index bytes = round_up(piece.elements() * piece.element_bytes, piece_alignment);
  if (shipments.empty() || shipments.back().parcel.count == Parcel::capacity ||
      shipments.back().bytes + bytes > limit) {
    shipments.emplace_back();
  }
  Shipment& shipment = shipments.back();
  piece.offset = shipment.bytes;
  shipment.bytes += bytes;
  shipment.host[shipment.parcel.count] = host;
  shipment.parcel.pieces[shipment.parcel.count++] = piece;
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
void pack_piece(const Piece& piece, HostView<std::byte> host, std::byte* staging, Direction direction) {
  constexpr Index element = Bytes;
  for (Index k = 0; k < host.batch; ++k) {
    for (Index j = 0; j < host.cols; ++j) {
      const Index first = piece.first_row(j);
      const Index count = piece.end_row(j) - first;
      if (count <= 0) continue;
      std::byte* staged = staging + piece.offset + ((k * host.cols + j) * host.rows + first) * element;
      if (direction == Direction::up) {
        copy_run<Bytes>(staged, element, host.address(first, j, k), host.row_stride, count);
      } else {
        copy_run<Bytes>(host.address(first, j, k), host.row_stride, staged, element, count);
      }
    }
  }
}

}  // namespace

void cut_into_shipments(const hal::Transfer& transfer, Index limit, std::vector<Shipment>& shipments) {
  const HostView<std::byte>& given = transfer.host;
  const bool by_rows = given.rows == 1 || (given.cols > 1 && std::abs(given.col_stride) < std::abs(given.row_stride));
  const auto host = by_rows ? given.transposed() : given;
  Piece whole{.device = by_rows ? transfer.device.transposed() : transfer.device,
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
        Piece piece = whole;
        piece.device = whole.device.members(k, count).block(i, j, height, width);
        piece.lowest_diagonal -= i - j;
        piece.highest_diagonal -= i - j;
        append(piece, host.members(k, count).block(i, j, height, width), limit, shipments);
      }
    }
  }
}

void pack(const Shipment& shipment, std::byte* staging, Direction direction) noexcept {
  for (std::size_t p = 0; p < shipment.parcel.count; ++p) {
    const Piece& piece = shipment.parcel.pieces[p];
    if (piece.element_bytes == 1) {
      pack_piece<1>(piece, shipment.host[p], staging, direction);
    } else if (piece.element_bytes == 2) {
      pack_piece<2>(piece, shipment.host[p], staging, direction);
    } else if (piece.element_bytes == sizeof(float)) {
      pack_piece<sizeof(float)>(piece, shipment.host[p], staging, direction);
    } else {
      pack_piece<sizeof(double)>(piece, shipment.host[p], staging, direction);
    }
  }
}

}  // namespace gamhal::cuda
