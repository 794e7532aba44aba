// The left-looking QR of qr_left_looking.cu, for fp64 blocks that have a multiprocessor to themselves.
//
// While it applies the earlier panels, a block works in halves that are out of step, so that one has the tensor cores
// while the other adds up its W. They share a ring of tiles of V. The block's own panel comes from its Gram matrix if
// that is well conditioned, and from Householder steps if not.
#include <cstddef>

#include "cuda/qr/kernels/block_column.cuh"
#include "cuda/qr/kernels/gram_reflectors.cuh"
#include "cuda/qr/kernels/panel.cuh"

namespace gamhal::cuda::qr {
namespace {

/// With fewer rows, even a random panel is too ill conditioned for its Gram matrix.
constexpr int least_gram_rows = 160;

/// The tiles of V that each quarter asks for while its block column is still arriving.
constexpr int early_tiles = 2;

/// In memory, the `Inboxes` of a cluster follow.
struct alignas(128) HalvesSpace {
  double ring[half_warps * ring_slots][tile_elements];
  /// Four squares, or a part of W for each warp. They end in the warps' rows of `reductions`, which are not in use
  /// then.
  double squares[(max_warps - 1) * half_elements];
  ReductionSpace<double> reductions;
  ptx::PhaseBarrier landed[half_warps * ring_slots];
  int ticket;
  int panels_ready;

  [[nodiscard]] __device__ Inboxes* inboxes() { return reinterpret_cast<Inboxes*>(this + 1); }
  /// For `Cluster::use_inbox`. Mail is put there by the block itself, in the second half's parts.
  [[nodiscard]] __device__ double* inbox(Link link) {
    return link == Link::cluster ? inboxes()->reductions : squares + half_warps * half_elements;
  }
};
static_assert(sizeof(ReductionSpace<double>::from_warps) == half_elements * sizeof(double));
static_assert(sizeof(HalvesSpace) <= halves_bytes(false) &&
              sizeof(HalvesSpace) + sizeof(Inboxes) <= halves_bytes(true));

/// A quarter's tiles of V, in the order in which it uses them.
class Ring {
 public:
  __device__ Ring(HalvesSpace& space, int quarter) : space_(&space), first_slot_(quarter * ring_slots) {}

  /// Tile k from the oldest.
  [[nodiscard]] __device__ double* tile(int k) const { return &space_->ring[0][0] + slot(k) * tile_elements; }
  __device__ void await(int k) const { space_->landed[slot(k)].wait((oldest_ + k) / ring_slots & 1); }
  __device__ void drop_oldest() { ++oldest_; }

  /// For one of the quarter's warps.
  __device__ __forceinline__ void start_copy(int k, const double* packed) const {
    const double* source = packed + afresh(2 * lane_id());
    double* target = &space_->ring[0][0] + afresh(slot(k) * tile_elements + 2 * lane_id());
#pragma unroll
    for (int first = 0; first < tile_elements; first += 2 * warp_size)
      ptx::copy_async_16(target + first, source + first);
    space_->landed[slot(k)].arrive_after_copies();
  }

 private:
  [[nodiscard]] __device__ int slot(int k) const { return first_slot_ + static_cast<int>((oldest_ + k) % ring_slots); }

  HalvesSpace* space_;
  int first_slot_;
  unsigned oldest_ = 0;
};

/// As a task nears its end, so that the next need not wait for the answer.
__device__ __forceinline__ void draw_ticket(const LeftLookingJob<double>& job, HalvesSpace& space, int rank) {
  if (ptx::block_thread() == 0) space.ticket = rank == 0 ? atomicAdd(job.counters, 1) : 0;
}

template <Link L>
class Halves {
 public:
  __device__ Halves(const BlockColumn& column, HalvesSpace& space, Ring& ring, HalfSums<L>& sums)
      : column_(column),
        space_(&space),
        ring_(&ring),
        sums_(&sums),
        first_(quarter() * cluster().ranks() + cluster().rank()),
        count_((column.tiles() - first_ + step() - 1) >> (__ffs(step()) - 1)),
        next_tile_(last_tile()) {}

