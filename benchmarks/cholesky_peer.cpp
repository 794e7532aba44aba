#include "cholesky_peer.hpp"

#include <algorithm>
#include <limits>
#include <stdexcept>

#include "solver_streams.hpp"

namespace gamhal::bench {
namespace {

/// Each route is left out where it is hopeless: a loop pays for each member's launches in turn, and the batched routine
/// gives each member too little of the GPU.
bool try_looped(Index batch) { return batch <= 64; }
bool try_batched(Index n, Index batch) { return !try_looped(batch) || (batch > 1 && n <= 4096); }

template <class T>
std::shared_ptr<T> pinned_array(Index count) {
  T* pinned = nullptr;
  require(cudaMallocHost(&pinned, static_cast<std::size_t>(count) * sizeof(T)));
  return {pinned, cudaFreeHost};
}

/// Everything that cuSOLVER needs, made beforehand. It works in place on `a` and `b`.
template <class T>
class Peer {
 public:
  Peer(Bench& bench, Index n, Index batch, Index right_hand_sides)
      : a(bench.matrix<T>(n, n, batch)),
        b(bench.matrix<T>(n, right_hand_sides, batch)),
        bench_(bench),
        solver_(bench.solver()),
        info_(bench.matrix<float>(batch + 1)),
        a_pointers_(member_pointers(a)),
        b_pointers_(member_pointers(b)),
        host_info_(pinned_array<int>(batch)) {
    cusolverDnParams_t params = nullptr;
    require(cusolverDnCreateParams(&params));
    params_.reset(params, cusolverDnDestroyParams);
  }

  /// Gives the call that queues the factorization and, if there are right-hand sides, the solve, member by member.
  Action looped(SolverStreams& streams) {
    const Index n = a.rows();
    std::size_t device_bytes = 0;
    std::size_t host_bytes = 0;
    require(cusolverDnXpotrf_bufferSize(solver_, params_.get(), fill, n, type, a.data(), n, type, &device_bytes,
                                        &host_bytes));
    const auto work = std::make_shared<SolverWorkspace>(bench_, streams, device_bytes, host_bytes);
    return [this, n, work, &streams] {
      streams.for_each(a.batch(), [&](Index k, Index stream, cusolverDnHandle_t solver) {
        T* const matrix = a.view().address(0, 0, k);
        require(cusolverDnXpotrf(solver, params_.get(), fill, n, type, matrix, n, type, work->device(stream),
                                 work->device_bytes, work->host(stream), work->host_bytes, info(k)));
        if (b.cols() == 0) return;
        require(cusolverDnXpotrs(solver, params_.get(), fill, n, b.cols(), type, matrix, n, type,
                                 b.view().address(0, 0, k), n, info(a.batch())));
      });
    };
  }

  /// Queues the same by the batched routines.
  void run_batched() {
    // A grid's second dimension bounds some batched kernels. A chunk this large still fills the GPU many times.
    constexpr Index chunk = 65535;
    for (Index first = 0; first < a.batch(); first += chunk) {
      run_batch(first, static_cast<int>(std::min(chunk, a.batch() - first)));
    }
  }

  /// Reads the status back, and X too if it has somewhere to go, with one wait.
  void finish(T* x = nullptr) {
    bench_.copy(info(0), host_info_.get(), a.batch());
    if (x != nullptr) bench_.copy(b.data(), x, b.size());
    require(cudaStreamSynchronize(bench_.stream()));
  }

  void require_success() const {
    if (std::any_of(host_info_.get(), host_info_.get() + a.batch(), [](int status) { return status != 0; })) {
      throw std::runtime_error("cuSOLVER could not factor the matrix");
    }
  }

  DeviceMatrix<T> a;
  DeviceMatrix<T> b;

 private:
  static constexpr cublasFillMode_t fill = CUBLAS_FILL_MODE_LOWER;
  static constexpr cudaDataType type = std::is_same_v<T, float> ? CUDA_R_32F : CUDA_R_64F;

  DeviceMatrix<double> member_pointers(DeviceMatrix<T>& matrices) const {
    std::vector<T*> pointers;
    pointers.reserve(static_cast<std::size_t>(matrices.batch()));
    for (Index k = 0; k < matrices.batch(); ++k) pointers.push_back(matrices.view().address(0, 0, k));
    auto out = bench_.matrix<double>(matrices.batch());
    bench_.copy(pointers.data(), reinterpret_cast<T**>(out.data()), out.size());
    require(cudaStreamSynchronize(bench_.stream()));
    return out;
  }

  /// A slot for each factorization, and a last one for the solves, which can report only a wrong argument.
  int* info(Index slot) { return reinterpret_cast<int*>(info_.data()) + slot; }

