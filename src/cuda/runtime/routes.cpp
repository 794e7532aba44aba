#include "cuda/runtime/routes.hpp"

#include <map>
#include <mutex>
#include <optional>

#include "cuda/cholesky/route.hpp"
#include "cuda/model_matrix/route.hpp"
#include "cuda/runtime/backend.hpp"

namespace gamhal::cuda {
namespace {

constexpr std::array<const char*, hal::kernel_families> names{"cholesky",     "qr",     "pivoting",
                                                              "model_matrix", "design", "fp4"};

/// For each family that has been checked, what was found wrong, which may be nothing.
using Findings = std::array<std::optional<std::string>, hal::kernel_families>;

/// Why the GPU has no use for the family's kernels, or nothing.
std::string obstacle(const GpuTraits& gpu, KernelFamily family) {
  if (family == KernelFamily::fp4 && !gpu.warpgroup_products) return "they need compute capability 9.0";
  if (family == KernelFamily::model_matrix && !gpu.fast_fp64) return "fp64 is slow on this card";
  const bool cramped = (family == KernelFamily::model_matrix && !choose_model_matrix_route(gpu, 1, 1).tuned) ||
                       (family == KernelFamily::cholesky && !runs_own_cholesky(gpu));
  return cramped ? "they need more shared memory" : "";
}

/// Design has no vendor route, so it keeps its kernels.
bool wanted(Kernels kernels, KernelFamily family) {
  return kernels != Kernels::vendor || family == KernelFamily::design;
}

/// Checks the wanted families that have no finding yet.
Result<> run_checks(int ordinal, Kernels kernels, Findings& findings) {
  std::shared_ptr<Context> context;
  for (std::size_t k = 0; k < findings.size(); ++k) {
    const auto family = static_cast<KernelFamily>(k);
    if (findings.at(k) || !wanted(kernels, family)) continue;
    if (!context) {
      GAMHAL_TRY(context, Context::create({.ordinal = ordinal}));
    }
    Device device(std::make_shared<Backend>(context, 1));
    const bool runs = obstacle(context->gpu(), family).empty();
    const Result<> status = runs ? hal::check_known_answers(device, family, context->gpu().fast_fp64) : ok();
    // These say nothing about the kernels, or leave nothing to fall back on.
    if (!status && (status.error().code == Errc::out_of_memory || status.error().code == Errc::device_lost))
      return status.error();
    const std::string& finding =
        findings.at(k).emplace(status ? "" : "they failed their check: " + status.error().message());
    if (!status) context->add_route(family, {names.at(k), Kernels::vendor, finding});
  }
  return ok();
}

Result<Findings> findings_for(int ordinal, Kernels kernels) {
  static std::mutex mutex;
  static std::map<int, Findings> known;
  const std::lock_guard lock(mutex);
  GAMHAL_TRY(run_checks(ordinal, kernels, known[ordinal]));
  return known.at(ordinal);
}

}  // namespace

Result<> settle_routes(Context& context, Kernels kernels) {
  const GpuTraits gpu = context.gpu();
  Findings findings;
  if (!gpu.tested) {
    GAMHAL_TRY(findings, findings_for(context.info().ordinal, kernels));
  }
  for (std::size_t k = 0; k < findings.size(); ++k) {
    const auto family = static_cast<KernelFamily>(k);
    std::string against = findings.at(k).value_or("");
    if (against.empty()) against = obstacle(gpu, family);
    if (!wanted(kernels, family)) against = "Kernels::vendor was asked for";
    const char* const proof = gpu.tested || family == KernelFamily::fp4 ? "they are tested on this architecture"
                                                                        : "they passed their check on this card";
    context.add_route(family, against.empty() ? KernelRoute{names.at(k), Kernels::tuned, proof}
                                              : KernelRoute{names.at(k), Kernels::vendor, std::move(against)});
  }
  return ok();
}

}  // namespace gamhal::cuda
