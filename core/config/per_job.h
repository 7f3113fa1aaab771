// State that lasts as long as this process's part in one job. Most processes never leave theirs, so
// none of it is destroyed at exit, when other threads and exit handlers may still use it.
#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>

namespace nabe {

void when_job_is_left(std::function<void()> undo);
// Runs them, the latest first, and forgets them. No other thread is in the library.
void undo_job_state();

// The job's one T, which is made on first use.
template <class T>
T& per_job() {
  static constinit std::atomic<T*> instance = nullptr;
  static constinit std::mutex making;
  // The acquire pairs with the store below.
  if (T* made = instance.load(std::memory_order_acquire)) [[likely]]
    return *made;
  const std::lock_guard lock(making);
  if (!instance) {
    instance = new T;
    when_job_is_left([] { delete instance.exchange(nullptr); });
  }
  return *instance;
}

// Makes an object that lasts as long as the job.
template <class T>
[[gnu::no_dangling]] T& keep_for_job(T&& value) {
  T* kept = new T(std::forward<T>(value));
  when_job_is_left([kept] { delete kept; });
  return *kept;
}

// For an object at a fixed address, which the fastest paths read: the next job finds it as new.
template <class T>
void renew_after_job(T& object) {
  when_job_is_left([&object] {
    std::destroy_at(&object);
    std::construct_at(&object);
  });
}

}  // namespace nabe
