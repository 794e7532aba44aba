// What a Design refuses, how it fails, and how its calls are queued.
#include <string>

#include "design/model.hpp"
#include "support/cuda_tools.hpp"

namespace gamhal::test {
namespace {

template <class T>
void expect_message(const Result<T>& result, Errc code, const std::string& phrase) {
  expect_error(result, code);
  if (!result) CHECK_MESSAGE(result.error().message().find(phrase) != std::string::npos, result.error().message());
}

CONTRACT_TEST("a bad term is refused by name, with its row") {
  Model model(target.device, 9, 1);
  const Levels* four = model.levels(4, 1, [](Index i, Index) { return i < 6 ? i % 3 : 3; });
  model.add({});
  model.add_tensor(Margin{model.uniform_levels(2)}, model.smooth(four, 2));
  model.terms[1].name = "s(x)";
  const Term sound = model.terms[1];
  const auto refused = [&](Errc code, const std::string& phrase, const auto& spoil) {
    spoil(model.terms[1]);
    expect_message(model.create(), code, "term 2, s(x): " + phrase);
    model.terms[1] = sound;
  };
  const auto invalid = [&](const std::string& phrase, const auto& spoil) {
    refused(Errc::invalid_argument, phrase, spoil);
  };
  const Dense bad = table(9, 2, [](Index i, Index j) { return i >= 2 && j == 1 ? infinity : 1; });
  Array resident = place(target.device, bad, {.row_major = true});
  const auto finite = resident.view().block(0, 0, 9, 1);
  const auto negative = model.levels(4, 2, [](Index i, Index set) { return i >= 4 && set == 1 ? -1 : 0; })->view;

  invalid("the index of marginal 2 in row 7 is outside 0 to 2", [](Term& t) { t.marginals[1].table.rows = 3; });
  invalid("the index of marginal 2 in row 5 is outside 0 to 3", [&](Term& t) { t.marginals[1].indices = negative; });
  invalid("the index of marginal 1 is 8 x 1, but must be 9 x 1", [](Term& t) { t.marginals[0].indices.rows = 8; });
  invalid("the number of levels of marginal 1 is 0", [](Term& t) { t.marginals[0].levels = 0; });
  invalid("the table of marginal 2 is 4 x 2, but must be 5 x 2", [](Term& t) { t.marginals[1].levels = 5; });
  invalid("dense is 3 x 1", [&](Term& t) { t.dense = finite.block(0, 0, 3, 1); });
  invalid("the multiplier is 9 x 2, but must be 9 x 3", [&](Term& t) {
    t.multiplier = resident.view();
    t.marginals[0].indices = model.uniform_levels(2, 3)->view;
  });
  invalid("the reflector is 9 x 2, but must be 4 x 1", [&](Term& t) { t.reflector = bad; });
  invalid("the constraint is 9 x 2, but must be 4 x 2", [&](Term& t) { t.constraint = bad; });
  invalid("give only one", [&](Term& t) {
    t.marginals[0].sum_to_zero = true;
    t.reflector = bad.view().block(0, 0, 4, 1);
  });
  refused(Errc::not_finite, "the table of marginal 2 in row 3", [&](Term& t) { t.marginals[1].table = bad; });
  refused(Errc::not_finite, "dense in row 3", [&](Term& t) { t.dense = resident.view(); });
  refused(Errc::not_finite, "the multiplier in row 3", [&](Term& t) { t.multiplier = resident.view(); });
  refused(Errc::not_finite, "the constraint in row 3", [&](Term& t) { t.constraint = bad.view().block(0, 0, 4, 2); });
  refused(Errc::out_of_memory, "X would have", [](Term& t) { t.marginals[0].levels = Index{1} << 30; });
  CHECK(model.create());

  for (const auto& [options, phrase] : {std::pair{DesignOptions{.index_base = 1}, "is outside 1 to 2"},
                                        {{.index_base = 2}, "index_base"},
                                        {{.dropped = {5}}, "outside 0 to 4"},
                                        {{.dropped = {1, 0, 1}}, "twice"}}) {
    model.options = options;
    expect_message(model.create(), Errc::invalid_argument, phrase);
  }
  expect_message(Design::create(target.device, -1, {}), Errc::invalid_argument, "rows is -1");
}

/// A Design with operands for all its calls. The columns of two arrays are its vectors.
struct Products {
  static constexpr Index p = 16;

  Products(Device& device, Index rows)
      : n(rows),
        model(device, n, 2),
        design(make_design()),
        by_row(place(device, noise(n, 5, 3))),
        by_col(place(device, noise(p, 2, 4))),
        square(place(device, noise(p, p, 5))),
        xtwx(blank(device, p, p)) {}

  Design make_design() {
    const Levels* site = model.uniform_levels(4);
    model.add_tensor(Margin{site});
    model.add_tensor(model.smooth(model.uniform_levels(5), 6));
    model.add_tensor(model.smooth(site, 2), model.smooth(model.uniform_levels(200), 3));
    model.options.tridiagonal = true;
    return model.create().value();
  }

  DeviceView<double> row(Index j) { return by_row.view().block(0, j, n, 1); }
  DeviceView<double> col(Index j) { return by_col.view().block(0, j, p, 1); }

