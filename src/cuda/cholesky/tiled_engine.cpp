// Cholesky of matrices of many tiles: the tile kernel alone or in wide panels, and the sweeps that solve with its
// factor.
#include <algorithm>
#include <optional>

#include "cuda/cholesky/engine.hpp"
#include "cuda/cholesky/kernels/inverse.hpp"
#include "cuda/cholesky/kernels/pivots.hpp"
#include "cuda/cholesky/kernels/sweeps.hpp"
#include "cuda/cholesky/kernels/tiles.hpp"
#include "cuda/cholesky/kernels/wide_tiles.hpp"
#include "cuda/cholesky/panels.hpp"
#include "cuda/primitives/copy.hpp"
#include "cuda/runtime/tuning.hpp"

namespace gamhal::cuda {
namespace {

// The log's extra words hold the tile kernel's flags, and then the solves' workspace, so that one launch clears both.

template <class T>
constexpr Index words_of(Index elements) {
  return elements * Index{sizeof(T)} / Index{sizeof(int)};
}

/// The right-hand sides that `solve_by_tiles` takes at a time.
constexpr Index tile_solve_columns = 16 * tile::side;

template <class T>
Index most_solve_words(const CholeskyRoute& route, Index n, Index batch) {
  return std::max(words_of<T>(sweep_workspace_elements(n, route.sweep_columns, batch)),
                  tile_solve_words(tile_solve_columns, batch));
}

template <class T>
class TiledCholesky final : public CholeskyEngine<T> {
 public:
  explicit TiledCholesky(const typename CholeskyEngine<T>::Parts& parts)
      : CholeskyEngine<T>(parts), has_fast_pass_(parts.accuracy == Accuracy::fast && parts.route.has_one_product) {}

  Result<> inverse(hal::CallId call, DeviceView<T> out) override {
    if constexpr (!fp32) {
      if (inverse_workspace_) {
        GAMHAL_TRY(const auto scope, this->context().enter());
        const InverseJob job{this->storage(), out, inverse_workspace_.get(), this->log().reporter(call),
                             this->route().short_pipeline};
        return checked(invert_factor(this->context().stream(), job), "the inverse kernels");
      }
    }
    return CholeskyEngine<T>::inverse(call, out);
  }

 private:
  static constexpr bool fp32 = std::is_same_v<T, float>;

  Result<> allocate() override {
    Context& context = this->context();
    const auto l = this->storage();
    if (this->route().kernel == CholeskyKernel::panels) {
      GAMHAL_TRY(panels_, CholeskyPanels<T>::create(context, this->route(), l,
                                                    most_solve_words<T>(this->route(), l.rows, l.batch)));
    }
    if (fp32 && panels_) {
      GAMHAL_TRY(scales_, context.allocate<T>(l.rows * l.batch));
    }
    if (!fp32 && l.batch == 1) {
      GAMHAL_TRY(inverse_workspace_, context.allocate<T>(inverse_workspace_elements(l.rows)));
    }
    if (has_fast_pass_) {
      GAMHAL_TRY(trial_log_, FailureLog::create(this->shared_context(), l.batch, flag_words()));
    }
    return ok();
  }

  [[nodiscard]] bool factors_while_uploading() const override { return !fp32; }

  Result<> queue_factor(const Reporter& reporter, const hal::SymmetricInput<T>& input,
                        const hal::CholeskySolve<T>& then) override {
    const bool clears = !then.x.empty() && !this->route().solves_in_halves;
    const Index first_words = clears ? solve_words(then, std::min(then.x.cols, columns_at_once(then))) : 0;
    GAMHAL_TRY(this->log().clear_members(flag_words() + first_words));
    if (trial_log_) {
      // Failures of the fast pass go to a log that nobody reads, and only pick the members to redo at full accuracy.
      const Reporter trial = trial_log_->reporter(reporter.call);
      GAMHAL_TRY(trial_log_->clear_members());
      GAMHAL_TRY(factor_input(input, {.log = *trial_log_, .reporter = trial, .one_product = true}));
      TileJob<T> redo{input.a, this->storage(), this->log().extra(), reporter};
      redo.only = trial.members;
      GAMHAL_TRY(launch_tiles(redo));
    } else {
      GAMHAL_TRY(factor_input(input, {.log = this->log(), .reporter = reporter}));
    }
    if (!then.x.empty()) return solve_in_parts(reporter, then, clears, by_wide_tiles(input));
    return then.empty() ? ok() : this->queue_work(reporter, then);
  }

