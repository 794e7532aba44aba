// The CUDA engine of the mixed-precision solve. Vectors stay on the device; the host reads a few scalars per step.
#include <algorithm>
#include <bit>
#include <utility>

#include "cuda/cholesky/engine.hpp"
#include "cuda/refinement/kernels/blocks.hpp"
#include "cuda/refinement/kernels/symmetric.hpp"
#include "cuda/refinement/kernels/vectors.hpp"
#include "cuda/runtime/backend.hpp"
#include "hal/refinement.hpp"

namespace gamhal::cuda {
namespace {

class Engine final : public hal::RefinementEngine {
 public:
  explicit Engine(std::shared_ptr<Context> context) : context_(std::move(context)), stream_(context_->stream()) {}

  Result<> allocate(Index n) {
    constexpr Index width = hal::refinement_columns;
    static_assert(width <= symmetric_width);
    GAMHAL_TRY(cholesky_, CholeskyEngine<float>::create(context_, {.n = n, .batch = 1, .accuracy = Accuracy::fast}));
    GAMHAL_TRY(doubles_,
               context_->allocate<double>(1 + n + width * (5 * n + share_elements + partial_sum_elements(n))));
    GAMHAL_TRY(rounded_, context_->allocate<float>(width * n));
    GAMHAL_TRY(row_sums_, context_->allocate<unsigned long long>(n));
    GAMHAL_TRY(scalars_, context_->allocate<ColumnScalars>(width));
    GAMHAL_TRY(reports_, context_->allocate_mapped<ColumnReport>(width));
    GAMHAL_TRY(not_finite_, context_->allocate_mapped<int>(1));
    GAMHAL_TRY(bad_diagonal_, context_->allocate_mapped<int>(1));
    if (preconditions_by_blocks(cholesky_->route(), n)) {
      GAMHAL_TRY(block_inverses_, context_->allocate<float>(blocks::inverse_elements(n)));
      GAMHAL_TRY(block_workspace_, context_->allocate<int>(blocks::workspace_words(n, width)));
      blocks_ = {cholesky_->storage(), {}, block_inverses_.get(), block_workspace_.get()};
    }
    double* next = doubles_.get();
    const auto take = [&](Index count) { return std::exchange(next, next + count); };
    matrix_.partial_sums = take(width * partial_sum_elements(n));
    matrix_.scales = scales_ = take(n);
    state_ = {.n = n,
              .columns = 0,
              .scales = scales_,
              .a_norm = take(1),
              .b = take(width * n),
              .x = take(width * n),
              .r = take(width * n),
              .p = take(width * n),
              .product = take(width * n),
              .z = rounded_.get(),
              .shares = take(width * share_elements),
              .scalars = scalars_.get(),
              .reports = reports_.get()};
    // The flags' last owner may still have a kernel queued.
    return context_->synchronize();
  }

  [[nodiscard]] hal::RefinementCosts costs() const noexcept override {
    hal::RefinementCosts costs = refinement_costs(context_->gpu(), state_.n);
    costs.has_one_product = cholesky_->route().kernel == CholeskyKernel::panels;
    return costs;
  }

  Result<bool> load(hal::SymmetricInput<double> input) override {
    GAMHAL_TRY(const auto scope, context_->enter());
    GAMHAL_TRY(context_->check_not_capturing());
    matrix_.a = input.a;
    storage_is_fresh_ = has_norm_ = false;
    *not_finite_ = *bad_diagonal_ = 0;
    GAMHAL_TRY(
        checked(take_scales(stream_, matrix_.a, scales_, row_sums_.get(), bad_diagonal_.get()), "scaling the matrix"));
    if (input.upload_lines || cholesky_->route().wide_tiles) {
      // An upload in parts writes the diagonal again. Wide tiles may round A for themselves.
      GAMHAL_TRY(context_->synchronize());
    } else {
      GAMHAL_TRY(round_columns(0, 0, state_.n));
      storage_is_fresh_ = true;
      GAMHAL_TRY(finish_load());
    }
    if (*bad_diagonal_ != 0) return false;
    upload_lines_ = std::move(input.upload_lines);
    return true;
  }

