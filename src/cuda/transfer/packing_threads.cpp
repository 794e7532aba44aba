#include "cuda/transfer/packing_threads.hpp"

#include <chrono>
#include <system_error>

namespace gamhal::cuda {
namespace {

/// The parts of one matrix follow each other more closely than a sleeping thread wakes.
constexpr std::chrono::microseconds time_awake{200};

}  // namespace

PackingThreads::~PackingThreads() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  offered_.notify_all();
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
  std::unique_lock lock(mutex_);
  job_ = &job;
  wanted_ = workers - 1;
  lock.unlock();
  offered_.notify_all();
  job(0);
  lock.lock();
  wanted_ = 0;
  ended_.wait(lock, [&] { return working_ == 0; });
}

void PackingThreads::serve() {
  std::unique_lock lock(mutex_);
  while (true) {
    lock.unlock();
    const auto deadline = std::chrono::steady_clock::now() + time_awake;
    while (wanted_ == 0 && std::chrono::steady_clock::now() < deadline) std::this_thread::yield();
    lock.lock();
    offered_.wait(lock, [&] { return stopping_ || wanted_ > 0; });
    if (stopping_) return;
    const std::size_t worker = wanted_--;
    ++working_;
    lock.unlock();
    (*job_)(worker);
    lock.lock();
    if (--working_ == 0) ended_.notify_one();
  }
}

}  // namespace gamhal::cuda
