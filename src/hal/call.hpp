// The boundary of a public call: no exception crosses it, and its errors carry its name.
#pragma once

#include <boost/outcome/try.hpp>
#include <boost/version.hpp>
#include <exception>
#include <new>
#include <stdexcept>
#include <string>
#include <utility>

#include "gamhal/result.hpp"

// In Boost 1.74, which is Debian 12's default, this macro puts `auto&&` before the declaration that it is given.
#if BOOST_VERSION < 107600
#undef BOOST_OUTCOME_TRYA
#define BOOST_OUTCOME_TRYA(v, ...) BOOST_OUTCOME_TRY2_SUCCESS_LIKELY(BOOST_OUTCOME_TRY_UNIQUE_NAME, v, __VA_ARGS__)
#endif

/// `GAMHAL_TRY(result)` returns a failure to the caller; `GAMHAL_TRY(auto name, result)` also declares the value.
#define GAMHAL_TRY(...) BOOST_OUTCOME_TRY(__VA_ARGS__)

namespace gamhal::hal {

inline Error invalid(std::string detail) { return {.code = Errc::invalid_argument, .detail = std::move(detail)}; }

/// Runs `body`, which returns a Result, and turns an exception into an Error.
template <class Body>
auto without_exceptions(const Body& body) noexcept -> decltype(body()) {
  try {
    return body();
  } catch (const std::bad_alloc&) {
    return Error{.code = Errc::out_of_memory};
  } catch (const std::length_error&) {
    return Error{.code = Errc::out_of_memory};
  } catch (...) {
    return Error{.code = Errc::backend_failure};
  }
}

/// Runs the body of the public call `operation`.
template <class Body>
auto public_call(const char* operation, const Body& body) noexcept -> decltype(body()) {
  auto result = without_exceptions(body);
  if (result.has_error()) {
    result.assume_error().operation = operation;
    result.assume_error().call = no_index;
  }
  return result;
}

}  // namespace gamhal::hal
