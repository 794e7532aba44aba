#include "cuda/runtime/routes.hpp"

#include <map>
#include <mutex>

#include "cuda/cholesky/route.hpp"
#include "cuda/model_matrix/route.hpp"
#include "cuda/runtime/backend.hpp"

namespace gamhal::cuda {
namespace {

constexpr std::array<const char*, hal::kernel_families> names{"cholesky",     "qr",     "pivoting",
                                                              "model_matrix", "design", "fp4"};

/// For each family, what its check found wrong, or nothing.
using Findings = std::array<std::string, hal::kernel_families>;

/// Why the GPU has no use for the family's kernels, or nothing.
std::string obstacle(const GpuTraits& gpu, KernelFamily family) {
  if (family == KernelFamily::fp4 && !gpu.warpgroup_products) return "they need compute capability 9.0";
  if (family == KernelFamily::model_matrix && !gpu.fast_fp64) return "fp64 is slow on this card";
  const bool cramped = (family == KernelFamily::model_matrix && !choose_model_matrix_route(gpu, 1, 1).tuned) ||
                       (family == KernelFamily::cholesky && !runs_own_cholesky(gpu));
  return cramped ? "they need more shared memory" : "";
}

Result<Findings> run_checks(int ordinal) {
  GAMHAL_TRY(const auto context, Context::create({.ordinal = ordinal}));
  Device device(std::make_shared<Backend>(context, 1));
  Findings findings;
  for (std::size_t k = 0; k < findings.size(); ++k) {
    const auto family = static_cast<KernelFamily>(k);
    if (!obstacle(context->gpu(), family).empty()) continue;
    const Result<> status = hal::check_known_answers(device, family, context->gpu().fast_fp64);
    if (status) continue;
    // These say nothing about the kernels, or leave nothing to fall back on.
    const Errc code = status.error().code;
    if (code == Errc::out_of_memory || code == Errc::device_lost) return status.error();
    findings.at(k) = "they failed their check: " + status.error().message();
    context->add_route(family, {names.at(k), Kernels::vendor, findings.at(k)});
  }
  return findings;
}

Result<Findings> findings_for(int ordinal) {
  static std::mutex mutex;
  static std::map<int, Findings> known;
  const std::lock_guard lock(mutex);
  if (!known.contains(ordinal)) {
    GAMHAL_TRY(auto findings, run_checks(ordinal));
    known.emplace(ordinal, std::move(findings));
  }
  return known.at(ordinal);
}

}  // namespace

Result<> settle_routes(Context& context, Kernels kernels) {
  const GpuTraits gpu = context.gpu();
  Findings findings;
  if (!gpu.tested) {
    GAMHAL_TRY(findings, findings_for(context.info().ordinal));
  }
  for (std::size_t k = 0; k < findings.size(); ++k) {
    const auto family = static_cast<KernelFamily>(k);
    std::string against = findings.at(k).empty() ? obstacle(gpu, family) : findings.at(k);
    if (kernels == Kernels::vendor && family != KernelFamily::design) against = "Kernels::vendor was asked for";
    const char* const proof = gpu.tested || family == KernelFamily::fp4 ? "they are tested on this architecture"
                                                                        : "they passed their check on this card";
    context.add_route(family, against.empty() ? KernelRoute{names.at(k), Kernels::tuned, proof}
                                              : KernelRoute{names.at(k), Kernels::vendor, std::move(against)});
  }
  return ok();
}

}  // namespace gamhal::cuda
