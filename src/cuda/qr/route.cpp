#include "cuda/qr/route.hpp"

#include <algorithm>

namespace gamhal::cuda {
namespace {

constexpr Index most_workspace = Index{2} << 30;
constexpr Index most_grid_members = 65'535;
constexpr Index most_blocks = Index{1} << 30;

/// Passes of equal size, each as large as the budget allows.
QrPasses fit(QrPasses passes, Index batch, Index budget, Index element_bytes) {
  const Index member_bytes = std::max<Index>(1, passes.elements * element_bytes + passes.words * Index{sizeof(int)});
  const Index most = std::clamp<Index>(budget / member_bytes, 1, std::max<Index>(passes.members, 1));
  passes.members = ceil_div(batch, ceil_div(batch, most));
  return passes;
}

/// By a model of both routines' times on an H100, in microseconds.
bool vendor_batches(const hal::QrShape& shape) {
  const auto k = static_cast<double>(shape.reflectors());
  const double work = static_cast<double>(shape.m) * static_cast<double>(shape.n) * k;
  const double batched = 3e-3 * work * static_cast<double>(ceil_div(shape.batch, 1000));
  const double looped = static_cast<double>(shape.batch) * (30 + 3 * k + 1e-6 * work);
  return batched < looped && shape.m * shape.n < most_blocks;
}

Index tall_scratch(const hal::QrShape& shape) {
  const Index width = std::min<Index>(shape.n, qr::tile_size);
  Index stacks = 0;
  for (Index rows = shape.m; rows > qr::team_rows; rows = stacked_rows(rows, width)) {
    stacks += 2 * (stacked_rows(rows, width) + width) * width;
  }
  return std::max(stacks, shape.n > width ? qr::update_scratch(shape.m, shape.n - width) : 0);
}

QrRoute tuned_factor(const GpuTraits& gpu, const hal::QrShape& shape) {
  if (shape.m > qr::team_rows) {
    return {.kernel = QrKernel::tall, .team{}, .factor{most_grid_members, tall_scratch(shape), shape.n}, .product{}};
  }
  // More warps shorten each column, and fewer let more members run at once.
  const Index strips = ceil_div(shape.n, qr::tile_size);
  const qr::TeamShape team = qr::team_for(shape.m, shape.batch <= gpu.multiprocessors);
  const Index most_members = most_blocks / (strips * team.ranks);
  const QrKernel single = shape.m <= qr::tile_size ? QrKernel::tiny : QrKernel::panel;
  if (strips == 1) return {.kernel = single, .team = team, .factor{most_members}, .product{}};

  const Index published = std::min(strips - 1, ceil_div(shape.reflectors(), qr::tile_size));
  const Index packed = qr::packed_offset(published, ceil_div(shape.m, qr::tile_size), team.ranks);
  return {.kernel = QrKernel::strips, .team = team, .factor{most_members, packed}, .product{}};
}

}  // namespace

Index QrRoute::scratch_elements() const {
  return std::max(factor.members * factor.elements, product.members * product.elements);
}

Index QrRoute::scratch_words() const {
  return std::max(factor.members * factor.words, product.members * product.words);
}

bool runs_own_qr(const GpuTraits& gpu) {
  constexpr std::size_t most_shared_kib = 225;
  return gpu.runs(most_shared_kib) && gpu.clusters;
}

QrRoute choose_qr_route(const GpuTraits& gpu, const hal::QrShape& shape, std::size_t element_bytes) {
  if (shape.n == 0) return {};
  const auto element = static_cast<Index>(element_bytes);
  const Index input = std::min(shape.m * shape.n * shape.batch * element, most_workspace);
  const Index budget = input + qr_workspace_allowance / 2;

  if (!runs_own_qr(gpu)) {
    // A scaled copy and its τ; the exponents, a flag, and two addresses.
    const QrPasses passes{most_grid_members, shape.m * shape.n + shape.reflectors(), shape.n + 5};
    return {.kernel = vendor_batches(shape) ? QrKernel::vendor_batched : QrKernel::vendor_looped,
            .team{},
            .factor = fit(passes, shape.batch, budget, element),
            .product{}};
  }

  QrRoute route = tuned_factor(gpu, shape);
  route.factor = fit(route.factor, shape.batch, budget, element);
  if (route.kernel == QrKernel::tall || (shape.m > qr::short_rows && shape.reflectors() >= 16)) {
    const Index product_budget = input / 4 + qr_workspace_allowance / 2;
    const Index strip_bytes = std::min<Index>(shape.batch, 256) * qr::update_scratch(shape.m, 0) * element;
    route.product_columns = std::clamp<Index>(product_budget / strip_bytes - 1, 1, 128) * qr::tile_size;
    const QrPasses passes{most_grid_members, qr::update_scratch(shape.m, route.product_columns), route.product_columns};
    route.product = fit(passes, shape.batch, product_budget, element);
  }
  return route;
}

bool multiplies_blocked(const QrRoute& route, const hal::QrShape& shape, Index columns) {
  return route.product.members > 0 && (shape.m > 1024 || columns >= 4);
}

}  // namespace gamhal::cuda
