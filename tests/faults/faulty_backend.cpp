#include "faults/faulty_backend.hpp"

#include "hal/algebra.hpp"
#include "hal/backend.hpp"
#include "hal/bin.hpp"
#include "hal/call.hpp"
#include "hal/cholesky.hpp"
#include "hal/design.hpp"
#include "hal/family.hpp"
#include "hal/fp4.hpp"
#include "hal/indefinite.hpp"
#include "hal/model_matrix.hpp"
#include "hal/penalty.hpp"
#include "hal/pivoted_qr.hpp"
#include "hal/qr.hpp"
#include "hal/refinement.hpp"
#include "hal/symmetric_eigen.hpp"

namespace gamhal::test {
namespace {

using hal::CallId;
using In = DeviceView<const double>;
using Out = DeviceView<double>;
using hal::Made;

/// Implements `Interface` by way of another implementation, which `Pointer` may own.
template <class Interface, class Pointer = std::unique_ptr<Interface>>
class Relay : public Interface {
 public:
  using Inner = Interface;
  Relay(Pointer inner, Fuse& fuse) : inner_(std::move(inner)), fuse_(&fuse) {}

 protected:
  template <class Method, class... Arguments>
  auto relay(Method method, Arguments&&... arguments) -> std::invoke_result_t<Method, Interface&, Arguments...> {
    if (fuse_->trips()) return Error{.code = Errc::backend_failure};
    return (*inner_.*method)(std::forward<Arguments>(arguments)...);
  }

