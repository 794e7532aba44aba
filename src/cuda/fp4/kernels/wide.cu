// FP4 products on warpgroup tensor-core instructions, computed as Cᵀ = B Aᵀ.
//
// A is copied in bulk through a ring in shared memory. Each warpgroup decodes 64 rows of packed weights straight into
// its operand registers. In the dual product, a lane's upper row is from B₁ and its lower row is the same row of B₂, so
// that the lane ends with both sums of each of its outputs.
#include <algorithm>
#include <utility>

#include "cuda/fp4/kernels/products.hpp"
#include "cuda/fp4/kernels/readers.cuh"
#include "cuda/fp4/kernels/tiles.hpp"
#include "cuda/primitives/aligned_shared.cuh"
#include "cuda/primitives/launch.cuh"
#include "cuda/primitives/ptx/phases.cuh"
#include "cuda/primitives/ptx/warpgroup.cuh"

namespace gamhal::cuda::fp4 {
namespace {

template <Fp4Format Format, std::size_t Position, bool Aligned>
struct Wide {
  static constexpr Fp4Format format = Format;
  static constexpr bool dual = Format == Fp4Format::nvfp4;
  static constexpr bool aligned = Aligned;
  using Weights = PackedReader<Format, Aligned>;

  static constexpr Tile tile = dual ? dual_tiles[Position] : wide_tiles[Position];
  static constexpr int tokens = tile.tokens;
  static constexpr int columns = tile.columns;
  static constexpr int columns_per_warp = dual ? 8 : 16;
  static constexpr int warps = columns / columns_per_warp;
  static constexpr int threads = warps * warp_size;

  /// A slot holds one stage of A and of the packed weights.
  static constexpr int a_bytes = tokens * stage_depth * 2;
  static constexpr int slot_bytes = a_bytes + threads * 2 * 20 + 16;
  static constexpr int alignment = 1024;
  static constexpr int slots = std::min(8, (227 * 1024 - alignment) / slot_bytes);
  static constexpr int shared_bytes = alignment + slots * slot_bytes;
};

template <class W>
struct Shared {
  std::uint16_t a[W::slots][W::a_bytes / 2];
  /// Each thread reads only what it copied itself.
  uint4 codes[W::slots][2][W::threads];
  Word scales[W::slots][2][W::threads];
  /// The barriers that say that a slot's A has arrived, and that every warp has finished with it.
  ptx::PhaseBarrier full[W::slots];
  ptx::PhaseBarrier vacant[W::slots];
};

struct Problem {
  const std::uint16_t* a;
  hal::Fp4Source upper;
  hal::Fp4Source lower;
  hal::TensorScales scales;
  DeviceView<std::uint16_t> c;
  int depth;
  int stages;
};

/// A place in the ring, and whether it has been there an odd number of times before.
template <int Slots>
struct Cursor {
  unsigned slot = 0;
  int parity = 0;

  [[nodiscard]] __device__ Cursor next() const {
    return slot + 1 < Slots ? Cursor{slot + 1, parity} : Cursor{0, parity ^ 1};
  }
};

/// A thread's two rows of weights, on their way through shared memory.
template <class W>
class WeightStream {
 public:
  using Reader = typename W::Weights;

  __device__ WeightStream(const Problem& problem, Index row, Index member, Shared<W>& shared)
      : rows_{{problem.upper, row, member}, {problem.lower, W::dual ? row : row + 8, member}},
        left_(problem.depth - piece_start()),
        shared_(&shared) {}

  __device__ void send(int stage, unsigned slot) const {
#pragma unroll
    for (int r = 0; r < 2; ++r) {
      rows_[r].send(stage, left_, shared_->codes[slot][r][threadIdx.x], shared_->scales[slot][r][threadIdx.x]);
    }
    ptx::commit_copies();
  }

  /// Takes the oldest of the stages that were sent, of which there is one for each slot.
  __device__ void receive(int stage, unsigned slot, typename Reader::Piece (&pieces)[2]) const {
    ptx::wait_copies<W::slots - 1>();
#pragma unroll
    for (int r = 0; r < 2; ++r) {
      pieces[r] =
          rows_[r].receive(stage, left_, shared_->codes[slot][r][threadIdx.x], shared_->scales[slot][r][threadIdx.x]);
    }
  }