  Result<> queue_factor_storage(const Reporter& reporter, bool one_product, float weak_pivot, const FetchColumns& fetch,
                                const Fp64Source& source) override {
    GAMHAL_TRY(this->log().clear_members(flag_words()));
    if (!panels_) return launch_tiles({this->storage(), this->storage(), this->log().extra(), reporter, one_product});
    // Stopping saves nothing while the work hides behind the upload.
    return panels_->factor({.log = this->log(),
                            .reporter = reporter,
                            .one_product = one_product,
                            .weak_pivot = fetch ? 0 : weak_pivot,
                            .fetch = fetch,
                            .preconditioner = true,
                            .source = source});
  }

  Result<> queue_solve(const Reporter& reporter, const hal::CholeskySolve<T>& work) override {
    return solve_in_parts(reporter, work, false);
  }

  Result<> factor_input(const hal::SymmetricInput<T>& input, PanelPass<T> pass) {
    if constexpr (!fp32) {
      if (by_wide_tiles(input)) {
        const WideJob<T> job{input.a, this->storage(), pass.log.extra(), pass.reporter};
        return checked(factor_wide_tiles(this->context().stream(), job), "the wide tile kernel");
      }
    }
    if (!panels_)
      return factor_by_tiles(input, {input.a, this->storage(), pass.log.extra(), pass.reporter, pass.one_product});
    if (fp32) {
      GAMHAL_TRY(
          checked(find_unit_diagonal_scales(this->context().stream(), input.a, scales_.get()), "scaling the matrix"));
      pass.scales = scales_.get();
    }
    if (!input.upload_lines) {
      GAMHAL_TRY(this->copy_in(pass.reporter, input.a, pass.scales));
      return panels_->factor(pass);
    }
    pass.fetch = [&](Index first, Index end) -> Result<> {
      GAMHAL_TRY(
          input.upload_lines(hal::Lines::columns, direct_upload_columns(this->context().gpu(), input.a.cols, end)));
      const auto panel = [&](auto whole) { return whole.block(first, first, whole.rows - first, end - first); };
      const CopyJob<T> job{.source = panel(input.a),
                           .target = panel(this->storage()),
                           .region = Region::lower,
                           .if_not_finite = status_word::factor_failure(Errc::not_finite),
                           .reporter = pass.reporter,
                           .adds = true};
      return checked(copy_matrix(this->context().stream(), job), "copying the matrix");
    };
    return panels_->factor_ahead(pass);
  }

  /// A matrix that is still arriving is factored in several launches, each on the lines that are there.
  Result<> factor_by_tiles(const hal::SymmetricInput<T>& input, TileJob<T> job) const {
    if (!input.upload_lines) return launch_whole(job);
    const Index n = input.a.cols;
    const hal::Lines lines = hal::lines_of(input.a);
    const bool by_rows = lines == hal::Lines::rows;
    for (Index done = 0, end = 0; done < n; done = end) {
      end = next_uploaded_lines(this->context().gpu(), lines, n, done);
      if (by_rows) {
        job.a = input.a.block(0, 0, end, end);
        job.lower = this->storage().block(0, 0, end, end);
        job.first_row = done;
      } else {
        job.first_col = done;
        job.end_col = end;
      }
      GAMHAL_TRY(input.upload_lines(lines, by_rows ? end : std::min(n, end + tile::side)));
      GAMHAL_TRY(launch_tiles(job));
    }
    return ok();
  }

  Result<> launch_whole(const TileJob<T>& job) const {
    if constexpr (!fp32) {
      if (this->route().short_chain && job.a.data != job.lower.data)
        return checked(factor_tile_chain(this->context().stream(), job), "the tile kernel");
    }
    return launch_tiles(job);
  }

