// Work that cannot be done now and may not wait, such as a send that finds no room inside a poll.
// Later polls try it again.
#pragma once

#include <functional>
#include <mutex>
#include <vector>

#include "core/progress/engine.h"

namespace nabe {

class DeferredWork final : public Source {
 public:
  using Attempt = std::function<bool()>;

  explicit DeferredWork(Engine& engine) : engine_(engine) {
    engine.attach(Engine::kDeferred, *this);
  }

  // Calls `attempt` from later polls until it returns true. It must not wait.
  void add(Attempt attempt) {
    const std::lock_guard lock(mutex_);
    attempts_.push_back(std::move(attempt));
    engine_.want(Engine::kDeferred, ++pending_ != 0);
  }
  // Waits while so many are pending that more would only fill the memory.
  void await_room(const Reason& reason) {
    engine_.wait_until(reason, [this] { return pending_ < kMostPending; });
  }

  bool poll(Scope /*scope*/) override {
    std::unique_lock lock(mutex_);
    std::vector<Attempt> taken = std::exchange(attempts_, {});
    lock.unlock();
    const size_t done = std::erase_if(taken, [](Attempt& attempt) { return attempt(); });
    lock.lock();
    std::ranges::move(taken, std::back_inserter(attempts_));
    engine_.want(Engine::kDeferred, (pending_ -= done) != 0);
    return done != 0;
  }

 private:
  static constexpr size_t kMostPending = 1024;

  Engine& engine_;
  std::mutex mutex_;
  std::vector<Attempt> attempts_;
  std::atomic<size_t> pending_ = 0;  // with those that a poll is trying
};

}  // namespace nabe
