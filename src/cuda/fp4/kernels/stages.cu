// Prepares A for the wide kernels, once, so that each of their many blocks only copies it.
#include "cuda/fp4/kernels/products.hpp"
#include "cuda/fp4/kernels/readers.cuh"
#include "cuda/primitives/launch.cuh"

namespace gamhal::cuda::fp4 {
namespace {

constexpr int warps = 4;
constexpr unsigned chunks_per_row = 8;
constexpr unsigned chunks_per_half = 8 * chunks_per_row;

struct Extent {
  int depth;
  unsigned stages;
  unsigned groups;  ///< Of 8 rows, in one member, with the padding.
};

/// A warp takes one stage of 8 rows. Pair j of word i of a row's four lanes becomes the row's 16-byte chunk 4i + j,
/// which is where the tensor cores meet the same pairs of the weights.
template <class Reader>
__global__ void __launch_bounds__(warps* warp_size) fill_stages(typename Reader::Operand a, Stages out, Extent extent) {
  ptx::admit_next_kernel();
  const auto lane = static_cast<unsigned>(lane_id());
  const unsigned stage = blockIdx.x % extent.stages;
  const unsigned group = blockIdx.x / extent.stages * warps + threadIdx.x / warp_size;
  const Reader reader(a, Index{group % extent.groups} * 8 + lane / 4, group / extent.groups);
  Pairs words[4];
  reader.load(static_cast<int>(stage), extent.depth - piece_start()).expand(words);

  uint4* mine = ptx::dynamic_shared<uint4>() + Index{warp_id()} * 2 * chunks_per_half;
#pragma unroll
  for (unsigned i = 0; i < 4; ++i) {
    const unsigned place = i / 2 * chunks_per_half + lane % 8 * chunks_per_row + ((i % 2 * 4 + lane / 8) ^ lane % 8);
    ptx::store_matrices(ptx::shared_address_of(mine + place), words[i]);
  }
  __syncwarp();

  const auto tile_groups = static_cast<unsigned>(out.tokens / 8);
  const Index first = (Index{group / tile_groups} * extent.stages + stage) * 2 * tile_groups + group % tile_groups;
  uint4* target = reinterpret_cast<uint4*>(out.values) + first * chunks_per_half;
#pragma unroll
  for (unsigned i = 0; i < 4; ++i) {
    target[i / 2 * tile_groups * chunks_per_half + i % 2 * warp_size + lane] = mine[i * warp_size + lane];
  }
}

template <class Reader>
cudaError_t run(cudaStream_t stream, const typename Reader::Operand& a, Index m, Index k, Index batch, Stages out) {
  const Index stages = ceil_div(k, stage_depth);
  const Index groups = round_up(m, out.tokens) / 8;
  const dim3 grid(static_cast<unsigned>(stages * groups / warps * batch));
  return launch(fill_stages<Reader>, {stream, grid, warps * warp_size, sizeof(uint4) * warps * 2 * chunks_per_half}, a,
                out, Extent{static_cast<int>(k), static_cast<unsigned>(stages), static_cast<unsigned>(groups)});
}

}  // namespace

cudaError_t decode_stages(cudaStream_t stream, bool aligned, const hal::Fp4Source& a, Stages stages) {
  const auto fill = aligned ? run<PackedReader<Fp4Format::nvfp4, true>> : run<PackedReader<Fp4Format::nvfp4, false>>;
  return fill(stream, a, a.rows(), a.depth(), a.codes.batch, stages);
}

cudaError_t quantize_stages(cudaStream_t stream, bool aligned, DeviceView<const std::uint16_t> a, Stages stages) {
  const auto fill = aligned ? run<QuantizingReader<true>> : run<QuantizingReader<false>>;
  return fill(stream, a, a.rows, a.cols, a.batch, stages);
}

}  // namespace gamhal::cuda::fp4