  Result<> launch_tiles(TileJob<T> job) const {
    job.most_resident = this->route().most_resident;
    job.shared_room = this->context().gpu().shared_bytes_per_block;
    return checked(factor_tiles(this->context().stream(), job), "the tile kernel");
  }

  /// `cleared` says that the factorization was queued just before, and has made the workspace ready for the first part.
  Result<> solve_in_parts(const Reporter& reporter, const hal::CholeskySolve<T>& work, bool cleared,
                          bool wide = false) {
    const auto l = this->storage();
    int* const workspace = this->route().solves_in_halves ? panels_->spare() : this->log().extra() + flag_words();
    const bool follows = wide || (this->route().overlaps_solve && !trial_log_);
    for (Index first = 0; first < work.x.cols; first += columns_at_once(work)) {
      const Index cols = std::min(columns_at_once(work), work.x.cols - first);
      if (first > 0 || !cleared) {
        GAMHAL_TRY(this->context().fill_bytes(workspace, solve_words(work, cols)));
      }
      const SweepJob<T> job{l,
                            work.b.block(0, first, l.rows, cols),
                            work.x.block(0, first, l.rows, cols),
                            first == 0 ? work.logdet : DeviceView<double>{},
                            reinterpret_cast<T*>(workspace),
                            reporter,
                            work.sweeps,
                            first == 0 && cleared && follows ? this->log().extra() : nullptr,
                            this->route().short_pipeline};
      const auto solve = by_sweeps(work) ? solve_by_sweeps<T> : solve_by_tiles<T>;
      GAMHAL_TRY(checked(solve(this->context().stream(), job), "the triangular solves"));
    }
    return ok();
  }

  [[nodiscard]] bool by_wide_tiles(const hal::SymmetricInput<T>& input) const {
    return !fp32 && this->route().wide_tiles && !input.upload_lines &&
           input.a.rows <= this->context().gpu().tuning->cholesky.largest_in_one_launch;
  }
  [[nodiscard]] Index flag_words() const {
    return panel_flag_words(this->route(), this->storage().rows, this->storage().batch);
  }
  [[nodiscard]] bool by_sweeps(const hal::CholeskySolve<T>& work) const {
    return work.x.cols <= this->route().most_swept_columns;
  }
  [[nodiscard]] Index columns_at_once(const hal::CholeskySolve<T>& work) const {
    return by_sweeps(work) ? this->route().sweep_columns : tile_solve_columns;
  }
  [[nodiscard]] Index solve_words(const hal::CholeskySolve<T>& work, Index cols) const {
    return by_sweeps(work) ? words_of<T>(sweep_workspace_elements(work.x.rows, cols, work.x.batch))
                           : tile_solve_words(cols, work.x.batch);
  }

  std::optional<CholeskyPanels<T>> panels_;
  Buffer<T> scales_;
  Buffer<T> inverse_workspace_;
  bool has_fast_pass_;
  std::optional<FailureLog> trial_log_;
};

}  // namespace

template <class T>
Index tiled_extra_words(const CholeskyRoute& route, Index n, Index batch) {
  if (route.panel == 0) return 0;
  return panel_flag_words(route, n, batch) + (route.solves_in_halves ? 0 : most_solve_words<T>(route, n, batch));
}

template <class T>
std::unique_ptr<CholeskyEngine<T>> make_tiled_cholesky(const typename CholeskyEngine<T>::Parts& parts) {
  return std::make_unique<TiledCholesky<T>>(parts);
}

template Index tiled_extra_words<float>(const CholeskyRoute&, Index, Index);
template Index tiled_extra_words<double>(const CholeskyRoute&, Index, Index);
template std::unique_ptr<CholeskyEngine<float>> make_tiled_cholesky<float>(const CholeskyEngine<float>::Parts&);
template std::unique_ptr<CholeskyEngine<double>> make_tiled_cholesky<double>(const CholeskyEngine<double>::Parts&);

}  // namespace gamhal::cuda
