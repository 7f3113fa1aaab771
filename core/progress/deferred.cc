#include <oneapi/tbb/concurrent_queue.h>

#include <mutex>

#include "core/config/per_job.h"
#include "core/progress/engine.h"

namespace nabe {
namespace {

class Deferred final : public Source {
 public:
  Deferred() { engine.attach(Engine::kDeferred, *this); }

  int pending() const { return pending_; }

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

Deferred& deferred() { return per_job<Deferred>(); }

}  // namespace

void defer(std::function<bool()> attempt) { deferred().add(std::move(attempt)); }

void await_room_to_defer(const Reason& reason) {
  constexpr int kMostPending = 1024;
  engine.wait_until(reason, [] { return deferred().pending() < kMostPending; });
}

}  // namespace nabe
