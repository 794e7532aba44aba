#include "support/harness.hpp"

#include <cstdlib>

#include "gamhal/reference.hpp"
#include "support/run_state.hpp"

namespace gamhal::test {
namespace {

struct Skipped {};

Device open_route(Route route, CudaOptions options) {
  options.kernels = route == Route::cuda_vendor ? Kernels::vendor : Kernels::tuned;
  return (route == Route::reference ? open_reference() : open_cuda(options)).value();
}

void stop_if_failing() {
  constexpr int most_reports = 6;
  if (run_state().failed_checks >= most_reports) FAIL("too many failures: the rest of this case is not run");
}

template <class Body>
void catch_skip(const Body& body) {
  try {
    body();
  } catch (const Skipped&) {
    return;
  }
}

}  // namespace

RunState& run_state() {
  static RunState state;
  return state;
}

Device Target::open(CudaOptions options) const { return open_route(route, options); }

void skip(const std::string& reason) {
  run_state().skip_reason = reason;
  throw Skipped{};
}

void need_gpu() {
  static const BackendStatus status = backend_status();
  if (status.state == BackendState::ready) return;
  if (run_state().require_gpu) FAIL("--require-gpu, but: " << status.reason);
  skip("no GPU: " + status.reason);
}

bool on_emulator() {
  return std::getenv("GAMHAL_EMULATOR") != nullptr;  // NOLINT(concurrency-mt-unsafe): no test sets it.
}

void need_huge() {
  if (!run_state().huge) skip("needs --huge");
}

void need_size(Index size) {
  if (!fits(size)) skip("above --max-size");
}

std::filesystem::path data_path(const std::string& relative) {
  const char* chosen = std::getenv("GAMHAL_DATA");  // NOLINT(concurrency-mt-unsafe): no test sets it.
  const std::filesystem::path folder = chosen != nullptr ? chosen : GAMHAL_DEFAULT_DATA;
  if (!std::filesystem::is_directory(folder)) skip("no data at " + folder.string() + "; set GAMHAL_DATA");
  return folder / relative;
}

bool fits(Index size) {
  if (size <= run_state().max_size) return true;
  run_state().left_out_a_size = true;
  return false;
}

std::vector<Index> sizes(std::vector<Index> all) {
  std::erase_if(all, [](Index size) { return !fits(size); });
  return all;
}

void expect_at_most(double measured, double limit, const char* what) {
  INFO(std::string(what));
  CHECK(measured <= limit);
  stop_if_failing();
}

void expect(bool holds, const char* what) {
  CHECK_MESSAGE(holds, std::string(what));
  stop_if_failing();
}

void detail::expect_error(const Error* error, Errc code, std::optional<Index> pivot, std::optional<Index> member) {
  INFO("expected: "
       << Error{.code = code, .member = member.value_or(no_index), .pivot = pivot.value_or(no_index)}.message());
  INFO("got: " << (error != nullptr ? error->message() : "success"));
  expect(error != nullptr && error->code == code && error->pivot == pivot.value_or(error->pivot) &&
             error->member == member.value_or(error->member),
         "the expected error");
}

void detail::run_on(Route route, void (*body)(const Target&)) {
  catch_skip([&] {
    if (route != Route::reference) need_gpu();
    std::optional<Device>& device = run_state().devices.at(static_cast<std::size_t>(route));
    if (!device) device.emplace(open_route(route, {}));
    body({route, *device});
  });
}

void detail::run_skippable(void (*body)()) { catch_skip(body); }

}  // namespace gamhal::test
