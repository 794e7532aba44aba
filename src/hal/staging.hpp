// The device copies of a one-call function's arguments and results, gathered so that they travel in one trip each way.
#pragma once

#include <cstdlib>
#include <limits>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "gamhal/matrix.hpp"
#include "hal/backend.hpp"
#include "hal/symmetric_input.hpp"
#include "hal/validate.hpp"

namespace gamhal::hal {

class Staging {
 public:
  explicit Staging(Backend& backend) : backend_(&backend) {}

  /// Device memory for a copy of a checked host view. It keeps the source's order, rows or columns first, so that the
  /// copy needs no transposition.
  template <class T>
  Result<DeviceView<T>> room_for(HostView<const T> source) {
    const bool by_rows =
        source.rows > 1 && source.cols > 1 && std::abs(source.col_stride) < std::abs(source.row_stride);
    return scratch<T>(shape_of(source), by_rows);
  }

  /// The same, and `upload` fills it.
  template <class T>
  Result<DeviceView<T>> input(HostView<const T> source) {
    GAMHAL_TRY(const auto target, room_for(source));
    send(source, target);
    return target;
  }

  /// Has `upload` copy the lower triangles into their `room_for`. One large matrix is left to the function that this
  /// returns, which may be called after `upload`.
  template <class T>
  Result<UploadLines> send_lower(HostView<const T> source, DeviceView<T> target) {
    if (source.batch != 1 || source.rows < overlapped_from) {
      send(source, target, Part::lower);
      return UploadLines{};
    }
    GAMHAL_TRY(backend_->synchronize());  // Earlier work may still use the memory that the parts will fill.
    const auto upload_lines = [backend = backend_, source, target, sent = Index{0}](Lines lines, Index end) mutable {
      if (end <= sent) return ok();
      const Index first = std::exchange(sent, end);
      const auto part = [&](auto whole) {
        return lines == Lines::rows ? whole.block(first, 0, end - first, end)
                                    : whole.block(first, first, whole.rows - first, end - first);
      };
      return backend->upload_beside(Transfer::between(part(source), part(target), Part::lower));
    };
    return UploadLines(upload_lines);
  }

  /// Has `upload` copy `source` to `target`.
  template <class T>
  void send(HostView<const T> source, DeviceView<T> target, Part part = Part::all) {
    uploads_.push_back(Transfer::between(source, target, part));
  }

  /// Device memory that `download` copies to `target`.
  template <class T>
  Result<DeviceView<T>> output(HostView<T> target) {
    GAMHAL_TRY(const auto source, scratch<T>(shape_of(target)));
    fetch(source, target);
    return source;
  }

  /// Has `download` copy `source` to `target`.
  template <class T>
  void fetch(DeviceView<T> source, HostView<T> target) {
    downloads_.push_back(Transfer::between(target, source));
  }

  /// Device memory that lasts as long as this object.
  template <class T>
  Result<DeviceView<T>> scratch(const Shape& shape, bool by_rows = false) {
    GAMHAL_TRY(const std::size_t bytes, dense_bytes(shape, sizeof(T)));
    T* data = nullptr;
    if (bytes != 0) {
      GAMHAL_TRY(auto memory, backend_->allocate(bytes));
      data = static_cast<T*>(memory_.emplace_back(std::move(memory)).get());
    }
    const auto one = by_rows ? DeviceView<T>::row_major(data, shape.rows, shape.cols)
                             : DeviceView<T>::col_major(data, shape.rows, shape.cols);
    return one.batched(shape.batch, shape.rows * shape.cols);
  }

  Result<> upload() { return backend_->upload(uploads_); }
  /// Waits.
  Result<> download() { return backend_->download(downloads_); }

 private:
  /// Below this order, uploading in parts costs more than it hides.
  static constexpr Index overlapped_from = 4096;

  Backend* backend_;
  std::vector<std::shared_ptr<void>> memory_;
  std::vector<Transfer> uploads_;
  std::vector<Transfer> downloads_;
};

/// Ends a one-call function on a batch. Gives each member's status, or without `partial`, the first failure.
template <class Plan>
Result<std::vector<MemberStatus>> batch_outcome(Plan& plan, Index batch, bool partial) {
  auto outcome = plan.check();
  if (outcome) return std::vector<MemberStatus>(static_cast<std::size_t>(batch));
  const Errc code = outcome.error().code;
  if (partial && (code == Errc::not_finite || code == Errc::not_positive_definite || code == Errc::rank_deficient)) {
    return plan.member_status();
  }
  return std::move(outcome).error();
}

/// Overwrites the failed members' share of a dense output with NaN.
template <class T>
void poison_failed(std::span<T> output, std::span<const MemberStatus> status) {
  for (std::size_t k = 0; k < status.size(); ++k) {
    if (status[k].ok()) continue;
    const std::size_t share = output.size() / status.size();
    for (T& value : output.subspan(k * share, share)) value = std::numeric_limits<T>::quiet_NaN();
  }
}

}  // namespace gamhal::hal
