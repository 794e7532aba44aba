// The threads that help with a large transfer. They sleep between transfers, since starting one takes as long as
// packing a few megabytes.
#pragma once

#include <atomic>
#include <condition_variable>
#include <cstddef>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace gamhal::cuda {

class PackingThreads {
 public:
  /// Takes the number of the worker, and must not throw.
  using Job = std::function<void(std::size_t)>;

  PackingThreads() = default;
  PackingThreads(const PackingThreads&) = delete;
  PackingThreads& operator=(const PackingThreads&) = delete;
  PackingThreads(PackingThreads&&) = delete;
  PackingThreads& operator=(PackingThreads&&) = delete;
  ~PackingThreads();

  /// Runs `job(0)` here, and `job(1)` to `job(workers - 1)` on such threads as wake before it ends. So `job(0)` must go
  /// on until no work is left to take. Returns when all that started have ended.
  void run(std::size_t workers, const Job& job);

 private:
  void serve();
  void wake();

  /// The mutex is only for falling asleep. Threads that are awake would queue for it, and be put to sleep.
  std::mutex mutex_;
  std::condition_variable woken_;
  std::atomic<std::size_t> round_ = 0;
  const Job* job_ = nullptr;
  std::atomic<std::size_t> wanted_ = 0;  ///< The workers that may still start on the job.
  std::atomic<std::size_t> working_ = 0;
  std::atomic<bool> stopping_ = false;
  std::vector<std::thread> threads_;
};

}  // namespace gamhal::cuda
