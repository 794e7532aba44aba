#include "emulator/block.hpp"

#include <link.h>

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <map>
#include <mutex>
#include <string_view>
#include <utility>
#include <vector>

#include "faults.hpp"
#include "fiber.hpp"
#include "memory.hpp"

// NOLINTBEGIN(readability-identifier-naming, cppcoreguidelines-avoid-non-const-global-variables): CUDA's built-ins.
uint3 threadIdx;
uint3 blockIdx;
dim3 blockDim;
dim3 gridDim;
// NOLINTEND(readability-identifier-naming, cppcoreguidelines-avoid-non-const-global-variables)

namespace emulator {
namespace {

constexpr int max_warps = max_cluster_threads / lanes;
constexpr std::size_t stack_bytes = std::size_t{256} << 10;
constexpr unsigned polls_per_turn = 32;
constexpr unsigned endless_polls = 1U << 18;

struct Copy {
  void* target;
  std::size_t bytes;
  int group;
  std::array<std::byte, 16> value;
};

struct Thread {
  void* context = nullptr;
  uint3 index{};
  unsigned mask = 0;  ///< With the next two: the collective that the thread waits in.
  void* operands = nullptr;
  void (*operation)(const WarpOperands&) = nullptr;
  unsigned polls = 0;  ///< Since the block's `progress` was `seen_progress`.
  std::uint64_t seen_progress = 0;
  int groups = 0;
  std::vector<Copy> copies;
};

/// Sets of lanes.
struct Warp {
  unsigned alive = 0;
  unsigned ready = 0;
  unsigned polling = 0;
  unsigned in_collective = 0;
};

struct Barrier {
  int expected = 0;
  int arrived = 0;
  int votes = 0;
  int result = 0;
  std::array<unsigned, max_warps> waiting{};
};

struct Block {
  const std::function<void()>* body = nullptr;
  const GuardedMemory* shared = nullptr;
  bool reversed = false;
  void* host = nullptr;
  unsigned current = 0;
  unsigned warp_count = 0;
  int alive = 0;
  std::uint64_t progress = 0;
  std::array<Warp, max_warps> warps{};
  std::array<Barrier, 32> barriers{};  ///< More than a block has, since a whole cluster runs as one.
  std::array<Thread, max_cluster_threads> threads{};
};

Block block;  // NOLINT(cppcoreguidelines-avoid-non-const-global-variables): kernels reach it without an argument.

Thread& this_thread() { return block.threads[block.current]; }
Warp& this_warp() { return block.warps[block.current / lanes]; }
unsigned this_lane_bit() { return 1U << (block.current % lanes); }
unsigned lowest(unsigned set) { return static_cast<unsigned>(std::countr_zero(set)); }

/// The first warp that can run, so that it gets as far ahead of the others as the barriers allow.
unsigned next_warp() {
  for (int pass = 0; pass < 2; ++pass) {
    for (unsigned k = 0; k < block.warp_count; ++k) {
      const unsigned warp = block.reversed ? block.warp_count - 1 - k : k;
      if (block.warps[warp].ready != 0) return warp;
    }
    for (Warp& warp : block.warps) warp.ready = std::exchange(warp.polling, 0);
  }
  fail("deadlock: every thread waits in a barrier or a warp collective that the others do not reach");
}

/// Runs the first ready lane of `warp` or, if it has none, of another warp.
void resume(void** from, unsigned warp) {
  if (block.warps[warp].ready == 0) warp = next_warp();
  const unsigned ready = block.warps[warp].ready;
  block.current = warp * lanes + (block.reversed ? lowest(std::bit_floor(ready)) : lowest(ready));
  Thread& next = this_thread();
  threadIdx = next.index;
  FaultWatch::beat();
  if (from != &next.context) emulator_switch_fiber(from, next.context);
}

void yield() { resume(&this_thread().context, block.current / lanes); }

/// Runs the collective that `waiter`, of this warp, is in, if all its lanes have come.
void try_collective(const Thread& waiter) {
  Warp& warp = this_warp();
  const unsigned members = waiter.mask & warp.alive;
  if ((warp.in_collective & members) != members) return;
  WarpOperands operands{};
  for (unsigned rest = members; rest != 0; rest &= rest - 1) {
    const Thread& member = block.threads[block.current / lanes * lanes + lowest(rest)];
    if (member.mask != waiter.mask || member.operation != waiter.operation) return;
    operands[lowest(rest)] = member.operands;
  }
  waiter.operation(operands);
  warp.in_collective &= ~members;
  warp.ready |= members;
}

bool try_open(Barrier& barrier) {
  if (barrier.arrived < (barrier.expected == 0 ? block.alive : barrier.expected)) return false;
  for (unsigned warp = 0; warp < block.warp_count; ++warp) {
    block.warps[warp].ready |= std::exchange(barrier.waiting[warp], 0);
  }
  barrier.result = std::exchange(barrier.votes, 0);
  barrier.arrived = 0;
  return true;
}

Barrier& join(int id, int threads) {
  Barrier& barrier = block.barriers.at(static_cast<std::size_t>(id));
  if (threads % lanes != 0) fail("a barrier's thread count is not a multiple of 32");
  if (barrier.arrived++ > 0 && barrier.expected != threads) fail("threads disagree about a barrier's thread count");
  barrier.expected = threads;
  return barrier;
}

void thread_main() {
  (*block.body)();

  Warp& warp = this_warp();
  warp.alive &= ~this_lane_bit();
  warp.ready &= ~this_lane_bit();
  note_progress();
  if (--block.alive == 0) emulator_switch_fiber(&this_thread().context, block.host);
  // Those who wait do not wait for a thread that has ended.
  for (unsigned rest = warp.in_collective; rest != 0; rest = (rest & (rest - 1)) & warp.in_collective) {
    try_collective(block.threads[block.current / lanes * lanes + lowest(rest)]);
  }
  if (block.barriers[0].arrived > 0) try_open(block.barriers[0]);
  yield();
}

std::byte* stack_end(unsigned thread) {
  static auto* const stacks = new std::vector<const GuardedMemory*>;
  while (stacks->size() <= thread) stacks->push_back(new GuardedMemory(stack_bytes, 16));
  const std::size_t stagger = std::size_t{thread} % 13 * 320;  // Spreads the stacks over the cache's sets.
  return (*stacks)[thread]->data() + stack_bytes - stagger;
}

void run_block() {
  const unsigned count = blockDim.x * blockDim.y * blockDim.z;
  block.alive = static_cast<int>(count);
  block.warp_count = (count + lanes - 1) / lanes;
  block.warps = {};
  block.barriers = {};
  for (unsigned t = 0; t < count; ++t) {
    Thread& thread = block.threads[t];
    thread.context = make_fiber(stack_end(t), thread_main);
    thread.index = {t % blockDim.x, t / blockDim.x % blockDim.y, t / blockDim.x / blockDim.y};
    thread.copies.clear();
    Warp& warp = block.warps[t / lanes];
    warp.ready = warp.alive |= 1U << (t % lanes);
  }
  poison(block.shared->data(), block.shared->size());
  resume(&block.host, next_warp());
  if (!block.shared->red_zones_intact()) fail("a write outside dynamic shared memory");
}

/// `__shared__` variables are thread-local, so this poisons all the thread-local memory of the kernels' library.
void poison_static_shared() {
  static thread_local volatile char marker = 0;
  dl_iterate_phdr(
      [](dl_phdr_info* library, std::size_t, void* address) {
        for (int k = 0; k < library->dlpi_phnum; ++k) {
          const auto& segment = library->dlpi_phdr[k];
          const auto offset =
              reinterpret_cast<std::uintptr_t>(address) - reinterpret_cast<std::uintptr_t>(library->dlpi_tls_data);
          if (segment.p_type == PT_TLS && offset < segment.p_memsz) poison(library->dlpi_tls_data, segment.p_memsz);
        }
        return 0;
      },
      const_cast<char*>(&marker));  // NOLINT(cppcoreguidelines-pro-type-const-cast): only its address is used.
}

}  // namespace

void run_grid(const cudaLaunchConfig_t& config, const std::function<void()>& body) {
  static std::mutex mutex;
  static auto* const shared_by_size = new std::map<std::size_t, GuardedMemory>;
  const std::lock_guard lock(mutex);
  const FaultWatch watch;

  const char* const order = std::getenv("GAMHAL_EMULATOR_ORDER");  // NOLINT(concurrency-mt-unsafe)
  block.reversed = order != nullptr && std::string_view(order) == "reversed";
  block.body = &body;
  block.shared = &shared_by_size->try_emplace(config.dynamicSmemBytes, config.dynamicSmemBytes, 128).first->second;
  gridDim = config.gridDim;
  blockDim = config.blockDim;
  poison_static_shared();
  for (blockIdx.z = 0; blockIdx.z < gridDim.z; ++blockIdx.z) {
    for (blockIdx.y = 0; blockIdx.y < gridDim.y; ++blockIdx.y) {
      for (blockIdx.x = 0; blockIdx.x < gridDim.x; ++blockIdx.x) run_block();
    }
  }
}

int lane() { return static_cast<int>(block.current % lanes); }

void warp_collective(unsigned mask, void* operands, void (*operation)(const WarpOperands&)) {
  if ((mask & this_lane_bit()) == 0) fail("a lane calls a warp collective whose mask leaves it out");
  Thread& thread = this_thread();
  thread.mask = mask;
  thread.operands = operands;
  thread.operation = operation;
  this_warp().ready &= ~this_lane_bit();
  this_warp().in_collective |= this_lane_bit();
  try_collective(thread);
  yield();
}

int barrier_wait(int id, int threads, bool vote) {
  Barrier& barrier = join(id, threads);
  barrier.votes += vote ? 1 : 0;
  barrier.waiting[block.current / lanes] |= this_lane_bit();
  this_warp().ready &= ~this_lane_bit();
  resume(&this_thread().context, try_open(barrier) ? next_warp() : block.current / lanes);
  return barrier.result;
}

void barrier_arrive(int id, int threads) { try_open(join(id, threads)); }

void poll() {
  Thread& thread = this_thread();
  if (std::exchange(thread.seen_progress, block.progress) != block.progress) thread.polls = 0;
  if (++thread.polls % polls_per_turn != 0) return;
  if (thread.polls >= endless_polls) fail("deadlock: a thread polls for a value that no running thread writes");
  this_warp().ready &= ~this_lane_bit();
  this_warp().polling |= this_lane_bit();
  yield();
}

void note_progress() { ++block.progress; }

void* dynamic_shared() { return block.shared->data(); }

void copy_async(void* shared, const void* global, int bytes, int source_bytes) {
  Copy copy{shared, static_cast<std::size_t>(bytes), this_thread().groups, {}};
  if (reinterpret_cast<std::uintptr_t>(shared) % copy.bytes != 0) fail("cp.async to a misaligned address");
  if (source_bytes > 0) {
    if (reinterpret_cast<std::uintptr_t>(global) % copy.bytes != 0) fail("cp.async from a misaligned address");
    std::memcpy(copy.value.data(), global, static_cast<std::size_t>(source_bytes));
  }
  poison(shared, copy.bytes);
  this_thread().copies.push_back(copy);
}

void commit_copies() { ++this_thread().groups; }

void wait_copies(int pending_groups) {
  Thread& thread = this_thread();
  auto copy = thread.copies.begin();
  for (; copy != thread.copies.end() && copy->group < thread.groups - pending_groups; ++copy) {
    std::memcpy(copy->target, copy->value.data(), copy->bytes);
  }
  thread.copies.erase(thread.copies.begin(), copy);
}

}  // namespace emulator
