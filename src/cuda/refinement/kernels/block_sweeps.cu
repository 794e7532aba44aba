// Both triangular solves in one launch. A thread block owns 64 KB of one block of L, or of the inverse of a diagonal
// block: all the terms of a few outputs. It brings them into shared memory, and only then waits for its vector.
//
// In each step of a sweep, an inverse turns a residual into unknowns. Then each later block subtracts their product
// from the residual that the block before it has passed on. So every sum has a fixed order.
#include <cuda_fp16.h>

#include <algorithm>
#include <type_traits>

#include "cuda/primitives/launch.cuh"
#include "cuda/primitives/messages.cuh"
#include "cuda/primitives/pack.cuh"
#include "cuda/primitives/ptx/partial_copy.cuh"
#include "cuda/primitives/tile/schedule.cuh"
#include "cuda/refinement/kernels/blocks.hpp"

namespace gamhal::cuda::blocks {
namespace {

constexpr int threads = 256;
constexpr int warps = threads / warp_size;
constexpr int packs = 16;  ///< That a thread holds.

template <class T>
constexpr int outputs = warps * pack_size<T>;
/// The tasks that share a block.
template <class T>
constexpr int shares = side / outputs<T>;

struct Shared {
  uint4 matrix[packs][threads];  ///< Each thread reads only what it copied itself.
  Pack<float, 4> vector[side / 4];
  float sums[warps][outputs<HalfBits>];
};

/// A block as it lies in memory: in lines, whose elements are adjacent. What lies outside them counts as zero.
template <class T>
struct Lines {
  const T* data;
  Index leading;
  int count;
  int length;
  bool triangle;  ///< Whether line i ends after element i.
};

/// The product of a block with a vector, for the outputs from `first` on. An output sums `Along` a line, or else across
/// the lines.
template <class T, bool Along>
class Product {
  static constexpr int pack = pack_size<T>;
  static constexpr int packs_in_line = side / pack / warp_size;  ///< For each lane, going along.
  static constexpr int lanes_in_line = outputs<T> / pack;        ///< Going across.

  /// Where a thread's p-th pack starts, for the first outputs.
  static __device__ int line(int p) {
    return Along ? warp_id() * pack + p / packs_in_line : thread_id() / lanes_in_line + p * (threads / lanes_in_line);
  }
  static __device__ int place(int p) {
    return (Along ? lane_id() + p % packs_in_line * warp_size : thread_id() % lanes_in_line) * pack;
  }

  static __device__ float widened(float value) { return value; }
  static __device__ float widened(HalfBits value) { return __half2float(__ushort_as_half(value)); }

 public:
  static __device__ __forceinline__ void start_load(Shared& shared, const Lines<T>& lines, int first) {
#pragma unroll
    for (int p = 0; p < packs; ++p) {
      const int i = line(p) + (Along ? first : 0);
      const int j = place(p) + (Along ? 0 : first);
      const int end = i < lines.count ? (lines.triangle ? i + 1 : lines.length) : 0;
      ptx::copy_async_first<pack>(reinterpret_cast<T*>(&shared.matrix[p][thread_id()]),
                                  lines.data + i * lines.leading + j, max(0, min(pack, end - j)));
    }
    ptx::commit_copies();
  }

