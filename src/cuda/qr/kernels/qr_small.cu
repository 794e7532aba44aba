// Large batches of members with a few dozen rows. Part of a warp holds a member, a lane having some rows of several
// columns. So no barrier is needed, a finished column leaves no lane idle, and each entry of a reflector that a lane
// fetches serves all its columns.
#include <cstdint>

#include "cuda/primitives/launch.cuh"
#include "cuda/primitives/pack.cuh"
#include "cuda/primitives/warp.cuh"
#include "cuda/qr/kernels/reflector.cuh"

namespace gamhal::cuda::qr {
namespace {

constexpr int threads = 64;

template <class T>
struct SmallJob {
  DeviceView<T> a;
  DeviceView<T> tau;
  Status status;
  bool by_packs;  ///< Whether the columns are whole, aligned Packs.
};

/// The `RowLanes` adjacent lanes of a column take its Packs in turn, and `ColumnLanes` such sets take the columns in
/// turn. The columns in the same registers of all the lanes are a group.
template <class T, int Rows, int Columns, int RowLanes, int ColumnLanes>
class SmallMember {
 public:
  static constexpr int lanes = RowLanes * ColumnLanes;

  __device__ explicit SmallMember(const SmallJob<T>& job)
      : job_(&job),
        member_(grid_thread_id() / lanes),
        rows_(member_ < job.a.batch ? static_cast<int>(job.a.rows) : 0) {}

  __device__ __forceinline__ void factor() {
    if (rows_ > 0 && lane_id() % lanes == 0) job_->status.reporter.members[job_->status.first_member + member_] = 0;
    job_->by_packs ? load(true) : load(false);
#pragma unroll
    for (int k = 0; k < groups; ++k) {
      int field = 0;
#pragma unroll
      for (const T value : x_[k]) field = max(field, exponent_field(value));
      shifts_[k] = shift_to<T>(0, warp_reduce<RowLanes>(field, Larger{}));
#pragma unroll
      for (T& value : x_[k]) value *= power_of_two<T>(shifts_[k]);
    }
    factor_from<0>();
    __syncwarp();
    if (rows_ > 0 && poison_ != 0) report_not_finite(job_->status, member_);
  }

 private:
  static constexpr int pack = pack_size<T>;
  static constexpr int height = Rows / RowLanes;
  static constexpr int groups = Columns / ColumnLanes;

  static __device__ int row_lane() { return lane_id() % RowLanes; }
  static __device__ int column_lane() { return lane_id() / RowLanes % ColumnLanes; }
  static __device__ int row_of(int i) { return (i / pack * RowLanes + row_lane()) * pack + i % pack; }
  static __device__ int column_of(int k) { return k * ColumnLanes + column_lane(); }
  /// The first register of the Pack in which some lane has this row.
  static constexpr int register_of(int row) { return row / (RowLanes * pack) * pack; }

  /// Calls `on_pack(i, address)` for each Pack of group k that the matrix has, or else `on_element(i, address)`.
  template <class OnPack, class OnElement>
  __device__ __forceinline__ void visit(bool by_packs, int k, const OnPack& on_pack,
                                        const OnElement& on_element) const {
    T* first = job_->a.address(row_of(0), column_of(k), member_);
    const int rows_left = column_of(k) < job_->a.cols ? rows_ - row_of(0) : 0;
    if (by_packs) {
#pragma unroll
      for (int i = 0; i < height; i += pack) {
        if (i * RowLanes < rows_left) on_pack(i, reinterpret_cast<Pack<T>*>(first + i * RowLanes));
      }
      return;
    }
#pragma unroll
    for (int i = 0; i < height; ++i) {
      if (i / pack * pack * RowLanes + i % pack < rows_left) on_element(i, first);
      first += (i % pack < pack - 1 ? 1 : (RowLanes - 1) * pack + 1) * job_->a.row_stride;
    }
  }

  /// With no branch between the groups, all their loads are in flight at once.
  __device__ __forceinline__ void load(bool by_packs) {
#pragma unroll
    for (int k = 0; k < groups; ++k) {
      const auto load_pack = [&](int i, const Pack<T>* source) {
        const Pack<T> part = *source;
#pragma unroll
        for (int e = 0; e < pack; ++e) x_[k][i + e] = part.v[e];
      };
      visit(by_packs, k, load_pack, [&](int i, const T* source) { x_[k][i] = *source; });
    }
  }

  __device__ __forceinline__ void store(int k) const {
    const auto store_pack = [&](int i, Pack<T>* target) {
      Pack<T> part;
#pragma unroll
      for (int e = 0; e < pack; ++e) part.v[e] = x_[k][i + e];
      *target = part;
    };
    visit(job_->by_packs, k, store_pack, [&](int i, T* target) { *target = x_[k][i]; });
  }

