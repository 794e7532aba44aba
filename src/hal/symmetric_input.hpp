// A symmetric matrix that is factored while it arrives from the host.
#pragma once

#include <cstdint>
#include <functional>

#include "gamhal/result.hpp"
#include "gamhal/view.hpp"

namespace gamhal::hal {

enum class Lines : std::uint8_t { columns, rows };

/// The lines whose elements are adjacent. The host reads a range of these fastest.
template <class T>
Lines lines_of(DeviceView<T> a) {
  return a.row_stride == 1 ? Lines::columns : Lines::rows;
}

/// Uploads what is missing of a lower triangle's lines before `end`, beside the work that is queued. An engine must
/// call it before it queues work that reads them. Every call names the same kind of line.
using UploadLines = std::function<Result<>(Lines lines, Index end)>;

template <class T>
struct SymmetricInput {
  DeviceView<const T> a;
  UploadLines upload_lines{};  ///< Given if `a` is still on the host.

  Result<> upload_all() const { return upload_lines ? upload_lines(lines_of(a), a.rows) : ok(); }
};

}  // namespace gamhal::hal
