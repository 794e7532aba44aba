// The vendor's QR and least squares, called directly.
#pragma once

#include "harness.hpp"

namespace gamhal::bench {

/// Milliseconds to factor: the faster of geqrfBatched and a loop of Xgeqrf.
template <class T>
double time_peer_qr(Bench& bench, const DeviceMatrix<T>& a);

/// Milliseconds for one right-hand side: gelsBatched for a batch, and Xgeqrf, ormqr and trsv for one matrix.
template <class T>
double time_peer_least_squares(Bench& bench, const DeviceMatrix<T>& a, const DeviceMatrix<T>& b);

}  // namespace gamhal::bench