  /// Factors group K and writes it. Its diagonal lies in the registers from `first` to `end`.
  template <int K>
  __device__ __forceinline__ void factor_from() {
    constexpr int first = register_of(K * ColumnLanes);
    constexpr int end = register_of((K + 1) * ColumnLanes - 1) + pack;
    const int steps = static_cast<int>(job_->tau.rows);
    Reflector<T> own;
#pragma unroll 1
    for (int j = K * ColumnLanes; j < min(steps, (K + 1) * ColumnLanes); ++j) eliminate<K, first, end>(j, own);

    const T normalizer = own.normalizer();
    const T unscale = power_of_two<T>(-shifts_[K]);
    const int column = column_of(K);
#pragma unroll
    for (int i = 0; i < height; ++i) {
      T& value = x_[K][i];
      if (i >= first && i < end && row_of(i) == column) value = own.beta;
      value *= i < first || (i < end && row_of(i) <= column) ? unscale : normalizer;
      poison_ = fma(value, T{0}, poison_);
    }
    store(K);
    if (rows_ > 0 && row_lane() == 0 && column < steps) *job_->tau.address(column, 0, member_) = own.tau();
    if constexpr (K + 1 < groups) factor_from<K + 1>();
  }

  template <int K, int First, int End>
  __device__ __forceinline__ void eliminate(int j, Reflector<T>& own) {
    const int owner = j % ColumnLanes * RowLanes;
    T u[height];
    T alpha = 0;
#pragma unroll
    for (int i = First; i < height; ++i) {
      u[i] = __shfl_sync(all_lanes, x_[K][i], owner + row_lane(), lanes);
      if (i < End && row_of(i) == j) alpha = u[i];
      if (i < End && row_of(i) <= j) u[i] = 0;
    }
    T dots[groups] = {};
    T odd_terms = 0;  // Halves the chain of additions that the reflector waits for.
#pragma unroll
    for (int i = First; i < height; ++i) {
#pragma unroll
      for (int k = K; k < groups; ++k) {
        T& sum = k == K && i % 2 == 1 ? odd_terms : dots[k];
        sum = fma(u[i], x_[k][i], sum);
      }
    }
    dots[K] += odd_terms;
    const auto h = Reflector<T>::of(__shfl_sync(all_lanes, alpha, j / pack % RowLanes, RowLanes),
                                    __shfl_sync(all_lanes, warp_reduce<RowLanes>(dots[K]), owner, lanes));
#pragma unroll
    for (int i = First; i < End; ++i) {
      const T head = row_of(i) == j ? h.head : T{0};
      u[i] += head;
#pragma unroll
      for (int k = K; k < groups; ++k) dots[k] = fma(head, x_[k][i], dots[k]);
    }
#pragma unroll
    for (int k = K; k < groups; ++k) {
      const T dot = warp_reduce<RowLanes>(dots[k]);
      const T multiple = k > K || column_of(K) > j ? -h.weight * dot : T{0};
#pragma unroll
      for (int i = First; i < height; ++i) x_[k][i] = fma(u[i], multiple, x_[k][i]);
    }
    if (column_of(K) == j) own = h;
  }

  const SmallJob<T>* job_;
  Index member_;
  int rows_;  ///< None beyond the batch.
  T poison_ = 0;
  int shifts_[groups];
  T x_[groups][height] = {};
};

template <class T, class Member>
__global__ void __launch_bounds__(threads) factor_members(SmallJob<T> job) {
  Member(job).factor();
}

template <class T, int Rows, int Columns, int RowLanes, int ColumnLanes>
cudaError_t launch_members(cudaStream_t stream, const SmallJob<T>& job) {
  using Member = SmallMember<T, Rows, Columns, RowLanes, ColumnLanes>;
  const auto blocks = static_cast<unsigned>(ceil_div(job.a.batch * Member::lanes, threads));
  return launch(factor_members<T, Member>, {stream, blocks, threads}, job);
}

}  // namespace

template <class T>
cudaError_t factor_small(cudaStream_t stream, DeviceView<T> a, DeviceView<T> tau, const Status& status) {
  const SmallJob<T> job{a, tau, status,
                        a.row_stride == 1 && (a.rows | a.col_stride | a.batch_stride) % pack_size<T> == 0 &&
                            reinterpret_cast<std::uintptr_t>(a.data) % sizeof(Pack<T>) == 0};
  if (a.rows <= 32 && a.cols <= 16) return launch_members<T, 32, 16, 2, 4>(stream, job);
  if (a.rows <= 32) return launch_members<T, 32, 32, 2, 8>(stream, job);
  if (a.cols <= 16) return launch_members<T, 64, 16, 4, 4>(stream, job);
  return launch_members<T, 64, 32, 4, 8>(stream, job);
}

template cudaError_t factor_small(cudaStream_t, DeviceView<float>, DeviceView<float>, const Status&);
template cudaError_t factor_small(cudaStream_t, DeviceView<double>, DeviceView<double>, const Status&);

}  // namespace gamhal::cuda::qr
