// Deferred failures: how the engine of a plan tells which queued call went wrong.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "gamhal/result.hpp"

namespace gamhal::hal {

/// Names one queued call. Never zero, and opaque to backends.
using CallId = std::uint64_t;

struct Failure {
  CallId call = 0;
  Index member = 0;
  MemberStatus status;
};

/// The base of the interfaces that backends implement, which are used through pointers only.
class Interface {
 public:
  Interface() = default;
  Interface(const Interface&) = delete;
  Interface& operator=(const Interface&) = delete;
  Interface(Interface&&) = delete;
  Interface& operator=(Interface&&) = delete;
  virtual ~Interface() = default;
};

/// An engine whose calls only queue work.
class QueuedEngine : public Interface {
 public:
  /// Waits, then returns and forgets the first call that failed, with its lowest failing member. Within a member,
  /// `not_finite` input comes before a failed pivot.
  virtual Result<std::optional<Failure>> take_failure() = 0;
  /// Waits, then gives each member's status: the latest factorization's failure, or else that of a later call.
  virtual Result<> member_status(std::span<MemberStatus> out) = 0;
};

}  // namespace gamhal::hal
