// A loop of cuSOLVER calls over a batch, dealt out to several streams so that small members share the GPU.
#pragma once

#include "harness.hpp"

namespace gamhal::bench {

class SolverStreams {
 public:
  /// Queues one member's work with the handle of a stream. Each stream needs its own workspace.
  using Work = std::function<void(Index member, Index stream, cusolverDnHandle_t solver)>;

  /// The first stream is the bench's.
  SolverStreams(Bench& bench, Index count);

  [[nodiscard]] Index count() const { return std::ssize(others_) + 1; }
  /// The work follows what the bench's stream holds, and that stream then waits for all of it.
  void for_each(Index members, const Work& work);

 private:
  struct Stream {
    std::shared_ptr<CUstream_st> stream;
    std::shared_ptr<cusolverDnContext> solver;
  };

  Bench& bench_;
  std::vector<Stream> others_;
  std::shared_ptr<CUevent_st> event_;
};

/// Workspace on the device and on the host, for each stream.
class SolverWorkspace {
 public:
  SolverWorkspace(Bench& bench, const SolverStreams& streams, std::size_t on_device, std::size_t on_host)
      : device_bytes(on_device),
        host_bytes(on_host),
        device_(bench.matrix<std::uint8_t>(static_cast<Index>(on_device / alignment + 1) * alignment, streams.count())),
        host_(static_cast<std::size_t>(streams.count()), std::vector<std::byte>(on_host)) {}

  void* device(Index stream) { return device_.view().address(0, stream); }
  void* host(Index stream) { return host_[static_cast<std::size_t>(stream)].data(); }

  std::size_t device_bytes;
  std::size_t host_bytes;

 private:
  static constexpr int alignment = 256;
  DeviceMatrix<std::uint8_t> device_;
  std::vector<std::vector<std::byte>> host_;
};

/// The least that `time` gives, on 8 and on 16 streams, or on one for each member if they are fewer.
double best_over_streams(Bench& bench, Index batch, const std::function<double(SolverStreams&)>& time);

}  // namespace gamhal::bench
