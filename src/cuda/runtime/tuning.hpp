// The measured constants by which routes are chosen, from an H100 SXM. They change the speed and the rounding of a
// call, never its promises.
#pragma once

#include <array>

#include "gamhal/view.hpp"

namespace gamhal::cuda {

struct CholeskyTuning {
  /// Above this order, a matrix that has a multiprocessor to itself is factored sooner by a block than by a warp.
  Index largest_alone_in_registers = 20;
  /// From this order to 64, a warp for each member beats a block once a multiprocessor has more than this many.
  Index least_wide_in_registers = 48;
  Index wide_members_in_registers = 4;
  /// Above these orders, large products beat the tile kernel's own updates by more than the extra launches cost.
  Index largest_by_tiles_fp32 = 4096;
  Index largest_by_tiles_fp64 = 10240;
  /// A block on the chain of diagonal tiles is slowed by those that share its multiprocessor. So up to these loads, in
  /// tiles of the batch's whole squares for each multiprocessor, only one block is resident on it, or two.
  std::array<double, 2> resident_limits_fp32{15, 26};
  std::array<double, 2> resident_limits_fp64{21, 60};
  /// Up to this load, a shorter chain is worth a multiprocessor for each tile, if two columns of tiles find room.
  double largest_chain_load = 24;
  /// The tile kernel's share of the work grows with the panel, so the cheaper the products, the narrower it is.
  Index panel = 1024;
  Index fp32_panel = 512;
  /// In fp64, wide tiles beat narrow ones from this order on, once the batch has this many elements.
  Index least_wide_order = 2048;
  Index least_wide_elements = Index{4608} * 4608;
  /// Above this order their blocks drift too far apart to share the L2 cache. Panels are then taken off the matrix,
  /// until the rest is no larger than the last may be.
  Index largest_in_one_launch = 20480;
  Index wide_panel = 4096;
  Index last_wide_panel = 14336;
  /// In fp32 a panel of wide tiles has about this many elements, with one product and with three. Its own updates are
  /// slower than the large products, but cost nothing while they fit into the time of its chain of pivots.
  Index wide_panel_elements = Index{1} << 26;
  Index split_panel_elements = Index{1} << 28;
  /// A matrix that is still arriving is factored in this many launches. Each launch on rows has a chain of tiles
  /// through all the columns, so they are fewer.
  Index column_parts = 6;
  double row_parts = 4;
  /// The sweeps read L once for every four right-hand sides, and tiles overtake them at this many elements of X.
  Index most_swept_elements = Index{1} << 17;
  /// cuSOLVER's loop costs launches for each member, and its batched call is slow on large members. That one is used
  /// below this order times the batch size.
  Index vendor_batched_order = 512;
};

/// For one-call solves whose kernels read and write the host's memory.
struct HostSolveTuning {
  /// The gain lasts beyond this order, but the matrix already takes 32 MiB of pinned memory.
  Index largest_order = 2048;
  /// The kernels for a few right-hand sides touch each of their elements once.
  Index most_right_hand_sides = 4;
  /// A thread that is awake pays its way from here, and waking one that is not costs about what it saves.
  Index elements_per_thread = 4096;
};

struct RefinementTuning {
  /// From host memory more of the direct solve hides behind the upload, so refinement pays later than on the device.
  Index pays_from = 8192;
  /// A step grows as n² and a factorization as n³: the direct solve takes one step's time for this many rows.
  double rows_per_step = 420;
  /// Where fp64 is slow, the card's rates decide instead, with these estimates: the seconds that a step's launches and
  /// wait take, and the steps of a usual solve, with the rounding of A and the last residual.
  double step_latency = 1e-4;
  double usual_steps = 6;
};

struct PivotingTuning {
  /// Up to this many rows, the exchange between a cluster's blocks costs more than one block's longer sums.
  Index largest_in_block = 256;
  /// Above that, a block of the pivoted Cholesky panel has about `block_rows`, up to `cluster_blocks`. More blocks
  /// lengthen the exchange, and are used only to keep each within `largest_in_block`.
  Index block_rows = 128;
  Index cluster_blocks = 8;
  /// Pivoted QR of a larger matrix takes longer for each pivot in one block than a launch does.
  Index most_elements_in_block = Index{1} << 15;
};

struct DesignTuning {
  /// The blocks of a product share launches until their partial sums take this many elements: 768 MiB.
  Index batch_elements = Index{3} << 25;
  /// Tables of this many elements stay in the L2 cache while all the rows look them up.
  Index cached_elements = Index{2} << 20;
  /// From this many such tables with one index in common, the rows are better taken in its order.
  Index least_spread_tables = 3;
  /// That saves a trip to memory only where rows share a cell.
  Index least_rows_in_cell = 2;
  /// A sum is cut into pieces of rows until it has work for this many warps.
  Index warps = 4096;
};

struct ModelMatrixTuning {
  /// Filling a block's pipeline, and writing and adding its partial sum, take about as long as this many slabs.
  Index block_overhead = 6;
  /// A smaller X stays in the L2 cache by itself.
  Index paced_elements = Index{1} << 22;
  /// cuBLAS does not split the long sums of syrkx, so it needs this many columns to fill the GPU.
  Index symmetric_product_from = 1536;
};

/// For each tile of fp4/kernels/tiles.hpp, in nanoseconds: a call, and one stage of one round of blocks.
struct Fp4Tuning {
  struct Time {
    int start = 0;
    int stage = 0;
  };
  std::array<Time, 4> dual{{{7000, 790}, {7000, 1090}, {7000, 1250}, {7000, 570}}};
  std::array<Time, 4> wide{{{6500, 500}, {6500, 660}, {6500, 1300}, {6500, 1500}}};
  std::array<Time, 2> skinny{{{4800, 110}, {5100, 200}}};
};

struct QrTuning {
  /// A cluster's sums cost more than a block's, so a block takes all the rows that its registers hold: at most 512.
  Index block_rows = 512;
  /// The largest cluster, if the GPU has room for it, still beats the launches of the tall route: at most 16.
  int cluster_blocks = 16;
  /// The same for the blocks that stand in for a cluster in fp64, on a GPU that has none.
  int mailed_blocks = 16;
  /// Up to this many rows, several fp64 blocks share a multiprocessor, and need not work in halves to overlap: at most
  /// 320.
  Index halves_above_rows = 192;
  /// Taller leaves make a shorter stack: from 64 to 512.
  Index leaf_rows = 512;
  /// Each block of an update packs V again, so the columns are split only until there are this many blocks.
  Index update_blocks = 768;
  /// A product with Q takes the reflectors in blocks if there are this many, and C is tall or has several columns.
  Index blocked_from_reflectors = 16;
  Index blocked_above_rows = 1024;
  Index blocked_from_columns = 4;
  /// In fp64, a product with Q takes 64 reflectors at a time above this many rows.
  Index wide_above_rows = 1024;
  /// Several columns to a lane save instructions but lengthen each step, which pays once the members fill the GPU.
  Index small_from_members = 2048;
  /// The vendor's times in microseconds. The batched call works on about a thousand members at once.
  struct VendorTime {
    double start = 0;
    double per_reflector = 0;
    double per_product = 0;
  };
  VendorTime vendor_looped{30, 3, 1e-6};
  VendorTime vendor_batched{0, 0, 3e-3};
  Index vendor_batched_members = 1000;
};

struct Tuning {
  CholeskyTuning cholesky;
  HostSolveTuning host_solve;
  RefinementTuning refinement;
  PivotingTuning pivoting;
  DesignTuning design;
  ModelMatrixTuning model_matrix;
  Fp4Tuning fp4;
  QrTuning qr;
};

const Tuning& tuning_table();

}  // namespace gamhal::cuda
