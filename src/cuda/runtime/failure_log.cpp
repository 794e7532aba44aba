#include "cuda/runtime/failure_log.hpp"

#include <algorithm>
#include <vector>

#include "cuda/primitives/copy.hpp"
#include "cuda/primitives/sizes.hpp"

namespace gamhal::cuda {
namespace {

template <class T>
Result<> fetch(const Context& context, const T* source, std::span<T> target) {
  GAMHAL_TRY(context.check_not_capturing());
  GAMHAL_TRY(
      checked(cudaMemcpyAsync(target.data(), source, target.size_bytes(), cudaMemcpyDeviceToHost, context.stream()),
              "reading the status"));
  return context.synchronize();
}

}  // namespace

Result<FailureLog> FailureLog::create(std::shared_ptr<Context> context, Index batch, Index extra_words) {
  GAMHAL_TRY(context->check_not_capturing());
  FailureLog log;
  constexpr Index line_words = 32;
  log.member_words_ = round_up(batch, line_words);
  log.extra_words_ = extra_words;
  GAMHAL_TRY(log.words_, context->allocate<StatusWord>(log.member_words_ + extra_words));
  GAMHAL_TRY(log.first_, context->allocate_zeroed<FirstFailure>());
  // A kernel of the flag's last owner may still raise it. That costs one needless copy, since `first_` has the truth.
  GAMHAL_TRY(log.raised_, context->allocate_mapped<int>(1));
  *log.raised_ = 0;
  log.context_ = std::move(context);
  return log;
}

Result<FailureLog> FailureLog::create_single(std::shared_ptr<Context> context) {
  GAMHAL_TRY(auto log, create(std::move(context), 1));
  GAMHAL_TRY(log.clear_members());
  return log;
}

Reporter FailureLog::reporter(hal::CallId call) const noexcept {
  return {.members = words_.get(), .first = first_.get(), .raised = raised_.get(), .call = call};
}

int* FailureLog::extra() const noexcept { return reinterpret_cast<int*>(words_.get() + member_words_); }

Result<> FailureLog::clear_members(Index extra_words) const {
  return checked(clear_words(context_->stream(), words_.get(), member_words_ + extra_words), "clearing the status");
}

Result<bool> FailureLog::raised() const {
  GAMHAL_TRY(context_->synchronize());
  return *raised_ != 0;
}

Result<std::optional<hal::Failure>> FailureLog::take_failure() {
  GAMHAL_TRY(const auto scope, context_->enter());
  GAMHAL_TRY(const bool any, raised());
  if (!any) return std::optional<hal::Failure>{};

  FirstFailure first{};
  GAMHAL_TRY(fetch(*context_, first_.get(), std::span(&first, 1)));
  GAMHAL_TRY(context_->fill_bytes(first_.get(), 1));
  // A graph that holds this plan's calls may be launched next on another stream.
  GAMHAL_TRY(context_->synchronize());
  *raised_ = 0;
  if (first.call == 0) return std::optional<hal::Failure>{};
  const auto word = static_cast<StatusWord>(first.key % (1ULL << status_word::bits));
  return std::optional(
      hal::Failure{first.call, static_cast<Index>(~first.key >> status_word::bits), status_word::decode(word)});
}

Result<> FailureLog::member_status(std::span<MemberStatus> out) const {
  GAMHAL_TRY(const auto scope, context_->enter());
  std::vector<StatusWord> words(out.size());
  GAMHAL_TRY(fetch(*context_, words_.get(), std::span(words)));
  std::ranges::transform(words, out.begin(), status_word::decode);
  return ok();
}

}  // namespace gamhal::cuda
