// What the reference engines share: Eigen's view of a member, and the record of deferred failures.
#pragma once

#include <Eigen/Core>
#include <algorithm>
#include <optional>
#include <type_traits>
#include <utility>
#include <vector>

#include "hal/engine.hpp"

namespace gamhal::reference {

template <class T>
using Dense = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic>;

/// Member k of a view, as an Eigen expression.
template <class T>
auto member_of(DeviceView<T> v, Index k = 0) {
  using Plain = Dense<std::remove_const_t<T>>;
  using Strides = Eigen::Stride<Eigen::Dynamic, Eigen::Dynamic>;
  return Eigen::Map<std::conditional_t<std::is_const_v<T>, const Plain, Plain>, Eigen::Unaligned, Strides>(
      v.address(0, 0, k), v.rows, v.cols, Strides(v.col_stride, v.row_stride));
}

/// Implements the failure record of a hal::QueuedEngine.
template <class Engine>
class RecordingEngine : public Engine {
 public:
  explicit RecordingEngine(Index batch) : members_(static_cast<std::size_t>(batch)) {}

  Result<std::optional<hal::Failure>> take_failure() final { return std::exchange(first_, std::nullopt); }

  Result<> member_status(std::span<MemberStatus> out) final {
    std::ranges::transform(members_, out.begin(), [](const Member& m) { return m.factor.ok() ? m.later : m.factor; });
    return ok();
  }

 protected:
  /// Replaces the member's status by the outcome of a new factorization.
  void factored(hal::CallId call, Index k, MemberStatus status) {
    at(k) = {status, {}};
    note(call, k, status);
  }

  /// Whether the member has a sound factor. If not, `call` fails too.
  bool usable(hal::CallId call, Index k) {
    note(call, k, at(k).factor);
    return at(k).factor.ok();
  }

  /// A call that used a sound factor has failed.
  void failed(hal::CallId call, Index k, MemberStatus status) {
    if (at(k).later.ok()) at(k).later = status;
    note(call, k, status);
  }

  /// Writes member k of a result that any NaN or infinity in the input would reach, so that one test serves for both.
  template <class T>
  void write(hal::CallId call, const std::type_identity_t<Dense<T>>& result, DeviceView<T> out, Index k = 0) {
    if (!result.allFinite()) failed(call, k, {Errc::not_finite});
    member_of(out, k) = result;
  }

 private:
  struct Member {
    MemberStatus factor;
    MemberStatus later;
  };

  Member& at(Index k) { return members_[static_cast<std::size_t>(k)]; }

  void note(hal::CallId call, Index k, MemberStatus status) {
    if (!status.ok() && (!first_ || (first_->call == call && k < first_->member))) first_ = {call, k, status};
  }

  std::vector<Member> members_;
  std::optional<hal::Failure> first_;
};

}  // namespace gamhal::reference
