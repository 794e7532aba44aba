#include "cholesky_peer.hpp"

#include <algorithm>
#include <limits>
#include <stdexcept>

namespace gamhal::bench {
namespace {

enum class Route { looped, batched };

/// Leaves out a route where it is hopeless: a loop pays for each member's pivots in turn, and the batched routine
/// gives each member too little of the GPU.
std::vector<Route> contenders(Index n, Index batch) {
  if (batch > 64) return {Route::batched};
  if (batch == 1 || n > 4096) return {Route::looped};
  return {Route::looped, Route::batched};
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
        b_pointers_(member_pointers(b)) {
    cusolverDnParams_t params = nullptr;
    require(cusolverDnCreateParams(&params));
    params_.reset(params, cusolverDnDestroyParams);

    std::size_t host_bytes = 0;
    require(cusolverDnXpotrf_bufferSize(solver_, params, fill, n, type, a.data(), n, type, &work_bytes_, &host_bytes));
    work_ = bench.matrix<double>(static_cast<Index>(work_bytes_ / sizeof(double) + 1));
    host_work_.resize(host_bytes);

    int* pinned = nullptr;
    require(cudaMallocHost(&pinned, static_cast<std::size_t>(batch) * sizeof(int)));
    host_info_.reset(pinned, cudaFreeHost);
  }

  /// Queues the factorization and, if there are right-hand sides, the solve.
  void run(Route route) {
    // A grid's second dimension bounds some batched kernels. A chunk this large still fills the GPU many times.
    constexpr Index chunk = 65535;
    for (Index first = 0; first < a.batch(); first += route == Route::looped ? 1 : chunk) {
      route == Route::looped ? run_one(first) : run_batch(first, static_cast<int>(std::min(chunk, a.batch() - first)));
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

  void run_one(Index k) {
    const Index n = a.rows();
    T* const matrix = a.view().address(0, 0, k);
    require(cusolverDnXpotrf(solver_, params_.get(), fill, n, type, matrix, n, type, work_.data(), work_bytes_,
                             host_work_.data(), host_work_.size(), info(k)));
    if (b.cols() == 0) return;
    require(cusolverDnXpotrs(solver_, params_.get(), fill, n, b.cols(), type, matrix, n, type,
                             b.view().address(0, 0, k), n, info(a.batch())));
  }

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
  DeviceMatrix<double> work_;
  std::size_t work_bytes_ = 0;
  std::vector<std::byte> host_work_;
  std::shared_ptr<int> host_info_;
};

template <class T>
double time_resident(Bench& bench, const DeviceMatrix<T>& a, const DeviceMatrix<T>& b) {
  Peer<T> peer(bench, a.rows(), a.batch(), b.cols());
  const auto restore = [&] {
    bench.copy(a.data(), peer.a.data(), a.size());
    if (b.size() > 0) bench.copy(b.data(), peer.b.data(), b.size());
  };
  double best = std::numeric_limits<double>::infinity();
  for (const Route route : contenders(a.rows(), a.batch())) {
    best = std::min(best, bench.time(restore, [&] {
      peer.run(route);
      peer.finish();
    }));
    peer.require_success();
  }
  return best;
}

}  // namespace

template <class T>
DeviceMatrix<T> peer_factor(Bench& bench, const DeviceMatrix<T>& a) {
  Peer<T> peer(bench, a.rows(), a.batch(), 0);
  bench.copy(a.data(), peer.a.data(), a.size());
  peer.run(contenders(a.rows(), a.batch()).front());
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
  auto x = Matrix<double>::create(b.rows, b.cols).value();
  const auto solve = [&] {
    bench.copy(a.data, peer.a.data(), peer.a.size());
    bench.copy(b.data, peer.b.data(), peer.b.size());
    peer.run(Route::looped);
    peer.finish(x.data());
  };
  const double ms = bench.time([] {}, solve, Clock::wall);
  peer.require_success();
  return ms;
}

template DeviceMatrix<float> peer_factor(Bench&, const DeviceMatrix<float>&);
template DeviceMatrix<double> peer_factor(Bench&, const DeviceMatrix<double>&);
template double time_peer_factor(Bench&, const DeviceMatrix<float>&);
template double time_peer_factor(Bench&, const DeviceMatrix<double>&);

}  // namespace gamhal::bench
