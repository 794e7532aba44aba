// Each thread's last error. Keeping one needs no memory, so that running out of it can be reported too.
#include <array>
#include <cstdio>

#include "c_abi/structs.hpp"

namespace gamhal::c_abi {
namespace {

struct LastError {
  gamhal_error fields{0, GAMHAL_OK, no_index, no_index, no_index, 0};
  std::array<char, 1024> message{};
};

LastError& last_error() noexcept {
  thread_local LastError last;
  return last;
}

}  // namespace

gamhal_status record(const char* function, const Error& error) noexcept {
  LastError& last = last_error();
  last.fields = {0, static_cast<std::int64_t>(error.code), error.member, error.pivot, error.call, error.native};
  const auto text = hal::without_exceptions([&]() -> Result<std::string> {
    Error named = error;
    // A deferred failure keeps the name of the queued call that it came from.
    if (error.call == no_index) named.operation = function;
    return named.message();
  });
  std::snprintf(last.message.data(), last.message.size(), "%s",
                text ? text.assume_value().c_str() : describe(error.code));
  return static_cast<gamhal_status>(error.code);
}

}  // namespace gamhal::c_abi

using namespace gamhal::c_abi;

const char* gamhal_version() { return GAMHAL_VERSION; }

const char* gamhal_last_message() { return last_error().message.data(); }

gamhal_status gamhal_last_error(gamhal_error* out) {
  return call(__func__, [&] { write_struct("out", last_error().fields, required("out", out)); });
}
