#include "cuda/runtime/vendor.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <climits>
#include <cstdlib>
#include <list>
#include <mutex>
#include <string>
#include <string_view>

namespace gamhal::cuda {
namespace {

/// What cuBLAS asks for on Hopper. With a workspace of its own, a handle allocates nothing and repeats its bits.
constexpr Index blas_workspace_bytes = Index{32} << 20;

Error unavailable(std::string detail) { return {.code = Errc::device_unavailable, .detail = std::move(detail)}; }

/// A library is opened late, so at exit it ends before a static Device does.
std::atomic<bool>& exiting() {
  static std::atomic<bool> flag{false};
  return flag;
}

Error loader_error(VendorLibrary library) {
  const char* reason = dlerror();  // NOLINT(concurrency-mt-unsafe): each thread has its own.
  return unavailable(std::string("this call needs ") + (library == VendorLibrary::blas ? "cuBLAS: " : "cuSOLVER: ") +
                     (reason != nullptr ? reason : file_name(library)));
}

/// A library stays open until the process ends.
Result<void*> open(VendorLibrary library) {
  static std::array<std::atomic<void*>, 2> opened{};
  if (exiting()) return unavailable("the process is exiting");
  std::atomic<void*>& known = opened.at(static_cast<std::size_t>(library));
  if (known != nullptr) return known.load();
  void* loaded = dlopen(file_name(library), RTLD_LAZY | RTLD_LOCAL);
  if (loaded == nullptr) return loader_error(library);
  if (std::atexit([] { exiting() = true; }) != 0) return Error{.code = Errc::out_of_memory};
  return known = loaded;
}

/// For the calls that make and set up a handle.
template <class Status, class... Parameters>
Result<> call(VendorFunction<Status(Parameters...)> function, std::type_identity_t<Parameters>... arguments) {
  constexpr auto library = std::is_same_v<Status, cublasStatus_t> ? VendorLibrary::blas : VendorLibrary::solver;
  GAMHAL_TRY(void* address, detail::find(library, function.name));
  return detail::checked(reinterpret_cast<Status (*)(Parameters...)>(address)(arguments...), function.name);
}

/// Lends an idle handle, or a new one. None is ever destroyed, since that waits for the whole GPU, which breaks any
/// graph capture in the process.
template <class Handle, class Status>
Result<std::shared_ptr<Handle>> borrow_handle(VendorFunction<Status(Handle**)> create, const PrimaryContext& context) {
  struct Slot {
    unsigned long long context_id;
    Handle* handle = nullptr;
    std::atomic<bool> lent = false;

    explicit Slot(unsigned long long id) : context_id(id) {}
  };
  static std::mutex mutex;
  static auto* const slots = new std::list<Slot>;

  const std::lock_guard lock(mutex);
  auto slot =
      std::ranges::find_if(*slots, [&](const Slot& each) { return each.context_id == context.id && !each.lent; });
  if (slot == slots->end()) slot = slots->emplace(slots->end(), context.id);
  if (slot->handle == nullptr) {
    Handle* made = nullptr;
    GAMHAL_TRY(call(create, &made));
    slot->handle = made;
  }
  slot->lent = true;
  return std::shared_ptr<Handle>(slot->handle, [&lent = slot->lent](Handle*) { lent = false; });
}

/// A library reports a lost device as some failure of its own, so the runtime is asked as well.
Error library_error(int status, bool out_of_memory, const char* name) {
  // The library has its own copy of the runtime, so ours learns of the loss only from a call that reaches the driver.
  auto state = checked(cudaStreamQuery(cudaStreamPerThread), name);
  if (!state && state.error().code == Errc::device_lost) return std::move(state).error();
  return {.code = out_of_memory ? Errc::out_of_memory : Errc::backend_failure, .detail = name, .native = status};
}

}  // namespace

Result<int> vendor_int(Index value) {
  if (value > INT_MAX) return hal::invalid(std::to_string(value) + " exceeds the 32-bit sizes of cuBLAS and cuSOLVER");
  return static_cast<int>(value);
}

Result<void*> detail::find(VendorLibrary library, const char* name) {
  GAMHAL_TRY(void* loaded, open(library));
  void* address = dlsym(loaded, name);
  if (address == nullptr) return loader_error(library);
  return address;
}

// These variables win over the compute type that a call names. cuBLAS may remember one that has since been unset.
Result<> detail::check_environment(cudaDataType operands) {
  struct Variable {
    const char* name;
    cudaDataType lowers;
    std::atomic<bool> seen = false;
  };
  static std::array<Variable, 3> variables{{{"CUBLAS_EMULATE_DOUBLE_PRECISION", CUDA_R_64F},
                                            {"CUBLAS_EMULATE_SINGLE_PRECISION", CUDA_R_32F},
                                            {"NVIDIA_TF32_OVERRIDE", CUDA_R_32F}}};
  for (Variable& variable : variables) {
    const char* value = std::getenv(variable.name);  // NOLINT(concurrency-mt-unsafe): cuBLAS does the same.
    if (value != nullptr && *value != '\0' && value != std::string_view("0")) variable.seen = true;
    if (variable.seen && variable.lowers == operands) {
      return unavailable(std::string("this call needs cuBLAS at full accuracy, which ") + variable.name +
                         " overrides; start the process without that variable");
    }
  }
  return ok();
}

Result<> detail::checked(cublasStatus_t status, const char* name) {
  if (status == CUBLAS_STATUS_SUCCESS) return ok();
  return library_error(status, status == CUBLAS_STATUS_ALLOC_FAILED, name);
}

Result<> detail::checked(cusolverStatus_t status, const char* name) {
  if (status == CUSOLVER_STATUS_SUCCESS) return ok();
  return library_error(status, status == CUSOLVER_STATUS_ALLOC_FAILED, name);
}

Result<cublasHandle_t> Context::blas() {
  if (blas_) return blas_.get();
  GAMHAL_TRY(auto loan, borrow_handle(GAMHAL_VENDOR(cublasCreate), primary_));
  auto* const handle = loan.get();
  GAMHAL_TRY(blas_workspace_, allocate<std::byte>(blas_workspace_bytes));
  // In this order, since setting the stream discards the workspace.
  GAMHAL_TRY(call(GAMHAL_VENDOR(cublasSetStream), handle, stream()));
  GAMHAL_TRY(call(GAMHAL_VENDOR(cublasSetWorkspace), handle, blas_workspace_.get(), blas_workspace_bytes));
  GAMHAL_TRY(call(GAMHAL_VENDOR(cublasSetMathMode), handle, CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION));
  blas_ = std::move(loan);
  return handle;
}

Result<cusolverDnHandle_t> Context::solver() {
  if (solver_) return solver_.get();
  GAMHAL_TRY(auto loan, borrow_handle(GAMHAL_VENDOR(cusolverDnCreate), primary_));
  auto* const handle = loan.get();
  GAMHAL_TRY(call(GAMHAL_VENDOR(cusolverDnSetStream), handle, stream()));
  solver_ = std::move(loan);
  return handle;
}

}  // namespace gamhal::cuda
