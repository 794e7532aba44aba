// The formats of docs/fp4.md on the host, written apart from the library, and operands placed on a device.
#pragma once

#include <cstdint>
#include <functional>

#include "gamhal/fp4.hpp"
#include "support/harness.hpp"
#include "support/random.hpp"

namespace gamhal::test {

using Bytes = Matrix<std::uint8_t>;
using Halves = Matrix<std::uint16_t>;
using Cell = std::function<Index(Index i, Index j, Index k)>;

constexpr Index block_of(Fp4Format format) { return format == Fp4Format::nvfp4 ? 16 : 32; }

/// Reads fp16 bits for NVFP4, and bf16 bits for MXFP4.
double widen(Fp4Format format, std::uint16_t bits);
/// Equal with the same sign, or both NaN.
bool identical(double a, double b);

Index tiled_size(Fp4Format format, Index rows, Index cols);
Index tiled_offset(Fp4Format format, Index r, Index c, Index cols);

template <class T>
Matrix<T> filled(Index rows, Index cols, Index batch, const Cell& cell) {
  auto matrix = Matrix<T>::create(rows, cols, batch).value();
  for (Index e = 0; e < matrix.size(); ++e) {
    matrix.data()[e] = static_cast<T>(cell(e % rows, e / rows % cols, e / rows / cols));
  }
  return matrix;
}

/// Cells from `low` to `high`, both included.
Cell random_cells(Seed seed, Index low, Index high);

struct Packed {
  Fp4Format format;
  Bytes codes;
  Bytes scales;  ///< Plain.

  /// K × rows, so that a row's values are adjacent.
  [[nodiscard]] Matrix<double> decoded() const;
  [[nodiscard]] Bytes tiled_scales(std::uint8_t padding) const;
};

/// Any codes, and scales with which products stay in range.
Packed random_packed(Fp4Format format, Index rows, Index k, Index batch, Seed seed);
/// bf16 of either sign, from 1/32 to 4.
Halves random_values(Index rows, Index k, Index batch, Seed seed);
Packed quantized(const Halves& values);

/// A row-major device array with `gap` elements before it and after each row, all of whose bits start as ones.
template <class T>
struct Placed {
  Placed(Device& device, Index rows, Index cols, Index batch, Index gap);
  Placed(Device& device, const Matrix<T>& source, Index gap);

  /// Downloads the array, and checks that the gaps are untouched.
  [[nodiscard]] Matrix<T> fetch(Device& device) const;

  DeviceMatrix<T> memory;
  DeviceView<T> view;
};

/// The padding of tiled scales is NaN.
struct PlacedPacked {
  PlacedPacked(Device& device, const Packed& packed, ScaleLayout layout, Index gap = 0);

  Placed<std::uint8_t> codes;
  Placed<std::uint8_t> scales;
  Fp4Output view;
};

/// One block in each row: every exponent, with every tie and its neighbours, and then zeros and non-finite values.
Halves hard_blocks();
/// Row s has scale s, and every code in every place of a word.
Packed every_pair(Fp4Format format);

}  // namespace gamhal::test
