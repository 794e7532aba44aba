#include "cuda/bin/sorter.hpp"

#include <bit>

#include "cuda/primitives/sizes.hpp"

namespace gamhal::cuda {

Result<Sorter> Sorter::create(Context& context, Index capacity) {
  const Index room = round_up(capacity, warp_size);
  Sorter sorter;
  sorter.context_ = &context;
  GAMHAL_TRY(sorter.keys_, context.allocate<std::uint64_t>(2 * room));
  GAMHAL_TRY(sorter.values_, context.allocate<int>(2 * room));
  sorter.arrays_ = {sorter.keys_.get(), sorter.keys_.get() + room, sorter.values_.get(), sorter.values_.get() + room};
  return sorter;
}

template <class Call>
Result<> Sorter::with_room(const Call& call, const char* what) {
  std::size_t bytes = 0;
  GAMHAL_TRY(checked(call(nullptr, bytes), what));
  if (!temporary_ || bytes > temporary_bytes_) {
    GAMHAL_TRY(temporary_, context_->allocate<std::byte>(static_cast<Index>(bytes)));
    temporary_bytes_ = bytes;
  }
  return checked(call(temporary_.get(), bytes), what);
}

Result<> Sorter::sort(Index count, std::uint64_t largest) {
  const auto bits = static_cast<int>(std::bit_width(largest | 1U));
  return with_room(
      [&](void* room, std::size_t& bytes) {
        return sort_pairs(context_->stream(), room, bytes, arrays_, static_cast<int>(count), bits);
      },
      "sorting the rows");
}

Result<> Sorter::sum_spare_values(Index count) {
  return with_room(
      [&](void* room, std::size_t& bytes) {
        return running_sums(context_->stream(), room, bytes, arrays_.spare_values, static_cast<int>(count));
      },
      "numbering the distinct rows");
}

}  // namespace gamhal::cuda
