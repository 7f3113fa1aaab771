// Keeps device transfers moving. The program's polls do that; while it makes none, a thread of the
// library's does, which runs no handlers. The engine polls here only while something is in flight.
#pragma once

#include <oneapi/tbb/concurrent_queue.h>

#include <condition_variable>
#include <thread>

#include "core/ops/device/copier.h"

namespace nabe::device {

class Progress final : public Source {
 public:
  Progress(Engine& engine, Transport& network);

  // Returns start(*copier), which it calls under the lock, and polls that copier until it is idle.
  // The network's lock may be taken under this one, and never the other way round.
  template <class Start>
  auto start(const std::shared_ptr<Copier>& copier, Start&& start) {
    const std::lock_guard lock(mutex_);
    if (!std::ranges::contains(busy_, copier)) busy_.push_back(copier);
    any_busy_ = true;
    engine_.want(Engine::kDevices, true);
    return start(*copier);
  }

  // For work that needs steps taken even if the program never polls again.
  void call_thread();
  // Runs `work` soon, with no lock held. For a caller that holds the network's.
  void post(std::function<void()> work);
  void stop_thread() { thread_ = {}; }

  bool poll(Scope scope) override;
  void resting(bool to_sleep) override;

 private:
  bool advance();
  bool has_work() const { return !posted_.empty() || any_busy_; }
  void run(const std::stop_token& stop);
  void work_until_idle(const std::stop_token& stop);
  void nap(const std::stop_token& stop, Clock::duration time);

  Engine& engine_;
  Transport& network_;
  std::mutex mutex_;
  std::vector<std::shared_ptr<Copier>> busy_;
  std::atomic<bool> any_busy_ = false;
  tbb::concurrent_queue<std::function<void()>> posted_;

  std::atomic<bool> program_polled_ = false;  // since the thread last looked
  std::atomic<bool> thread_called_ = false;
  std::mutex bell_mutex_;
  std::condition_variable_any bell_;
  bool nap_cut_short_ = false;
  std::jthread thread_;  // last, so that it ends first
};

}  // namespace nabe::device
