#pragma once

#include "gamhal/view.hpp"

namespace gamhal::test {

/// Lets a number of events pass, and fails the next: that one alone, or all from there on.
class Fuse {
 public:
  Fuse() = default;
  Fuse(Index passes, bool lasting) : passes_(passes), lasting_(lasting) {}

  /// Counts an event, and says whether it must fail.
  bool trips() {
    if (passes_-- == 0) return tripped_ = true;
    return tripped_ && lasting_;
  }
  [[nodiscard]] bool tripped() const { return tripped_; }

 private:
  Index passes_ = -1;
  bool lasting_ = false;
  bool tripped_ = false;
};

}  // namespace gamhal::test