  /// Gives thread i output i. The block must be synchronized before.
  static __device__ __forceinline__ float multiply(Shared& shared) {
    const auto* vector = reinterpret_cast<const float*>(shared.vector);
    float sums[pack] = {};
#pragma unroll
    for (int p = 0; p < packs; ++p) {
      const auto values = *reinterpret_cast<const Pack<T>*>(&shared.matrix[p][thread_id()]);
#pragma unroll
      for (int e = 0; e < pack; ++e) {
        float& sum = sums[Along ? p / packs_in_line : e];
        sum = fmaf(widened(values.v[e]), Along ? shared.vector[place(p) / 4 + e / 4].v[e % 4] : vector[line(p)], sum);
      }
    }
#pragma unroll
    for (int e = 0; e < pack; ++e) {
#pragma unroll
      for (int distance = warp_size / 2; distance >= (Along ? 1 : lanes_in_line); distance /= 2) {
        sums[e] += __shfl_xor_sync(all_lanes, sums[e], distance);
      }
      if (Along && lane_id() == 0) shared.sums[0][warp_id() * pack + e] = sums[e];
      if (!Along && lane_id() < lanes_in_line) shared.sums[warp_id()][place(0) + e] = sums[e];
    }
    __syncthreads();
    float total = 0;
#pragma unroll
    for (int warp = 0; warp < (Along ? 1 : warps); ++warp) total += shared.sums[warp][thread_id() % outputs<T>];
    return std::is_same_v<T, float> ? total : total / half_scale;
  }
};

/// The tasks of one sweep over blocks of T.
template <class T>
constexpr int sweep_tasks(int steps) {
  return steps * shares<float> + steps * (steps - 1) / 2 * shares<T>;
}

/// Multiplies the vector of `step`, for the unknowns of step `target`. If they are the same, it multiplies by an
/// inverse.
template <class T, bool Back>
class Task {
 public:
  /// Tickets go step by step, and within a step target by target. An inverse comes as early as it can: just after the
  /// last block that it waits for.
  __device__ Task(const Factor& factor, DeviceView<float> z, int ticket)
      : factor_(factor), z_(z), steps_(static_cast<int>(ceil_div(z.rows, side))) {
    const auto tasks_before = [&](int step) { return sweep_tasks<T>(steps_) - sweep_tasks<T>(steps_ - step); };
    for (int stride = 1 << (31 - __clz(steps_)); stride > 0; stride /= 2) {
      if (step_ + stride < steps_ && tasks_before(step_ + stride) + shares<float> <= ticket) step_ += stride;
    }
    int number = ticket - tasks_before(step_) - shares<float>;
    if (number < 0 || (number >= shares<T> && number < shares<T> + shares<float>)) {
      target_ = number < 0 ? 0 : ++step_;
      first_ = (number < 0 ? ticket : number - shares<T>)*outputs<float>;
      return;
    }
    if (number >= shares<T>) number -= shares<float>;
    target_ = step_ + 1 + number / shares<T>;
    first_ = number % shares<T> * outputs<T>;
  }

  __device__ __forceinline__ void run() const {
    const Index top = corner(Back ? step_ : target_);
    const Index left = corner(Back ? target_ : step_);
    const auto rows = static_cast<int>(std::min(Index{side}, z_.rows - top));
    if (target_ == step_) {
      run<float, !Back, true>({factor_.inverses + top * side, side, rows, rows, true});
    } else if constexpr (std::is_same_v<T, float>) {
      run<T, Back, false>({factor_.lower.address(top, left), factor_.lower.col_stride, side, rows, false});
    } else {
      run<T, !Back, false>({factor_.halves.address(top, left), factor_.halves.row_stride, rows, side, false});
    }
  }

 private:
  static constexpr int in_z = -1;  ///< The place of a residual that is still in Z.

  [[nodiscard]] __device__ Index corner(int step) const { return Index{Back ? steps_ - 1 - step : step} * side; }

  /// Where in a column's messages the tasks of (target, step) post, in one sweep.
  [[nodiscard]] __device__ int place_of(bool back, int target, int step) const {
    return (back ? static_cast<int>(sweep_words(z_.rows)) : 0) + (target * (target + 1) / 2 + step) * side;
  }

  /// Where the target's residual is before this step.
  [[nodiscard]] __device__ int residual() const {
    if (step_ > 0) return place_of(Back, target_, step_ - 1);
    return Back ? place_of(false, steps_ - 1 - target_, steps_ - 1 - target_) : in_z;
  }

  /// Element i of the vector at `place`, as a message that may be pending.
  [[nodiscard]] __device__ float peek(int place, int i, int w) const {
    if (Back || place != in_z) return ptx::load_relaxed(messages(w) + (place + i));
    return message::carrying(corner(target_) + i < z_.rows ? *z_.address(corner(target_) + i, w) : 0);
  }

