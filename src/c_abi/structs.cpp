#include "c_abi/structs.hpp"

#include <climits>

namespace gamhal::c_abi {

static_assert(GAMHAL_BACKEND_FAILURE == static_cast<int>(Errc::backend_failure));
static_assert(GAMHAL_ROUTE_FP64 == static_cast<int>(RefinementRoute::fp64));
static_assert(GAMHAL_FALLBACK_NEARLY_SINGULAR == static_cast<int>(FallbackReason::nearly_singular));

Accuracy accuracy_of(const gamhal_batch_options* options) {
  return narrowed("accuracy", read_struct("options", options).accuracy, Accuracy::fast);
}

RefinementOptions refinement_options(const gamhal_refinement_options* options, const gamhal_refinement_report* report) {
  if (report != nullptr) known_bytes("report", *report);
  const auto given = read_struct("options", options);
  RefinementOptions result{.fallback = given.no_fallback == 0,
                           .logdet = given.logdet != 0,
                           .start = narrowed("start", given.start, RefinementRoute::fp64)};
  if (given.tolerance != 0) result.tolerance = given.tolerance;
  if (given.max_steps != 0) result.max_steps = narrowed("max_steps", given.max_steps, INT_MAX);
  return result;
}

void write_report(const RefinementReport& report, gamhal_refinement_report* out) {
  if (out == nullptr) return;
  write_struct("report",
               gamhal_refinement_report{.size = 0,
                                        .route = static_cast<std::int64_t>(report.route),
                                        .fallback = static_cast<std::int64_t>(report.fallback),
                                        .steps = report.steps,
                                        .backward_error = report.backward_error,
                                        .relative_residual = report.relative_residual,
                                        .has_logdet = report.logdet.has_value(),
                                        .logdet = report.logdet.value_or(0)},
               *out);
}

void write_status(std::span<const MemberStatus> status, gamhal_member_status* out) {
  if (out == nullptr) return;
  std::ranges::transform(status, out, [](const MemberStatus& member) {
    return gamhal_member_status{static_cast<std::int64_t>(member.code), member.pivot};
  });
}

}  // namespace gamhal::c_abi
