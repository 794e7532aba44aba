// Reporting the faults that arrive as signals.
#pragma once

#include <array>
#include <csignal>

namespace emulator {

/// While one exists, a bad address is reported through `fail`, and so is a thread that runs for seconds with no `beat`.
class FaultWatch {
 public:
  FaultWatch();
  FaultWatch(const FaultWatch&) = delete;
  FaultWatch& operator=(const FaultWatch&) = delete;
  FaultWatch(FaultWatch&&) = delete;
  FaultWatch& operator=(FaultWatch&&) = delete;
  ~FaultWatch();

  static void beat() { beaten = 1; }
  static bool active() { return watching != 0; }

 private:
  static void on_signal(int signal);

  static constexpr std::array signals{SIGSEGV, SIGBUS, SIGFPE, SIGVTALRM};
  static inline volatile std::sig_atomic_t beaten = 0;
  static inline volatile std::sig_atomic_t watching = 0;
  std::array<struct sigaction, signals.size()> previous_{};
};

}  // namespace emulator
