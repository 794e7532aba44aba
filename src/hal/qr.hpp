// The backend interface of the QR capability. The contract of each call is that of QrPlan.
//
// Unlike other engines, this one sees n = 0: Q is then the identity, and `qr`, `tau` and `x` are empty.
#pragma once

#include <cmath>
#include <limits>
#include <memory>

#include "gamhal/options.hpp"
#include "hal/engine.hpp"

namespace gamhal::hal {

struct Shape;

struct QrShape {
  Index m = 0;
  Index n = 0;
  Index batch = 0;
  Accuracy accuracy = Accuracy::full;

  [[nodiscard]] Index reflectors() const { return m < n ? m : n; }
};

/// Columns are dependent if, scaled to norm 1, they have a singular value that is at most this.
template <class T>
double rank_tolerance(Index m) {
  return (32 + std::sqrt(static_cast<double>(m))) * std::numeric_limits<T>::epsilon();
}

template <class T>
struct QrFactors {
  DeviceView<const T> qr;
  DeviceView<const T> tau;
};

/// Any of the views may be empty; the rank is judged all the same.
template <class T>
struct LeastSquares {
  DeviceView<T> b;
  DeviceView<T> x;
  DeviceView<double> residual_norm;
};

template <class T>
class QrEngine : public QueuedEngine {
 public:
  virtual Result<> factor(CallId call, DeviceView<T> a, DeviceView<T> tau) = 0;
  virtual Result<> apply_q(CallId call, const QrFactors<T>& factors, DeviceView<T> c, bool transpose) = 0;
  virtual Result<> form_q(CallId call, const QrFactors<T>& factors, DeviceView<T> q) = 0;
  /// A member whose Qᵀ B is not finite reports that, rather than its rank.
  virtual Result<> least_squares(CallId call, const QrFactors<T>& factors, const LeastSquares<T>& work) = 0;
};

/// That `b` has the rows and the batch size of `a`.
Result<> check_same_rows(const Shape& a, const char* name, const Shape& b);

}  // namespace gamhal::hal