  Pointer inner_;
  Fuse* fuse_;
};

template <class Interface>
struct QueuedRelay : Relay<Interface> {
  using Relay<Interface>::Relay;
  Result<std::optional<hal::Failure>> take_failure() override { return this->relay(&Interface::take_failure); }
  Result<> member_status(std::span<MemberStatus> out) override { return this->relay(&Interface::member_status, out); }
};

template <class T, class I = hal::CholeskyEngine<T>>
struct CholeskyEngine : QueuedRelay<I> {
  using QueuedRelay<I>::QueuedRelay;
  Result<> factor(CallId call, const hal::SymmetricInput<T>& input, const hal::CholeskySolve<T>& then) override {
    return this->relay(&I::factor, call, input, then);
  }
  Result<> solve(CallId call, const hal::CholeskySolve<T>& work) override { return this->relay(&I::solve, call, work); }
  Result<> lower(CallId call, DeviceView<T> out, bool zero) override { return this->relay(&I::lower, call, out, zero); }
  Result<> inverse(CallId call, DeviceView<T> out) override { return this->relay(&I::inverse, call, out); }
  Result<> reciprocal_condition(CallId call, Out out) override {
    return this->relay(&I::reciprocal_condition, call, out);
  }
};

template <class T, class I = hal::QrEngine<T>>
struct QrEngine : QueuedRelay<I> {
  using QueuedRelay<I>::QueuedRelay;
  Result<> factor(CallId call, DeviceView<T> a, DeviceView<T> tau) override {
    return this->relay(&I::factor, call, a, tau);
  }
  Result<> apply_q(CallId call, const hal::QrFactors<T>& factors, DeviceView<T> c, bool transpose) override {
    return this->relay(&I::apply_q, call, factors, c, transpose);
  }
  Result<> form_q(CallId call, const hal::QrFactors<T>& factors, DeviceView<T> q) override {
    return this->relay(&I::form_q, call, factors, q);
  }
  Result<> least_squares(CallId call, const hal::QrFactors<T>& factors, const hal::LeastSquares<T>& work) override {
    return this->relay(&I::least_squares, call, factors, work);
  }
};

struct RefinementEngine : Relay<hal::RefinementEngine> {
  using Relay::Relay;
  [[nodiscard]] hal::RefinementCosts costs() const noexcept override { return inner_->costs(); }
  Result<bool> load(hal::SymmetricInput<double> input) override { return relay(&Inner::load, std::move(input)); }
  Result<FallbackReason> factor(bool split, double shift, double weak_pivot) override {
    return relay(&Inner::factor, split, shift, weak_pivot);
  }
  Result<> begin(In b, bool probe) override { return relay(&Inner::begin, b, probe); }
  Result<hal::Progress> step(hal::ColumnSet active) override { return relay(&Inner::step, active); }
  Result<> correct(hal::ColumnSet active) override { return relay(&Inner::correct, active); }
  Result<hal::Progress> measure() override { return relay(&Inner::measure); }
  Result<> store(Out x) override { return relay(&Inner::store, x); }
  Result<> adopt(In x) override { return relay(&Inner::adopt, x); }
};

struct ModelMatrixEngine : QueuedRelay<hal::ModelMatrixEngine> {
  using QueuedRelay::QueuedRelay;
  Result<> gram(CallId call, In x, const GramArguments& rest) override { return relay(&Inner::gram, call, x, rest); }
  Result<> multiply(CallId call, In a, In w, In b, Out out) override {
    return relay(&Inner::multiply, call, a, w, b, out);
  }
  Result<> leverages(CallId call, In x, In m, Out out) override { return relay(&Inner::leverages, call, x, m, out); }
};

struct BinEngine : Relay<hal::BinEngine> {
  using Relay::Relay;
  Result<Index> first_outside(DeviceView<const std::int32_t> indices, Index low, Index high) override {
    return relay(&Inner::first_outside, indices, low, high);
  }
  Result<Index> first_not_finite(In values) override { return relay(&Inner::first_not_finite, values); }
  Result<hal::Grid> span(In column, Index points) override { return relay(&Inner::span, column, points); }
  Result<Index> count(In a, std::span<const hal::Grid> grids) override { return relay(&Inner::count, a, grids); }
  Result<> write(Out values, DeviceView<std::int32_t> k) override { return relay(&Inner::write, values, k); }
};

struct DesignEngine : QueuedRelay<hal::DesignEngine> {
  using QueuedRelay::QueuedRelay;
  Result<> gram(CallId call, const hal::RowWeights& w, Out out, bool adds) override {
    return relay(&Inner::gram, call, w, out, adds);
  }
  Result<> multiply_transposed(CallId call, const hal::RowWeights& w, In r, Out out, bool adds) override {
    return relay(&Inner::multiply_transposed, call, w, r, out, adds);
  }
  Result<> multiply(CallId call, In b, hal::ColumnRange only, Out out) override {
    return relay(&Inner::multiply, call, b, only, out);
  }
  Result<> leverages(CallId call, In m, hal::ColumnRange only, Out out) override {
    return relay(&Inner::leverages, call, m, only, out);
  }
};

struct FamilyEngine : QueuedRelay<hal::FamilyEngine> {
  using QueuedRelay::QueuedRelay;
  Result<> evaluate(CallId call, const hal::FamilyForm& form, const FamilyInput& in, const FamilyOutput& out) override {
    return relay(&Inner::evaluate, call, form, in, out);
  }
};

struct AlgebraEngine : QueuedRelay<hal::AlgebraEngine> {
  using QueuedRelay::QueuedRelay;
  Result<> multiply(CallId call, In a, In b, Out out, const ProductOptions& options) override {
    return relay(&Inner::multiply, call, a, b, out, options);
  }
  Result<> combine(CallId call, const Combination& terms, Out out) override {
    return relay(&Inner::combine, call, terms, out);
  }
  Result<> dots(CallId call, In a, In b, Out out) override { return relay(&Inner::dots, call, a, b, out); }
};

struct PenaltyEngine : QueuedRelay<hal::PenaltyEngine> {
  using QueuedRelay::QueuedRelay;
  Result<> hessian(CallId call, In a, In lambda, Out out) override {
    return relay(&Inner::hessian, call, a, lambda, out);
  }
  Result<> traces(CallId call, In inverse, Out out) override { return relay(&Inner::traces, call, inverse, out); }
  Result<> edf(CallId call, In inverse, In a, Out out) override { return relay(&Inner::edf, call, inverse, a, out); }
};

struct PivotingEngine : Relay<hal::PivotingEngine> {
  using Relay::Relay;
  Result<Pivoting> factor(In a, double tolerance, Out l) override { return relay(&Inner::factor, a, tolerance, l); }
  Result<> solve(In b, Out x) override { return relay(&Inner::solve, b, x); }
  Result<double> logdet() override { return relay(&Inner::logdet); }
  Result<> inverse(Out out) override { return relay(&Inner::inverse, out); }
};

template <class T, class I = hal::PivotedQrEngine<T>>
struct PivotedQrEngine : QueuedRelay<I> {
  using QueuedRelay<I>::QueuedRelay;
  Result<> factor(CallId call, DeviceView<T> a, DeviceView<T> upper) override {
    return this->relay(&I::factor, call, a, upper);
  }
  Result<> least_squares(CallId call, DeviceView<const T> qr, const hal::LeastSquares<T>& work) override {
    return this->relay(&I::least_squares, call, qr, work);
  }
  Result<> pivoting(ColumnPivoting& out) override { return this->relay(&I::pivoting, out); }
};

struct SymmetricEigenEngine : Relay<hal::SymmetricEigenEngine> {
  using Relay::Relay;
  Result<> decompose(In a, Out values, Out vectors) override { return relay(&Inner::decompose, a, values, vectors); }
};

struct Fp4 : Relay<hal::Fp4Backend, hal::Fp4Backend*> {
  using Relay::Relay;
  using Packed = const hal::Fp4Source&;
  using Values = DeviceView<std::uint16_t>;
  Result<> dual_gemm(Packed a, Packed b1, Packed b2, const hal::TensorScales& scales, Values c) override {
    return relay(&Inner::dual_gemm, a, b1, b2, scales, c);
  }
  Result<> quantized_gemm(DeviceView<const std::uint16_t> a, Packed b, Values c) override {
    return relay(&Inner::quantized_gemm, a, b, c);
  }
  Result<> quantize(DeviceView<const std::uint16_t> values, const hal::Fp4Target& packed) override {
    return relay(&Inner::quantize, values, packed);
  }
  Result<> dequantize(Packed packed, Values values) override { return relay(&Inner::dequantize, packed, values); }
  Result<> copy_scales(const hal::Fp4Scales<const std::uint8_t>& from,
                       const hal::Fp4Scales<std::uint8_t>& to) override {
    return relay(&Inner::copy_scales, from, to);
  }
};

class Backend final : public Relay<hal::Backend, std::shared_ptr<hal::Backend>> {
 public:
  using Relay::Relay;
  using Transfers = std::span<const hal::Transfer>;