  Result<FallbackReason> factor(bool split, double shift, double weak_pivot) override {
    GAMHAL_TRY(const auto scope, context_->enter());
    const auto upload_lines = std::exchange(upload_lines_, nullptr);
    FetchColumns fetch;
    Fp64Source source;
    if (upload_lines) {
      fetch = [&](Index first, Index end) -> Result<> {
        GAMHAL_TRY(upload_lines(hal::Lines::columns, mixed_upload_columns(context_->gpu(), state_.n, end)));
        return round_columns(shift, first, end);
      };
    } else if (!has_norm_ && !split && shift == 0) {
      source = {matrix_.a, scales_, row_sums_.get()};
    } else if (!std::exchange(storage_is_fresh_, false) || shift != 0) {
      GAMHAL_TRY(round_columns(shift, 0, state_.n));
    }
    GAMHAL_TRY(const Errc failure, cholesky_->factor_storage(!split, static_cast<float>(weak_pivot), fetch, source));
    if (!has_norm_ && source.a.data == nullptr) {
      GAMHAL_TRY(finish_load());
    }
    if (failure != Errc{}) return failure == Errc::not_converged ? FallbackReason::too_slow : FallbackReason::breakdown;
    if (!std::exchange(has_norm_, true)) {
      // The factor is whole and finite, and so are the sums.
      GAMHAL_TRY(checked(take_matrix_norm(stream_, state_, row_sums_.get()), "the norm of the matrix"));
    }
    if (block_inverses_) {
      // A factor of one product is no better than its halves, which are read in half the time.
      const bool by_halves = !split && preconditions_by_halves(cholesky_->route());
      blocks_.halves = by_halves ? high_halves_in(cholesky_->storage()) : DeviceView<HalfBits>{};
      GAMHAL_TRY(checked(blocks::invert_diagonal(stream_, blocks_), "inverting the diagonal blocks"));
      GAMHAL_TRY(checked(blocks::clear_workspace(stream_, blocks_, hal::refinement_columns), "cudaMemsetAsync"));
    }
    return FallbackReason::none;
  }

  Result<> begin(DeviceView<const double> b, bool probe) override {
    GAMHAL_TRY(const auto scope, context_->enter());
    if (!has_norm_) {
      GAMHAL_TRY(round_columns(0, 0, state_.n));
      GAMHAL_TRY(finish_load());
    }
    right_hand_sides_ = static_cast<int>(b.cols);
    state_.columns = right_hand_sides_ + (probe ? 1 : 0);
    restart_ = true;
    GAMHAL_TRY(wait_for(begin_columns(stream_, state_, b)));
    return all_finite();
  }

  Result<hal::Progress> step(hal::ColumnSet active) override {
    GAMHAL_TRY(const auto scope, context_->enter());
    const auto bits = static_cast<unsigned>(active.to_ulong());
    GAMHAL_TRY(precondition(bits));
    GAMHAL_TRY(
        checked(choose_directions(stream_, state_, bits, std::exchange(restart_, false)), "choosing directions"));
    GAMHAL_TRY(multiply(state_.p));
    GAMHAL_TRY(wait_for(advance_columns(stream_, state_, bits)));
    hal::Progress progress;
    for (std::size_t c = 0; c < active.size(); ++c) {
      if (!active[c]) continue;
      const ColumnReport& report = reports()[c];
      progress[c] = {
          .backward_error = report.backward_error, .residual = report.residual, .curvature = report.curvature};
    }
    return progress;
  }

  Result<> correct(hal::ColumnSet active) override {
    GAMHAL_TRY(const auto scope, context_->enter());
    const auto bits = static_cast<unsigned>(active.to_ulong());
    GAMHAL_TRY(precondition(bits));
    return checked(correct_columns(stream_, state_, bits), "correcting x");
  }

  Result<hal::Progress> measure() override {
    GAMHAL_TRY(const auto scope, context_->enter());
    restart_ = true;
    state_.columns = right_hand_sides_;
    GAMHAL_TRY(multiply(state_.x));
    GAMHAL_TRY(wait_for(take_true_residuals(stream_, state_)));
    hal::Progress progress;
    std::ranges::transform(reports(), progress.begin(), [](const ColumnReport& report) {
      return hal::ColumnProgress{.backward_error = report.backward_error,
                                 .relative_residual = report.relative_residual};
    });
    return progress;
  }

