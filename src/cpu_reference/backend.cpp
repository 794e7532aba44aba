#include "cpu_reference/backend.hpp"

#include <algorithm>
#include <cstring>
#include <new>

#include "gamhal/handle.hpp"
#include "gamhal/reference.hpp"
#include "hal/call.hpp"

namespace gamhal {
namespace reference {
namespace {

template <Space From, Space To>
void copy(const View<std::byte, From>& source, const View<std::byte, To>& target, std::size_t element_bytes,
          Index reach) {
  if (source.empty()) return;
  for (Index k = 0; k < source.batch; ++k) {
    for (Index j = 0; j < source.cols; ++j) {
      for (Index i = std::max(Index{0}, j - reach); i < source.rows; ++i) {
        std::memmove(target.address(i, j, k), source.address(i, j, k), element_bytes);
      }
    }
  }
}

}  // namespace

Result<std::shared_ptr<void>> Backend::allocate(std::size_t bytes) {
  return std::shared_ptr<void>(::operator new(bytes), [](void* memory) { ::operator delete(memory); });
}

Result<> Backend::upload(std::span<const hal::Transfer> transfers) {
  for (const hal::Transfer& t : transfers) copy(t.host, t.device, t.element_bytes, t.reach());
  return ok();
}

Result<> Backend::download(std::span<const hal::Transfer> transfers) {
  for (const hal::Transfer& t : transfers) copy(t.device, t.host, t.element_bytes, t.reach());
  return ok();
}

}  // namespace reference

Result<Device> open_reference() noexcept {
  return hal::public_call("open_reference",
                          []() -> Result<Device> { return Device(std::make_shared<reference::Backend>()); });
}

}  // namespace gamhal

gamhal_status gamhal_open_reference(gamhal_device** out) { return gamhal::make_handle(gamhal::open_reference(), out); }
