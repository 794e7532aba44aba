#include "hal/plan_core.hpp"

namespace gamhal::hal {
namespace {

/// A CallId is the call's number since the last check, from 1, above its operation.
constexpr int operation_bits = 8;

}  // namespace

CallId PlanCore::next_call(std::size_t operation) noexcept { return (++calls_ << operation_bits) | operation; }

Result<> PlanCore::check(const char* name, QueuedEngine* engine) noexcept {
  auto taken = public_call(name, [&]() -> Result<std::optional<Failure>> {
    if (engine == nullptr) return std::optional<Failure>{};
    return engine->take_failure();
  });
  if (!taken) return std::move(taken).assume_error();
  calls_ = 0;
  const std::optional<Failure>& failure = taken.assume_value();
  if (!failure) return ok();
  return Error{.code = failure->status.code,
               .operation = operations_[failure->call % (CallId{1} << operation_bits)],
               .member = batch_ > 1 ? failure->member : no_index,
               .pivot = failure->status.pivot,
               .call = static_cast<Index>(failure->call >> operation_bits) - 1};
}

Result<std::vector<MemberStatus>> PlanCore::member_status(QueuedEngine* engine) const {
  std::vector<MemberStatus> status(static_cast<std::size_t>(batch_));
  if (engine != nullptr) {
    GAMHAL_TRY(engine->member_status(status));
  }
  return status;
}

}  // namespace gamhal::hal
