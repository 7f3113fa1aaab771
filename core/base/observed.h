// A value that one thread writes, and that others read only as a hint or for a report.
#pragma once

#include <atomic>

namespace nabe {

template <class T>
class Observed {
 public:
  constexpr Observed(T value = {}) : value_(value) {}
  operator T() const { return value_.load(std::memory_order_relaxed); }
  Observed& operator=(T value) {
    value_.store(value, std::memory_order_relaxed);
    return *this;
  }
  T operator+=(T amount) {
    const T sum = *this + amount;
    *this = sum;
    return sum;
  }

 private:
  std::atomic<T> value_;
};

}  // namespace nabe
