// Views, owners and Results.
#include <algorithm>
#include <array>
#include <set>
#include <span>
#include <type_traits>

#include "gamhal/cholesky.hpp"
#include "support/arrays.hpp"
#include "support/harness.hpp"
#include "support/spd.hpp"

namespace gamhal::test {
namespace {

static_assert(std::is_convertible_v<HostView<double>, HostView<const double>>);
static_assert(!std::is_convertible_v<HostView<const double>, HostView<double>>);
static_assert(!std::is_convertible_v<HostView<double>, DeviceView<double>>);
static_assert(!std::is_convertible_v<DeviceView<double>, HostView<const double>>);
static_assert(!std::is_convertible_v<Matrix<double>, HostView<double>>, "a temporary is no output");
static_assert(!std::is_invocable_v<DeviceView<double>, Index, Index>, "the host cannot index device memory");
static_assert(!std::is_copy_constructible_v<Matrix<float>> && !std::is_copy_constructible_v<DeviceMatrix<float>>);

HOST_TEST("a view finds its elements") {
  std::array<double, 60> storage{};
  const double* first = storage.data();
  const auto columns = HostView<double>::col_major(storage.data(), 3, 4, 5).batched(2, 30);
  CHECK(columns.address(2, 3, 1) - first == 47);
  CHECK(columns.transposed().address(3, 2, 1) - first == 47);
  CHECK(columns.member(1).address(2, 3) - first == 47);
  CHECK(columns.block(1, 2, 2, 2).address(1, 1, 1) - first == 47);
  CHECK(HostView<double>::row_major(storage.data(), 3, 4, 6).address(2, 3) - first == 15);
  CHECK(HostView<double>::row_major(storage.data(), 3, 4).address(2, 3) - first == 11);
  CHECK((columns.transposed().rows == 4 && columns.member(1).batch == 1 && columns.block(1, 2, 2, 1).cols == 1));
  CHECK((!columns.empty() && columns.members(1, 0).empty() && columns.block(0, 0, 3, 0).empty()));
}

HOST_TEST("a standard container is viewed as a column") {
  std::vector<float> values{1, 2, 3};
  view(values)(1) = 5;
  CHECK(values[1] == 5);
  const HostView<const float> tail = view(std::span<const float>(values).subspan(1));
  CHECK((tail.rows == 2 && tail.cols == 1 && tail(1) == 3));
}

HOST_TEST("a Matrix owns dense zeros") {
  auto m = Matrix<double>::create(2, 3, 4).value();
  CHECK(std::ranges::count(m.elements(), 0.0) == 24);
  m(1, 2, 3) = 7;
  CHECK(m.elements().back() == 7);
  const auto copy = Matrix<double>::copy_of(m.view().transposed()).value();
  CHECK(same_bits(copy, m.view().transposed()));

  const Matrix<double> taken = std::move(m);
  CHECK(taken(1, 2, 3) == 7);
  CHECK((m.size() == 0 && m.data() == nullptr));  // NOLINT(bugprone-use-after-move): its state is promised.

  expect_error(Matrix<float>::create(-1, 2), Errc::invalid_argument);
  expect_error(Matrix<float>::create(Index{1} << 40, Index{1} << 40), Errc::out_of_memory);
  expect_error(Matrix<float>::create(Index{1} << 25, Index{1} << 25), Errc::out_of_memory);
}

HOST_TEST("value() on a failure throws the Error") {
  const Error error{.code = Errc::not_positive_definite, .operation = "op", .member = 4, .pivot = 2, .call = 0};
  CHECK(error.message() ==
        "op: not positive definite at pivot 3 in batch member 5 in call 1 since the last check (counting from 1)");
  CHECK(Error{.code = Errc::backend_failure, .detail = "why", .native = 13}.message() ==
        "backend failure: why (status 13)");
  const Result<int> failed = error;
  CHECK(!failed);
  CHECK_THROWS_WITH_AS(failed.value(), error.message().c_str(), BadResultAccess);
  const Result<int> succeeded = 3;
  CHECK(succeeded.value() == 3);
  CHECK_THROWS_AS(succeeded.error(), std::logic_error);
}

HOST_TEST("each error code has its own words") {
  std::set<std::string> words;
  constexpr int last = static_cast<int>(Errc::backend_failure);
  for (int code = 0; code <= last; ++code) words.insert(describe(static_cast<Errc>(code)));
  CHECK(words.size() == last + 1);
}

}  // namespace
}  // namespace gamhal::test
