#include "core/ops/device/progress.h"

#include <sched.h>

#include "core/base/fail.h"
#include "core/base/threads.h"

namespace nabe::device {
namespace {

using namespace std::chrono_literals;

// A device announces nothing when it finishes, so the thread has to look. It looks without a pause
// for this long after anything has moved, if the program has left it a CPU, and then naps for a
// small part of the time already waited.
constexpr Clock::duration kAlertTime = 2ms;
constexpr int kNapsPerWait = 32;
constexpr Clock::duration kShortestNap = 20us;
// Also how late a step can be, when the program stops polling.
constexpr Clock::duration kLongestNap = 500us;

}  // namespace

Progress::Progress(Engine& engine, Transport& network)
    : engine_(engine),
      network_(network),
      thread_(start_stoppable_thread("devices", std::bind_front(&Progress::run, this))) {
  engine_.attach(Engine::kDevices, *this);
}

void Progress::call_thread() {
  if (thread_called_.exchange(true)) return;
  const std::lock_guard lock(bell_mutex_);
  bell_.notify_one();
}

void Progress::post(std::function<void()> work) {
  posted_.push(std::move(work));
  engine_.want(Engine::kDevices, true);
  call_thread();
}

bool Progress::poll(Scope /*scope*/) {
  program_polled_.store(true, std::memory_order_relaxed);
  return guarded(nullptr, [this] { return advance(); });
}

void Progress::resting(bool to_sleep) {
  if (!to_sleep) return;
  const std::lock_guard lock(bell_mutex_);
  program_polled_ = false;
  thread_called_ = nap_cut_short_ = true;
  bell_.notify_one();
}

bool Progress::advance() {
  bool moved = false;
  for (std::function<void()> work; posted_.try_pop(work); moved = true) work();
  const std::unique_lock lock(mutex_, std::try_to_lock);
  if (!lock) return moved;
  for (const std::shared_ptr<Copier>& copier : busy_) moved |= copier->advance();
  std::erase_if(busy_, [](const auto& copier) { return !copier->busy(); });
  if (busy_.empty()) {
    any_busy_ = false;
    engine_.want(Engine::kDevices, false);
    if (!posted_.empty()) engine_.want(Engine::kDevices, true);  // post() takes no lock
  }
  return moved;
}

void Progress::run(const std::stop_token& stop) {
  for (std::unique_lock lock(bell_mutex_);
       bell_.wait(lock, stop, [this] { return thread_called_.load(); }) && !stop.stop_requested();
       lock.lock()) {
    lock.unlock();
    program_polled_ = false;
    work_until_idle(stop);
    thread_called_ = false;
    if (has_work()) thread_called_ = true;  // it came while the flag was still set
  }
}

// It stays for as long as the program goes on polling, so that a series of transfers wakes it once.
void Progress::work_until_idle(const std::stop_token& stop) {
  for (Clock::time_point moved_at = Clock::now(); !stop.stop_requested();) {
    if (program_polled_.exchange(false)) {
      nap(stop, kLongestNap);
      moved_at = Clock::now();
    } else if (!has_work()) {
      return;
    } else if (advance()) {
      network_.resting(true);  // its thread takes what was just started
      engine_.ring();
      moved_at = Clock::now();
    } else if (const Clock::duration waited = Clock::now() - moved_at;
               waited < kAlertTime && engine_.has_cpu_to_spare()) {
      sched_yield();
    } else {
      nap(stop, std::clamp(waited / kNapsPerWait, kShortestNap, kLongestNap));
    }
  }
}

void Progress::nap(const std::stop_token& stop, Clock::duration time) {
  std::unique_lock lock(bell_mutex_);
  bell_.wait_for(lock, stop, time, [this] { return std::exchange(nap_cut_short_, false); });
}

}  // namespace nabe::device