  void run_batch(Index first, int count) {
    const auto n = static_cast<int>(a.rows());
    T** const matrices = reinterpret_cast<T**>(a_pointers_.data()) + first;
    if constexpr (std::is_same_v<T, float>) {
      require(cusolverDnSpotrfBatched(solver_, fill, n, matrices, n, info(first), count));
    } else {
      require(cusolverDnDpotrfBatched(solver_, fill, n, matrices, n, info(first), count));
      if (b.cols() == 0) return;
      require(cusolverDnDpotrsBatched(solver_, fill, n, static_cast<int>(b.cols()), matrices, n,
                                      reinterpret_cast<T**>(b_pointers_.data()) + first, n, info(a.batch()), count));
    }
  }

  Bench& bench_;
  cusolverDnHandle_t solver_;
  std::shared_ptr<cusolverDnParams> params_;
  DeviceMatrix<float> info_;         ///< Holds ints.
  DeviceMatrix<double> a_pointers_;  ///< Holds pointers.
  DeviceMatrix<double> b_pointers_;
  std::shared_ptr<int> host_info_;
};

template <class T>
double time_resident(Bench& bench, const DeviceMatrix<T>& a, const DeviceMatrix<T>& b) {
  Peer<T> peer(bench, a.rows(), a.batch(), b.cols());
  const auto restore = [&] {
    bench.copy(a.data(), peer.a.data(), a.size());
    if (b.size() > 0) bench.copy(b.data(), peer.b.data(), b.size());
  };
  const auto time = [&](const Action& run) {
    const double ms = bench.time(restore, [&] {
      run();
      peer.finish();
    });
    peer.require_success();
    return ms;
  };
  double best = std::numeric_limits<double>::infinity();
  if (try_looped(a.batch())) {
    best = best_over_streams(bench, a.batch(), [&](SolverStreams& streams) { return time(peer.looped(streams)); });
  }
  if (try_batched(a.rows(), a.batch())) best = std::min(best, time([&] { peer.run_batched(); }));
  return best;
}

/// Queues a copy of the lower triangle, in panels of `width` columns that each start at the diagonal.
void upload_lower(Bench& bench, HostView<const double> a, DeviceView<double> target, Index width) {
  const auto bytes = [](Index count) { return static_cast<std::size_t>(count) * sizeof(double); };
  for (Index j = 0; j < a.cols; j += width) {
    require(cudaMemcpy2DAsync(target.address(j, j), bytes(a.rows), a.address(j, j), bytes(a.rows), bytes(a.rows - j),
                              static_cast<std::size_t>(std::min(width, a.cols - j)), cudaMemcpyHostToDevice,
                              bench.stream()));
  }
}

}  // namespace

template <class T>
DeviceMatrix<T> peer_factor(Bench& bench, const DeviceMatrix<T>& a) {
  Peer<T> peer(bench, a.rows(), a.batch(), 0);
  bench.copy(a.data(), peer.a.data(), a.size());
  SolverStreams one(bench, 1);
  const Action run = try_looped(a.batch()) ? peer.looped(one) : [&] { peer.run_batched(); };
  run();
  peer.finish();
  peer.require_success();
  return std::move(peer.a);
}

template <class T>
double time_peer_factor(Bench& bench, const DeviceMatrix<T>& a) {
  return time_resident(bench, a, {});
}

double time_peer_solve(Bench& bench, const DeviceMatrix<double>& a, const DeviceMatrix<double>& b) {
  return time_resident(bench, a, b);
}

double time_peer_host_solve(Bench& bench, HostView<const double> a, HostView<const double> b) {
  Peer<double> peer(bench, a.rows, 1, b.cols);
  SolverStreams one(bench, 1);
  const Action run = peer.looped(one);
  const auto pinned_b = pinned_array<double>(peer.b.size());
  const auto pinned_x = pinned_array<double>(peer.b.size());
  std::copy_n(b.data, peer.b.size(), pinned_b.get());
  const auto time = [&](const Action& upload_a) {
    const auto solve = [&] {
      upload_a();
      bench.copy(pinned_b.get(), peer.b.data(), peer.b.size());
      run();
      peer.finish(pinned_x.get());
    };
    const double ms = bench.time([] {}, solve, Clock::wall);
    peer.require_success();
    return ms;
  };
  constexpr Index panels = 8;
  const double whole = time([&] { bench.copy(a.data, peer.a.data(), peer.a.size()); });
  const double lower = time([&] { upload_lower(bench, a, peer.a, (a.cols + panels - 1) / panels); });
  return std::min(whole, lower);
}

template DeviceMatrix<float> peer_factor(Bench&, const DeviceMatrix<float>&);
template DeviceMatrix<double> peer_factor(Bench&, const DeviceMatrix<double>&);
template double time_peer_factor(Bench&, const DeviceMatrix<float>&);
template double time_peer_factor(Bench&, const DeviceMatrix<double>&);

}  // namespace gamhal::bench
