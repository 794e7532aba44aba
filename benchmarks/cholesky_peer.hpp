// cuSOLVER's Cholesky, called directly. Its time includes reading its status back, as ours includes `check`.
#pragma once

#include "harness.hpp"

namespace gamhal::bench {

/// L in the lower triangle, by potrfBatched for many small matrices and otherwise by Xpotrf.
template <class T>
DeviceMatrix<T> peer_factor(Bench& bench, const DeviceMatrix<T>& a);

/// Milliseconds to factor: the faster of potrfBatched and a loop of Xpotrf on several streams.
template <class T>
double time_peer_factor(Bench& bench, const DeviceMatrix<T>& a);

/// Milliseconds to factor and solve, likewise. A batch has one right-hand side.
double time_peer_solve(Bench& bench, const DeviceMatrix<double>& a, const DeviceMatrix<double>& b);

/// Milliseconds on the wall clock to copy up, factor, solve and copy down. The views have no padding. A is copied
/// from where it is, whole or as its lower triangle, whichever is faster. B and X are pinned.
double time_peer_host_solve(Bench& bench, HostView<const double> a, HostView<const double> b);

}  // namespace gamhal::bench
