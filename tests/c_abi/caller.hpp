// A C caller's side of the ABI: arrays, handles, and a status that is never ignored.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "gamhal/gamhal.h"
#include "gamhal/handle.hpp"

namespace gamhal::test {

/// Thrown by `call` when a function fails.
struct Refused {
  gamhal_status status;
};

/// Whether this thread is inside `call`. The fault tests fail only the allocations that are made there.
bool& inside_library();

template <class Function, class... Arguments>
void call(const Function& function, const Arguments&... arguments) {
  inside_library() = true;
  const gamhal_status status = function(arguments...);
  inside_library() = false;
  if (status != GAMHAL_OK) throw Refused{status};
}

template <class Handle>
using Owned = std::unique_ptr<Handle, void (*)(Handle*)>;

Owned<gamhal_device> handle_for(Device device);

/// Calls a function whose last argument takes a new plan.
template <class Function, class... Arguments>
Owned<gamhal_plan> make_plan(const Function& create, const Arguments&... arguments) {
  gamhal_plan* plan = nullptr;
  call(create, arguments..., &plan);
  return {plan, gamhal_plan_destroy};
}

/// Where a scenario keeps its arrays, and their type and batch size.
struct Placement {
  gamhal_device* device = nullptr;
  std::int32_t space = GAMHAL_HOST;
  std::int32_t type = GAMHAL_F64;
  Index batch = 1;
};

using Entry = std::function<double(Index i, Index j)>;
Entry constant(double value);

/// Every member has the same entries. On the host it is row-major and padded.
class CArray {
 public:
  /// Without entries it holds NaN.
  CArray(const Placement& placement, Index rows, Index cols, const Entry& entry = {});

  operator const gamhal_view*() const { return buffer_ ? gamhal_buffer_view(buffer_.get()) : &host_; }
  /// Checks every element, to a little more than rounding.
  void expect(const Entry& entry);

 private:
  gamhal_device* device_;
  std::vector<double> doubles_;
  std::vector<float> floats_;
  gamhal_view host_{};
  Owned<gamhal_buffer> buffer_{nullptr, gamhal_buffer_destroy};
};

}  // namespace gamhal::test
