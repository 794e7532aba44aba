// The MXFP4 product for small sizes and few rows of A, where latency is everything.
//
// A block has a small tile of C, and its warps take the stages of K in turn. Both operands go from global memory to the
// tensor cores through registers alone. The warps' sums are added in a fixed order.
#include <algorithm>
#include <utility>

#include "cuda/fp4/kernels/products.hpp"
#include "cuda/fp4/kernels/readers.cuh"
#include "cuda/fp4/kernels/tiles.hpp"
#include "cuda/primitives/launch.cuh"

namespace gamhal::cuda::fp4 {
namespace {

using Weights = PackedReader<Fp4Format::mxfp4, true>;
using Activations = QuantizingReader<true>;

constexpr int most_warps = 16;

/// How many of a warp's stages are on their way to the L2 cache.
constexpr int prefetch_turns = 3;

template <int Tokens, int Columns>
using Sums = float[Columns / 16][Tokens / 8][4];

/// Keeps the lanes' stores in different banks.
constexpr int pitch_of(int columns) { return columns + 4; }

template <int Tokens, int Columns>
__device__ __forceinline__ void add_stage(const Activations (&a)[Tokens / 8], const Weights (&b)[Columns / 8],
                                          int stage, int warps, int left, Sums<Tokens, Columns>& sums) {
  Weights::Piece weights[Columns / 8];
  Activations::Piece values[Tokens / 8];
#pragma unroll
  for (int r = 0; r < Columns / 8; ++r) weights[r] = b[r].load(stage, left);
#pragma unroll
  for (int t = 0; t < Tokens / 8; ++t) values[t] = a[t].load(stage, left);

#pragma unroll 1
  for (int turn = stage < warps ? 1 : prefetch_turns; turn <= prefetch_turns; ++turn) {
    const int later = stage + turn * warps;
    if (later * stage_depth >= left) break;
#pragma unroll
    for (const Weights& reader : b) reader.prefetch(later, left);
#pragma unroll
    for (const Activations& reader : a) reader.prefetch(later, left);
  }

  Pairs rounded[Tokens / 8][4];
#pragma unroll
  for (int t = 0; t < Tokens / 8; ++t) values[t].expand(rounded[t]);
#pragma unroll
  for (int r = 0; r < Columns / 16; ++r) {
    Pairs u[4];
    Pairs l[4];
    weights[2 * r].expand(u);
    weights[2 * r + 1].expand(l);
#pragma unroll
    for (int step = 0; step < 8; ++step) {
      const int i = step / 2;
      const int j = step % 2 * 2;
      const Word operand[4] = {u[i][j], l[i][j], u[i][j + 1], l[i][j + 1]};
#pragma unroll
      for (int t = 0; t < Tokens / 8; ++t) ptx::mma_bf16(sums[r][t], operand, rounded[t][i][j], rounded[t][i][j + 1]);
    }
  }
}

template <int Tokens, int Columns>
__global__ void __launch_bounds__(most_warps* warp_size)
    skinny_product(DeviceView<const std::uint16_t> a, hal::Fp4Source b, DeviceView<std::uint16_t> c) {
  const Corner corner = corner_of_block<Tokens, Columns>(c);
  const int warps = static_cast<int>(blockDim.x) / warp_size;
  const int depth = static_cast<int>(a.cols);
  const int g = lane_id() / 4;
  Activations a_rows[Tokens / 8];
  Weights b_rows[Columns / 8];
#pragma unroll
  for (int t = 0; t < Tokens / 8; ++t) a_rows[t] = Activations(a, corner.token + (8 * t + g), corner.member);
#pragma unroll
  for (int r = 0; r < Columns / 8; ++r) b_rows[r] = Weights(b, corner.column + (8 * r + g), corner.member);

  Sums<Tokens, Columns> sums = {};
#pragma unroll 1
  for (int stage = warp_id(); stage * stage_depth < depth; stage += warps) {
    add_stage<Tokens, Columns>(a_rows, b_rows, stage, warps, depth - piece_start(), sums);
  }

  constexpr int pitch = pitch_of(Columns);
  auto* parts = ptx::dynamic_shared<float>();
  float* mine = parts + ((warp_id() * Tokens + lane_id() % 4 * 2) * pitch + g);
#pragma unroll
  for (int r = 0; r < Columns / 16; ++r) {
#pragma unroll
    for (int e = 0; e < Tokens / 2; ++e) {
      mine[(e / 4 * 8 + e % 2) * pitch + r * 16 + e % 4 / 2 * 8] = sums[r][e / 4][e % 4];
    }
  }
  __syncthreads();
#pragma unroll 1
  for (int e = thread_id(); e < Tokens * Columns; e += warps * warp_size) {
    const int i = e / Columns;
    const int j = e % Columns;
    float total = 0;
#pragma unroll
    for (int w = 0; w < most_warps; ++w) total += w < warps ? parts[(w * Tokens + i) * pitch + j] : 0;
    if (corner.token + i < c.rows && corner.column + j < c.cols) {
      *c.address(corner.token + i, corner.column + j, corner.member) = bf16_bits(total);
    }
  }
}

template <std::size_t Position>
cudaError_t run(cudaStream_t stream, DeviceView<const std::uint16_t> a, const hal::Fp4Source& b,
                DeviceView<std::uint16_t> c) {
  constexpr Tile tile = skinny_tiles[Position];
  constexpr std::size_t bytes_per_warp = sizeof(float) * tile.tokens * pitch_of(tile.columns);
  const Index stages = ceil_div(a.cols, stage_depth);
  const auto warps = static_cast<int>(ceil_div(stages, ceil_div(stages, most_warps)));
  const dim3 grid(static_cast<unsigned>(tile.blocks(c.rows, c.cols, c.batch)));
  return launch(skinny_product<tile.tokens, tile.columns>,
                {stream, grid, warps * warp_size, static_cast<std::size_t>(warps) * bytes_per_warp}, a, b, c);
}

template <std::size_t... Positions, class... Arguments>
cudaError_t run_tile(std::index_sequence<Positions...> /*all*/, std::size_t tile, const Arguments&... arguments) {
  cudaError_t status = cudaErrorInvalidValue;
  ((status = tile == Positions ? run<Positions>(arguments...) : status), ...);
  return status;
}

}  // namespace

cudaError_t skinny_quantized_gemm(cudaStream_t stream, std::size_t tile, DeviceView<const std::uint16_t> a,
                                  const hal::Fp4Source& b, DeviceView<std::uint16_t> c) {
  return run_tile(std::make_index_sequence<skinny_tiles.size()>{}, tile, stream, a, b, c);
}

}  // namespace gamhal::cuda::fp4
