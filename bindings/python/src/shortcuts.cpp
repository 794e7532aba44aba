// The one-call Cholesky solvers for arrays that are ready on the device, in one step from Python. They are the calls
// that are short enough for Python's share to matter. Each gives None for any other arguments, right or wrong.
#include "lenders.hpp"

namespace gamhal::python {
namespace {

/// The leading dimensions of a shape.
nb::tuple head(const nb::tuple& shape, std::int64_t count) {
  return nb::steal<nb::tuple>(PyTuple_GetSlice(shape.ptr(), 0, count));
}

class Shortcut {
 public:
  Shortcut(nb::handle device, nb::handle a)
      : owner_(device), device_(handle_of(device)), a_(lend(a, device_, -2).value_or(View())) {}

  /// Gives X, and log |A| or None.
  nb::object solve(nb::handle given, const gamhal_batch_options& options, bool wants_logdet) const {
    const Loan b = is_ready() ? lend(given, device_, lead()) : Loan();
    if (!b || !b->place.is(a_.place) || b->usable_as() != a_.view.type) return nb::none();
    if (!head(b->shape, lead() + 1).equal(head(a_.shape, lead() + 1))) return nb::none();
    const View x = fresh(b->shape, a_.view.type);
    const View logdet = wants_logdet ? fresh_numbers() : View();
    run(options, [&](gamhal_plan* plan) {
      return gamhal_cholesky_plan_factor_and_solve(plan, a_.get(), b->get(), x.get(), logdet.get());
    });
    return nb::make_tuple(x.array, wants_logdet ? logdet.array : nb::none());
  }

  /// Gives L or None, and log |A|.
  nb::object factor(const gamhal_batch_options& options, bool wants_lower) const {
    if (!is_ready()) return nb::none();
    const View lower = wants_lower ? fresh(a_.shape, a_.view.type) : View();
    const View logdet = fresh_numbers();
    run(options, [&](gamhal_plan* plan) {
      if (!wants_lower) {
        gamhal_view no_columns = a_.view;
        no_columns.cols = 0;
        return gamhal_cholesky_plan_factor_and_solve(plan, a_.get(), &no_columns, &no_columns, logdet.get());
      }
      gamhal_status status = gamhal_cholesky_plan_factor(plan, a_.get());
      if (status == GAMHAL_OK) status = gamhal_cholesky_plan_lower(plan, lower.get());
      return status == GAMHAL_OK ? gamhal_cholesky_plan_logdet(plan, logdet.get()) : status;
    });
    return nb::make_tuple(wants_lower ? lower.array : nb::none(), logdet.array);
  }

 private:
  bool is_ready() const {
    const gamhal_view& a = a_.view;
    return a_.usable && a.space == GAMHAL_DEVICE && (a.type == GAMHAL_F64 || a.type == GAMHAL_F32) && a.rows == a.cols;
  }

  std::int64_t lead() const { return static_cast<std::int64_t>(a_.shape.size()) - 2; }

  View fresh(const nb::tuple& shape, std::int32_t type) const { return fresh_like(a_, shape, type, owner_, lead()); }

  View fresh_numbers() const { return column(fresh(head(a_.shape, lead()), GAMHAL_F64)); }

  /// Runs `body` on a plan of its own, and waits.
  template <class Body>
  void run(const gamhal_batch_options& options, const Body& body) const {
    device_.run(false, [&] {
      gamhal_plan* plan = nullptr;
      gamhal_status status =
          gamhal_cholesky_plan_create(device_.get(), a_.view.type, a_.view.rows, a_.view.batch, &options, &plan);
      if (status == GAMHAL_OK) status = body(plan);
      if (status == GAMHAL_OK) status = gamhal_plan_check(plan);
      gamhal_plan_destroy(plan);
      return status;
    });
  }

  nb::handle owner_;  ///< The gamhal.Device.
  const Device& device_;
  View a_;
};

}  // namespace

void bind_shortcuts(nb::module_& m) {
  using Options = const gamhal_batch_options&;
  m.def(
      "solve_if_ready",
      [](nb::handle device, nb::handle a, nb::handle b, Options options, bool logdet) {
        return Shortcut(device, a).solve(b, options, logdet);
      },
      nb::arg(), nb::arg(), nb::arg().none(), nb::arg(), nb::arg());
  m.def("factor_if_ready", [](nb::handle device, nb::handle a, Options options, bool lower) {
    return Shortcut(device, a).factor(options, lower);
  });
}

}  // namespace gamhal::python