  __device__ __forceinline__ void run() {
    column_.window(half_columns * half()).load_upward(held_, last_tile(), step());
    if (column_.updates() > 0) ready_ = column_.await(0, space_->panels_ready);
#pragma unroll 1
    while (half() == 1 && filled_ < early_tiles && fetch()) {
    }
    if (L == Link::cluster) cluster().use_inbox(space_->inbox(L));
    scale();
    for (int panel = 0; panel < column_.updates(); ++panel) {
      if (panel >= ready_) ready_ = column_.await(panel, space_->panels_ready);
#pragma unroll 1
      while (half() == 1 && filled_ < ring_slots && fetch()) {
      }
      apply(panel);
      if (first_ == panel) retire();
    }
    park();
    draw_ticket(column_.job(), *space_, cluster().rank());
    if (column_.steps() > 0) {
      const bool suits_gram = column_.steps() == tile_size && column_.panel_rows() >= least_gram_rows;
      if (!suits_gram || !factor_by_gram()) factor_by_steps();
      if (!column_.is_last()) publish();
    }
    store_parked();
  }

 private:
  [[nodiscard]] __device__ Cluster<double>& cluster() const { return column_.cluster(); }
  [[nodiscard]] __device__ int half() const { return half_of(cluster()); }
  [[nodiscard]] __device__ int quarter() const { return quarter_of(cluster()); }
  /// From one of the quarter's tiles to the next.
  [[nodiscard]] __device__ int step() const { return half_warps * cluster().ranks(); }
  /// Negative if the quarter has none. Its tiles are counted from there up, so that none moves when the first is final.
  [[nodiscard]] __device__ int last_tile() const { return first_ + (count_ - 1) * step(); }

  /// Once the ring is empty, it takes the tiles of the block column, from the top down.
  [[nodiscard]] __device__ double* parked(int quarter, int s) const {
    return &space_->ring[0][0] + (quarter * ring_slots + s) * tile_elements;
  }

  [[nodiscard]] __device__ int top_quarter() const {
    return (column_.index() >> (__ffs(cluster().ranks()) - 1)) % half_warps;
  }
  /// From then on, a quarter's warps take its tiles in turn, and whole.
  [[nodiscard]] __device__ int own_tiles() const { return (count_ + 1 - half()) / 2; }
  [[nodiscard]] __device__ double* own_tile(int s) const { return parked(quarter(), 2 * s + half()); }
  [[nodiscard]] __device__ int index_of_own(int s) const { return first_ + (2 * s + half()) * step(); }

  /// As `scale_tiles`.
  __device__ __forceinline__ void scale() {
    constexpr int exponent_bits = special_exponent<double> << 20;
    int exponents[2] = {};
#pragma unroll
    for (HalfTile& tile : held_) {
      tile.for_each([&](double value, int, int, int q) {
        exponents[q] = max(exponents[q], __double2hiint(value) & exponent_bits);
      });
    }
    double largest[4];
#pragma unroll
    for (int q = 0; q < 4; ++q) largest[q] = q / 2 == half() ? __hiloint2double(exponents[q % 2], 0) : 0;
    const int shift = choose_shift(cluster(), largest, column_.job().scaled_exponent);
    const double factors[2] = {power_of_two<double>(of_group(shift, 2 * half())),
                               power_of_two<double>(of_group(shift, 2 * half() + 1))};
#pragma unroll
    for (HalfTile& tile : held_) tile.for_each([&](double& value, int, int, int q) { value *= factors[q]; });
  }

  /// For the second half, which is the last to use a slot: starts copying the next tile, if one has been published.
  __device__ __forceinline__ bool fetch() {
    if (next_panel_ >= ready_ || next_tile_ < next_panel_) return false;
    ring_->start_copy(filled_++, column_.packed_v(afresh(next_panel_), next_tile_));
    next_tile_ -= step();
    if (next_tile_ < next_panel_) {
      next_tile_ = last_tile();
      ++next_panel_;
    }
    return true;
  }

  /// A slot is free only just before it is needed again, so its next tile should be waiting in the L2 cache.
  __device__ __forceinline__ void prefetch(int panel) const {
    const int tile = last_tile() - lane_id() * step();
    if (tile < panel) return;
    ptx::prefetch_bytes(reinterpret_cast<std::uintptr_t>(column_.packed_v(afresh(panel), tile)),
                        tile_elements * sizeof(double));
  }

  /// The halves meet twice. Between those times, the first adds up its W and subtracts, while the second projects and
  /// adds up. Then the second subtracts, while the first projects the next panel.
  __device__ __forceinline__ void apply(int panel) {
    Pair<double> m[4];
    double* columns = column_.packed_m(afresh(panel)) + quarter() * 8 * tile_size;
#pragma unroll
    for (int i = 0; i < 4; ++i) m[i] = block_pair(columns, i, 0);
    if (half() == 0 && panel + 1 < ready_) prefetch(panel + 1);
    if (half() == 1) ptx::halves_meet();
    project(true);
    half() == 0 ? ptx::halves_meet() : sums_->sync();
    sums_->add();
    double z[4][4];
    make_z(m, z);
    if (half() == 1) ptx::halves_meet();
    subtract(z);
    if (half() == 0) ptx::halves_meet();
  }

