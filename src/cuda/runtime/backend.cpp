#include "cuda/runtime/backend.hpp"

#include <array>

#include "cuda/fp4/backend.hpp"
#include "cuda/primitives/driver.hpp"
#include "cuda/transfer/transfer.hpp"

namespace gamhal::cuda {
namespace {

/// Asks the driver, which needs no current context for this. That saves a microsecond of each plan call.
bool is_device_memory(const void* pointer, int ordinal) {
  static auto* const query = driver_function<decltype(cuPointerGetAttributes)>("cuPointerGetAttributes");
  unsigned type = 0;
  int owner = -1;
  std::array attributes{CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL};
  std::array<void*, 2> values{&type, &owner};
  const CUresult status =
      query(attributes.size(), attributes.data(), values.data(), reinterpret_cast<CUdeviceptr>(pointer));
  return status == CUDA_SUCCESS && type == CU_MEMORYTYPE_DEVICE && owner == ordinal;
}

}  // namespace

Backend::Backend(const std::shared_ptr<Context>& context, int copy_threads)
    : context_(context),
      transfers_(std::make_shared<Transfers>(context, copy_threads)),
      fp4_(std::make_shared<Fp4Backend>(context)) {}

Result<> Backend::synchronize() {
  GAMHAL_TRY(const auto scope, context_->enter());
  return context_->synchronize();
}

Result<std::shared_ptr<void>> Backend::allocate(std::size_t bytes) {
  GAMHAL_TRY(const auto scope, context_->enter());
  GAMHAL_TRY(context_->check_not_capturing());
  return context_->device_pool().allocate(bytes);
}

Result<bool> Backend::can_address(const void* pointer) {
  if (!in_forked_child() && is_device_memory(pointer, info().ordinal)) return true;
  GAMHAL_TRY(const auto scope, context_->enter());
  cudaPointerAttributes attributes{};
  GAMHAL_TRY(checked(cudaPointerGetAttributes(&attributes, pointer), "cudaPointerGetAttributes"));
  if (attributes.type == cudaMemoryTypeDevice) return attributes.device == info().ordinal;
  return attributes.type != cudaMemoryTypeUnregistered && attributes.devicePointer == pointer;
}

Result<> Backend::release_workspace() {
  GAMHAL_TRY(synchronize());
  transfers_->release();
  context_->release_workspace();
  return ok();
}

Result<> Backend::upload(std::span<const hal::Transfer> transfers) { return transfers_->run(transfers, Direction::up); }

Result<> Backend::upload_beside(const hal::Transfer& transfer) { return transfers_->upload_beside(transfer); }

Result<> Backend::download(std::span<const hal::Transfer> transfers) {
  return transfers_->run(transfers, Direction::down);
}

}  // namespace gamhal::cuda
