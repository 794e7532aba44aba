// What a backend provides.
//
// Rules:
// - Arguments are validated above this interface. A backend never sees a wrong or empty shape.
// - A device view that reaches a backend is column-major (row_stride == 1, col_stride >= rows) or else row-major
//   (col_stride == 1, row_stride >= cols), so the other stride is a valid BLAS leading dimension.
// - An optional view that the caller left out is empty here.
// - Each capability has its own small engine interface, in the header of its name. An engine is the backend's half of a
//   plan: it allocates when it is made, and keeps its backend alive.
// - A backend may throw std::bad_alloc, and nothing else.
#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <span>
#include <type_traits>

#include "gamhal/device.hpp"
#include "gamhal/view.hpp"

namespace gamhal::hal {

struct CheckedDesign;
struct CholeskyShape;
struct HostSolve;
struct PackedPenalties;
struct PivotedQrShape;
struct QrShape;

class BinEngine;
template <class T>
class CholeskyEngine;
class DesignEngine;
class AlgebraEngine;
class FamilyEngine;
class Fp4Backend;
class ModelMatrixEngine;
class PenaltyEngine;
template <class T>
class PivotedQrEngine;
class PivotingEngine;
template <class T>
class QrEngine;
class RefinementEngine;
class SymmetricEigenEngine;

template <class Engine>
using Made = Result<std::unique_ptr<Engine>>;

/// Which elements of each member a copy must carry. The others are not read, and their targets are unspecified.
enum class Part {
  all,
  lower,  ///< Of a wide matrix, all but the upper triangle of its last square.
};

/// One copy between host and device, with the element type erased. Strides count bytes, and are 0 along a size of 1.
struct Transfer {
  HostView<std::byte> host;
  DeviceView<std::byte> device;
  std::size_t element_bytes = 0;
  Part part = Part::all;

  /// How many columns the copy of the first row has after its first.
  [[nodiscard]] Index reach() const {
    return part == Part::all ? host.cols : std::max(Index{0}, host.cols - host.rows);
  }

  template <class H, class D>
    requires std::is_same_v<const H, const D>
  static Transfer between(HostView<H> host, DeviceView<D> device, Part part = Part::all) {
    return {erased(host), erased(device), sizeof(H), part};
  }

 private:
  template <class T, Space S>
  static View<std::byte, S> erased(View<T, S> v) {
    // NOLINTNEXTLINE(cppcoreguidelines-pro-type-const-cast): the direction of the copy decides which side is written.
    auto* data = reinterpret_cast<std::byte*>(const_cast<std::remove_const_t<T>*>(v.data));
    // The stride along a size of 1 is unchecked, so it may not be multiplied.
    const auto bytes = [&](Index stride, Index size) { return size > 1 && !v.empty() ? stride * Index{sizeof(T)} : 0; };
    return {data,
            v.rows,
            v.cols,
            bytes(v.row_stride, v.rows),
            bytes(v.col_stride, v.cols),
            v.batch,
            bytes(v.batch_stride, v.batch)};
  }
};

class Backend {
 public:
  Backend() = default;
  Backend(const Backend&) = delete;
  Backend& operator=(const Backend&) = delete;
  Backend(Backend&&) = delete;
  Backend& operator=(Backend&&) = delete;
  virtual ~Backend() = default;

  [[nodiscard]] virtual const DeviceInfo& info() const noexcept = 0;
  [[nodiscard]] virtual CUstream_st* stream() const noexcept = 0;
  virtual Result<> synchronize() = 0;
  /// Whether somebody has reset the GPU, so that only a new backend can use it.
  [[nodiscard]] virtual bool was_reset() const noexcept { return false; }

  /// Uninitialized device memory, aligned for any element type. It may outlive the backend.
  virtual Result<std::shared_ptr<void>> allocate(std::size_t bytes) = 0;
  /// Whether this device's kernels can use the address.
  virtual Result<bool> can_address(const void* pointer) = 0;
  [[nodiscard]] virtual std::size_t cached_bytes() const noexcept = 0;
  virtual Result<> release_workspace() = 0;

  /// Queues the copies, skipping empty ones. The host memory has been read when it returns.
  virtual Result<> upload(std::span<const Transfer> transfers) = 0;
  /// The same for one copy that need not wait for the queued work, which must not use its target. Later work waits for
  /// it.
  virtual Result<> upload_beside(const Transfer& transfer) { return upload({&transfer, 1}); }
  /// Makes the copies after the queued work, skipping empty ones, and waits.
  virtual Result<> download(std::span<const Transfer> transfers) = 0;

  /// The engine of each plan. A last argument of type float or double only picks the precision.
  virtual Made<CholeskyEngine<float>> make_cholesky(const CholeskyShape& shape, float) = 0;
  virtual Made<CholeskyEngine<double>> make_cholesky(const CholeskyShape& shape, double) = 0;
  virtual Made<BinEngine> make_bin() = 0;
  virtual Made<DesignEngine> make_design(const CheckedDesign& design) = 0;
  virtual Made<FamilyEngine> make_family() = 0;
  virtual Made<AlgebraEngine> make_algebra() = 0;
  virtual Made<ModelMatrixEngine> make_model_matrix(Index max_rows, Index p) = 0;
  virtual Made<PenaltyEngine> make_penalty(PackedPenalties penalties) = 0;
  virtual Made<PivotedQrEngine<float>> make_pivoted_qr(const PivotedQrShape& shape, float) = 0;
  virtual Made<PivotedQrEngine<double>> make_pivoted_qr(const PivotedQrShape& shape, double) = 0;
  virtual Made<PivotingEngine> make_pivoting(Index n) = 0;
  virtual Made<QrEngine<float>> make_qr(const QrShape& shape, float) = 0;
  virtual Made<QrEngine<double>> make_qr(const QrShape& shape, double) = 0;
  virtual Made<RefinementEngine> make_refinement(Index n) = 0;
  virtual Made<SymmetricEigenEngine> make_symmetric_eigen(Index n, bool values_only) = 0;

  /// Queues the lower triangle of A + τD, with the D of DampedCholeskyPlan.
  virtual Result<> damp(DeviceView<const double> a, double damping, DeviceView<double> out) = 0;
  /// Whether the mixed-precision solve is expected to beat the direct one for this shape.
  [[nodiscard]] virtual bool refinement_pays(Index n, Index right_hand_sides) const noexcept = 0;
  /// Does a whole one-call solve and waits, if it has a quicker way than a plan between two copies. Gives whether it
  /// has.
  virtual Result<bool> solve_on_host_memory(const HostSolve& /*work*/) { return false; }
  /// The FP4 calls, which need no plan.
  virtual Fp4Backend& fp4() noexcept = 0;
};

/// Defined by src/cuda, or by hal/no_cuda.cpp in a build without the toolkit.
BackendStatus cuda_status();
Result<std::shared_ptr<Backend>> make_cuda_backend(const CudaOptions& options);

}  // namespace gamhal::hal
