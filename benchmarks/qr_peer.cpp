#include "qr_peer.hpp"

#include <algorithm>
#include <limits>
#include <type_traits>

#include "solver_streams.hpp"

namespace gamhal::bench {
namespace {

template <class T, class Single, class Double>
auto pick(Single single, Double twice) {
  if constexpr (std::is_same_v<T, float>) {
    return single;
  } else {
    return twice;
  }
}

/// Device memory for values of any type.
template <class U>
class Array {
 public:
  Array(Bench& bench, Index count) : memory_(bench.matrix<double>(count * Index{sizeof(U)} / 8 + 1)) {}
  U* data() { return reinterpret_cast<U*>(memory_.data()); }

 private:
  DeviceMatrix<double> memory_;
};

template <class T>
Array<T*> addresses_of(Bench& bench, DeviceMatrix<T>& matrices) {
  std::vector<T*> host(matrices.batch());
  for (Index k = 0; k < matrices.batch(); ++k) host[k] = matrices.view().address(0, 0, k);
  Array<T*> list(bench, matrices.batch());
  bench.copy(reinterpret_cast<const std::byte*>(host.data()), reinterpret_cast<std::byte*>(list.data()),
             matrices.batch() * Index{sizeof(T*)});
  require(cudaStreamSynchronize(bench.stream()));
  return list;
}

template <class T>
struct Peer {
  static constexpr cudaDataType type = std::is_same_v<T, float> ? CUDA_R_32F : CUDA_R_64F;

  Peer(Bench& owner, const DeviceMatrix<T>& input)
      : bench(&owner),
        source(&input),
        m(static_cast<int>(input.rows())),
        n(static_cast<int>(input.cols())),
        batch(static_cast<int>(input.batch())),
        a(owner.matrix<T>(m, n, batch)),
        tau(owner.matrix<T>(std::min(m, n), 1, batch)),
        info(owner, batch) {}

  void restore() { bench->copy(source->data(), a.data(), a.size()); }
  void wait() const { require(cudaStreamSynchronize(bench->stream())); }

  /// Beyond these limits a routine takes seconds, or loses many times over.
  [[nodiscard]] bool try_looped() const { return batch <= 64 || Index{m} * n > Index{200} * 200; }
  [[nodiscard]] bool try_batched() const { return !try_looped() || (batch > 1 && Index{m} * n <= Index{400} * 400); }

  /// Gives what factors one member.
  SolverStreams::Work member_factor(const SolverStreams& streams) {
    std::size_t device_bytes = 0;
    std::size_t host_bytes = 0;
    require(cusolverDnXgeqrf_bufferSize(bench->solver(), nullptr, m, n, type, a.data(), m, type, tau.data(), type,
                                        &device_bytes, &host_bytes));
    const auto work = std::make_shared<SolverWorkspace>(*bench, streams, device_bytes, host_bytes);
    return [this, work](Index k, Index stream, cusolverDnHandle_t solver) {
      require(cusolverDnXgeqrf(solver, nullptr, m, n, type, a.view().address(0, 0, k), m, type,
                               tau.view().address(0, 0, k), type, work->device(stream), work->device_bytes,
                               work->host(stream), work->host_bytes, info.data() + k));
    };
  }

  /// Gives what factors one member, and multiplies its column of C by Qᵀ.
  SolverStreams::Work member_reduction(const SolverStreams& streams, DeviceView<T> c) {
    int size = 0;
    require(pick<T>(cusolverDnSormqr_bufferSize, cusolverDnDormqr_bufferSize)(
        bench->solver(), CUBLAS_SIDE_LEFT, CUBLAS_OP_T, m, 1, n, a.data(), m, tau.data(), c.data, m, &size));
    const auto work = std::make_shared<SolverWorkspace>(*bench, streams, size * sizeof(T), 0);
    return [this, c, size, work, factor = member_factor(streams)](Index k, Index stream, cusolverDnHandle_t solver) {
      factor(k, stream, solver);
      require(pick<T>(cusolverDnSormqr, cusolverDnDormqr)(
          solver, CUBLAS_SIDE_LEFT, CUBLAS_OP_T, m, 1, n, a.view().address(0, 0, k), m, tau.view().address(0, 0, k),
          c.address(0, 0, k), m, static_cast<T*>(work->device(stream)), size, info.data() + k));
    };
  }

