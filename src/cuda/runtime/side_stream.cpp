#include "cuda/runtime/side_stream.hpp"

namespace gamhal::cuda {

Result<std::shared_ptr<CUevent_st>> make_event(const PrimaryContext& context) {
  cudaEvent_t event = nullptr;
  GAMHAL_TRY(checked(cudaEventCreateWithFlags(&event, cudaEventDisableTiming), "cudaEventCreate"));
  return std::shared_ptr<CUevent_st>(
      event, [context](cudaEvent_t ended) { release_on(context, [&] { cudaEventDestroy(ended); }); });
}

Result<SideStream> SideStream::create(const PrimaryContext& context) {
  int lowest = 0;
  int highest = 0;
  GAMHAL_TRY(checked(cudaDeviceGetStreamPriorityRange(&lowest, &highest), "cudaDeviceGetStreamPriorityRange"));
  cudaStream_t stream = nullptr;
  GAMHAL_TRY(checked(cudaStreamCreateWithPriority(&stream, cudaStreamNonBlocking, highest), "cudaStreamCreate"));
  SideStream side;
  side.stream_.reset(stream, [context](cudaStream_t ended) { release_on(context, [&] { cudaStreamDestroy(ended); }); });
  GAMHAL_TRY(side.event_, make_event(context));
  return side;
}

Result<> SideStream::order(cudaStream_t first, cudaStream_t second) const {
  GAMHAL_TRY(checked(cudaEventRecord(event_.get(), first), "cudaEventRecord"));
  return checked(cudaStreamWaitEvent(second, event_.get(), 0), "cudaStreamWaitEvent");
}

}  // namespace gamhal::cuda
