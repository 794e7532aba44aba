// Binning, and making a Design.
#include "bridge.hpp"

#include <algorithm>
#include <string>

namespace gamhal_r {
namespace {

Output download(gamhal_device* device, const gamhal_view* source, const std::vector<std::int64_t>& extents) {
  Output target(extents, source->type == GAMHAL_I32 ? INTSXP : REALSXP);
  check(gamhal_download(device, source, &target.view));
  return target;
}

gamhal_marginal marginal_of(const cpp11::list& given, gamhal_view indices, Views& views) {
  indices.data = static_cast<const std::int32_t*>(indices.data) + field<int>(given, "first_set") * indices.col_stride;
  indices.cols = field<int>(given, "sets");
  auto marginal = sized<gamhal_marginal>();
  marginal.indices = views.add(indices);
  marginal.table = views.optional(given["table"]);
  marginal.sum_to_zero = field<bool>(given, "sum_to_zero");
  return marginal;
}

}  // namespace

SEXP bin(SEXP device, SEXP columns, SEXP bins) {
  using namespace cpp11::literals;
  auto options = sized<gamhal_bin_options>();
  options.bins = cpp11::as_cpp<int>(bins);
  const gamhal_view input = view_of(columns);
  gamhal_buffer *values = nullptr, *indices = nullptr;
  std::int32_t rounded = 0;
  check(gamhal_bin(device_of(device), &input, &options, &values, &indices, &rounded));
  const Owned<gamhal_buffer> owned[]{{values, gamhal_buffer_destroy}, {indices, gamhal_buffer_destroy}};
  const gamhal_view* distinct = gamhal_buffer_view(values);
  const Output places = download(device_of(device), gamhal_buffer_view(indices), {input.rows});
  std::for_each_n(INTEGER(places.array), input.rows, [](int& place) { ++place; });  // R counts from 1.
  return cpp11::writable::list{
      "values"_nm = download(device_of(device), distinct, {distinct->rows, distinct->cols}).array,
      "indices"_nm = places.array, "rounded"_nm = rounded != 0};
}

Owned<gamhal_plan> make_design(gamhal_device* device, const cpp11::list& design) {
  const gamhal_view indices = view_of(design["indices"]);
  Views views;
  std::deque<std::string> names;
  std::deque<std::vector<gamhal_marginal>> marginals;
  std::vector<gamhal_term> terms;
  for (const cpp11::list given : cpp11::list(design["terms"])) {
    auto& own = marginals.emplace_back();
    for (const cpp11::list marginal : cpp11::list(given["marginals"]))
      own.push_back(marginal_of(marginal, indices, views));
    auto& term = terms.emplace_back(sized<gamhal_term>());
    term.name = names.emplace_back(field<std::string>(given, "name")).c_str();
    term.marginals = own.data();
    term.marginal_count = static_cast<std::int64_t>(own.size());
    term.reflector = views.optional(given["reflector"]);
  }

  const auto dropped = indices_of(design["dropped"]);
  auto options = sized<gamhal_design_options>();
  options.index_base = 1;
  options.dropped = dropped.data();
  options.dropped_count = static_cast<std::int64_t>(dropped.size());
  options.tridiagonal = field<bool>(design, "tridiagonal");
  gamhal_plan* plan = nullptr;
  check(gamhal_design_create(device, indices.rows, terms.data(), static_cast<std::int64_t>(terms.size()), &options,
                             &plan));
  return {plan, gamhal_plan_destroy};
}

}  // namespace gamhal_r