  /// Writes the warp's part of W = Vᵀ C, with the oldest `copied` tiles as V, or else the parked ones. The second half
  /// comes after the first has seen them land.
  __device__ __forceinline__ void project(bool copied) {
    double sums[4][4] = {};
#pragma unroll
    for (int s = 0; s < quarter_tiles; ++s) {
      if (s >= count_) break;
      if (copied && half() == 0) ring_->await(s);
      double* v = copied ? ring_->tile(s) : parked(quarter(), count_ - 1 - s);
#pragma unroll
      for (int k = 0; k < 16; ++k) {
        const auto& c = held_[s].v[k / 4];
        const Pair<double> pair = packed_pair(v, k / 4, k % 4);
        ptx::mma_16x8x8(sums[k % 4], {c[0][0], c[1][0], c[0][1], c[1][1]}, pair.v);
      }
    }
#pragma unroll
    for (int k = 0; k < 8; ++k) {
      block_pair(sums_->own_part(), k % 4, k / 4) = {sums[k % 4][k / 4 * 2], sums[k % 4][k / 4 * 2 + 1]};
    }
  }

  /// Z = Mᵀ W, as a left operand for each eight reflectors. Each warp has the columns of M for one of them.
  __device__ __forceinline__ void make_z(const Pair<double> (&m)[4], double (&z)[4][4]) const {
    double* w = sums_->sum(half());
    double* pieces = w + half_elements;
    double own[4] = {};
    multiply_blocks(m, w, own);
#pragma unroll
    for (int e = 0; e < 2; ++e) *slice_of(pieces, 2 * quarter() + e) = {own[e], own[2 + e]};
    sums_->sync();
#pragma unroll
    for (int k = 0; k < 8; ++k) {
      const Pair<double> pair = *slice_of(pieces, k);
      z[k / 2][k % 2 * 2] = pair.v[0];
      z[k / 2][k % 2 * 2 + 1] = pair.v[1];
    }
  }

  /// The sums start from zero, so that C is rounded once for each panel.
  __device__ __forceinline__ void subtract(const double (&z)[4][4]) {
#pragma unroll
    for (int s = 0; s < quarter_tiles; ++s) {
      if (s >= count_) break;
      const double* even = ring_->tile(0) + Products<double>::within_block(lane_g(), 2 * lane_t());
      const double* odd = ring_->tile(0) + Products<double>::within_block(lane_g(), 2 * lane_t() + 1);
      double parts[4][4] = {};
#pragma unroll
      for (int k = 0; k < 16; ++k) ptx::mma_16x8x8(parts[k % 4], z[k / 4], {even[64 * k], odd[64 * k]});
      ring_->drop_oldest();
      if (half() == 1) {
        --filled_;
        __syncwarp();
        fetch();
      }
#pragma unroll
      for (int k = 0; k < 16; ++k) held_[s].v[k / 4][k % 4 / 2][k % 2] -= parts[k / 4][k % 4];
    }
  }

  /// Writes the first tile, which is above the diagonal.
  __device__ __forceinline__ void retire() {
    const auto factors = *reinterpret_cast<const Pair<double>*>(cluster().space().unscale + 4 * lane_g() + 2 * half());
    int field = 0;
    HalfTile tile = held_[0];
#pragma unroll
    for (int s = 1; s < quarter_tiles; ++s) {
      if (s + 1 == count_) tile = held_[s];
    }
    tile.for_each([&](double& value, int, int, int q) {
      value *= factors.v[q];
      field = max(field, exponent_field(value));
    });
    if (field == special_exponent<double>) column_.report_not_finite();
    column_.window(half_columns * half()).store(tile, first_);
    --count_;
    first_ += step();
  }

  /// Packs the tiles into the empty ring, where the halves are joined.
  __device__ __forceinline__ void park() {
    ptx::block_sync();
#pragma unroll
    for (int s = 0; s < quarter_tiles; ++s) {
      if (s < count_) pack(held_[s], parked(quarter(), count_ - 1 - s) + half() * half_elements);
    }
    ptx::block_sync();
  }

