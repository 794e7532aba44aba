// A compensated sum of numbers or of matrices, whose error does not grow with its length.
#pragma once

#include <utility>

namespace gamhal::reference {

template <class Value = double>
class LongSum {
 public:
  explicit LongSum(const Value& zero = {}) : total_(zero), rest_(zero) {}

  void add(const Value& term) {
    rest_ += term;
    Value sum = total_ + rest_;
    rest_ -= sum - total_;
    total_ = std::move(sum);
  }

  [[nodiscard]] const Value& total() const { return total_; }

 private:
  Value total_;
  Value rest_;  ///< What the additions have rounded away.
};

}  // namespace gamhal::reference
