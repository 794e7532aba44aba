#include "qr_peer.hpp"

#include <algorithm>
#include <limits>
#include <type_traits>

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

  Action looped_factor() {
    std::size_t device_bytes = 0;
    std::size_t host_bytes = 0;
    require(cusolverDnXgeqrf_bufferSize(bench->solver(), nullptr, m, n, type, a.data(), m, type, tau.data(), type,
                                        &device_bytes, &host_bytes));
    const auto work = std::make_shared<Array<std::byte>>(*bench, static_cast<Index>(device_bytes));
    return [this, work, device_bytes, host = std::vector<std::byte>(host_bytes)]() mutable {
      for (Index k = 0; k < batch; ++k) {
        require(cusolverDnXgeqrf(bench->solver(), nullptr, m, n, type, a.view().address(0, 0, k), m, type,
                                 tau.view().address(0, 0, k), type, work->data(), device_bytes, host.data(),
                                 host.size(), info.data() + k));
      }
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
  // Beyond these limits a routine takes seconds, or loses many times over.
  constexpr Index most_looped_members = 64;
  constexpr Index most_batched_elements = 512 * 512;
  Peer<T> peer(bench, a);
  const bool batched =
      a.batch() > most_looped_members || (a.batch() > 1 && a.rows() * a.cols() <= most_batched_elements);
  double best =
      a.batch() <= most_looped_members ? peer.time(peer.looped_factor()) : std::numeric_limits<double>::infinity();
  if (batched) {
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
  if (peer.batch > 1) {
    auto matrices = addresses_of(bench, peer.a);
    auto sides = addresses_of(bench, c);
    int info = 0;
    const auto gels = pick<T>(cublasSgelsBatched, cublasDgelsBatched);
    return peer.time(
        [&] {
          require(gels(bench.blas(), CUBLAS_OP_N, m, n, 1, matrices.data(), m, sides.data(), m, &info, peer.info.data(),
                       peer.batch));
        },
        restore_c);
  }
  const Action factor = peer.looped_factor();
  int size = 0;
  require(pick<T>(cusolverDnSormqr_bufferSize, cusolverDnDormqr_bufferSize)(
      bench.solver(), CUBLAS_SIDE_LEFT, CUBLAS_OP_T, m, 1, n, peer.a.data(), m, peer.tau.data(), c.data(), m, &size));
  Array<T> work(bench, size);
  return peer.time(
      [&] {
        factor();
        require(pick<T>(cusolverDnSormqr, cusolverDnDormqr)(bench.solver(), CUBLAS_SIDE_LEFT, CUBLAS_OP_T, m, 1, n,
                                                            peer.a.data(), m, peer.tau.data(), c.data(), m, work.data(),
                                                            size, peer.info.data()));
        require(pick<T>(cublasStrsv, cublasDtrsv)(bench.blas(), CUBLAS_FILL_MODE_UPPER, CUBLAS_OP_N,
                                                  CUBLAS_DIAG_NON_UNIT, n, peer.a.data(), m, c.data(), 1));
      },
      restore_c);
}

template double time_peer_qr(Bench&, const DeviceMatrix<float>&);
template double time_peer_qr(Bench&, const DeviceMatrix<double>&);
template double time_peer_least_squares(Bench&, const DeviceMatrix<float>&, const DeviceMatrix<float>&);
template double time_peer_least_squares(Bench&, const DeviceMatrix<double>&, const DeviceMatrix<double>&);

}  // namespace gamhal::bench