  /// The quarter that has the top tile gives its transpose to every rank, as a sum with zeros.
  __device__ __forceinline__ void offer_top() const {
    const bool has_top = first_ == column_.index();
#pragma unroll
    for (int k = 0; k < 8; ++k) {
      const auto entry = [&](int e) {
        return parked(quarter(),
                      0)[packed_index(half_columns * half() + 8 * (k / 4) + lane_g(), 8 * (k % 4) + 2 * lane_t() + e)];
      };
      block_pair(sums_->own_part(), k % 4, k / 4) = has_top ? Pair<double>{entry(0), entry(1)} : Pair<double>{};
    }
  }

  /// Leaves the parked tiles in geqrf's storage, and writes τ and M; or gives false, and changes nothing.
  __device__ __forceinline__ bool factor_by_gram() {
    const GramReflectors gram(cluster(), space_->squares);
    GramReflectors::Rows rows{};
    if (L == Link::none && half() == 1) gram.read_packed(parked(top_quarter(), 0), rows);
#pragma unroll 1
    for (int turn = L == Link::none ? 0 : 1; turn >= 0; --turn) {
      turn == 1 ? offer_top() : project(false);
      sums_->sync();
      sums_->add();
      ptx::block_sync();
      if (half() == turn) gram.read_transposed_sum(rows);
      if (turn == 1) ptx::block_sync();
    }
    if (!gram.may_be_well_conditioned()) return false;
    if (!gram.eliminate(rows)) return false;
    const bool has_top = first_ == column_.index();
    const double tau =
        gram.finish(parked(top_quarter(), 0), cluster().rank_of_tile(column_.index()) == cluster().rank());
    if (has_top && half() == 0) column_.tau(lane_id()) = tau;

    // The last warp also makes T, in two more turns.
    const int own = own_tiles();
    const bool makes_t = cluster().warp() == max_warps - 1 && !column_.is_last();
#pragma unroll 1
    for (int turn = has_top && half() == 0 ? 1 : 0; turn < own + (makes_t ? 2 : 0); ++turn) {
      divide_tile(turn < own ? own_tile(turn) : gram.t(), turn < own    ? gram.u_divisor()
                                                          : turn == own ? gram.r_divisor()
                                                                        : gram.v_divisor());
    }
    __syncwarp();
    if (makes_t) {
      double* m = column_.packed_m(column_.index());
#pragma unroll
      for (int k = 0; k < 16; ++k) block_pair(m, k % 4, k / 4) = packed_pair(gram.t(), k % 4, k / 4);
    }
    return true;
  }

  /// The same for any panel.
  __device__ __forceinline__ void factor_by_steps() const {
    WarpTiles<double> held{};
    held.count = own_tiles();
#pragma unroll
    for (int s = 0; s < tiles_per_warp; ++s) {
      if (s < held.count) unpack(own_tile(s), held.tiles[s]);
    }
    ptx::block_sync();
    cluster().use_inbox(space_->inbox(L));
    const bool has_diagonal = index_of_own(0) == column_.index();
    double* gram = space_->squares;
    const double tau =
        Panel<double, 4, true>(cluster(), held, column_.index(), has_diagonal, gram).factor(column_.steps());
    if (has_diagonal && lane_column() < column_.steps()) column_.tau(lane_column()) = tau;
#pragma unroll
    for (int s = 0; s < tiles_per_warp; ++s) {
      if (s < held.count) pack(held.tiles[s], own_tile(s));
    }
    if (column_.is_last()) return;
    ptx::block_sync();
    double* m = column_.packed_m(column_.index());
    triangular_factor(gram, cluster().warp(), max_warps,
                      [&](int row, double value) { m[blocked_index(row, lane_id())] = value; });
  }

  /// Calls `visit(columns, tile, q, below)` for each group q of each own tile. Element (row, column) of that group is
  /// `below + row - column` rows below the diagonal.
  template <class Visit>
  __device__ __forceinline__ void for_own_groups(const Visit& visit) const {
#pragma unroll 1
    for (int k = 0; k < 4 * own_tiles(); ++k) {
      const int tile = index_of_own(k >> 2);
      const int q = k & 3;
      RegisterTile<double, 1> columns;
      unpack(own_tile(k >> 2) + q * 8 * tile_size, columns);
      visit(columns, tile, q, (tile - min(column_.index(), column_.tiles())) * tile_size - 8 * q);
    }
  }

