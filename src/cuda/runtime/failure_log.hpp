// The host side of primitives/report.hpp: where an engine's kernels record failures, and how they are read.
#pragma once

#include <memory>
#include <optional>
#include <span>

#include "cuda/primitives/report.hpp"
#include "cuda/runtime/context.hpp"
#include "hal/engine.hpp"

namespace gamhal::cuda {

class FailureLog {
 public:
  /// The members' words start unspecified: every factorization must first set or clear them. They are followed in
  /// memory by `extra_words` for the engine's counters and flags, so that one launch clears both.
  static Result<FailureLog> create(std::shared_ptr<Context> context, Index batch, Index extra_words = 0);
  /// For an engine with one member, whose word starts clear.
  static Result<FailureLog> create_single(std::shared_ptr<Context> context);

  [[nodiscard]] Reporter reporter(hal::CallId call) const noexcept;
  /// Aligned to a cache line.
  [[nodiscard]] int* extra() const noexcept;
  /// Queues the zeroing of the members' words and the extra words.
  [[nodiscard]] Result<> clear_members() const { return clear_members(extra_words_); }
  /// The same, with only the first of the extra words.
  [[nodiscard]] Result<> clear_members(Index extra_words) const;

  /// Waits, and gives whether `take_failure` may have something to return.
  [[nodiscard]] Result<bool> raised() const;
  /// As in hal::QueuedEngine.
  Result<std::optional<hal::Failure>> take_failure();
  [[nodiscard]] Result<> member_status(std::span<MemberStatus> out) const;

 private:
  std::shared_ptr<Context> context_;
  Index member_words_ = 0;
  Index extra_words_ = 0;
  Buffer<StatusWord> words_;
  Buffer<FirstFailure> first_;
  Buffer<int> raised_;
};

/// Implements the failure record of a hal::QueuedEngine.
template <class Engine>
class LoggingEngine : public Engine {
 public:
  LoggingEngine(std::shared_ptr<Context> context, FailureLog log)
      : context_(std::move(context)), log_(std::move(log)) {}

  Result<std::optional<hal::Failure>> take_failure() final { return log_.take_failure(); }
  Result<> member_status(std::span<MemberStatus> out) final { return log_.member_status(out); }

 protected:
  [[nodiscard]] Context& context() const noexcept { return *context_; }
  [[nodiscard]] const std::shared_ptr<Context>& shared_context() const noexcept { return context_; }
  [[nodiscard]] const FailureLog& log() const noexcept { return log_; }

 private:
  std::shared_ptr<Context> context_;
  FailureLog log_;
};

}  // namespace gamhal::cuda