  [[nodiscard]] __device__ float* messages(int w) const {
    return reinterpret_cast<float*>(factor_.workspace + header_words) + w * place_of(true, 0, 0) * 2;
  }

  /// A thread's two elements of the vector, and the residual of its output.
  struct Seen {
    float vector[2];
    float before;
  };
  static_assert(side == 2 * threads);

  template <class Element, bool Along, bool Inverse>
  __device__ __forceinline__ void run(const Lines<Element>& lines) const {
    Shared& shared = *ptx::dynamic_shared<Shared>();
    Product<Element, Along>::start_load(shared, lines, first_);
    const bool has_output = thread_id() < outputs<Element>;
    const int i = first_ + thread_id();
    const int before = residual();
    const int vector = Inverse ? before : place_of(Back, step_, step_);
    const auto look = [&](int w) {
      return Seen{{peek(vector, thread_id(), w), peek(vector, threads + thread_id(), w)},
                  !Inverse && has_output ? peek(before, i, w) : 0};
    };
    Seen seen = look(0);
#pragma unroll 1
    for (int w = 0; w < z_.cols; ++w) {
      while (message::is_pending(seen.vector[0]) || message::is_pending(seen.vector[1])) {
        // Tasks off the critical path poll one element for each warp, so that they do not delay the others.
        if (!Inverse && target_ > step_ + 1) message::await(messages(w) + (vector + warp_id() * (side / warps)));
        seen = look(w);
      }
#pragma unroll
      for (int k = 0; k < 2; ++k) {
        reinterpret_cast<float*>(shared.vector)[k * threads + thread_id()] = message::flipped(seen.vector[k]);
      }
      ptx::wait_copies<0>();
      __syncthreads();
      const float seen_before = seen.before;
      if (w + 1 < z_.cols) seen = look(w + 1);
      const float product = Product<Element, Along>::multiply(shared);
      if (!has_output) continue;
      message::post(messages(w) + (place_of(Back, target_, step_) + i),
                    Inverse ? product : message::await(messages(w) + (before + i), seen_before) - product);
      if (Back && Inverse && corner(target_) + i < z_.rows) *z_.address(corner(target_) + i, w) = product;
    }
  }

  const Factor& factor_;
  DeviceView<float> z_;
  int steps_;
  int step_ = 0;
  int target_;
  int first_;
};

template <class T>
__global__ void __launch_bounds__(threads, 3) sweep_blocks(const __grid_constant__ Factor factor, DeviceView<float> z) {
  const int ticket = tile::take_ticket(factor.workspace);
  const int forward = sweep_tasks<T>(static_cast<int>(ceil_div(z.rows, side)));
  if (ticket < forward) {
    Task<T, false>(factor, z, ticket).run();
  } else {
    Task<T, true>(factor, z, ticket - forward).run();
  }
}

template <class T>
cudaError_t launch_sweeps(cudaStream_t stream, const Factor& factor, DeviceView<float> z) {
  const dim3 grid(static_cast<unsigned>(2 * sweep_tasks<T>(static_cast<int>(ceil_div(z.rows, side)))));
  return launch(sweep_blocks<T>, {stream, grid, threads, sizeof(Shared)}, factor, z);
}

}  // namespace

cudaError_t clear_workspace(cudaStream_t stream, const Factor& factor, Index right_hand_sides) {
  const auto words = static_cast<std::size_t>(workspace_words(factor.lower.rows, right_hand_sides));
  return cudaMemsetAsync(factor.workspace, 0, words * sizeof(int), stream);
}

cudaError_t solve(cudaStream_t stream, const Factor& factor, DeviceView<float> z) {
  const cudaError_t status =
      factor.halves.empty() ? launch_sweeps<float>(stream, factor, z) : launch_sweeps<HalfBits>(stream, factor, z);
  return status != cudaSuccess ? status : clear_workspace(stream, factor, z.cols);
}

}  // namespace gamhal::cuda::blocks
