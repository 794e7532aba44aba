// The plans for a model matrix, a family, penalties, and an indefinite Hessian.
#include <vector>

#include "c_abi/plan_call.hpp"
#include "c_abi/structs.hpp"

using namespace gamhal;
using namespace gamhal::c_abi;

static_assert(GAMHAL_POISSON == static_cast<int>(Family::poisson));

gamhal_status gamhal_model_matrix_plan_create(gamhal_device* device, int64_t max_rows, int64_t p, gamhal_plan** out) {
  return create(__func__, out, [&] {
    return make_plan(device, [&](Device& on) { return ModelMatrixPlan::create(on, max_rows, p); });
  });
}

gamhal_status gamhal_model_matrix_plan_gram(gamhal_plan* plan, const gamhal_view* x, const gamhal_view* weights,
                                            const gamhal_view* response, const gamhal_view* xtwx,
                                            const gamhal_view* xtwz, int32_t accumulate) {
  return plan_call<ModelMatrixPlan>(__func__, plan, [&](auto& held, Operands& o) {
    const bool adds = accumulate != 0;
    return held.gram(o.in("x", x), {o.optional_in("weights", weights), o.optional_in("response", response),
                                    o.out("xtwx", xtwx, adds), o.optional_out("xtwz", xtwz, adds), adds});
  });
}

gamhal_status gamhal_model_matrix_plan_multiply(gamhal_plan* plan, const gamhal_view* x, const gamhal_view* b,
                                                const gamhal_view* out) {
  return plan_call<ModelMatrixPlan>(__func__, plan, [&](auto& held, Operands& o) {
    return held.multiply(o.in("x", x), o.in("b", b), o.out("out", out));
  });
}

gamhal_status gamhal_model_matrix_plan_multiply_transposed(gamhal_plan* plan, const gamhal_view* x,
                                                           const gamhal_view* r, const gamhal_view* out,
                                                           const gamhal_view* weights) {
  return plan_call<ModelMatrixPlan>(__func__, plan, [&](auto& held, Operands& o) {
    return held.multiply_transposed(o.in("x", x), o.in("r", r), o.out("out", out), o.optional_in("weights", weights));
  });
}

gamhal_status gamhal_model_matrix_plan_leverages(gamhal_plan* plan, const gamhal_view* x, const gamhal_view* inverse,
                                                 const gamhal_view* out) {
  return plan_call<ModelMatrixPlan>(__func__, plan, [&](auto& held, Operands& o) {
    return held.leverages(o.in("x", x), o.in("inverse", inverse), o.out("out", out));
  });
}

gamhal_status gamhal_family_plan_create(gamhal_device* device, int32_t family, gamhal_plan** out) {
  return create(__func__, out, [&] {
    return make_plan(device,
                     [&](Device& on) { return FamilyPlan::create(on, narrowed("family", family, Family::poisson)); });
  });
}

gamhal_status gamhal_family_plan_evaluate(gamhal_plan* plan, const gamhal_family_arguments* arguments) {
  return plan_call<FamilyPlan>(__func__, plan, [&](auto& held, Operands& o) {
    const auto a = read_struct("arguments", &required("arguments", arguments));
    return held.evaluate({o.in("y", a.y), o.in("eta", a.eta), o.optional_in("prior_weights", a.prior_weights),
                          o.optional_in("offset", a.offset)},
                         {o.optional_out("weights", a.weights), o.optional_out("response", a.response),
                          o.optional_out("deviance", a.deviance), o.optional_out("mean", a.mean),
                          o.optional_out("weight_slopes", a.weight_slopes)});
  });
}

gamhal_status gamhal_penalty_plan_create(gamhal_device* device, int64_t p, const gamhal_penalty_block* blocks,
                                         int64_t count, gamhal_plan** out) {
  return create(__func__, out, [&] {
    std::vector<PenaltyBlock> typed_blocks(static_cast<std::size_t>(narrowed("count", count, INT64_MAX)));
    for (std::size_t k = 0; k < typed_blocks.size(); ++k) {
      const gamhal_penalty_block& block = (&required("blocks", blocks))[k];
      typed_blocks[k] = {block.first, on_host<const double>("a block", &block.matrix)};
    }
    return make_plan(device, [&](Device& on) { return PenaltyPlan::create(on, p, typed_blocks); });
  });
}

