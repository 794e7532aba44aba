// Which kernels factor a shape, and the workspace they need. No CUDA header, so that it is tested without a GPU.
#pragma once

#include <cstddef>
#include <cstdint>

#include "cuda/qr/kernels/geometry.hpp"
#include "cuda/runtime/gpu_traits.hpp"
#include "cuda/runtime/tuning.hpp"
#include "hal/qr.hpp"

namespace gamhal::cuda {

enum class QrKernel : std::uint8_t {
  none,            ///< No columns.
  vendor_batched,  ///< cuBLAS's geqrfBatched.
  vendor_looped,   ///< cuSOLVER's geqrf, member by member.
  tiny,            ///< One tile or less, with several members to a warp.
  small,           ///< Many members of two tiles or less, with several columns to a lane.
  panel,           ///< One block column, in one launch.
  left_looking,    ///< Several block columns that each fit a cluster, in one launch.
  tall,            ///< Panel by panel, each factored from its Gram matrix or cut into leaves.
};

/// Work that goes through a batch in passes, so that its workspace stays bounded.
struct QrPasses {
  Index members = 0;   ///< In a pass.
  Index elements = 0;  ///< Of scratch memory, for each member.
  Index words = 0;     ///< Of column exponents and flags, for each member.
};

struct QrRoute {
  QrKernel kernel = QrKernel::none;
  qr::ClusterShape cluster;
  /// On the tall route, the left-looking kernel takes over at this column, with `cluster`. It may be the last.
  Index tall_columns = 0;
  int most_warps = 0;                 ///< As in qr::LeftLookingJob.
  bool in_halves = false;             ///< Whether the left-looking kernel is the one for fp64 that works in halves.
  Index mailboxes = 0;                ///< For as many groups of blocks that stand in for clusters, all running at once.
  bool updates_in_two_turns = false;  ///< As in qr::Update.
  QrPasses factor;
  QrPasses product;           ///< Blocked products with Q; no members if there are none.
  Index product_columns = 0;  ///< The most that a blocked product takes at once.
  Index wide_blocks = 0;      ///< That share the sums of a member's wide panel; none if panels are never wide.
  Index solve_elements = 0;   ///< Of scratch memory, for what follows Qᵀ B in all the members.
  QrTuning tuning;            ///< With the largest cluster that this GPU has room for.

  [[nodiscard]] Index cluster_rows() const { return tuning.block_rows * tuning.cluster_blocks; }
  /// The rows of the panel that stands in for one that is too tall for a cluster.
  [[nodiscard]] Index stacked_rows(Index rows, Index width) const {
    return (qr::leaf_count(rows, width, tuning.leaf_rows) + 1) * width;
  }

  /// Where they start in the scratch memory.
  [[nodiscard]] Index mailbox_offset() const { return factor.members * factor.elements; }

  /// All the calls share one workspace.
  [[nodiscard]] Index scratch_elements() const;
  [[nodiscard]] Index scratch_words() const;
};

/// Beyond the size of the input, the tuned routes take at most this much workspace.
inline constexpr Index qr_workspace_allowance = Index{16} << 20;

/// Of the left-looking kernel, as far as the shared memory allows.
int most_qr_warps(const GpuTraits& gpu, std::size_t element_bytes);

/// `largest_cluster` is what `qr::find_largest_cluster` gives, or 1.
QrRoute choose_qr_route(const GpuTraits& gpu, const hal::QrShape& shape, std::size_t element_bytes,
                        int largest_cluster);

/// Whether a product of Q with this many columns goes block by block rather than reflector by reflector.
bool multiplies_blocked(const QrRoute& route, const hal::QrShape& shape, Index columns);

}  // namespace gamhal::cuda
