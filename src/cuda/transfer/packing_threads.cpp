#include "cuda/transfer/packing_threads.hpp"

#include <chrono>
#include <system_error>

namespace gamhal::cuda {
namespace {

/// The parts of one matrix follow each other more closely than a sleeping thread wakes.
constexpr std::chrono::microseconds time_awake{200};

}  // namespace

PackingThreads::~PackingThreads() {
  stopping_ = true;
  wake();
  for (std::thread& thread : threads_) thread.join();
}

void PackingThreads::run(std::size_t workers, const Job& job) {
  if (workers == 1) {
    job(0);
    return;
  }
  try {
    while (threads_.size() + 1 < workers) threads_.emplace_back([this] { serve(); });
  } catch (const std::system_error&) {
    workers = threads_.size() + 1;
  }
  job_ = &job;
  wanted_ = workers - 1;
  wake();
  job(0);
  wanted_ = 0;
  while (working_ != 0) std::this_thread::yield();
}

void PackingThreads::wake() {
  {
    const std::lock_guard lock(mutex_);
    ++round_;
  }
  woken_.notify_all();
}

void PackingThreads::serve() {
  for (std::size_t round = round_; !stopping_; round = round_) {
    // A thread counts as working before it takes a number, so `run` cannot miss it.
    ++working_;
    std::size_t worker = wanted_;
    while (worker > 0 && !wanted_.compare_exchange_weak(worker, worker - 1)) {
    }
    if (worker > 0) (*job_)(worker);
    --working_;

    const auto deadline = std::chrono::steady_clock::now() + time_awake;
    while (round_ == round && std::chrono::steady_clock::now() < deadline) std::this_thread::yield();
    if (round_ != round) continue;
    std::unique_lock lock(mutex_);
    woken_.wait(lock, [&] { return round_ != round; });
  }
}

}  // namespace gamhal::cuda