gamhal_status gamhal_penalty_plan_create_with_diagonals(gamhal_device* device, int64_t p, const gamhal_penalty* blocks,
                                                        int64_t count, gamhal_plan** out) {
  return create(__func__, out, [&] {
    std::vector<PenaltyBlock> typed_blocks;
    for (const gamhal_penalty& block : read_structs("blocks", blocks, count)) {
      if (block.matrix == nullptr && block.diagonal == nullptr) refuse("a block has neither a matrix nor a diagonal");
      typed_blocks.push_back(
          {block.first, optional_on_host("matrix", block.matrix), optional_on_host("diagonal", block.diagonal)});
    }
    return make_plan(device, [&](Device& on) { return PenaltyPlan::create(on, p, typed_blocks); });
  });
}

gamhal_status gamhal_penalty_plan_hessian(gamhal_plan* plan, const gamhal_view* xtwx, const gamhal_view* lambda,
                                          const gamhal_view* out) {
  return plan_call<PenaltyPlan>(__func__, plan, [&](auto& held, Operands& o) {
    return held.hessian(o.in("xtwx", xtwx), o.in("lambda", lambda), o.out("out", out));
  });
}

gamhal_status gamhal_penalty_plan_traces(gamhal_plan* plan, const gamhal_view* inverse, const gamhal_view* out) {
  return plan_call<PenaltyPlan>(__func__, plan, [&](auto& held, Operands& o) {
    return held.traces(o.in("inverse", inverse), o.out("out", out));
  });
}

gamhal_status gamhal_penalty_plan_edf(gamhal_plan* plan, const gamhal_view* inverse, const gamhal_view* xtwx,
                                      const gamhal_view* out) {
  return plan_call<PenaltyPlan>(__func__, plan, [&](auto& held, Operands& o) {
    return held.edf(o.in("inverse", inverse), o.in("xtwx", xtwx), o.out("out", out));
  });
}

gamhal_status gamhal_damped_cholesky_plan_create(gamhal_device* device, int64_t n,
                                                 const gamhal_damping_options* options, gamhal_plan** out) {
  return create(__func__, out, [&] {
    const auto given = read_struct("options", options);
    DampingOptions chosen;
    if (given.first != 0) chosen.first = given.first;
    if (given.growth != 0) chosen.growth = given.growth;
    if (given.most != 0) chosen.most = given.most;
    return make_plan(device, [&](Device& on) { return DampedCholeskyPlan::create(on, n, chosen); });
  });
}

gamhal_status gamhal_damped_cholesky_plan_factor(gamhal_plan* plan, const gamhal_view* a, double* damping,
                                                 double* damped_logdet) {
  return plan_call<DampedCholeskyPlan>(__func__, plan, [&](auto& held, Operands& o) {
    required("damping", damping);
    const DampedFactor factor = held.factor(o.in("a", a)).value();
    *damping = factor.damping;
    if (damped_logdet != nullptr) *damped_logdet = factor.damped_logdet;
    return ok();
  });
}

gamhal_status gamhal_damped_cholesky_plan_solve(gamhal_plan* plan, const gamhal_view* b, const gamhal_view* x) {
  return plan_call<DampedCholeskyPlan>(
      __func__, plan, [&](auto& held, Operands& o) { return held.solve(o.in("b", b), o.out("x", x)); });
}

gamhal_status gamhal_pivoted_cholesky_plan_create(gamhal_device* device, int64_t n,
                                                  const gamhal_pivoting_options* options, gamhal_plan** out) {
  return create(__func__, out, [&] {
    const auto given = read_struct("options", options);
    if (given.has_tolerance == 0 && given.tolerance != 0) refuse("tolerance is set, but has_tolerance is not");
    PivotingOptions chosen;
    if (given.has_tolerance != 0) chosen.tolerance = given.tolerance;
    return make_plan(device, [&](Device& on) { return PivotedCholeskyPlan::create(on, n, chosen); });
  });
}

gamhal_status gamhal_pivoted_cholesky_plan_factor(gamhal_plan* plan, const gamhal_view* a, const gamhal_view* lower,
                                                  int64_t* rank, int64_t* permutation) {
  return plan_call<PivotedCholeskyPlan>(__func__, plan, [&](auto& held, Operands& o) {
    required("rank", rank);
    const Pivoting pivoting = held.factor(o.in("a", a), o.optional_out("lower", lower)).value();
    *rank = pivoting.rank;
    if (permutation != nullptr) std::ranges::copy(pivoting.permutation, permutation);
    return ok();
  });
}
