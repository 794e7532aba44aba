#include "cuda/runtime/side_stream.hpp"

namespace gamhal::cuda {

Result<std::shared_ptr<CUevent_st>> make_event(int ordinal) {
  cudaEvent_t event = nullptr;
  GAMHAL_TRY(checked(cudaEventCreateWithFlags(&event, cudaEventDisableTiming), "cudaEventCreate"));
  return std::shared_ptr<CUevent_st>(
      event, [ordinal](cudaEvent_t ended) { release_on(ordinal, [&] { cudaEventDestroy(ended); }); });
}

Result<SideStream> SideStream::create(int ordinal) {
  int lowest = 0;
  int highest = 0;
  GAMHAL_TRY(checked(cudaDeviceGetStreamPriorityRange(&lowest, &highest), "cudaDeviceGetStreamPriorityRange"));
  cudaStream_t stream = nullptr;
  GAMHAL_TRY(checked(cudaStreamCreateWithPriority(&stream, cudaStreamNonBlocking, highest), "cudaStreamCreate"));
  SideStream side;
  side.stream_.reset(stream, [ordinal](cudaStream_t ended) { release_on(ordinal, [&] { cudaStreamDestroy(ended); }); });
  GAMHAL_TRY(side.event_, make_event(ordinal));
  return side;
}

Result<> SideStream::order(cudaStream_t first, cudaStream_t second) const {
  GAMHAL_TRY(checked(cudaEventRecord(event_.get(), first), "cudaEventRecord"));
  return checked(cudaStreamWaitEvent(second, event_.get(), 0), "cudaStreamWaitEvent");
}

}  // namespace gamhal::cuda
