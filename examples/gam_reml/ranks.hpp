// The processes that share the rows of a model: those that mpirun started, or else this one alone.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdlib>
#include <span>

namespace gam {

/// Every rank must make the same calls, in the same order.
struct Ranks {
  int rank = 0;
  int count = 1;
  int rank_on_host = 0;

  /// Throws if a launcher started the program, and it was built without MPI.
  static Ranks start();
  /// Gives the exit status. If that is a failure, it ends the other ranks too.
  [[nodiscard]] int finish(int status) const;

  /// Replaces each value by its sum over the ranks.
  void sum(std::span<double> values) const;
  /// Replaces each value by the first rank's.
  void broadcast(std::span<double> values) const;

  /// A rank has the rows from its own first to that of the next.
  [[nodiscard]] std::int64_t first_row(std::int64_t rows) const { return rows * rank / count; }
  [[nodiscard]] std::int64_t own_rows(std::int64_t rows) const { return rows * (rank + 1) / count - first_row(rows); }
};

/// MPI takes a moment to start, which a lone process is spared.
inline bool started_by_launcher() {
  return std::ranges::any_of(std::array{"OMPI_COMM_WORLD_SIZE", "PMIX_RANK", "PMI_SIZE"},
                             [](const char* name) { return std::getenv(name) != nullptr; });
}

}  // namespace gam
