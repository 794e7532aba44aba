// Design and bin.
#include <vector>

#include "c_abi/plan_call.hpp"
#include "c_abi/structs.hpp"

using namespace gamhal;
using namespace gamhal::c_abi;

namespace {

/// Gives the views of a call that has no plan yet a place on the device. A host view that recurs is copied once.
class ResidentInputs {
 public:
  explicit ResidentInputs(Device& device) : device_(device), staging_(*device.backend()) {}

  template <class T>
  DeviceView<const T> of(const char* name, const gamhal_view* view) {
    if (required(name, view).space != GAMHAL_HOST) return typed<T, Space::device>(name, view);
    const HostView<const T> host = on_host<const T>(name, view);
    auto& copies = std::get<Copies<T>>(copies_);
    for (const auto& [source, copy] : copies) {
      if (hal::same_elements(source, host)) return copy;
    }
    const DeviceView<T> copy = staging_.room_for(host).value();
    upload(device_, host, copy).value();
    copies.emplace_back(host, copy);
    return copy;
  }

 private:
  template <class T>
  using Copies = std::vector<std::pair<HostView<const T>, DeviceView<const T>>>;

  Device& device_;
  hal::Staging staging_;
  std::tuple<Copies<double>, Copies<std::int32_t>> copies_;
};

Term term_of(const gamhal_term& given, ResidentInputs& resident) {
  Term term{.name = given.name != nullptr ? given.name : "",
            .reflector = optional_on_host("reflector", given.reflector),
            .constraint = optional_on_host("constraint", given.constraint)};
  if (given.dense != nullptr) term.dense = resident.of<double>("dense", given.dense);
  if (given.multiplier != nullptr) term.multiplier = resident.of<double>("multiplier", given.multiplier);
  for (const gamhal_marginal& marginal : read_structs("marginals", given.marginals, given.marginal_count)) {
    term.marginals.push_back({resident.of<std::int32_t>("indices", marginal.indices),
                              optional_on_host("table", marginal.table), marginal.levels, marginal.sum_to_zero != 0});
  }
  return term;
}

std::optional<TermRange> range_of(const gamhal_term_range* only) {
  return only != nullptr ? std::optional(TermRange{only->first, only->count}) : std::nullopt;
}

template <class T>
std::unique_ptr<gamhal_buffer> buffer_of(DeviceMatrix<T> memory) {
  const gamhal_view view = untyped(memory.view());
  return std::make_unique<gamhal_buffer>(gamhal_buffer{std::move(memory), view});
}

}  // namespace

gamhal_status gamhal_bin(gamhal_device* device, const gamhal_view* columns, const gamhal_bin_options* options,
                         gamhal_buffer** values, gamhal_buffer** indices, int32_t* rounded) {
  return call(__func__, [&] {
    required("values", values) = nullptr;
    required("indices", indices) = nullptr;
    ResidentInputs resident(device_of(device));
    const BinOptions chosen{read_struct("options", options).bins};
    Binned binned = bin(device_of(device), resident.of<double>("columns", columns), chosen).value();
    auto made_values = buffer_of(std::move(binned.values));
    *indices = buffer_of(std::move(binned.indices)).release();
    *values = made_values.release();
    if (rounded != nullptr) *rounded = binned.rounded ? 1 : 0;
  });
}

gamhal_status gamhal_design_create(gamhal_device* device, int64_t rows, const gamhal_term* terms, int64_t count,
                                   const gamhal_design_options* options, gamhal_plan** out) {
  return create(__func__, out, [&] {
    const auto given = read_struct("options", options);
    DesignOptions chosen{.index_base = narrowed("index_base", given.index_base, 1),
                         .tridiagonal = given.tridiagonal != 0};
    if (narrowed("dropped_count", given.dropped_count, INT32_MAX) > 0) {
      chosen.dropped.assign(&required("dropped", given.dropped), given.dropped + given.dropped_count);
    }
    ResidentInputs resident(device_of(device));
    std::vector<Term> typed_terms;
    for (const gamhal_term& term : read_structs("terms", terms, count)) typed_terms.push_back(term_of(term, resident));
    return make_plan(device, [&](Device& on) { return Design::create(on, rows, typed_terms, chosen); });
  });
}

gamhal_status gamhal_design_shape(gamhal_plan* plan, int64_t* rows, int64_t* cols, int64_t* terms) {
  return plan_call<Design>(__func__, plan, [&](auto& held, Operands&) {
    if (rows != nullptr) *rows = held.rows();
    if (cols != nullptr) *cols = held.cols();
    if (terms != nullptr) *terms = std::ssize(held.terms());
    return ok();
  });
}

gamhal_status gamhal_design_term(gamhal_plan* plan, int64_t term, const char** name, int64_t* first, int64_t* count) {
  return plan_call<Design>(__func__, plan, [&](auto& held, Operands&) {
    const TermColumns& found = held.terms()[narrowed("term", term, std::ssize(held.terms()) - 1)];
    if (name != nullptr) *name = found.name.c_str();
    if (first != nullptr) *first = found.first;
    if (count != nullptr) *count = found.count;
    return ok();
  });
}

gamhal_status gamhal_design_gram(gamhal_plan* plan, const gamhal_view* weights, const gamhal_view* response,
                                 const gamhal_view* xtwx, const gamhal_view* xtwz, int32_t accumulate,
                                 const gamhal_view* off_diagonal) {
  return plan_call<Design>(__func__, plan, [&](auto& held, Operands& o) {
    const bool adds = accumulate != 0;
    return held.gram({o.optional_in("weights", weights), o.optional_in("response", response), o.out("xtwx", xtwx, adds),
                      o.optional_out("xtwz", xtwz, adds), adds},
                     o.optional_in("off_diagonal", off_diagonal));
  });
}

gamhal_status gamhal_design_multiply(gamhal_plan* plan, const gamhal_view* b, const gamhal_view* out,
                                     const gamhal_term_range* only) {
  return plan_call<Design>(__func__, plan, [&](auto& held, Operands& o) {
    return held.multiply(o.in("b", b), o.out("out", out), range_of(only));
  });
}

gamhal_status gamhal_design_multiply_transposed(gamhal_plan* plan, const gamhal_view* r, const gamhal_view* out,
                                                const gamhal_view* weights, const gamhal_view* off_diagonal) {
  return plan_call<Design>(__func__, plan, [&](auto& held, Operands& o) {
    return held.multiply_transposed(o.in("r", r), o.out("out", out), o.optional_in("weights", weights),
                                    o.optional_in("off_diagonal", off_diagonal));
  });
}

gamhal_status gamhal_design_leverages(gamhal_plan* plan, const gamhal_view* inverse, const gamhal_view* out,
                                      const gamhal_term_range* only) {
  return plan_call<Design>(__func__, plan, [&](auto& held, Operands& o) {
    return held.leverages(o.in("inverse", inverse), o.out("out", out), range_of(only));
  });
}
