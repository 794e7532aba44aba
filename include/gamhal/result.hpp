// Errors are values: every call that can fail returns a Result, and none throws, aborts or prints.
#pragma once

#include <boost/outcome/basic_result.hpp>
#include <boost/version.hpp>
#include <stdexcept>
#include <string>
#include <utility>

#include "gamhal/export.hpp"
#include "gamhal/status.hpp"

// The layout of a Result differs between releases of Boost, and a linker would not notice. The installed pkg-config and
// CMake files define this.
#ifdef GAMHAL_BOOST_RELEASE
static_assert(BOOST_VERSION / 100 == GAMHAL_BOOST_RELEASE, "libgamhal was built with another release of Boost");
#endif

namespace gamhal {

/// The code in words, such as "not positive definite".
[[nodiscard]] GAMHAL_API const char* describe(Errc code) noexcept;

struct GAMHAL_API Error {
  Errc code = Errc::backend_failure;
  std::string detail{};        ///< What is known beyond the code; may be empty.
  const char* operation = "";  ///< The public call that failed; a string literal.
  Index member = no_index;     ///< The failing member of a batch.
  Index pivot = no_index;      ///< The first failing pivot or column.
  Index call = no_index;       ///< From a plan's check(): which of the calls since the previous check failed.
  int native = 0;              ///< The status that CUDA, cuBLAS or cuSOLVER returned.

  /// One line for a person. The fields count from 0; the message counts from 1, and says so.
  [[nodiscard]] std::string message() const;
};

/// Thrown by `value()` on a failure, and by nothing else.
class GAMHAL_API BadResultAccess : public std::runtime_error {
 public:
  explicit BadResultAccess(Error error) : std::runtime_error(error.message()), error_(std::move(error)) {}
  [[nodiscard]] const Error& error() const noexcept { return error_; }

 private:
  Error error_;
};

namespace detail {
struct ThrowOnBadAccess : BOOST_OUTCOME_V2_NAMESPACE::policy::base {
  template <class R>
  static constexpr void wide_value_check(R&& result) {
    if (!base::_has_value(result)) throw BadResultAccess(base::_error(result));
  }
  template <class R>
  static constexpr void wide_error_check(R&& result) {
    if (!base::_has_error(result)) throw std::logic_error("gamhal: error() was called on a successful Result");
  }
};
}  // namespace detail

/// A value or an Error. Test it with `if (result)`, then take `value()` or `error()`.
template <class T = void>
using Result = BOOST_OUTCOME_V2_NAMESPACE::basic_result<T, Error, detail::ThrowOnBadAccess>;

/// The successful `Result<>`.
[[nodiscard]] inline Result<> ok() noexcept { return BOOST_OUTCOME_V2_NAMESPACE::success(); }

}  // namespace gamhal
