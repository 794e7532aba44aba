#include "cuda/fp4/route.hpp"

#include <limits>

#include "cuda/fp4/kernels/tiles.hpp"
#include "cuda/runtime/tuning.hpp"

namespace gamhal::cuda {
namespace {

constexpr std::size_t most_shared_kib = 227;

template <class T>
bool rows_start_at_multiples(DeviceView<T> view, Index bytes) {
  const Index elements = bytes / Index{sizeof(T)};
  return reinterpret_cast<std::uintptr_t>(view.data) % static_cast<std::uintptr_t>(bytes) == 0 &&
         (view.rows == 1 || view.row_stride % elements == 0) && view.batch_stride % elements == 0;
}

}  // namespace

Fp4Route choose_fp4_route(const GpuTraits& gpu, const Fp4Product& product) {
  if (!gpu.runs(KernelFamily::fp4, most_shared_kib) || !gpu.warpgroup_products || !gpu.tensor_copies || product.k == 0)
    return {Fp4Kernel::portable};
  if (!product.aligned) return {Fp4Kernel::wide};

  Fp4Route best;
  double least = std::numeric_limits<double>::infinity();
  const auto consider = [&]<std::size_t Count>(Fp4Kernel kernel, const std::array<fp4::Tile, Count>& tiles,
                                               const std::array<Fp4Tuning::Time, Count>& times) {
    for (std::size_t t = 0; t < tiles.size(); ++t) {
      const Index rounds = ceil_div(tiles[t].blocks(product.m, product.n, product.batch), gpu.multiprocessors);
      const auto stages = static_cast<double>(ceil_div(product.k, fp4::stage_depth));
      const double time = times[t].start + static_cast<double>(rounds) * stages * times[t].stage;
      if (time >= least) continue;
      least = time;
      best = {kernel, t};
    }
  };
  if (product.format == Fp4Format::nvfp4) {
    consider(Fp4Kernel::wide, fp4::dual_tiles, gpu.tuning->fp4.dual);
  } else {
    consider(Fp4Kernel::wide, fp4::wide_tiles, gpu.tuning->fp4.wide);
    consider(Fp4Kernel::skinny, fp4::skinny_tiles, gpu.tuning->fp4.skinny);
  }
  return best;
}

bool is_aligned(const hal::Fp4Source& packed) {
  if (packed.depth() % 32 != 0 || !rows_start_at_multiples(packed.codes, 16)) return false;
  const auto& scales = packed.scales.bytes;
  if (packed.scales.tiled()) return rows_start_at_multiples(scales.transposed(), 4);
  // Scales are read in whole words, which may not reach beyond either end of the view.
  const auto extent = scales.address(scales.rows - 1, 0, scales.batch - 1) - scales.data + scales.cols;
  return rows_start_at_multiples(scales, 32 / hal::block_of(packed.scales.format)) &&
         reinterpret_cast<std::uintptr_t>(scales.data) % 4 == 0 && extent % 4 == 0;
}

bool is_aligned(DeviceView<const std::uint16_t> values) { return rows_start_at_multiples(values, 16); }

}  // namespace gamhal::cuda
