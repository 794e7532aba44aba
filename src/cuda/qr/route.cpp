#include "cuda/qr/route.hpp"

#include <algorithm>
#include <bit>
#include <utility>

namespace gamhal::cuda {
namespace {

constexpr Index most_workspace = Index{2} << 30;
constexpr Index most_grid_members = 65'535;
constexpr Index most_blocks = Index{1} << 30;
/// Each has a square of scratch memory, and the allowance must cover them on any GPU.
constexpr Index most_wide_blocks = 320;
/// The same for their mailboxes.
constexpr Index most_mailed_blocks = 160;

int power_of_two_within(int room, int most) {
  return static_cast<int>(std::bit_floor(static_cast<unsigned>(std::clamp(room, 1, most))));
}

bool has_room(const GpuTraits& gpu, Index bytes) { return std::cmp_less_equal(bytes, gpu.shared_bytes_per_block); }

/// Passes of equal size, each as large as the budget allows.
QrPasses fit(QrPasses passes, Index batch, Index budget, Index element_bytes) {
  const Index member_bytes = std::max<Index>(1, passes.elements * element_bytes + passes.words * Index{sizeof(int)});
  const Index most = std::clamp<Index>(budget / member_bytes, 1, std::max<Index>(passes.members, 1));
  passes.members = ceil_div(batch, ceil_div(batch, most));
  return passes;
}

bool vendor_batches(const QrTuning& tuning, const hal::QrShape& shape) {
  const auto k = static_cast<double>(shape.reflectors());
  const double products = static_cast<double>(shape.m) * static_cast<double>(shape.n) * k;
  const auto time = [&](const QrTuning::VendorTime& each, Index calls) {
    return static_cast<double>(calls) * (each.start + each.per_reflector * k + each.per_product * products);
  };
  return shape.m * shape.n < most_blocks &&
         time(tuning.vendor_batched, ceil_div(shape.batch, tuning.vendor_batched_members)) <
             time(tuning.vendor_looped, shape.batch);
}

Index tall_scratch(const QrRoute& route, const hal::QrShape& shape) {
  const Index width = std::min<Index>(shape.n, qr::tile_size);
  Index stacks = 0;
  for (Index rows = shape.m; rows > route.cluster_rows(); rows = route.stacked_rows(rows, width)) {
    stacks += 2 * (route.stacked_rows(rows, width) + width) * width;
  }
  const bool wide = route.wide_blocks > 0;
  const Index updated = (wide ? std::min<Index>(shape.n, qr::wide_size) : shape.n) - width;
  return std::max({stacks, updated > 0 ? qr::update_scratch(shape.m, updated) : 0,
                   wide ? qr::wide_scratch(route.wide_blocks, shape.n) : 0});
}

/// For one block column that fits a cluster.
QrKernel single_kernel(const QrTuning& tuning, const hal::QrShape& shape) {
  const bool tiny = shape.m <= qr::tile_size;
  const bool fills_lanes = !tiny || (shape.m > qr::tile_size / 2 && shape.n > qr::tile_size / 4);
  if (shape.m <= qr::small_rows && fills_lanes && shape.batch >= tuning.small_from_members) return QrKernel::small;
  return tiny ? QrKernel::tiny : QrKernel::panel;
}

/// The most that can hold a block column.
struct Holder {
  Index block_rows = 0;
  int blocks = 0;
  bool halves = false;  ///< Whether the kernel that works in halves is at hand.
  bool mailed = false;