  double time(const Action& call, const Action& also_restore = [] {}) {
    return bench->time(
        [&] {
          restore();
          also_restore();
        },
        [&] {
          call();
          wait();
        });
  }

  Bench* bench;
  const DeviceMatrix<T>* source;
  int m, n, batch;
  DeviceMatrix<T> a, tau;
  Array<int> info;
};

}  // namespace

template <class T>
double time_peer_qr(Bench& bench, const DeviceMatrix<T>& a) {
  Peer<T> peer(bench, a);
  const auto looped = [&](SolverStreams& streams) {
    const auto factor = peer.member_factor(streams);
    return peer.time([&] { streams.for_each(peer.batch, factor); });
  };
  double best =
      peer.try_looped() ? best_over_streams(bench, peer.batch, looped) : std::numeric_limits<double>::infinity();
  if (peer.try_batched()) {
    auto matrices = addresses_of(bench, peer.a);
    auto taus = addresses_of(bench, peer.tau);
    int info = 0;
    best = std::min(best, peer.time([&] {
      require(pick<T>(cublasSgeqrfBatched, cublasDgeqrfBatched)(bench.blas(), peer.m, peer.n, matrices.data(), peer.m,
                                                                taus.data(), &info, peer.batch));
    }));
  }
  return best;
}

template <class T>
double time_peer_least_squares(Bench& bench, const DeviceMatrix<T>& a, const DeviceMatrix<T>& b) {
  Peer<T> peer(bench, a);
  const int m = peer.m;
  const int n = peer.n;
  auto c = bench.matrix<T>(m, 1, peer.batch);
  const auto restore_c = [&] { bench.copy(b.data(), c.data(), c.size()); };
  auto matrices = addresses_of(bench, peer.a);
  auto sides = addresses_of(bench, c);
  const auto substitute = [&] {
    const T one = 1;
    require(peer.batch == 1 ? pick<T>(cublasStrsv, cublasDtrsv)(bench.blas(), CUBLAS_FILL_MODE_UPPER, CUBLAS_OP_N,
                                                                CUBLAS_DIAG_NON_UNIT, n, peer.a.data(), m, c.data(), 1)
                            : pick<T>(cublasStrsmBatched, cublasDtrsmBatched)(
                                  bench.blas(), CUBLAS_SIDE_LEFT, CUBLAS_FILL_MODE_UPPER, CUBLAS_OP_N,
                                  CUBLAS_DIAG_NON_UNIT, n, 1, &one, matrices.data(), m, sides.data(), m, peer.batch));
  };
  const auto looped = [&](SolverStreams& streams) {
    const auto reduce = peer.member_reduction(streams, c);
    return peer.time(
        [&] {
          streams.for_each(peer.batch, reduce);
          substitute();
        },
        restore_c);
  };
  const auto batched = [&] {
    int info = 0;
    require(pick<T>(cublasSgelsBatched, cublasDgelsBatched)(bench.blas(), CUBLAS_OP_N, m, n, 1, matrices.data(), m,
                                                            sides.data(), m, &info, peer.info.data(), peer.batch));
  };
  const double best =
      peer.try_looped() ? best_over_streams(bench, peer.batch, looped) : std::numeric_limits<double>::infinity();
  return peer.try_batched() ? std::min(best, peer.time(batched, restore_c)) : best;
}

template double time_peer_qr(Bench&, const DeviceMatrix<float>&);
template double time_peer_qr(Bench&, const DeviceMatrix<double>&);
template double time_peer_least_squares(Bench&, const DeviceMatrix<float>&, const DeviceMatrix<float>&);
template double time_peer_least_squares(Bench&, const DeviceMatrix<double>&, const DeviceMatrix<double>&);

}  // namespace gamhal::bench
