// Kernels with known answers and known faults. `self_test NAME` launches one, and prints what it found.
#include <cuda_fp16.h>

#include <iostream>
#include <map>
#include <string>

#include "cuda/primitives/launch.cuh"
#include "cuda/primitives/ptx/math.cuh"
#include "cuda/primitives/ptx/memory.cuh"
#include "cuda/primitives/ptx/mma.cuh"
#include "cuda/primitives/warp.cuh"

namespace gamhal::cuda {
namespace {

constexpr int threads = 64;

/// Each thread has an element of `out`, which starts as NaN, and sets it to 0 if what it saw was right.
using Kernel = void (*)(double* out);

__device__ void expect(double* out, bool right) { out[thread_id()] = right ? 0 : 1; }

__global__ void collectives(double* out) {
  const int lane = lane_id();
  const unsigned half = lane < 16 ? 0xffffU : 0xffff0000U;
  const int total = block_reduce(thread_id());
  const int neighbour = __shfl_sync(half, lane, 3, 16);
  const int above = __shfl_down_sync(all_lanes, lane, 2, 8);
  const unsigned odd = __ballot_sync(all_lanes, lane % 2);
  const int any = __syncthreads_or(thread_id() == 40);
  const int all = __syncthreads_and(thread_id() != 40);
  expect(out, total == 2016 && neighbour == lane / 16 * 16 + 3 && above == (lane % 8 < 6 ? lane + 2 : lane) &&
                  odd == 0xaaaaaaaaU && any == 1 && all == 0 && __half2float(__float2half_rn(2049.0F)) == 2048);
}

__global__ void products(double* out) {
  const int g = lane_id() / 4;
  const int t = lane_id() % 4;
  const auto a = [](int i, int k) { return 1.0 + i + 17 * k; };
  const auto b = [](int k, int j) { return 1.0 + k * k + 3 * j; };
  double c[4] = {};
  ptx::mma_16x8x8(c, {a(g, t), a(g + 8, t), a(g, t + 4), a(g + 8, t + 4)}, {b(t, g), b(t + 4, g)});
  double upper[2] = {};
  for (int k = t; k < 8; k += 4) ptx::mma_8x8x4(upper[0], upper[1], a(g, k), b(k, g));
  bool right = upper[0] == c[0] && upper[1] == c[1];
  for (int e = 0; e < 4; ++e) {
    for (int k = 0; k < 8; ++k) c[e] -= a(g + 8 * (e / 2), k) * b(k, 2 * t + e % 2);
    right = right && c[e] == 0;
  }
  // TF32 reads `x` as 1, and 2²⁷ + 8 is truncated, where rounding to even would go up.
  const unsigned x = __float_as_uint(1.0009F);
  constexpr float start = 0x1p27F + 16;
  float sums[4] = {start, 0, 0, 0};
  ptx::mma_16x8x8(sums, {x, x, x, x}, {x, x});
  const double estimate_error = fabs(ptx::rsqrt_estimate(7.0) * sqrt(7.0) - 1);
  expect(out, right && sums[0] == start && sums[1] == 8 && estimate_error > 1e-9 && estimate_error < 0x1p-19);
}

__global__ void special_values(double* out) {
  const volatile float infinity = INFINITY;
  const unsigned nan = __float_as_uint(infinity * 0);
  float spoiled[4] = {};
  ptx::mma_16x8x8(spoiled, {__float_as_uint(infinity), 0, 0, 0}, {0, 0});
  // Adding half a step to round for TF32 turns the GPU's NaN into −0.
  float healed[4] = {};
  ptx::mma_16x8x8(healed, {nan + 0x1000, 0, 0, 0}, {__float_as_uint(1), 0});
  expect(out, nan == 0x7fffffff && __float_as_uint(spoiled[0]) == nan && healed[0] == 0 &&
                  __float_as_uint(ptx::rsqrt_estimate(-1.0F)) == nan && ptx::rsqrt_estimate(0x1p-127F) == infinity &&
                  ptx::rsqrt_estimate(0x1p-1023) == infinity &&
                  __double2hiint(ptx::rsqrt_estimate(-1.0)) == 0x7fffffff);
}

__global__ void copies(double* out) {
  double* const mine = ptx::dynamic_shared<double>() + 2 * thread_id();
  ptx::copy_async_16(mine, out, false);
  ptx::commit_copies();
  ptx::wait_copies<1>();
  const bool pending = isnan(mine[1]);
  ptx::wait_copies<0>();
  expect(out, pending && mine[1] == 0);
}

__global__ void polling(double* out) {
  __shared__ int turn;
  if (thread_id() == 0) turn = threads - 1;
  __syncthreads();
  while (ptx::load_acquire(&turn) != thread_id()) {
  }
  expect(out, thread_id() == threads - 1 || out[thread_id() + 1] == 0);
  ptx::store_release(&turn, thread_id() - 1);
}

__global__ void missing_barrier(double* out) {
  __shared__ double values[threads];
  values[thread_id()] = 1;
  expect(out, !isnan(values[threads - 1 - thread_id()]));
}

__global__ void overrun(double* out) { out[thread_id() + 1] = 0; }

__global__ void shared_overrun(double* /*out*/) { ptx::dynamic_shared<double>()[2 * threads] = 0; }

__global__ void divergent_barrier(double* /*out*/) { thread_id() == 5 ? __syncwarp() : __syncthreads(); }

__global__ void endless_wait(double* out) {
  while (isnan(ptx::load_relaxed(out))) {
  }
}

int run(const std::string& name) {
  const std::map<std::string, Kernel> kernels{{"collectives", collectives},
                                              {"products", products},
                                              {"special_values", special_values},
                                              {"copies", copies},
                                              {"polling", polling},
                                              {"missing_barrier", missing_barrier},
                                              {"overrun", overrun},
                                              {"shared_overrun", shared_overrun},
                                              {"divergent_barrier", divergent_barrier},
                                              {"endless_wait", endless_wait}};
  double* out = nullptr;
  if (cudaMalloc(&out, threads * sizeof(double)) != cudaSuccess) return 1;
  if (launch(kernels.at(name), {nullptr, 1, threads, 2 * threads * sizeof(double)}, out) != cudaSuccess) return 1;
  int wrong = 0;
  for (int t = 0; t < threads; ++t) wrong += out[t] == 0 ? 0 : 1;
  std::cout << "found " << wrong << " wrong\n";
  return 0;
}

}  // namespace
}  // namespace gamhal::cuda

int main(int argc, char** argv) { return argc == 2 ? gamhal::cuda::run(argv[1]) : 2; }
