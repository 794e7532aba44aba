#include "harness.hpp"

#include <algorithm>
#include <chrono>
#include <stdexcept>

namespace gamhal::bench {
namespace {

using WallClock = std::chrono::steady_clock;

double ms_since(WallClock::time_point start) {
  return std::chrono::duration<double, std::milli>(WallClock::now() - start).count();
}

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

}  // namespace

void require(cudaError_t status) {
  if (status == cudaSuccess) return;
  cudaGetLastError();
  throw std::runtime_error(std::string("CUDA: ") + cudaGetErrorString(status));
}

void require(cublasStatus_t status) {
  if (status != CUBLAS_STATUS_SUCCESS) throw std::runtime_error("cuBLAS status " + std::to_string(status));
}

void require(cusolverStatus_t status) {
  if (status != CUSOLVER_STATUS_SUCCESS) throw std::runtime_error("cuSOLVER status " + std::to_string(status));
}

std::shared_ptr<CUevent_st> make_event() {
  cudaEvent_t event = nullptr;
  require(cudaEventCreate(&event));
  return {event, cudaEventDestroy};
}

std::string shape_name(std::initializer_list<Index> sizes) {
  std::string name;
  for (const Index size : sizes) name += (name.empty() ? "" : "x") + std::to_string(size);
  return name;
}

void Row::check(const std::string& key, double measured, double limit) {
  ++checks;
  note(key, measured);
  if (measured <= limit) return;
  note(key + "_limit", limit);
  failed = true;
}

cublasHandle_t Bench::blas() {
  if (!blas_) {
    cublasHandle_t handle = nullptr;
    require(cublasCreate(&handle));
    blas_.reset(handle, cublasDestroy);
    require(cublasSetStream(handle, stream()));
  }
  return blas_.get();
}

cusolverDnHandle_t Bench::solver() {
  if (!solver_) {
    cusolverDnHandle_t handle = nullptr;
    require(cusolverDnCreate(&handle));
    solver_.reset(handle, cusolverDnDestroy);
    require(cusolverDnSetStream(handle, stream()));
  }
  return solver_.get();
}

void Bench::row(const std::string& variant, const std::string& shape, const std::function<void(Row&)>& measure) const {
  if (!settings_.selects(variant + "/" + shape)) return;
  Row result{suite_, variant, shape};
  try {
    measure(result);
  } catch (const std::exception& error) {
    result.note("failure", error.what());
    result.failed = true;
  }
  settings_.print(result);
}

void Bench::peer(Row& row, const std::function<double()>& measure) const {
  if (!settings_.peers) return;
  try {
    row.peer_ms = measure();
  } catch (const std::exception& error) {
    row.note("peer_failure", error.what());
  }
}

double Bench::time(const Action& prepare, const Action& call, Clock clock) const {
  const auto start = make_event();
  const auto stop = make_event();
  const auto sample = [&]() -> double {
    prepare();
    require(cudaStreamSynchronize(stream()));
    if (clock == Clock::wall) {
      const auto began = WallClock::now();
      call();
      return ms_since(began);
    }
    require(cudaEventRecord(start.get(), stream()));
    call();
    require(cudaEventRecord(stop.get(), stream()));
    require(cudaEventSynchronize(stop.get()));
    float ms = 0;
    require(cudaEventElapsedTime(&ms, start.get(), stop.get()));
    return ms;
  };

  const double warm_up = sample();
  if (settings_.once) return warm_up;

  // Samples fill the budget. A slow call may take ten budgets to reach three samples.
  std::vector<double> samples;
  const auto began = WallClock::now();
  do {
    samples.push_back(sample());
  } while (ms_since(began) < settings_.budget_ms * (samples.size() < 3 ? 10 : 1));
  return median(std::move(samples));
}

std::map<std::string, Suite>& suites() {
  static std::map<std::string, Suite> all;
  return all;
}

}  // namespace gamhal::bench
