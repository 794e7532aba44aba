// Cholesky of matrices of many tiles: the tile kernel alone or in wide panels, and the sweeps that solve with its
// factor.
#include <algorithm>
#include <optional>

#include "cuda/cholesky.hpp"
#include "cuda/cholesky_panels.hpp"
#include "cuda/kernels/cholesky/inverse.hpp"
#include "cuda/kernels/cholesky/pivots.hpp"
#include "cuda/kernels/cholesky/sweeps.hpp"
#include "cuda/kernels/cholesky/tiles.hpp"

namespace gamhal::cuda {
namespace {

struct SweepOptions {
  bool stable = true;
  bool cleared = false;  ///< Whether the workspace is ready for the first launch.
};

template <class T>
Index sweep_words(Index n, Index right_hand_sides, Index batch) {
  return sweep_workspace_elements(n, right_hand_sides, batch) * Index{sizeof(T)} / Index{sizeof(int)};
}

template <class T>
class TiledCholesky final : public CholeskyEngine<T> {
 public:
  explicit TiledCholesky(const typename CholeskyEngine<T>::Parts& parts) : CholeskyEngine<T>(parts) {
    if (parts.accuracy == Accuracy::fast && parts.route.has_one_product) trial_context_ = parts.context;
  }

  Result<> inverse(hal::CallId call, DeviceView<T> out) override {
    if constexpr (!fp32) {
      if (inverse_workspace_) {
        GAMHAL_TRY(const auto scope, this->context().enter());
        const InverseJob job{this->storage(), out, inverse_workspace_.get(), this->log().reporter(call)};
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
    GAMHAL_TRY(this->allocate_for_blas());
    if (this->route().kernel == CholeskyKernel::panels) {
      GAMHAL_TRY(panels_, CholeskyPanels<T>::create(context, this->route(), l));
    }
    if (fp32 && panels_) {
      GAMHAL_TRY(scales_, context.allocate<T>(l.rows * l.batch));
    }
    if (!fp32 && l.batch == 1) {
      GAMHAL_TRY(inverse_workspace_, context.allocate<T>(inverse_workspace_elements(l.rows)));
    }
    if (trial_context_) {
      GAMHAL_TRY(trial_log_, FailureLog::create(trial_context_, l.batch, flag_words()));
    }
    return ok();
  }

  [[nodiscard]] bool takes_feed() const override { return !fp32; }

  Result<> queue_factor(const Reporter& reporter, const hal::CholeskyInput<T>& input,
                        const hal::CholeskySolve<T>& then) override {
    const Index first_cols = sweeps(then) ? std::min(then.x.cols, this->route().sweep_columns) : 0;
    GAMHAL_TRY(this->log().clear_members(flag_words() + sweep_words<T>(input.a.rows, first_cols, input.a.batch)));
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
    if (sweeps(then)) return sweep(reporter, then, {.cleared = true});
    return then.empty() ? ok() : this->queue_blas_solve(reporter, then);
  }

  Result<> queue_factor_storage(const Reporter& reporter, bool one_product) override {
    GAMHAL_TRY(this->log().clear_members(flag_words()));
    if (!panels_) return launch_tiles({this->storage(), this->storage(), this->log().extra(), reporter, one_product});
    return panels_->factor({.log = this->log(), .reporter = reporter, .one_product = one_product, .stops_early = true});
  }

  Result<> queue_solve(const Reporter& reporter, const hal::CholeskySolve<T>& work) override {
    return sweeps(work) ? sweep(reporter, work, {}) : this->queue_blas_solve(reporter, work);
  }

  Result<> queue_rough_solve(const Reporter& reporter, const hal::CholeskySolve<T>& work) override {
    return sweep(reporter, work, {.stable = false});
  }

  Result<> factor_input(const hal::CholeskyInput<T>& input, PanelPass<T> pass) {
    if (!panels_)
      return factor_by_tiles(input, {input.a, this->storage(), pass.log.extra(), pass.reporter, pass.one_product});
    if (fp32) {
      GAMHAL_TRY(
          checked(find_unit_diagonal_scales(this->context().stream(), input.a, scales_.get()), "scaling the matrix"));
      pass.scales = scales_.get();
    }
    if (input.feed) {
      pass.fetch = [&](Index first, Index width) -> Result<> {
        GAMHAL_TRY(input.feed(first + width));
        return this->copy_in(pass.reporter, input.a.block(first, first, input.a.rows - first, width));
      };
    } else {
      GAMHAL_TRY(this->copy_in(pass.reporter, input.a, pass.scales));
    }
    return panels_->factor(pass);
  }

  /// A matrix that is still arriving is factored in several launches, each on the columns that are there.
  Result<> factor_by_tiles(const hal::CholeskyInput<T>& input, TileJob<T> job) const {
    if (!input.feed) return launch_tiles(job);
    const Index n = input.a.cols;
    for (job.first_col = 0; job.first_col < n; job.first_col = job.end_col) {
      job.end_col = std::min(n, job.first_col + this->route().feed_columns);
      GAMHAL_TRY(input.feed(std::min(n, job.end_col + tile::side)));
      GAMHAL_TRY(launch_tiles(job));
    }
    return ok();
  }

  Result<> launch_tiles(const TileJob<T>& job) const {
    return checked(factor_tiles(this->context().stream(), job), "the tile kernel");
  }

  Result<> sweep(const Reporter& reporter, const hal::CholeskySolve<T>& work, SweepOptions options) {
    const auto l = this->storage();
    // The workspace follows the flags, so that a factorization can clear it with them.
    T* const workspace = reinterpret_cast<T*>(this->log().extra() + flag_words());
    for (Index first = 0; first < work.x.cols; first += this->route().sweep_columns) {
      const Index cols = std::min(this->route().sweep_columns, work.x.cols - first);
      if (first > 0 || !options.cleared) {
        GAMHAL_TRY(this->context().fill_bytes(workspace, sweep_workspace_elements(l.rows, cols, l.batch)));
      }
      const SweepJob<T> job{l,
                            work.b.block(0, first, l.rows, cols),
                            work.x.block(0, first, l.rows, cols),
                            first == 0 ? work.logdet : DeviceView<double>{},
                            workspace,
                            reporter,
                            options.stable};
      GAMHAL_TRY(checked(solve_by_sweeps(this->context().stream(), job), "the triangular solves"));
    }
    return ok();
  }

  [[nodiscard]] Index flag_words() const {
    return panel_flag_words(this->route(), this->storage().rows, this->storage().batch);
  }
  [[nodiscard]] bool sweeps(const hal::CholeskySolve<T>& work) const {
    return !work.x.empty() && work.x.cols <= this->route().most_swept_columns;
  }

  std::optional<CholeskyPanels<T>> panels_;
  Buffer<T> scales_;
  Buffer<T> inverse_workspace_;
  std::shared_ptr<Context> trial_context_;  ///< Set if there is a fast pass.
  std::optional<FailureLog> trial_log_;
};

}  // namespace

template <class T>
Index tiled_extra_words(const CholeskyRoute& route, Index n, Index batch) {
  return route.panel == 0 ? 0 : panel_flag_words(route, n, batch) + sweep_words<T>(n, route.sweep_columns, batch);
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
