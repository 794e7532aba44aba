#include "cuda/transfer/transfer.hpp"

#include <algorithm>
#include <thread>

#include "cuda/primitives/sizes.hpp"

namespace gamhal::cuda {
namespace {

/// Each thread has two buffers, so all of them take at most 64 MiB.
constexpr Index buffer_bytes = Index{2} << 20;
constexpr std::size_t max_threads = 16;
constexpr std::size_t default_threads = 8;
/// With more workers than this, the calling thread is better used to keep the bus busy than to pack.
constexpr std::size_t few_workers = 4;

/// A thread takes about as long to wake as this much takes to pack.
constexpr Index bytes_per_thread = Index{512} << 10;

/// A lower triangle in pinned memory is copied as this many rectangles.
constexpr Index triangle_bands = 16;
constexpr Index least_band = 256;

std::size_t thread_count(int wanted) {
  if (wanted > 0) return std::min(static_cast<std::size_t>(wanted), max_threads);
  return std::clamp<std::size_t>(std::thread::hardware_concurrency(), 1, default_threads);
}

/// The bytes of a chunk. Small ones let packing overlap with the bus, but each costs a launch.
Index chunk_limit(std::span<const hal::Transfer> transfers) {
  constexpr Index least = Index{256} << 10;
  constexpr Index wanted_chunks = 16;
  Index limit = least;
  for (const hal::Transfer& t : transfers) {
    if (t.host.empty()) continue;
    const Index bytes = t.host.rows * t.host.cols * t.host.batch * static_cast<Index>(t.element_bytes);
    limit = std::max(limit, std::min(bytes / wanted_chunks / least * least, buffer_bytes));
  }
  return limit;
}

bool is_pinned(const void* pointer) {
  cudaPointerAttributes attributes{};
  return cudaPointerGetAttributes(&attributes, pointer) == cudaSuccess && attributes.type == cudaMemoryTypeHost;
}

bool by_rows(const hal::Transfer& transfer) {
  return transfer.host.row_stride != static_cast<Index>(transfer.element_bytes);
}

/// Whether the transfer is large, pinned, and laid out alike on both sides.
bool goes_directly(const hal::Transfer& transfer) {
  const auto element = static_cast<Index>(transfer.element_bytes);
  const auto host = by_rows(transfer) ? transfer.host.transposed() : transfer.host;
  const auto device = by_rows(transfer) ? transfer.device.transposed() : transfer.device;
  return host.rows * host.cols * host.batch * element >= least_copy_engine_bytes && has_even_columns(host, element) &&
         has_even_columns(device, element) && is_pinned(host.data) &&
         is_pinned(host.address(host.rows - 1, host.cols - 1, host.batch - 1));
}

Result<> copy_directly(cudaStream_t stream, const hal::Transfer& transfer, Direction direction) {
  const auto& host = transfer.host;
  const bool triangle = transfer.part == hal::Part::lower && host.batch == 1;
  const Index lines = by_rows(transfer) ? host.rows : host.cols;
  const Index band = triangle ? std::max(least_band, std::max(host.rows, host.cols) / triangle_bands) : lines;
  for (Index first = 0; first < lines; first += band) {
    const Index count = std::min(band, lines - first);
    const Index top = std::max(Index{0}, first - transfer.reach());
    const Index width = std::min(host.cols, first + count + transfer.reach());
    const auto part = [&](auto whole) {
      return by_rows(transfer) ? whole.block(first, 0, count, width).transposed()
                               : whole.block(top, first, whole.rows - top, count);
    };
    GAMHAL_TRY(copy_columns(stream, part(transfer.host), part(transfer.device), direction));
  }
  return ok();
}

}  // namespace

Transfers::Transfers(std::shared_ptr<Context> context, int copy_threads)
    : context_(std::move(context)), thread_count_(thread_count(copy_threads)) {}

Result<> Transfers::run(std::span<const hal::Transfer> transfers, Direction direction) {
  GAMHAL_TRY(const auto scope, context_->enter());
  GAMHAL_TRY(context_->check_not_capturing());
  return move(transfers, {context_->stream(), direction});
}

Result<> Transfers::upload_beside(const hal::Transfer& transfer) {
  GAMHAL_TRY(const auto scope, context_->enter());
  GAMHAL_TRY(const SideStream* side, context_->side_stream());
  auto outcome = move({&transfer, 1}, {side->get(), Direction::up});
  GAMHAL_TRY(side->join(context_->stream()));
  return outcome;
}

void Transfers::release() noexcept {
  threads_.reset();
  buffers_.clear();
  mapped_.reset();
}

Result<> Transfers::move(std::span<const hal::Transfer> transfers, CopyPath path) {
  bool uses_callers_memory = false;
  auto outcome = hal::without_exceptions([&]() -> Result<> {
    const Index limit = chunk_limit(transfers);
    std::vector<Chunk> chunks;
    for (const hal::Transfer& transfer : transfers) {
      if (transfer.host.empty()) continue;
      if (goes_directly(transfer)) {
        uses_callers_memory = true;
        GAMHAL_TRY(copy_directly(path.stream, transfer, path.direction));
      } else {
        cut_into_chunks(transfer, limit, chunks);
      }
    }
    return move_chunks(chunks, path);
  });
  // Even after a failure, no copy may go on in the caller's memory.
  if (uses_callers_memory || path.direction == Direction::down) {
    GAMHAL_TRY(checked(cudaStreamSynchronize(path.stream), "waiting for a copy"));
  }
  return outcome;
}

Result<std::shared_ptr<std::byte>> Transfers::pin(Index bytes) const {
  void* memory = nullptr;
  GAMHAL_TRY(checked(cudaHostAlloc(&memory, static_cast<std::size_t>(bytes), cudaHostAllocMapped),
                     "pinning a staging buffer"));
  // Freeing waits for the work that uses the buffer.
  return std::shared_ptr<std::byte>(
      static_cast<std::byte*>(memory),
      [primary = context_->primary()](std::byte* pinned) { release_on(primary, [&] { cudaFreeHost(pinned); }); });
}

Result<std::byte*> Transfers::mapped_memory(Index bytes) {
  if (!mapped_ || mapped_bytes_ < bytes) {
    mapped_.reset();
    mapped_bytes_ = round_up(bytes, buffer_bytes);
    GAMHAL_TRY(mapped_, pin(mapped_bytes_));
  }
  return mapped_.get();
}

std::size_t Transfers::workers_for(Index shares) const {
  return std::clamp<std::size_t>(static_cast<std::size_t>(shares), 1, thread_count_);
}

PackingThreads& Transfers::threads() {
  if (!threads_) {
    // A forked child has none of the threads to wait for.
    threads_ = std::shared_ptr<PackingThreads>(new PackingThreads, [](PackingThreads* ended) {
      if (!in_forked_child()) std::default_delete<PackingThreads>{}(ended);
    });
  }
  return *threads_;
}

Result<> Transfers::reserve_buffers(std::size_t count) {
  while (buffers_.size() < count) {
    PinnedBuffer buffer;
    GAMHAL_TRY(buffer.memory, pin(buffer_bytes));
    GAMHAL_TRY(buffer.done, make_event(context_->primary()));
    buffers_.push_back(std::move(buffer));
  }
  return ok();
}

Result<> Transfers::move_chunks(std::span<const Chunk> chunks, CopyPath path) {
  if (chunks.empty()) return ok();
  Index bytes = 0;
  for (const Chunk& chunk : chunks) bytes += chunk.bytes;
  const std::size_t workers = std::min(workers_for(bytes / bytes_per_thread), chunks.size());
  const std::size_t buffers = 2 * workers;
  GAMHAL_TRY(reserve_buffers(buffers));

  StagingRing ring(chunks, std::span(buffers_).first(buffers), path);
  Result<> outcome = ok();
  threads().run(workers, [&](std::size_t worker) {
    if (worker == 0) {
      outcome = ring.drive(workers <= few_workers);
    } else {
      ring.help();
    }
  });
  // The buffers that were used last come last next time.
  std::rotate(buffers_.begin(), buffers_.begin() + static_cast<Index>(chunks.size() % buffers),
              buffers_.begin() + static_cast<Index>(buffers));
  return outcome;
}

}  // namespace gamhal::cuda
