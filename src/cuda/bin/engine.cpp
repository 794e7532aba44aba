// The CUDA engine of `bin`: sorts the rows by each column from the last, and numbers the runs of equal rows.
#include <array>
#include <bit>

#include "cuda/bin/kernels/bin.hpp"
#include "cuda/bin/sorter.hpp"
#include "cuda/runtime/backend.hpp"
#include "hal/bin.hpp"

namespace gamhal::cuda {
namespace {

using Input = DeviceView<const double>;

class Engine final : public hal::BinEngine {
 public:
  explicit Engine(std::shared_ptr<Context> context) : context_(std::move(context)) {}

  Result<Index> first_outside(DeviceView<const std::int32_t> indices, Index low, Index high) override {
    GAMHAL_TRY(const Words found, scan([&](ScanWord* row) { return find_outside(stream(), indices, low, high, row); }));
    return static_cast<Index>(~found[0]);
  }

  Result<Index> first_not_finite(Input values) override {
    GAMHAL_TRY(const Words found, scan([&](ScanWord* row) { return find_not_finite(stream(), values, row); }));
    return static_cast<Index>(~found[0]);
  }

  Result<hal::Grid> span(Input column, Index points) override {
    GAMHAL_TRY(const Words found, scan([&](ScanWord* ends) { return find_range(stream(), column, ends); }));
    return hal::Grid{std::bit_cast<double>(unordered(~found[0])), std::bit_cast<double>(unordered(found[1])), points};
  }

  Result<Index> count(Input columns, std::span<const hal::Grid> grids) override {
    GAMHAL_TRY(const auto scope, context_->enter());
    const Index n = columns.rows;
    if (n > columns_.rows) {
      GAMHAL_TRY(sorter_, Sorter::create(*context_, n));
    }
    columns_ = columns;
    grids_ = grids;
    for (Index j = columns.cols - 1; j >= 0; --j) {
      GAMHAL_TRY(checked(set_bin_keys(stream(), column(j), grids[j], sorter_.arrays(), j == columns.cols - 1), what));
      GAMHAL_TRY(sorter_.sort(n, static_cast<std::uint64_t>(grids[j].points - 1)));  // Without a grid, all ones.
    }
    for (Index j = 0; j < columns.cols; ++j) {
      GAMHAL_TRY(checked(mark_changes(stream(), column(j), grids[j], sorter_.arrays(), j == 0), what));
    }
    GAMHAL_TRY(sorter_.sum_spare_values(n));
    int last = 0;
    GAMHAL_TRY(read_back(*context_, sorter_.arrays().spare_values + n - 1, std::span(&last, 1)));
    return Index{last} + 1;
  }

  Result<> write(DeviceView<double> values, DeviceView<std::int32_t> indices) override {
    GAMHAL_TRY(const auto scope, context_->enter());
    for (Index j = 0; j < values.cols; ++j) {
      GAMHAL_TRY(checked(write_bins(stream(), column(j), grids_[j], sorter_.arrays(),
                                    values.block(0, j, values.rows, 1), j == 0 ? indices : DeviceView<std::int32_t>{}),
                         what));
    }
    return context_->synchronize();
  }

 private:
  using Words = std::array<ScanWord, 2>;
  static constexpr const char* what = "binning the columns";
  static_assert(static_cast<Index>(~ScanWord{0}) == no_index, "a scan that finds no row leaves its word at zero");

  [[nodiscard]] cudaStream_t stream() const { return context_->stream(); }
  [[nodiscard]] Input column(Index j) const { return columns_.block(0, j, columns_.rows, 1); }

  template <class Queue>
  Result<Words> scan(const Queue& queue) {
    GAMHAL_TRY(const auto scope, context_->enter());
    Words found{};
    GAMHAL_TRY(const auto words, context_->allocate<ScanWord>(std::ssize(found)));
    GAMHAL_TRY(context_->fill_bytes(words.get(), std::ssize(found)));
    GAMHAL_TRY(checked(queue(words.get()), "scanning the columns"));
    GAMHAL_TRY(read_back<ScanWord>(*context_, words.get(), found));
    return found;
  }

  std::shared_ptr<Context> context_;
  Sorter sorter_;
  Input columns_;
  std::span<const hal::Grid> grids_;
};

}  // namespace

hal::Made<hal::BinEngine> Backend::make_bin() {
  GAMHAL_TRY(const auto scope, context_->enter());
  GAMHAL_TRY(context_->check_not_capturing());
  return std::make_unique<Engine>(context_);
}

}  // namespace gamhal::cuda
