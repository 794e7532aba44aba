#include "gamhal/result.hpp"

#include <string>

namespace gamhal {

const char* describe(Errc code) noexcept {
  switch (code) {
    case Errc::invalid_argument:
      return "invalid argument";
    case Errc::not_finite:
      return "not finite";
    case Errc::not_positive_definite:
      return "not positive definite";
    case Errc::rank_deficient:
      return "rank deficient";
    case Errc::not_converged:
      return "not converged";
    case Errc::out_of_memory:
      return "out of memory";
    case Errc::device_unavailable:
      return "device unavailable";
    case Errc::device_lost:
      return "device lost";
    case Errc::backend_failure:
      return "backend failure";
  }
  return "no error";
}

std::string Error::message() const {
  std::string text = *operation != '\0' ? std::string(operation) + ": " : "";
  text += describe(code);
  if (pivot != no_index) {
    text += code == Errc::rank_deficient ? " at column " : " at pivot ";
    text += std::to_string(pivot + 1);
  }
  if (member != no_index) text += " in batch member " + std::to_string(member + 1);
  if (call != no_index) text += " in call " + std::to_string(call + 1) + " since the last check";
  if (pivot != no_index || member != no_index || call != no_index) text += " (counting from 1)";
  if (!detail.empty()) text += ": " + detail;
  if (native != 0) text += " (status " + std::to_string(native) + ")";
  return text;
}

}  // namespace gamhal
