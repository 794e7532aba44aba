#include "c_abi/plan_call.hpp"

#include "c_abi/structs.hpp"

namespace gamhal::c_abi {
namespace {

/// The plans whose calls wait have no failure to defer.
void check(gamhal_plan& handle) {
  std::visit(
      [](auto& plan) {
        if constexpr (requires { plan.check(); }) plan.check().value();
      },
      handle.plan);
}

}  // namespace

bool Operands::is_on_host(const char* name, const gamhal_view* view) {
  const std::int32_t space = required(name, view).space;
  if (space != GAMHAL_HOST && space != GAMHAL_DEVICE) {
    refuse(std::string(name) + " must have the space GAMHAL_HOST or GAMHAL_DEVICE");
  }
  return space == GAMHAL_HOST;
}

void Operands::finish() {
  if (!has_host_output_) return;
  staging_.download().value();
  check(plan_);
}

}  // namespace gamhal::c_abi

using namespace gamhal;
using namespace gamhal::c_abi;

void gamhal_plan_destroy(gamhal_plan* plan) { delete plan; }

gamhal_status gamhal_plan_check(gamhal_plan* plan) {
  return call(__func__, [&] { check(required("plan", plan)); });
}

gamhal_status gamhal_plan_member_status(gamhal_plan* plan, gamhal_member_status* status, int64_t count) {
  return plan_call<CholeskyPlan<double>, CholeskyPlan<float>, QrPlan<double>, QrPlan<float>, PivotedQrPlan<double>,
                   PivotedQrPlan<float>>(__func__, plan, [&](auto& held, Operands&) {
    const auto members = held.member_status().value();
    if (count != std::ssize(members)) {
      refuse("count is " + std::to_string(count) + ", but the batch has " + std::to_string(members.size()));
    }
    if (count > 0) write_status(members, &required("status", status));
    return ok();
  });
}
