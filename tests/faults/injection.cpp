// Fails each backend call, and each allocation, of every operation in turn. The calls go through the C ABI, and so
// through every layer.
#include <string>

#include "c_abi/scenarios.hpp"
#include "faults/faulty_backend.hpp"
#include "faults/heap.hpp"
#include "support/cuda_tools.hpp"
#include "support/harness.hpp"

namespace gamhal::test {
namespace {

/// Runs `work` with the first event failed, then the second, and so on until it gets through. Each run must give the
/// error and leak nothing, and the same device must then do the work.
void fail_each_event(const Target& target, Device& device, Fuse& fuse, gamhal_status expected,
                     const std::function<void()>& work) {
  const auto status_of_work = [&]() -> gamhal_status {
    try {
      work();
    } catch (const Refused& refused) {
      return refused.status;
    }
    return GAMHAL_OK;
  };
  const auto memory_in_use = [&] {
    device.release_workspace().value();
    return target.is_cuda() ? -static_cast<Index>(free_device_bytes()) : live_allocations();
  };
  REQUIRE(status_of_work() == GAMHAL_OK);
  const Index before = memory_in_use();
  for (const bool lasting : {false, true}) {
    for (Index passes = 0;; ++passes) {
      fuse = {passes, lasting};
      const gamhal_status status = status_of_work();
      const bool tripped = std::exchange(fuse, {}).tripped();
      INFO("event " << passes << ", lasting " << lasting << ": " << std::string(gamhal_last_message()));
      expect(status == (tripped ? expected : GAMHAL_OK), "the status is that of the fault");
      if (!tripped) {
        expect(passes > 0, "there was something to fail");
        break;
      }
      // The next run repeats this one up to its fault, so a few whole runs are enough.
      if (passes % 8 == 0) expect(status_of_work() == GAMHAL_OK, "the device still works");
    }
  }
  expect_at_most(static_cast<double>(memory_in_use() - before), 0, "what leaked");
}

void fail_each_event(const Target& target, Device& device, Fuse& fuse, gamhal_status expected) {
  const auto handle = handle_for(Device(device.backend()));
  for (const Scenario& scenario : scenarios()) {
    INFO(std::string(scenario.name));
    const std::vector<Placement> placements = scenario.placements(handle.get());
    for (const Placement& at : placements) {
      fail_each_event(target, device, fuse, expected, [&] { scenario.run(at, 3); });
    }
    // The tile kernels have plans of their own.
    if (target.route == Route::cuda_tuned && !on_emulator()) {
      fail_each_event(target, device, fuse, expected, [&] { scenario.run(placements.back(), 130); });
    }
  }
}

CONTRACT_TEST("each backend call may fail") {
  Fuse fuse;
  Device device = with_faults(target.open(), fuse);
  fail_each_event(target, device, fuse, GAMHAL_BACKEND_FAILURE);
}

CONTRACT_TEST("each allocation on the host may fail") {
  Device device = target.open();
  heap_faults().gamhal_only = target.is_cuda();
  fail_each_event(target, device, heap_faults().fuse, GAMHAL_OUT_OF_MEMORY);
}

CONTRACT_TEST("each allocation may fail while a device opens") {
  heap_faults().gamhal_only = target.is_cuda();
  fail_each_event(target, target.device, heap_faults().fuse, GAMHAL_OUT_OF_MEMORY, [&] {
    gamhal_device* device = nullptr;
    target.is_cuda() ? call(gamhal_open_cuda, nullptr, &device) : call(gamhal_open_reference, &device);
    gamhal_device_destroy(device);
  });
}

}  // namespace
}  // namespace gamhal::test
