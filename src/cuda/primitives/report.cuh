// The device side of report.hpp. Any number of threads may report at once.
#pragma once

#include "cuda/primitives/report.hpp"

namespace gamhal::cuda {

/// Records a failure of `member` in its status and, unless an earlier call has failed, for the next check.
__device__ inline void report(const Reporter& reporter, Index member, StatusWord word) {
  atomicMax(&reporter.members[member], word);
  const unsigned long long owner = atomicCAS(&reporter.first->call, 0ULL, reporter.call);
  if (owner != 0 && owner != reporter.call) return;
  atomicMax(&reporter.first->key, (~static_cast<unsigned long long>(member) << status_word::bits) | word);
  if (owner == 0) *static_cast<volatile int*>(reporter.raised) = 1;
}

/// For a call that uses the factor of `member`: fails the call too if that factorization failed.
__device__ inline void report_failed_factor(const Reporter& reporter, Index member) {
  const StatusWord word = reporter.members[member];
  if (status_word::factor_failed(word)) report(reporter, member, word);
}

}  // namespace gamhal::cuda
