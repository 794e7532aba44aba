#include "solver_streams.hpp"

#include <algorithm>

namespace gamhal::bench {

SolverStreams::SolverStreams(Bench& bench, Index count) : bench_(bench), others_(static_cast<std::size_t>(count - 1)) {
  cudaEvent_t event = nullptr;
  require(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
  event_.reset(event, cudaEventDestroy);
  for (Stream& other : others_) {
    cudaStream_t stream = nullptr;
    require(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    other.stream.reset(stream, cudaStreamDestroy);
    cusolverDnHandle_t solver = nullptr;
    require(cusolverDnCreate(&solver));
    other.solver.reset(solver, cusolverDnDestroy);
    require(cusolverDnSetStream(solver, stream));
  }
}

void SolverStreams::for_each(Index members, const Work& work) {
  if (!others_.empty()) require(cudaEventRecord(event_.get(), bench_.stream()));
  for (const Stream& other : others_) require(cudaStreamWaitEvent(other.stream.get(), event_.get()));
  for (Index member = 0; member < members; ++member) {
    const Index stream = member % count();
    work(member, stream, stream == 0 ? bench_.solver() : others_[stream - 1].solver.get());
  }
  for (const Stream& other : others_) {
    require(cudaEventRecord(event_.get(), other.stream.get()));
    require(cudaStreamWaitEvent(bench_.stream(), event_.get()));
  }
}

double best_over_streams(Bench& bench, Index batch, const std::function<double(SolverStreams&)>& time) {
  const auto time_on = [&](Index count) {
    SolverStreams streams(bench, std::min(count, batch));
    return time(streams);
  };
  // On an H200, fewer than 8 streams never won, and more than 16 gained nothing on a row where a loop wins.
  const double on_eight = time_on(8);
  return batch > 8 ? std::min(on_eight, time_on(16)) : on_eight;
}

}  // namespace gamhal::bench