  __device__ __forceinline__ void publish() const {
    for_own_groups([&](RegisterTile<double, 1>& columns, int tile, int q, int below) {
      if (below <= 0) {
        columns.for_each([&](double& value, int row, int column, int) {
          if (below + row <= column) value = below + row == column ? 1 : 0;
        });
      }
      pack(columns, column_.packed_v(column_.index(), tile) + q * 8 * tile_size);
    });
    column_.announce(block_threads - 1);  // The last warp has the least left to store.
  }

  __device__ __forceinline__ void store_parked() const {
    int field = 0;
    for_own_groups([&](RegisterTile<double, 1>& columns, int tile, int q, int below) {
      if (below <= 0) {
        const double factor = cluster().space().unscale[4 * lane_g() + q];
        columns.for_each([&](double& value, int row, int column, int) { value *= below + row <= column ? factor : 1; });
      }
      columns.for_each([&](double value, int, int, int) { field = max(field, exponent_field(value)); });
      column_.window(8 * q).store(columns, tile);
    });
    if (field == special_exponent<double>) column_.report_not_finite();
  }

  BlockColumn column_;
  HalvesSpace* space_;
  Ring* ring_;
  HalfSums<L>* sums_;
  int first_;  ///< The quarter's first tile that is not final.
  int count_;
  int ready_ = 0;   ///< Panels known to be published.
  int filled_ = 0;  ///< ring_slots of the ring.
  int next_panel_ = 0;
  int next_tile_;
  HalfTile held_[quarter_tiles];
};

/// Gives all the ranks the ticket that the first has drawn, once they have finished with their shared memory.
template <Link L>
__device__ __forceinline__ int share_ticket(Cluster<double>& cluster, HalvesSpace& space) {
  if constexpr (L == Link::cluster) {
    ptx::cluster_sync();
    return ptx::load_from(0, &space.ticket);
  } else {
    ptx::block_sync();
    if constexpr (L == Link::none) return space.ticket;
    cluster.use_inbox(space.inbox(L));
    return static_cast<int>(cluster.reduce(cluster.warp() == 0 ? space.ticket : 0, 0, 0));
  }
}

/// The blocks stay, and take one ticket after another.
template <Link L>
__global__ void __launch_bounds__(block_threads, 1) factor_in_halves(LeftLookingJob<double> job) {
  auto& space = *ptx::block_shared<HalvesSpace>();
  if (ptx::block_thread() < half_warps * ring_slots) space.landed[ptx::block_thread()].start(warp_size);
  if (L == Link::cluster && ptx::block_thread() == 0) HalfSums<L>::start(*space.inboxes());
  const ClusterShape shape{L == Link::none ? 1 : max(job.cluster.ranks, 2), max_warps};
  Cluster<double> cluster(space.reductions, shape, L == Link::mail, job.mailboxes);
  Ring ring(space, quarter_of(cluster));
  HalfSums<L> sums(cluster, space.squares, space.inboxes());
  const int members = static_cast<int>(job.a.batch);
  draw_ticket(job, space, cluster.rank());
  while (true) {
    const int ticket = uniform(share_ticket<L>(cluster, space));
    if (ticket >= members * block_column_count(job)) break;
    Halves<L>({job, cluster, {ticket % members, ticket / members}}, space, ring, sums).run();
  }
  if (L == Link::cluster) cluster.leave();
}

}  // namespace

cudaError_t factor_left_looking_in_halves(cudaStream_t stream, const LeftLookingJob<double>& job) {
  const int ranks = job.cluster.ranks;
  auto groups = static_cast<unsigned>(job.a.batch * block_column_count(job));
  if (const cudaError_t status = ptx::limit_to_resident(groups, ranks); status != cudaSuccess) return status;
  if (ranks == 1) {
    return ptx::launch_clusters(factor_in_halves<Link::none>, {stream, groups, block_threads, sizeof(HalvesSpace)}, 1,
                                job);
  }
  if (job.most_mailboxes == 0) {
    return ptx::launch_clusters(factor_in_halves<Link::cluster>,
                                {stream, groups, block_threads, sizeof(HalvesSpace) + sizeof(Inboxes)}, ranks, job);
  }
  groups = std::min(groups, static_cast<unsigned>(job.most_mailboxes));
  const auto bytes = static_cast<std::size_t>(groups * mailbox_bytes(ranks));
  if (const cudaError_t status = cudaMemsetAsync(job.mailboxes, 0, bytes, stream); status != cudaSuccess) return status;
  return ptx::launch_together(factor_in_halves<Link::mail>, {stream, groups, block_threads, sizeof(HalvesSpace)}, ranks,
                              job);
}

}  // namespace gamhal::cuda::qr
