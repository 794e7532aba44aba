#include "cuda/design/storage.hpp"

namespace gamhal::cuda::design {

Result<IndexTarget> Storage::allocate_indices(Index count, Index levels) {
  const int bytes = levels <= Index{1} << 16 ? 2 : 4;
  GAMHAL_TRY(std::byte * data, allocate<std::byte>(count * bytes));
  return IndexTarget{data, bytes};
}

Result<const std::byte*> Storage::put_bytes(std::span<const std::byte> bytes) {
  constexpr std::size_t chunk_bytes = std::size_t{1} << 20U;
  constexpr Index sector_bytes = 32;
  const auto padded = static_cast<std::size_t>(round_up(std::ssize(bytes), sector_bytes));
  if (next_ == nullptr || waiting_.size() + padded > room_) {
    GAMHAL_TRY(flush());
    room_ = std::max(padded, chunk_bytes);
    GAMHAL_TRY(next_, allocate<std::byte>(static_cast<Index>(room_)));
  }
  const std::size_t offset = waiting_.size();
  waiting_.resize(offset + padded);
  std::ranges::copy(bytes, waiting_.data() + offset);
  return next_ + offset;
}

Result<> Storage::flush() {
  if (waiting_.empty()) return ok();
  GAMHAL_TRY(
      checked(cudaMemcpyAsync(next_, waiting_.data(), waiting_.size(), cudaMemcpyHostToDevice, context_->stream()),
              "copying the tables"));
  GAMHAL_TRY(context_->synchronize());
  next_ += waiting_.size();
  room_ -= waiting_.size();
  waiting_ = std::vector<std::byte>();
  return ok();
}

}  // namespace gamhal::cuda::design
