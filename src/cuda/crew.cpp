#include "cuda/crew.hpp"

#include <chrono>
#include <system_error>

namespace gamhal::cuda {
namespace {

/// The parts of one matrix follow each other more closely than a sleeping thread wakes.
constexpr std::chrono::microseconds time_awake{200};

}  // namespace

Crew::~Crew() {
  {
    const std::lock_guard lock(mutex_);
    dismissed_ = true;
  }
  offered_.notify_all();
  for (std::thread& thread : threads_) thread.join();
}

void Crew::run(std::size_t workers, const Job& job) {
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
  vacancies_ = workers - 1;
  lock.unlock();
  offered_.notify_all();
  job(0);
  lock.lock();
  vacancies_ = 0;
  ended_.wait(lock, [&] { return working_ == 0; });
}

void Crew::serve() {
  std::unique_lock lock(mutex_);
  while (true) {
    lock.unlock();
    const auto bedtime = std::chrono::steady_clock::now() + time_awake;
    while (vacancies_ == 0 && std::chrono::steady_clock::now() < bedtime) std::this_thread::yield();
    lock.lock();
    offered_.wait(lock, [&] { return dismissed_ || vacancies_ > 0; });
    if (dismissed_) return;
    const std::size_t worker = vacancies_--;
    ++working_;
    lock.unlock();
    (*job_)(worker);
    lock.lock();
    if (--working_ == 0) ended_.notify_one();
  }
}

}  // namespace gamhal::cuda
