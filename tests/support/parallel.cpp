#include "support/parallel.hpp"

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <limits>
#include <thread>
#include <utility>
#include <vector>

namespace gamhal::test {
namespace {

Index usable_cores() {
  constexpr int most = 16;
  cpu_set_t allowed;
  return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? std::min(CPU_COUNT(&allowed), most) : 1;
}

bool& inside_a_body() {
  thread_local bool inside = false;
  return inside;
}

}  // namespace

void parallel_for(Index count, Index cost, const std::function<void(Index)>& body) {
  constexpr Index cost_worth_a_thread = 1'000'000;
  static const Index cores = usable_cores();
  const Index threads = inside_a_body() ? 1 : std::min({cores, count, count * cost / cost_worth_a_thread});
  if (threads <= 1) {
    for (Index i = 0; i < count; ++i) body(i);
    return;
  }
  const Index chunk = std::max<Index>(1, count / (16 * threads));
  std::atomic<Index> next = 0;
  const auto work = [&] {
    inside_a_body() = true;
    for (Index first = next.fetch_add(chunk); first < count; first = next.fetch_add(chunk)) {
      for (Index i = first; i < std::min(count, first + chunk); ++i) body(i);
    }
    inside_a_body() = false;
  };
  std::vector<std::jthread> others;
  for (Index t = 1; t < threads; ++t) others.emplace_back(work);
  work();
}

Largest parallel_max(Index count, Index cost, const std::function<double(Index)>& measure) {
  std::vector<double> values(static_cast<std::size_t>(count));
  parallel_for(count, cost, [&](Index i) { values[static_cast<std::size_t>(i)] = measure(i); });
  Largest largest;
  for (Index i = 0; i < count; ++i) {
    double value = values[static_cast<std::size_t>(i)];
    if (std::isnan(value)) value = std::numeric_limits<double>::infinity();
    if (value > largest.value) largest = {value, i};
  }
  return largest;
}

}  // namespace gamhal::test
