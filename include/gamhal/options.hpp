// Choices that several capabilities share.
#pragma once

namespace gamhal {

enum class Accuracy {
  full,  ///< As accurate as LAPACK's algorithms in the same precision.
  fast,  ///< fp32 only: may use one-pass tensor-core products, within the bounds in docs/accuracy.md.
};

enum class Transpose { no, yes };

/// Options of the one-call functions that take a batch.
struct BatchOptions {
  Accuracy accuracy = Accuracy::full;
  /// By default one bad member fails the call, and the Error names it. With `partial` the call succeeds, each member's
  /// status says whether it is sound, and the outputs of the others are NaN.
  bool partial = false;
};

}  // namespace gamhal
