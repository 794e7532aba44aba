// What all plans with deferred errors share: naming their calls, and turning an engine's failure into an Error.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "hal/arguments.hpp"
#include "hal/backend.hpp"
#include "hal/call.hpp"
#include "hal/engine.hpp"

namespace gamhal::hal {

class PlanCore {
 public:
  /// `operations` lists the names of the plan's calls, at most 256, and must be static.
  PlanCore(std::shared_ptr<Backend> backend, Index batch, std::span<const char* const> operations)
      : backend_(std::move(backend)), batch_(batch), operations_(operations) {}

  [[nodiscard]] Backend& backend() const noexcept { return *backend_; }
  /// Starts the checks of a call.
  [[nodiscard]] Arguments arguments() const { return Arguments(*backend_); }

  /// The id of the next call, which is `operations[operation]`.
  CallId next_call(std::size_t operation) noexcept;

  /// The plan's `check`, named `name`. An empty plan has no engine.
  Result<> check(const char* name, QueuedEngine* engine) noexcept;
  Result<std::vector<MemberStatus>> member_status(QueuedEngine* engine) const;

 private:
  std::shared_ptr<Backend> backend_;
  Index batch_;
  std::span<const char* const> operations_;
  CallId calls_ = 0;
};

inline Error moved_from_plan(const char* operation) noexcept {
  return {.code = Errc::invalid_argument, .detail = "moved-from plan", .operation = operation};
}

/// Runs `body(*state)` as the public call `operation`.
template <class State, class Body>
auto plan_call(const char* operation, const std::unique_ptr<State>& state, const Body& body) noexcept
    -> decltype(body(*state)) {
  if (!state) return moved_from_plan(operation);
  return public_call(operation, [&] { return body(*state); });
}

}  // namespace gamhal::hal