 private:
  Reader rows_[2];
  int left_;
  Shared<W>* shared_;
};

/// Decodes each word of weights while the products of the one before it run.
///
/// The shape of the loop matters to ptxas. A path that skips it, or an inner loop between a commit and its wait, makes
/// the products run one at a time.
template <class W>
__device__ __forceinline__ void multiply(const Problem& problem, const Corner& corner, Shared<W>& shared,
                                         float (&sums)[W::tokens / 2]) {
  const WeightStream<W> weights(problem, corner.column + warp_id() * W::columns_per_warp + lane_id() / 4, corner.member,
                                shared);
#pragma unroll 1
  for (int stage = 0; stage < W::slots; ++stage) weights.send(stage, stage);

  const Index tiles_down = (problem.c.rows + W::tokens - 1) / W::tokens;
  const std::uint16_t* a =
      problem.a + (corner.member * tiles_down * W::tokens + corner.token) * problem.stages * stage_depth;
  const auto fetch_a = [&](int stage, unsigned slot) {
    shared.full[slot].arrive_with_bulk_copy(shared.a[slot], a + Index{stage} * (W::a_bytes / 2), W::a_bytes);
  };
  if (threadIdx.x == 0) {
    for (int slot = 0; slot < W::slots; ++slot) {
      shared.full[slot].start(1);
      shared.vacant[slot].start(W::warps);
    }
    ptx::PhaseBarrier::show_to_bulk_copies();
    ptx::wait_for_previous_kernel();
    for (int stage = 0; stage < W::slots && stage < problem.stages; ++stage) fetch_a(stage, stage);
  }
  __syncthreads();

  typename W::Weights::Piece next[2];
  weights.receive(0, 0, next);
  Cursor<W::slots> now;
  Cursor<W::slots> before;
  Cursor<W::slots> spent;
  int stage = 0;
  ptx::pin_sums(sums);
  do {  // NOLINT(cppcoreguidelines-avoid-do-while)
    const typename W::Weights::Piece pieces[2] = {next[0], next[1]};
    const Decoder<W::format> decode[2] = {Decoder<W::format>(pieces[0].scales), Decoder<W::format>(pieces[1].scales)};
    const unsigned chunk = ptx::shared_address_of(shared.a[now.slot]) / 16;
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      ptx::wait_products<1>();
      if (i == 1 && stage > 0 && lane_id() == 0) shared.vacant[before.slot].arrive();
      if (i == 2) weights.send(stage + W::slots, now.slot);
      if (i == 3 && W::aligned) weights.receive(stage + 1, now.next().slot, next);
      Pairs u;
      Pairs l;
      decode[0](i, pieces[0].codes[i], u);
      decode[1](i, pieces[1].codes[i], l);
      Word operands[2][4] = {{u[0], l[0], u[1], l[1]}, {u[2], l[2], u[3], l[3]}};
      ptx::pin_operand(operands[0]);
      ptx::pin_operand(operands[1]);
      if (i == 0) {
        if (threadIdx.x == 0 && stage >= 2 && stage - 2 + W::slots < problem.stages) {
          shared.vacant[spent.slot].wait(spent.parity);
          fetch_a(stage - 2 + W::slots, spent.slot);
        }
        __syncwarp();
        shared.full[now.slot].wait(now.parity);
      }
      const unsigned first = chunk + i / 2 * (W::a_bytes / 2 / 16) + i % 2 * 4;
      ptx::begin_products();
      ptx::start_product<!W::dual>(sums, operands[0], first);
      ptx::start_product<!W::dual>(sums, operands[1], first + 2);
      ptx::commit_products();
    }
    if constexpr (!W::aligned) {  // These loads branch, so no product may be running.
      ptx::wait_products<0>();
      weights.receive(stage + 1, 0, next);
    }
    spent = before;
    before = now;
    now = now.next();
  } while (++stage < problem.stages);
  ptx::wait_products<0>();
  ptx::pin_sums(sums);
  ptx::wait_copies<0>();
}

/// Rounds the sums, and turns them in shared memory so that they leave in runs along the rows of C.
template <class W>
__device__ __forceinline__ void write_tile(const float (&sums)[W::tokens / 2], const Corner& corner,
                                           const Problem& problem, std::uint16_t* staged) {
  const DeviceView<std::uint16_t>& c = problem.c;
  const float gate_scale = W::dual ? problem.scales.gate(corner.member) : 1;
  const float up_scale = W::dual ? problem.scales.up(corner.member) : 1;
  constexpr int run = 8;
  constexpr int pitch = W::columns + run;
  static_assert(W::tokens * pitch * 2 <= W::slots * W::a_bytes);
  std::uint16_t* mine = staged + (lane_id() % 4 * 2 * pitch + warp_id() * W::columns_per_warp + lane_id() / 4);
  __syncthreads();
#pragma unroll
  for (int e = 0; e < W::tokens / 4; ++e) {
    const float upper = sums[e / 2 * 4 + e % 2];
    const float lower = sums[e / 2 * 4 + e % 2 + 2];
    const int at = (e / 2 * 8 + e % 2) * pitch;
    if constexpr (W::dual) {
      constexpr float restore = Decoder<W::format>::shortfall * Decoder<W::format>::shortfall;
      mine[at] = gated(upper * restore * gate_scale, lower * restore * up_scale);
    } else {
      // Without the additions, ptxas 13.0 moves the conversions ahead of the wait for the last product.
      mine[at] = bf16_bits(__fadd_rn(upper, 0));
      mine[at + 8] = bf16_bits(__fadd_rn(lower, 0));
    }
  }
  __syncthreads();

  constexpr int runs = W::columns / run;
  static_assert(W::threads % runs == 0);
  const int j = thread_id() % runs * run;
  const Index width = min(c.cols - corner.column - j, Index{run});
  for (int i = thread_id() / runs; i < W::tokens && corner.token + i < c.rows; i += W::threads / runs) {
    const std::uint16_t* source = staged + (i * pitch + j);
    std::uint16_t* target = c.address(corner.token + i, corner.column + j, corner.member);
    if (width == run && c.col_stride == 1 && reinterpret_cast<std::uintptr_t>(target) % sizeof(uint4) == 0) {
      *reinterpret_cast<uint4*>(target) = *reinterpret_cast<const uint4*>(source);
    } else {
#pragma unroll 1
      for (Index e = 0; e < width; ++e) target[e * c.col_stride] = source[e];
    }
  }
}

template <class W>
__global__ void __launch_bounds__(W::threads, 1) wide_product(Problem problem) {
  static_assert(sizeof(Shared<W>) + W::alignment == W::shared_bytes && W::slots >= 3);
  auto& shared = *aligned_shared<Shared<W>, W::alignment>();
  const Corner corner = corner_of_block<W::tokens, W::columns>(problem.c);
  float sums[W::tokens / 2] = {};
  multiply(problem, corner, shared, sums);
  write_tile<W>(sums, corner, problem, reinterpret_cast<std::uint16_t*>(&shared));
}

template <class W>
cudaError_t run(cudaStream_t stream, Stages a, const hal::Fp4Source& upper, const hal::Fp4Source& lower,
                const hal::TensorScales& scales, DeviceView<std::uint16_t> c) {
  Launch shape{stream, dim3(static_cast<unsigned>(W::tile.blocks(c.rows, c.cols, c.batch))), W::threads,
               W::shared_bytes};
  shape.attribute.id = cudaLaunchAttributeProgrammaticStreamSerialization;
  shape.attribute.val.programmaticStreamSerializationAllowed = 1;
  const auto depth = static_cast<int>(upper.depth());
  return launch(wide_product<W>, shape,
                Problem{a.values, upper, lower, scales, c, depth, static_cast<int>(ceil_div(depth, stage_depth))});
}

template <Fp4Format Format, std::size_t... Positions, class... Arguments>
cudaError_t run_tile(std::index_sequence<Positions...> /*all*/, std::size_t tile, bool aligned,
                     const Arguments&... arguments) {
  if (!aligned) return run<Wide<Format, 0, false>>(arguments...);
  cudaError_t status = cudaErrorInvalidValue;
  ((status = tile == Positions ? run<Wide<Format, Positions, true>>(arguments...) : status), ...);
  return status;
}

}  // namespace

cudaError_t wide_dual_gemm(cudaStream_t stream, std::size_t tile, bool aligned, Stages a, const hal::Fp4Source& b1,
                           const hal::Fp4Source& b2, const hal::TensorScales& scales, DeviceView<std::uint16_t> c) {
  return run_tile<Fp4Format::nvfp4>(std::make_index_sequence<dual_tiles.size()>{}, tile, aligned, stream, a, b1, b2,
                                    scales, c);
}

cudaError_t wide_quantized_gemm(cudaStream_t stream, std::size_t tile, bool aligned, Stages a, const hal::Fp4Source& b,
                                DeviceView<std::uint16_t> c) {
  return run_tile<Fp4Format::mxfp4>(std::make_index_sequence<wide_tiles.size()>{}, tile, aligned, stream, a, b, b,
                                    hal::TensorScales{}, c);
}

}  // namespace gamhal::cuda::fp4
