// A coroutine that an algorithm is written as. It starts when it is awaited or resumed, and goes on
// with whoever awaited it.
#pragma once

#include <coroutine>
#include <utility>

namespace nabe::coll {

class [[nodiscard]] Task {
 public:
  struct promise_type {
    struct Return : std::suspend_always {
      static std::coroutine_handle<> await_suspend(
          std::coroutine_handle<promise_type> ended) noexcept {
        return ended.promise().caller;
      }
    };

    Task get_return_object() {
      return Task(std::coroutine_handle<promise_type>::from_promise(*this));
    }
    static std::suspend_always initial_suspend() noexcept { return {}; }
    static Return final_suspend() noexcept { return {}; }
    static void return_void() {}
    [[noreturn]] static void unhandled_exception() { throw; }

    std::coroutine_handle<> caller = std::noop_coroutine();
  };

  Task() = default;
  Task(Task&& other) noexcept : frame_(std::exchange(other.frame_, {})) {}
  Task& operator=(Task other) noexcept {
    std::swap(frame_, other.frame_);
    return *this;
  }
  ~Task() {
    if (frame_) frame_.destroy();
  }

  std::coroutine_handle<> frame() const { return frame_; }

  static bool await_ready() noexcept { return false; }
  std::coroutine_handle<> await_suspend(std::coroutine_handle<> caller) const noexcept {
    frame_.promise().caller = caller;
    return frame_;
  }
  static void await_resume() noexcept {}

 private:
  explicit Task(std::coroutine_handle<promise_type> frame) : frame_(frame) {}

  std::coroutine_handle<promise_type> frame_;
};

}  // namespace nabe::coll
