#include <oneapi/tbb/concurrent_queue.h>

#include <mutex>

#include "core/progress/engine.h"

namespace nabe {
namespace {

class Deferred final : public Source {
 public:
  Deferred() { engine.attach(Engine::kDeferred, *this); }

  void add(std::function<bool()> attempt) {
    count(+1);
    attempts_.push(std::move(attempt));
  }

  bool poll(Scope /*scope*/) override {
    bool moved = false;
    std::function<bool()> attempt;
    for (int left = pending_; left > 0 && attempts_.try_pop(attempt); --left) {
      if (attempt()) {
        moved = true;
        count(-1);
      } else {
        attempts_.push(attempt);
      }
    }
    return moved;
  }

 private:
  void count(int change) {
    const std::lock_guard lock(counting_);
    engine.want(Engine::kDeferred, (pending_ += change) != 0);
  }

  tbb::concurrent_queue<std::function<bool()>> attempts_;
  std::mutex counting_;
  std::atomic<int> pending_ = 0;
};

}  // namespace

void defer(std::function<bool()> attempt) {
  static auto* deferred = new Deferred;
  deferred->add(std::move(attempt));
}

}  // namespace nabe
