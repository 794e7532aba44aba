// The reference Device: its "device memory" is the heap, and every call runs at once.
#include <algorithm>
#include <cstring>
#include <new>

#include "cpu_reference/cholesky.hpp"
#include "cpu_reference/family.hpp"
#include "cpu_reference/fp4.hpp"
#include "cpu_reference/indefinite.hpp"
#include "cpu_reference/model_matrix.hpp"
#include "cpu_reference/penalty.hpp"
#include "cpu_reference/qr.hpp"
#include "cpu_reference/refinement.hpp"
#include "gamhal/handle.hpp"
#include "gamhal/reference.hpp"
#include "hal/backend.hpp"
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

class Backend final : public hal::Backend {
 public:
  [[nodiscard]] const DeviceInfo& info() const noexcept override { return info_; }
  [[nodiscard]] CUstream_st* stream() const noexcept override { return nullptr; }
  Result<> synchronize() override { return ok(); }

  Result<std::shared_ptr<void>> allocate(std::size_t bytes) override {
    return std::shared_ptr<void>(::operator new(bytes), [](void* memory) { ::operator delete(memory); });
  }
  Result<bool> can_address(const void* /*pointer*/) override { return true; }
  [[nodiscard]] std::size_t cached_bytes() const noexcept override { return 0; }
  Result<> release_workspace() override { return ok(); }

  Result<> upload(std::span<const hal::Transfer> transfers) override {
    for (const hal::Transfer& t : transfers) copy(t.host, t.device, t.element_bytes, t.reach());
    return ok();
  }
  Result<> download(std::span<const hal::Transfer> transfers) override {
    for (const hal::Transfer& t : transfers) copy(t.device, t.host, t.element_bytes, t.reach());
    return ok();
  }

  hal::CholeskyBackend& cholesky() noexcept override { return cholesky_backend(); }
  hal::FamilyBackend& family() noexcept override { return family_backend(); }
  hal::Fp4Backend& fp4() noexcept override { return fp4_backend(); }
  hal::IndefiniteBackend& indefinite() noexcept override { return indefinite_backend(); }
  hal::ModelMatrixBackend& model_matrix() noexcept override { return model_matrix_backend(); }
  hal::PenaltyBackend& penalty() noexcept override { return penalty_backend(); }
  hal::QrBackend& qr() noexcept override { return qr_backend(); }
  hal::RefinementBackend& refinement() noexcept override { return refinement_backend(); }

 private:
  DeviceInfo info_{.name = "reference (Eigen)"};
};

}  // namespace
}  // namespace reference

Result<Device> open_reference() noexcept {
  return hal::public_call("open_reference",
                          []() -> Result<Device> { return Device(std::make_shared<reference::Backend>()); });
}

}  // namespace gamhal

gamhal_status gamhal_open_reference(gamhal_device** out) { return gamhal::make_handle(gamhal::open_reference(), out); }
