#include "inverse_peer.hpp"

#include <algorithm>
#include <stdexcept>

#include "cholesky_peer.hpp"

namespace gamhal::bench {
namespace {

constexpr cublasFillMode_t fill = CUBLAS_FILL_MODE_LOWER;
constexpr double one = 1;
constexpr double zero = 0;

double time_potri(Bench& bench, const DeviceMatrix<double>& lower) {
  const auto p = static_cast<int>(lower.rows());
  auto inverse = bench.matrix<double>(p, p);
  int size = 0;
  require(cusolverDnDpotri_bufferSize(bench.solver(), fill, p, inverse.data(), p, &size));
  auto work = bench.matrix<double>(size + 1);
  int* const info = reinterpret_cast<int*>(work.data() + size);
  return bench.time([&] { bench.copy(lower.data(), inverse.data(), lower.size()); },
                    [&] {
                      require(cusolverDnDpotri(bench.solver(), fill, p, inverse.data(), p, work.data(), size, info));
                      int status = 0;
                      bench.copy(info, &status, 1);
                      require(cudaStreamSynchronize(bench.stream()));
                      if (status != 0) throw std::runtime_error("potri failed");
                    });
}

double time_solve_and_product(Bench& bench, const DeviceMatrix<double>& lower) {
  const auto p = static_cast<int>(lower.rows());
  auto host_identity = Matrix<double>::create(p, p).value();
  for (Index i = 0; i < p; ++i) host_identity(i, i) = 1;
  const auto identity = upload(bench.device(), host_identity).value();
  auto root = bench.matrix<double>(p, p);
  auto inverse = bench.matrix<double>(p, p);
  const auto time = [&](const std::function<cublasStatus_t()>& product) {
    return bench.time([&] { bench.copy(identity.data(), root.data(), root.size()); },
                      [&] {
                        require(cublasDtrsm(bench.blas(), CUBLAS_SIDE_LEFT, fill, CUBLAS_OP_N, CUBLAS_DIAG_NON_UNIT, p,
                                            p, &one, lower.data(), p, root.data(), p));
                        require(product());
                        require(cudaStreamSynchronize(bench.stream()));
                      });
  };
  const double symmetric = time([&] {
    return cublasDsyrk(bench.blas(), fill, CUBLAS_OP_T, p, p, &one, root.data(), p, &zero, inverse.data(), p);
  });
  return std::min(symmetric, time([&] {
                    return cublasDgemm(bench.blas(), CUBLAS_OP_T, CUBLAS_OP_N, p, p, p, &one, root.data(), p,
                                       root.data(), p, &zero, inverse.data(), p);
                  }));
}

}  // namespace

double time_peer_inverse(Bench& bench, const DeviceMatrix<double>& a) {
  const auto lower = peer_factor(bench, a);
  return std::min(time_potri(bench, lower), time_solve_and_product(bench, lower));
}

}  // namespace gamhal::bench
