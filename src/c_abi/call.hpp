// The boundary of a C function. Its body reports a failure by throwing, as `value()` does, and nothing gets past here.
#pragma once

#include <memory>
#include <string>
#include <utility>

#include "gamhal/gamhal.h"
#include "hal/call.hpp"

namespace gamhal::c_abi {

/// Keeps the error as this thread's last, and gives its code.
gamhal_status record(const char* function, const Error& error) noexcept;

template <class Body>
gamhal_status call(const char* function, const Body& body) noexcept {
  const Result<> outcome = hal::without_exceptions([&]() -> Result<> {
    try {
      body();
    } catch (const BadResultAccess& failure) {
      return failure.error();
    }
    return ok();
  });
  return outcome ? GAMHAL_OK : record(function, outcome.assume_error());
}

[[noreturn]] inline void refuse(std::string detail) { throw BadResultAccess(hal::invalid(std::move(detail))); }

template <class T>
T& required(const char* name, T* pointer) {
  if (pointer == nullptr) refuse(std::string(name) + " is NULL");
  return *pointer;
}

/// A call that gives `out` a new handle, made from what `make` returns.
template <class Handle, class Make>
gamhal_status create(const char* function, Handle** out, const Make& make) noexcept {
  return call(function, [&] {
    required("out", out) = nullptr;
    *out = std::make_unique<Handle>(make()).release();
  });
}

}  // namespace gamhal::c_abi
