// Stands in for ranks_mpi.cpp in a build without MPI.
#include <stdexcept>

#include "ranks.hpp"

namespace gam {

Ranks Ranks::start() {
  if (started_by_launcher()) throw std::runtime_error("built without MPI; run it alone, or build with -Dmpi=enabled");
  return {};
}

// NOLINTBEGIN(readability-convert-member-functions-to-static)
int Ranks::finish(int status) const { return status; }
void Ranks::sum(std::span<double> /*values*/) const {}
void Ranks::broadcast(std::span<double> /*values*/) const {}
// NOLINTEND(readability-convert-member-functions-to-static)

}  // namespace gam
