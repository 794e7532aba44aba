#include "faults.hpp"

#include <dlfcn.h>
#include <execinfo.h>
#include <sys/time.h>

#include <cstdlib>
#include <iostream>

#include "emulator/block.hpp"

namespace emulator {
namespace {

void set_timer(time_t seconds) {
  const itimerval timer{{seconds, 0}, {seconds, 0}};
  setitimer(ITIMER_VIRTUAL, &timer, nullptr);
}

/// Prints the command that turns this library's frames into source lines.
void print_call_stack() {
  std::array<void*, 32> frames{};
  const auto count = static_cast<std::size_t>(backtrace(frames.data(), frames.size()));
  Dl_info library{};
  dladdr(frames[0], &library);
  std::cerr << "  for the source lines, run: addr2line -Cipse " << library.dli_fname << std::hex;
  for (std::size_t k = 0; k < count; ++k) {
    Dl_info frame{};
    if (dladdr(frames[k], &frame) == 0 || frame.dli_fbase != library.dli_fbase) continue;
    std::cerr << ' ' << static_cast<char*>(frames[k]) - static_cast<char*>(library.dli_fbase) - 1;
  }
  std::cerr << '\n';
}

}  // namespace

FaultWatch::FaultWatch() {
  struct sigaction action{};
  action.sa_handler = on_signal;
  action.sa_flags = SA_RESTART;
  for (std::size_t k = 0; k < signals.size(); ++k) sigaction(signals[k], &action, &previous_[k]);
  watching = 1;
  set_timer(5);
}

FaultWatch::~FaultWatch() {
  set_timer(0);
  watching = 0;
  for (std::size_t k = 0; k < signals.size(); ++k) sigaction(signals[k], &previous_[k], nullptr);
}

void FaultWatch::on_signal(int signal) {
  if (signal == SIGFPE) fail("an integer division by zero");
  if (signal != SIGVTALRM) fail("an access outside any allocation");
  if (beaten == 0) fail("deadlock: a thread loops without a barrier, a polling load or __nanosleep");
  beaten = 0;
}

void fail(const char* what) {
  std::cerr << "emulator: " << what << '\n';
  if (FaultWatch::active()) {
    std::cerr << "  in block (" << blockIdx.x << ", " << blockIdx.y << ", " << blockIdx.z << "), thread " << threadIdx.x
              << " of " << blockDim.x << '\n';
    print_call_stack();
  }
  std::abort();
}

}  // namespace emulator