  void queue() {
    design.gram({row(0), row(1), xtwx.view(), col(1)}, row(2).block(0, 0, n - 1, 1)).value();
    design.multiply(col(0), row(3)).value();
    design.leverages(square.view(), row(4)).value();
  }

  bool same_as(Products& other) {
    return same_bits(by_row.fetch().view(), other.by_row.fetch().view()) &&
           same_bits(by_col.fetch().view(), other.by_col.fetch().view()) &&
           same_bits(xtwx.fetch().view(), other.xtwx.fetch().view());
  }

  Index n;
  Model model;
  Design design;
  Array by_row, by_col, square, xtwx;
};

CONTRACT_TEST("wrong arguments of a product are refused at once") {
  Products s(target.device, 20);
  const auto invalid = [](const Result<>& result, const char* phrase) {
    expect_message(result, Errc::invalid_argument, phrase);
  };
  invalid(s.design.gram({.weights = s.col(0), .xtwx = s.xtwx.view()}), "weights is 16 x 1, but must be 20 x 1");
  invalid(s.design.gram({.response = s.row(0), .xtwx = s.xtwx.view()}), "both response and xtwz");
  invalid(s.design.gram({.xtwx = s.xtwx.view()}, s.row(0)), "must be 19 x 1");
  invalid(s.design.multiply(s.row(0), s.row(1)), "b is 20 x 1");
  invalid(s.design.multiply(s.col(0), s.row(1), TermRange{3}), "the Design has 3");
  invalid(s.design.multiply_transposed(s.row(0), s.row(0).block(0, 0, 16, 1)), "out overlaps r");
  invalid(s.design.leverages(s.square.view(), s.row(1), TermRange{-1}), "the Design has 3");
  s.model.options.tridiagonal = false;
  invalid(s.model.create().value().gram({.xtwx = s.xtwx.view()}, s.row(0).block(0, 0, 19, 1)), "tridiagonal");

  const Design taken = std::move(s.design);
  CHECK((s.design.cols() == 0 && s.design.terms().empty() && taken.cols() == 16));
  invalid(s.design.check(), "moved-from");
}

CONTRACT_TEST("a value that is not finite fails the call that reads it, and no other") {
  Products s(target.device, 20);
  const auto expect_failure = [&](DeviceView<double> element, double value, Index call) {
    upload(target.device, column({value}), element).value();
    s.queue();
    const Result<> outcome = s.design.check();
    expect_error(outcome, Errc::not_finite);
    if (!outcome) CHECK(outcome.error().call == call);
    upload(target.device, column({0.5}), element).value();
    s.queue();
    CHECK(s.design.check());
  };
  for (const double value : {not_a_number, -infinity}) {
    for (const Index j : {0, 1, 2}) expect_failure(s.row(j).block(18, 0, 1, 1), value, 0);
    expect_failure(s.col(0).block(15, 0, 1, 1), value, 1);
    expect_failure(s.square.view().block(2, 1, 1, 1), value, 2);  // No row has two levels of one factor.
  }
}

CONTRACT_TEST("a result that overflows is an error") {
  for (const bool dense_alone : {false, true}) {
    Model model(target.device, 4, 1);
    model.add({.dense = table(4, 1, [](Index, Index) { return 1e200; })});
    if (!dense_alone) model.terms[0].marginals.push_back({model.uniform_levels(1)->view, {}, 1});
    Design design = model.create().value();
    Array large = place(target.device, table(4, 1, [](Index, Index) { return 1e200; }));
    Array out = blank(target.device, 4, 1);
    const auto one = [](Array& array) { return array.view().block(0, 0, 1, 1); };
    const auto overflows = [&](const Result<>& queued) {
      CHECK(queued);
      expect_error(design.check(), Errc::not_finite);
    };
    overflows(design.gram({.xtwx = one(out)}));
    overflows(design.multiply(one(large), out.view()));
    overflows(design.multiply_transposed(large.view(), one(out)));
    overflows(design.leverages(one(large), out.view()));
  }
}

CONTRACT_TEST("a Design keeps its own copy of its terms") {
  Products kept(target.device, 50);
  Products spoiled(target.device, 50);
  for (const Term& term : spoiled.model.terms) {
    const auto k = term.marginals[0].indices;
    // NOLINTNEXTLINE(cppcoreguidelines-pro-type-const-cast): the model owns these indices.
    const DeviceView<std::int32_t> target_view{const_cast<std::int32_t*>(k.data), k.rows, 1, k.row_stride,
                                               k.col_stride};
    upload(target.device, Matrix<std::int32_t>::create(50, 1).value(), target_view).value();
  }
  kept.queue();
  spoiled.queue();
  CHECK(kept.same_as(spoiled));
}

CUDA_TEST("another Design, and a captured graph, give the same bits") {
  if (on_emulator()) skip("the emulator has no graphs");
  Products direct(target.device, 100000);
  direct.queue();
  Device device = target.open();
  Products captured(device, direct.n);
  const auto replay = capture(device.stream(), [&] { captured.queue(); });
  for (int k = 0; k < 20; ++k) {
    replay();
    CHECK(captured.design.check());
    CHECK(captured.same_as(direct));
  }
}

}  // namespace
}  // namespace gamhal::test
