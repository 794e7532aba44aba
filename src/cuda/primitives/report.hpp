// How kernels report numerical failures. A sound run writes nothing that the host must fetch.
#pragma once

#include <cstdint>

#include "gamhal/status.hpp"

namespace gamhal::cuda {

/// One member's status. Zero is sound, and of two words the larger is the one to report: a factorization's failure
/// before a later call's, then the lower code, then the lower pivot.
using StatusWord = std::uint32_t;

namespace status_word {

inline constexpr int pivot_bits = 24;
inline constexpr int bits = 28;  // The pivot, three bits of code, and the factor bit.
inline constexpr StatusWord factor_bit = StatusWord{1} << (bits - 1);
inline constexpr StatusWord payload = factor_bit - 1;

/// The failure of a call that used a sound factor. `code` is one of the numerical errors.
constexpr StatusWord result_failure(Errc code, Index pivot = no_index) {
  return payload - ((static_cast<StatusWord>(code) << pivot_bits) | static_cast<StatusWord>(pivot + 1));
}
constexpr StatusWord factor_failure(Errc code, Index pivot = no_index) {
  return factor_bit | result_failure(code, pivot);
}
constexpr bool factor_failed(StatusWord word) { return (word & factor_bit) != 0; }

constexpr MemberStatus decode(StatusWord word) {
  if (word == 0) return {};
  const StatusWord plain = payload - (word & payload);
  return {static_cast<Errc>(plain >> pivot_bits), Index{plain & ((StatusWord{1} << pivot_bits) - 1)} - 1};
}

}  // namespace status_word

/// The first call that failed since the last check. All zeros means none.
struct FirstFailure {
  unsigned long long call;
  unsigned long long
      key;  ///< The complement of the member, above its status word: the largest key is the lowest member.
};

/// What a kernel needs to report the failures of one call.
struct Reporter {
  StatusWord* members;
  FirstFailure* first;
  int* raised;  ///< In mapped host memory, so that a check which finds nothing copies nothing.
  unsigned long long call;
};

}  // namespace gamhal::cuda
