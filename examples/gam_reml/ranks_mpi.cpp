// MPI's default error handler ends all the ranks, so no status is checked here.
#include <mpi.h>

#include "ranks.hpp"

namespace gam {
namespace {

/// MPI counts in ints.
template <class Call>
void in_pieces(std::span<double> values, const Call& call) {
  constexpr std::size_t most = std::size_t{1} << 27;
  for (std::size_t first = 0; first < values.size(); first += most) {
    call(&values[first], static_cast<int>(std::min(most, values.size() - first)));
  }
}

}  // namespace

Ranks Ranks::start() {
  Ranks ranks;
  if (!started_by_launcher()) return ranks;
  int provided = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);  // A Device has threads for its copies.
  MPI_Comm_rank(MPI_COMM_WORLD, &ranks.rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks.count);
  MPI_Comm host = MPI_COMM_NULL;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
  MPI_Comm_rank(host, &ranks.rank_on_host);
  MPI_Comm_free(&host);
  return ranks;
}

int Ranks::finish(int status) const {
  if (status != 0 && count > 1) MPI_Abort(MPI_COMM_WORLD, status);
  if (started_by_launcher()) MPI_Finalize();
  return status;
}

void Ranks::sum(std::span<double> values) const {
  if (count == 1) return;
  in_pieces(values, [](double* piece, int size) {
    MPI_Allreduce(MPI_IN_PLACE, piece, size, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  });
}

void Ranks::broadcast(std::span<double> values) const {
  if (count == 1) return;
  in_pieces(values, [](double* piece, int size) { MPI_Bcast(piece, size, MPI_DOUBLE, 0, MPI_COMM_WORLD); });
}

}  // namespace gam
