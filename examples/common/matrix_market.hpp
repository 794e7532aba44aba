// Reads real Matrix Market files into dense matrices. docs/examples.md lists the accepted forms.
//
// An Error's detail names the file and the line. Codes: `not_finite` for NaN, infinity or a value beyond fp64;
// `out_of_memory` for a matrix that is too large; `invalid_argument` for everything else.
#pragma once

#include <cstddef>
#include <iosfwd>
#include <string>

#include "gamhal/matrix.hpp"

namespace examples {

struct ReadOptions {
  /// The largest dense matrix to accept. 0 stands for a quarter of memory, since a solve holds several copies.
  std::size_t max_bytes = 0;
};

/// Both triangles of a symmetric or skew-symmetric matrix are filled.
gamhal::Result<gamhal::Matrix<double>> read_matrix_market(const std::string& path, const ReadOptions& options = {});

/// The same from a binary stream, which errors call `name`.
gamhal::Result<gamhal::Matrix<double>> parse_matrix_market(std::istream& input, const std::string& name,
                                                           const ReadOptions& options = {});

/// Whether aᵢⱼ and aⱼᵢ differ only by rounding: by at most 1e-12 of their own size or of √|aᵢᵢ aⱼⱼ|. The verdict does
/// not change with the units of a row and its column.
[[nodiscard]] bool mirrors_agree(double aij, double aji, double aii, double ajj);

}  // namespace examples