  [[nodiscard]] Index rows() const { return block_rows * blocks; }
};

/// One block column alone needs no shared memory for its rows.
Holder holder_for(const GpuTraits& gpu, const QrRoute& route, const hal::QrShape& shape, Index element_bytes) {
  const bool looks_left = shape.n > qr::tile_size;
  const bool halves =
      looks_left && element_bytes == sizeof(double) && gpu.fast_fp64 && has_room(gpu, qr::halves_bytes(gpu.clusters));
  const bool mailed = halves && !gpu.clusters;
  const Index warps = looks_left && !halves ? route.most_warps : qr::max_warps;
  return {std::min(route.tuning.block_rows, warps * qr::tiles_per_warp * qr::tile_size),
          mailed ? power_of_two_within(gpu.multiprocessors, route.tuning.mailed_blocks) : route.tuning.cluster_blocks,
          halves, mailed};
}

/// For a shape that is not tall.
void choose_cluster(const GpuTraits& gpu, const Holder& holder, const hal::QrShape& shape, QrRoute& route) {
  // More warps shorten each column, and fewer let more members run at once.
  const Index block_columns = ceil_div(shape.n, qr::tile_size);
  route.cluster = qr::cluster_for(shape.m, holder.block_rows, shape.batch <= gpu.multiprocessors,
                                  block_columns > 1 ? route.most_warps : qr::max_warps);
  const int ranks = route.cluster.ranks;
  route.in_halves = holder.halves && (ranks > 1 || shape.m > route.tuning.halves_above_rows);
  if (route.in_halves) {
    route.cluster.warps = qr::max_warps;
    if (holder.mailed && ranks > 1) route.mailboxes = std::min(shape.batch * block_columns, most_mailed_blocks / ranks);
  }
  const Index published = std::min(block_columns - 1, ceil_div(shape.reflectors(), qr::tile_size));
  route.factor = {most_blocks / (block_columns * ranks),
                  qr::packed_offset(published, ceil_div(shape.m, qr::tile_size), ranks)};
}

void choose_own_factor(const GpuTraits& gpu, const Holder& holder, const hal::QrShape& shape, QrRoute& route) {
  if (shape.m <= holder.rows()) {
    choose_cluster(gpu, holder, shape, route);
    route.kernel = shape.n <= qr::tile_size ? single_kernel(route.tuning, shape) : QrKernel::left_looking;
    return;
  }
  route.kernel = QrKernel::tall;
  route.tall_columns = shape.reflectors();
  route.factor = {most_grid_members};
  const Index done = round_up(shape.m - holder.rows(), qr::wide_size);
  if (done + qr::tile_size < shape.reflectors()) {
    route.tall_columns = done;
    choose_cluster(gpu, holder, {shape.m - done, shape.n - done, shape.batch}, route);
  }
  route.factor = {std::min(route.factor.members, most_grid_members),
                  std::max(route.factor.elements, tall_scratch(route, shape)), shape.n + 1};
}

}  // namespace

Index QrRoute::scratch_elements() const {
  const Index mailbox_elements = qr::mailbox_bytes(cluster.ranks) / Index{sizeof(double)};
  return std::max(
      {mailbox_offset() + mailboxes * mailbox_elements, product.members * product.elements, solve_elements});
}

Index QrRoute::scratch_words() const {
  return std::max(factor.members * factor.words, product.members * product.words);
}

int most_qr_warps(const GpuTraits& gpu, std::size_t element_bytes) {
  int warps = qr::max_warps;
  while (warps > 0 && !has_room(gpu, qr::left_looking_bytes(static_cast<Index>(element_bytes), warps))) --warps;
  return warps;
}

QrRoute choose_qr_route(const GpuTraits& gpu, const hal::QrShape& shape, std::size_t element_bytes,
                        int largest_cluster) {
  QrRoute route;
  route.tuning = gpu.tuning->qr;
  route.tuning.cluster_blocks = power_of_two_within(largest_cluster, route.tuning.cluster_blocks);
  const auto element = static_cast<Index>(element_bytes);
  if (shape.m > qr::short_rows) {
    const Index doubles = qr::max_norm_parts + shape.batch * qr::rank_scratch(shape.reflectors());
    route.solve_elements = doubles * Index{sizeof(double)} / element;
  }
  if (shape.n == 0) return route;
  const Index input = std::min(shape.m * shape.n * shape.batch * element, most_workspace);
  const Index budget = input + qr_workspace_allowance / 2;

  route.most_warps = most_qr_warps(gpu, element_bytes);
  route.updates_in_two_turns = !has_room(gpu, qr::update_bytes(element, qr::max_warps));
  const bool updates = has_room(gpu, qr::update_bytes(element, qr::max_warps / 2));
  const Holder holder = holder_for(gpu, route, shape, element);
  const bool tall = shape.m > holder.rows();
  if (!gpu.runs(KernelFamily::qr) || (!updates && tall)) {
    // A scaled copy and its τ; the exponents, a flag, and two addresses.
    const QrPasses passes{most_grid_members, shape.m * shape.n + shape.reflectors(), shape.n + 5};
    route.kernel = vendor_batches(route.tuning, shape) ? QrKernel::vendor_batched : QrKernel::vendor_looped;
    route.factor = fit(passes, shape.batch, budget, element);
    return route;
  }

  const bool wide_products = shape.m > route.tuning.wide_above_rows && shape.n > qr::tile_size;
  if (element_bytes == sizeof(double) && gpu.fast_fp64 && updates && (tall || wide_products)) {
    constexpr Index resident_blocks = 2;
    route.wide_blocks =
        std::max<Index>(1, std::min(resident_blocks * gpu.multiprocessors / shape.batch, most_wide_blocks));
  }
  choose_own_factor(gpu, holder, shape, route);
  route.factor = fit(route.factor, shape.batch, budget, element);
  if (route.kernel == QrKernel::tall ||
      (updates && shape.m > qr::short_rows && shape.reflectors() >= route.tuning.blocked_from_reflectors)) {
    const Index product_budget = input / 4 + qr_workspace_allowance / 2;
    const Index block_column_bytes = std::min<Index>(shape.batch, 256) * qr::update_scratch(shape.m, 0) * element;
    route.product_columns = std::clamp<Index>(product_budget / block_column_bytes - 1, 1, 128) * qr::tile_size;
    const Index elements = route.wide_blocks > 0 ? qr::wide_scratch(route.wide_blocks, route.product_columns)
                                                 : qr::update_scratch(shape.m, route.product_columns);
    const QrPasses passes{most_grid_members, elements, route.product_columns};
    route.product = fit(passes, shape.batch, product_budget, element);
  }
  return route;
}

bool multiplies_blocked(const QrRoute& route, const hal::QrShape& shape, Index columns) {
  return route.product.members > 0 &&
         (shape.m > route.tuning.blocked_above_rows || columns >= route.tuning.blocked_from_columns);
}

}  // namespace gamhal::cuda
