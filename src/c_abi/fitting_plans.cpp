// The plans for a model matrix, plain algebra, penalties, and an indefinite Hessian.
#include <vector>

#include "c_abi/plan_call.hpp"
#include "c_abi/structs.hpp"

using namespace gamhal;
using namespace gamhal::c_abi;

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

gamhal_status gamhal_algebra_plan_create(gamhal_device* device, gamhal_plan** out) {
  return create(__func__, out, [&] { return make_plan(device, AlgebraPlan::create); });
}

gamhal_status gamhal_algebra_plan_multiply(gamhal_plan* plan, double alpha, const gamhal_view* a, const gamhal_view* b,
                                           const gamhal_view* out, int32_t accumulate) {
  return plan_call<AlgebraPlan>(__func__, plan, [&](auto& held, Operands& o) {
    const bool adds = accumulate != 0;
    return held.multiply(o.in("a", a), o.in("b", b), o.out("out", out, adds), {alpha, adds});
  });
}

gamhal_status gamhal_algebra_plan_combine(gamhal_plan* plan, double alpha, const gamhal_view* a, const gamhal_view* b,
                                          double beta, const gamhal_view* c, const gamhal_view* out, int32_t root) {
  return plan_call<AlgebraPlan>(__func__, plan, [&](auto& held, Operands& o) {
    return held.combine({o.optional_in("a", a), o.optional_in("b", b), o.optional_in("c", c), alpha, beta, root != 0},
                        o.out("out", out));
  });
}

gamhal_status gamhal_algebra_plan_dots(gamhal_plan* plan, const gamhal_view* a, const gamhal_view* b,
                                       const gamhal_view* out) {
  return plan_call<AlgebraPlan>(__func__, plan, [&](auto& held, Operands& o) {
    return held.dots(o.in("a", a), o.optional_in("b", b), o.out("out", out));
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