  [[nodiscard]] const DeviceInfo& info() const noexcept override { return inner_->info(); }
  [[nodiscard]] CUstream_st* stream() const noexcept override { return inner_->stream(); }
  [[nodiscard]] std::size_t cached_bytes() const noexcept override { return inner_->cached_bytes(); }
  Result<> synchronize() override { return relay(&Inner::synchronize); }
  Result<std::shared_ptr<void>> allocate(std::size_t bytes) override { return relay(&Inner::allocate, bytes); }
  Result<bool> can_address(const void* pointer) override { return relay(&Inner::can_address, pointer); }
  Result<> release_workspace() override { return relay(&Inner::release_workspace); }
  Result<> upload(Transfers transfers) override { return relay(&Inner::upload, transfers); }
  Result<> upload_beside(const hal::Transfer& transfer) override { return relay(&Inner::upload_beside, transfer); }
  Result<> download(Transfers transfers) override { return relay(&Inner::download, transfers); }

  Made<hal::CholeskyEngine<float>> make_cholesky(const hal::CholeskyShape& shape, float tag) override {
    return relayed<CholeskyEngine<float>>([&] { return inner_->make_cholesky(shape, tag); });
  }
  Made<hal::CholeskyEngine<double>> make_cholesky(const hal::CholeskyShape& shape, double tag) override {
    return relayed<CholeskyEngine<double>>([&] { return inner_->make_cholesky(shape, tag); });
  }
  Made<hal::QrEngine<float>> make_qr(const hal::QrShape& shape, float tag) override {
    return relayed<QrEngine<float>>([&] { return inner_->make_qr(shape, tag); });
  }
  Made<hal::QrEngine<double>> make_qr(const hal::QrShape& shape, double tag) override {
    return relayed<QrEngine<double>>([&] { return inner_->make_qr(shape, tag); });
  }
  Made<hal::BinEngine> make_bin() override {
    return relayed<BinEngine>([&] { return inner_->make_bin(); });
  }
  Made<hal::DesignEngine> make_design(const hal::CheckedDesign& design) override {
    return relayed<DesignEngine>([&] { return inner_->make_design(design); });
  }
  Made<hal::FamilyEngine> make_family() override {
    return relayed<FamilyEngine>([&] { return inner_->make_family(); });
  }
  Made<hal::AlgebraEngine> make_algebra() override {
    return relayed<AlgebraEngine>([&] { return inner_->make_algebra(); });
  }
  Made<hal::ModelMatrixEngine> make_model_matrix(Index rows, Index p) override {
    return relayed<ModelMatrixEngine>([&] { return inner_->make_model_matrix(rows, p); });
  }
  Made<hal::PenaltyEngine> make_penalty(hal::PackedPenalties penalties) override {
    return relayed<PenaltyEngine>([&] { return inner_->make_penalty(std::move(penalties)); });
  }
  Made<hal::PivotedQrEngine<float>> make_pivoted_qr(const hal::PivotedQrShape& shape, float tag) override {
    return relayed<PivotedQrEngine<float>>([&] { return inner_->make_pivoted_qr(shape, tag); });
  }
  Made<hal::PivotedQrEngine<double>> make_pivoted_qr(const hal::PivotedQrShape& shape, double tag) override {
    return relayed<PivotedQrEngine<double>>([&] { return inner_->make_pivoted_qr(shape, tag); });
  }
  Made<hal::SymmetricEigenEngine> make_symmetric_eigen(Index n, bool values_only) override {
    return relayed<SymmetricEigenEngine>([&] { return inner_->make_symmetric_eigen(n, values_only); });
  }
  Made<hal::PivotingEngine> make_pivoting(Index n) override {
    return relayed<PivotingEngine>([&] { return inner_->make_pivoting(n); });
  }
  Made<hal::RefinementEngine> make_refinement(Index n) override {
    return relayed<RefinementEngine>([&] { return inner_->make_refinement(n); });
  }

  Result<> damp(In a, double damping, Out out) override { return relay(&Inner::damp, a, damping, out); }
  [[nodiscard]] bool refinement_pays(Index n, Index columns) const noexcept override {
    return inner_->refinement_pays(n, columns);
  }
  Result<bool> solve_on_host_memory(const hal::HostSolve& work) override {
    return relay(&Inner::solve_on_host_memory, work);
  }
  hal::Fp4Backend& fp4() noexcept override { return fp4_; }

 private:
  /// Wraps the engine that `make` gives.
  template <class Engine, class Make>
  Made<typename Engine::Inner> relayed(const Make& make) {
    if (fuse_->trips()) return Error{.code = Errc::backend_failure};
    GAMHAL_TRY(auto engine, make());
    return std::make_unique<Engine>(std::move(engine), *fuse_);
  }

  Fp4 fp4_{&inner_->fp4(), *fuse_};
};

}  // namespace

Device with_faults(const Device& sound, Fuse& fuse) { return Device(std::make_shared<Backend>(sound.backend(), fuse)); }

}  // namespace gamhal::test
