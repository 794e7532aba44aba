// Suite `fp4`: the block-scaled products from packed operands, against cuBLAS on decoded ones.
#include "gamhal/fp4.hpp"

#include <algorithm>
#include <array>

#include "fp4_kernels.hpp"
#include "harness.hpp"

namespace gamhal::bench {
namespace {

/// Several times the L2 cache, and long enough to write that the timed call is queued before its clock starts.
constexpr Index flush_bytes = Index{256} << 20;

/// The median time of `call` on the device alone, from a cold L2 cache.
double time_cold(const Bench& bench, const Action& call) {
  auto flush = bench.matrix<std::uint8_t>(flush_bytes);
  const std::array events{make_event(), make_event()};
  std::vector<float> samples;
  const Action sample = [&] {
    bench.fill_bytes(flush, 0);
    require(cudaEventRecord(events[0].get(), bench.stream()));
    call();
    require(cudaEventRecord(events[1].get(), bench.stream()));
    require(cudaEventSynchronize(events[1].get()));
    require(cudaEventElapsedTime(&samples.emplace_back(), events[0].get(), events[1].get()));
  };
  static_cast<void>(bench.time([] {}, sample, Clock::wall));  // Repeats it for the budget.
  std::ranges::sort(samples);
  return samples[(samples.size() - 1) / 2];
}

/// Uniform codes, and tiled scales from 1/32 to 1/8.
class Operand {
 public:
  Operand(const Bench& bench, Fp4Format format, Index rows, Index k, std::uint64_t seed)
      : format_(format),
        codes_(bench.matrix<std::uint8_t>(k / 2, rows)),
        scales_(bench.matrix<std::uint8_t>(tiled_scale_bytes(format, rows, k).value())) {
    const bool e4m3 = format == Fp4Format::nvfp4;
    require(fill_uniform(bench.stream(), codes_.data(), codes_.size(), 0, 255, 2 * seed));
    require(fill_uniform(bench.stream(), scales_.data(), scales_.size(), e4m3 ? 0x10 : 122, e4m3 ? 0x20 : 124,
                         2 * seed + 1));
  }

  [[nodiscard]] Fp4Output view() { return {codes_.view().transposed(), scales_.view(), ScaleLayout::tiled}; }
  void decode(const Bench& bench, std::uint16_t* values) {
    const auto target = DeviceView<std::uint16_t>::row_major(values, codes_.cols(), 2 * codes_.rows());
    fp4_dequantize(bench.device(), format_, view(), target).value();
  }

 private:
  Fp4Format format_;
  DeviceMatrix<std::uint8_t> codes_;
  DeviceMatrix<std::uint8_t> scales_;
};

void verify(const Bench& bench, Row& row, const DecodedProduct& product) {
  auto worst = bench.matrix<float>(1);
  bench.fill_bytes(worst, 0);
  require(measure_product(bench.stream(), product, reinterpret_cast<unsigned*>(worst.data())));
  row.check("error_over_limit", download(bench.device(), worst).value()(0), 1);
}

/// The peer's product, into 16 bits. For a dual product it takes both B at once.
void multiply(Bench& bench, const DecodedProduct& p, std::uint16_t* out) {
  const cudaDataType type = p.dual ? CUDA_R_16F : CUDA_R_16BF;
  const auto n = static_cast<int>(p.dual ? 2 * p.n : p.n);
  const auto k = static_cast<int>(p.k);
  const float one = 1;
  const float zero = 0;
  require(cublasGemmEx(bench.blas(), CUBLAS_OP_T, CUBLAS_OP_N, n, static_cast<int>(p.m), k, &one, p.b, type, k, p.a,
                       type, k, &zero, out, type, n, CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT));
}

void measure_dual(Bench& bench, Row& row, Index m, Index n, Index k) {
  Operand a(bench, Fp4Format::nvfp4, m, k, 2);
  Operand b1(bench, Fp4Format::nvfp4, n, k, 3);
  Operand b2(bench, Fp4Format::nvfp4, n, k, 4);
  auto c = bench.matrix<std::uint16_t>(n, m);
  bench.fill_bytes(c);
  row.ms = time_cold(
      bench, [&] { nvfp4_dual_gemm(bench.device(), a.view(), b1.view(), b2.view(), c.view().transposed()).value(); });

  auto left = bench.matrix<std::uint16_t>(k, m);
  auto right = bench.matrix<std::uint16_t>(k, 2 * n);
  a.decode(bench, left.data());
  b1.decode(bench, right.data());
  b2.decode(bench, right.data() + n * k);
  const DecodedProduct decoded{true, left.data(), right.data(), c.data(), m, n, k};
  verify(bench, row, decoded);
  bench.peer(row, [&] {
    auto both = bench.matrix<std::uint16_t>(2 * n, m);
    return time_cold(bench, [&] {
      multiply(bench, decoded, both.data());
      require(gate_halves(bench.stream(), both.data(), c.data(), m, n));
    });
  });
}

void measure_quantized(Bench& bench, Row& row, Index m, Index n, Index k) {
  auto left = bench.matrix<std::uint16_t>(k, m);
  require(fill_normal_bf16(bench.stream(), left.data(), left.size()));
  Operand b(bench, Fp4Format::mxfp4, n, k, 3);
  auto c = bench.matrix<std::uint16_t>(n, m);
  bench.fill_bytes(c);
  row.ms = time_cold(
      bench, [&] { mxfp4_gemm(bench.device(), left.view().transposed(), b.view(), c.view().transposed()).value(); });

  Operand a(bench, Fp4Format::mxfp4, m, k, 2);
  auto right = bench.matrix<std::uint16_t>(k, n);
  mxfp4_quantize(bench.device(), left.view().transposed(), a.view()).value();
  a.decode(bench, left.data());
  b.decode(bench, right.data());
  const DecodedProduct decoded{false, left.data(), right.data(), c.data(), m, n, k};
  verify(bench, row, decoded);
  bench.peer(row, [&] { return time_cold(bench, [&] { multiply(bench, decoded, c.data()); }); });
}

void add_rows(Bench& bench, const char* variant, void (*measure)(Bench&, Row&, Index, Index, Index),
              std::initializer_list<std::array<Index, 3>> shapes) {
  for (const auto& s : shapes) {
    bench.row(variant, shape_name({s[0], s[1], s[2]}), [&](Row& row) { measure(bench, row, s[0], s[1], s[2]); });
  }
}

void run(Bench& bench) {
  add_rows(bench, "nvfp4-dual", measure_dual,
           {{256, 4096, 7168},
            {512, 4096, 7168},
            {256, 3072, 4096},
            {512, 3072, 7168},
            {16, 4096, 7168},
            {1000, 3000, 2080}});
  add_rows(bench, "mxfp4", measure_quantized,
           {{4, 2880, 512},
            {16, 2112, 7168},
            {32, 4096, 512},
            {32, 2880, 512},
            {64, 7168, 2048},
            {256, 3072, 1536},
            {1, 8192, 8192},
            {1000, 3000, 2080},
            {1024, 4096, 4096}});
}

const Registration registration("fp4", run);

}  // namespace
}  // namespace gamhal::bench
