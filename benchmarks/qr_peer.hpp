// The vendor's QR and least squares, called directly.
#pragma once

#include "harness.hpp"

namespace gamhal::bench {

/// Milliseconds to factor: the faster of geqrfBatched and a loop of Xgeqrf on several streams.
template <class T>
double time_peer_qr(Bench& bench, const DeviceMatrix<T>& a);

/// Milliseconds for one right-hand side: the faster of gelsBatched and such a loop of Xgeqrf and ormqr, with
/// a triangular solve.
template <class T>
double time_peer_least_squares(Bench& bench, const DeviceMatrix<T>& a, const DeviceMatrix<T>& b);

}  // namespace gamhal::bench
