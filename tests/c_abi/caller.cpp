#include "c_abi/caller.hpp"

#include <cmath>
#include <limits>

#include "support/harness.hpp"

namespace gamhal::test {

bool& inside_library() {
  thread_local bool inside = false;
  return inside;
}

Owned<gamhal_device> handle_for(Device device) {
  gamhal_device* handle = nullptr;
  REQUIRE(make_handle(std::move(device), &handle) == GAMHAL_OK);
  return {handle, gamhal_device_destroy};
}

Entry constant(double value) {
  return [value](Index, Index) { return value; };
}

CArray::CArray(const Placement& placement, Index rows, Index cols, const Entry& entry) : device_(placement.device) {
  const Index pitch = cols + 1;
  doubles_.assign(static_cast<std::size_t>(placement.batch * rows * pitch), std::numeric_limits<double>::quiet_NaN());
  for (Index e = 0; entry && e < std::ssize(doubles_); ++e) {
    if (e % pitch < cols) doubles_[e] = entry(e / pitch % rows, e % pitch);
  }
  host_ = {doubles_.data(), placement.type, GAMHAL_HOST, rows, cols, placement.batch, pitch, 1, rows * pitch};
  if (placement.type == GAMHAL_F32) {
    floats_.assign(doubles_.begin(), doubles_.end());
    host_.data = floats_.data();
  }
  if (placement.space == GAMHAL_HOST) return;
  gamhal_buffer* buffer = nullptr;
  call(gamhal_buffer_create, device_, placement.type, rows, cols, placement.batch, &buffer);
  buffer_.reset(buffer);
  call(gamhal_upload, device_, &host_, *this);
}

void CArray::expect(const Entry& entry) {
  if (buffer_) call(gamhal_download, device_, *this, &host_);
  const bool single = host_.type == GAMHAL_F32;
  Index wrong = 0;
  for (Index e = 0; e < std::ssize(doubles_); ++e) {
    const double found = single ? floats_[e] : doubles_[e];
    if (e % host_.row_stride == host_.cols) {
      wrong += std::isnan(found) ? 0 : 1;
      continue;
    }
    const double wanted = entry(e / host_.row_stride % host_.rows, e % host_.row_stride);
    wrong += std::abs(found - wanted) <= (single ? 1e-4 : 1e-10) * (1 + std::abs(wanted)) ? 0 : 1;
  }
  expect_at_most(static_cast<double>(wrong), 0, "wrong elements, or written padding");
}

}  // namespace gamhal::test