  Result<> store(DeviceView<double> x) override {
    GAMHAL_TRY(const auto scope, context_->enter());
    state_.columns = right_hand_sides_;
    GAMHAL_TRY(wait_for(store_solutions(stream_, state_, x)));
    return all_finite();
  }

  Result<> adopt(DeviceView<const double> x) override {
    GAMHAL_TRY(const auto scope, context_->enter());
    return wait_for(adopt_solutions(stream_, state_, x));
  }

 private:
  template <class T>
  [[nodiscard]] DeviceView<T> columns(T* data) const {
    return DeviceView<T>::col_major(data, state_.n, state_.columns);
  }

  [[nodiscard]] std::span<const ColumnReport> reports() const {
    return {reports_.get(), static_cast<std::size_t>(state_.columns)};
  }

  [[nodiscard]] Result<> wait_for(cudaError_t launched) const {
    GAMHAL_TRY(checked(launched, "a refinement kernel"));
    return context_->synchronize();
  }

  [[nodiscard]] Result<> all_finite() const {
    const bool finite = std::ranges::all_of(reports(), [](const ColumnReport& report) { return report.finite != 0; });
    return finite ? ok() : Error{.code = Errc::not_finite};
  }

  [[nodiscard]] Result<> round_columns(double shift, Index first, Index end) const {
    return checked(start_rounding(stream_, matrix_, shift, cholesky_->storage(), not_finite_.get(), first, end),
                   "rounding the matrix");
  }

  /// Once every column has been rounded.
  [[nodiscard]] Result<> finish_load() {
    has_norm_ = true;
    GAMHAL_TRY(
        checked(gather_sums(stream_, matrix_, DeviceView<double>::column(state_.product, state_.n)), "summing rows"));
    GAMHAL_TRY(wait_for(take_matrix_norm(stream_, state_)));
    return *not_finite_ == 0 ? ok() : Error{.code = Errc::not_finite};
  }

  /// z = (L Lᵀ)⁻¹ z. From here on, the columns after the last active one are left out. If z overflows, the curvature
  /// or the true residual says so.
  [[nodiscard]] Result<> precondition(unsigned active) {
    state_.columns = static_cast<int>(std::bit_width(active));
    return block_inverses_ ? checked(blocks::solve(stream_, blocks_, columns(state_.z)), "the preconditioner")
                           : cholesky_->precondition(columns(state_.z));
  }

  /// product = A′ v.
  [[nodiscard]] Result<> multiply(const double* v) const {
    GAMHAL_TRY(checked(start_scaled_product(stream_, matrix_, columns(v)), "the symmetric product"));
    return checked(gather_sums(stream_, matrix_, columns(state_.product)), "the symmetric product");
  }

  std::shared_ptr<Context> context_;
  cudaStream_t stream_;
  std::unique_ptr<CholeskyEngine<float>> cholesky_;
  Buffer<double> doubles_;
  Buffer<float> rounded_;
  Buffer<unsigned long long> row_sums_;  ///< As in Fp64Source.
  Buffer<ColumnScalars> scalars_;
  Buffer<ColumnReport> reports_;
  Buffer<int> not_finite_;
  Buffer<int> bad_diagonal_;
  Buffer<float> block_inverses_;  ///< Null if the preconditioner is an ordinary solve.
  Buffer<int> block_workspace_;
  blocks::Factor blocks_{};
  double* scales_ = nullptr;
  hal::UploadLines upload_lines_;  ///< Set while A is still on the host.
  SymmetricMatrix matrix_{};
  CgState state_{};
  int right_hand_sides_ = 0;
  bool storage_is_fresh_ = false;  ///< Whether the factor's storage still holds the rounded A′.
  bool has_norm_ = false;
  bool restart_ = true;
};

}  // namespace

hal::Made<hal::RefinementEngine> Backend::make_refinement(Index n) {
  GAMHAL_TRY(const auto scope, context_->enter());
  auto engine = std::make_unique<Engine>(context_);
  GAMHAL_TRY(engine->allocate(n));
  return std::unique_ptr<hal::RefinementEngine>(std::move(engine));
}

bool Backend::refinement_pays(Index n, Index right_hand_sides) const noexcept {
  return cuda::refinement_pays(context_->gpu(), n, right_hand_sides);
}

}  // namespace gamhal::cuda
